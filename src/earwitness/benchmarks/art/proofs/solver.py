"""Answers from the slots and the words of the question. It shares no rule with the builder."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from earwitness.benchmarks.art.bank import Thing
from earwitness.benchmarks.art.items import Answer, Item

_COUNTRIES = {
    "Estonian": ("Tallinn", "Latvia Russia"),
    "Finnish": ("Helsinki", "Norway Russia Sweden"),
    "Hungarian": ("Budapest", "Austria Croatia Romania Serbia Slovakia Slovenia Ukraine"),
    "Polish": ("Warsaw", "Belarus Czechia Germany Lithuania Russia Slovakia Ukraine"),
}
# A transformation as an axis and a step along it. Reversing twice is no change.
_STEPS = {
    "normal": {},
    "truncated": {"length": -1},
    "reversed": {"direction": 1},
    "sped_up": {"tempo": 1},
    "slowed_down": {"tempo": -1},
    "louder": {"level": 1},
    "quieter": {"level": -1},
    "higher": {"pitch": 1},
    "lower": {"pitch": -1},
}
_PUBLISHED_SPEAKER = re.compile(r"(?P<accent>[ESA])(?P<age>\d)(?P<gender>[fm])[A-Z]?")


class _Case:
    def __init__(self, item: Item, facts: Mapping[str, Thing]) -> None:
        self.slots, self._question, self._facts = item.slots, item.question.lower(), facts

    def some(self, *names: str) -> list[Any]:
        if not (found := [self.slots[name] for name in names if name in self.slots]):
            raise KeyError(names)
        return found

    def counts(self) -> tuple[int, int]:
        return self.slots["n_sound_A"], self.slots["n_sound_B"]

    def change(self, clip: str, other: str) -> dict[str, int] | None:
        """What turns the ``other`` clip into ``clip``, if they are the same tune."""
        if self.slots["sound_A"] != self.slots["sound_B"]:
            return None
        to, since = (_STEPS[self.slots.get(f"transformation_{c}", "normal")] for c in (clip, other))
        steps = {axis: to.get(axis, 0) - since.get(axis, 0) for axis in to | since}
        return {axis: abs(n) if axis == "direction" else n for axis, n in steps.items() if n}

    def has_asked_change(self, clip: str, other: str) -> bool:
        asked = self.slots["transformation_asked"].replace(" ", "_")
        return self.change(clip, other) == _STEPS[asked]

    def languages(self) -> list[str]:
        return [
            self.slots.get(f"language_{side}") or self.slots[f"speaker_{side}"].partition("_")[0]
            for side in "ABC"
            if side == "A" or f"speaker_{side}" in self.slots
        ]

    def cast(self, side: str) -> list[str]:
        return [self.slots[f"speaker_{side}{turn}"] for turn in "01"]

    def trait(self, name: str, side: str) -> str:
        if code := _PUBLISHED_SPEAKER.fullmatch(self.slots[f"speaker_{side}"]):
            return code[name].lower()
        return str(self.slots[f"{name}_{side}"]).lower()

    def repeats_with(self, name: str) -> bool:
        same_text = self.slots["utterance_A"] == self.slots["utterance_B"]
        return bool(same_text and self.slots[name].lower().startswith(self.trait(name, "B")))

    def someone_says(self, slot: str) -> bool:
        turns = [(self.slots[f"gender_{side}"], self.slots[f"about_{side}"]) for side in "AB"]
        return (self.slots["gender"], self.slots[slot]) in turns

    def thing(self, slot: str) -> Thing:
        return self._facts[self.slots[slot]]

    def things(self) -> list[Thing]:
        return [self._facts[n] for n in self.some("mentioned", "sound", "sound_A", "sound_B")]

    def all_have(self, fact: str, value: object) -> bool:
        return all(getattr(thing, fact) == value for thing in self.things())

    def word(self, first: str, second: str) -> str:
        """Which of two words the question uses."""
        (found,) = (word for word in (first, second) if word in self._question)
        return found

    def outsize(self, things: Iterable[Thing], other: Thing) -> bool:
        beats = operator.gt if self.word("bigger", "smaller") == "bigger" else operator.lt
        return all(beats(thing.max_kg or 0, other.max_kg or 0) for thing in things)

    def all_suggest(self, slot: str, fact: str) -> bool:
        return self.all_have(fact, self.slots[slot]) and self.slots["about"] == self.slots[slot]

    def same(self, first: str, second: str) -> bool:
        return bool(self.slots[first] == self.slots[second])


_RULES: dict[str, Callable[[_Case], bool]] = {
    "aa_0": lambda c: operator.eq(*c.counts()),
    "aa_1": lambda c: c.counts()[0] / c.counts()[1] == 2,
    "aa_2": lambda c: not c.slots["n_sound_A"] & 1,
    "aa_3": lambda c: bool(c.slots["n_sound_A"] & 1),
    "aa_4": lambda c: operator.gt(*c.counts()),
    "aa_5": lambda c: operator.lt(*c.counts()),
    "atd_0": lambda c: c.has_asked_change("A", "B"),
    "atd_1": lambda c: c.has_asked_change("B", "A"),
    "atd_2": lambda c: c.has_asked_change("A", "B") or c.has_asked_change("B", "A"),
    "atd_3": lambda c: bool(c.change("A", "B")),
    "crli_0 crli_4": lambda c: len(set(c.languages())) == 1,
    "crli_1 crli_2": lambda c: len(set(c.languages())) == len(c.languages()),
    "crli_3": lambda c: _COUNTRIES[c.languages()[0]][0] == c.slots["capital"],
    "crli_5": lambda c: c.slots["country"] in _COUNTRIES[c.languages()[0]][1].split(),
    "crsi_0 crsi_1": lambda c: c.same("speaker_A", "speaker_B"),
    "crsi_2": lambda c: set(c.cast("A")) == set(c.cast("B")),
    "crsi_3": lambda c: c.cast("A") == c.cast("B"),
    "sti_0": lambda c: not c.same("speaker_gender", "about"),
    "sti_1 sti_3": lambda c: c.someone_says("subject"),
    "sti_2": lambda c: c.someone_says("ans"),
    "sr_0 sr_10": lambda c: c.outsize(c.things(), c.thing("animal")),
    "sr_1": lambda c: c.all_have("weather", c.word("nice", "bad")),
    "sr_2 sr_11 tsr_5": lambda c: c.all_have("ridden", True),
    "sr_3 sr_12 tsr_6": lambda c: c.all_have("flies", True),
    "sr_4": lambda c: c.all_have("weather", "nice"),
    "sr_5": lambda c: c.all_have("place", c.slots["place"]),
    "sr_6": lambda c: c.outsize(c.things(), c.thing("vehicle")),
    "sr_7 sr_8 tsr_3": lambda c: c.all_have("taxon", "mammal"),
    "sr_9 tsr_4": lambda c: c.all_have("taxon", c.things()[0].taxon),
    "sr_13 sr_14 tsr_7": lambda c: c.all_have("where", c.word("indoors", "outdoors")),
    "sfc_0": lambda c: c.repeats_with("accent"),
    "sfc_1": lambda c: c.repeats_with("gender"),
    "sfc_2": lambda c: c.trait("gender", "A") == c.trait("gender", "B"),
    "sfc_3": lambda c: c.trait("age", "A") == c.trait("age", "B"),
    "tsr_0 tsr_1": lambda c: c.slots["utterance"].endswith(f" {c.thing('sound').phrase}."),
    "tsr_2": lambda c: c.outsize([c.thing("mentioned")], c.thing("sound")),
    "ttlr_0": lambda c: c.all_suggest("place", "place"),
    "ttlr_1": lambda c: c.thing("sound").scene == c.slots["utterance"],
    "ttlr_2": lambda c: c.all_suggest("time", "season"),
    "ttlr_3": lambda c: c.same("sound_A", "sound_B"),
}
_BY_TEMPLATE = {name: rule for names, rule in _RULES.items() for name in names.split()}


def solve(item: Item, facts: Mapping[str, Thing]) -> Answer | None:
    """``None`` where the slots and the ``facts`` about things, by name, do not settle it."""
    try:
        return "yes" if _BY_TEMPLATE[item.template_id](_Case(item, facts)) else "no"
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return None
