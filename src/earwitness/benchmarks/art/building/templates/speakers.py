"""Cross-recording speaker identification, and speech features comparison."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from earwitness.benchmarks.art.bank import Bank, Speaker
from earwitness.benchmarks.art.building.scene import Facts, Scene, Template, shuffled, speech
from earwitness.benchmarks.art.building.script import DIALOGUES, NEUTRAL


def _two_voices(f: Facts, *, trait: str | None = None) -> Scene:
    first, second = shuffled(NEUTRAL, f)[:2]
    repeats = getattr(f, "words", None) == "same"
    turns = {"A": (f.speaker_a, first), "B": (f.speaker_b, first if repeats else second)}
    slots = {trait: f.named.value} if trait and hasattr(f, "named") else {}
    for side, (speaker, text) in turns.items():
        slots |= {f"speaker_{side}": speaker.name, f"utterance_{side}": text}
        slots |= {f"{trait}_{side}": getattr(speaker, trait)} if trait else {}
    return Scene(slots, tuple(map(speech, turns.values())))


def _casts(f: Facts) -> list[list[Speaker]]:
    second = [f.speaker_c, f.speaker_d]
    return [[f.speaker_a, f.speaker_b], second[::-1] if f.order == "swapped" else second]


def _two_dialogues(f: Facts) -> Scene:
    slots, parts = dict[str, str](), []
    for side, cast, turns in zip("AB", _casts(f), shuffled(DIALOGUES, f), strict=False):
        slots |= {f"speaker_{side}{n}": speaker.name for n, speaker in enumerate(cast)}
        slots[f"dialogue_{side}"] = " / ".join(turns)
        parts.append(speech(*zip(cast, turns, strict=True)))
    return Scene(slots, tuple(parts))


def _same_cast(f: Facts, *, in_order: bool) -> bool | None:
    first, second = _casts(f)
    if first[0] == first[1] or second[0] == second[1]:
        return None
    return first == second or (not in_order and first == second[::-1])


def identities(bank: Bank) -> Iterator[Template]:
    cast = bank.cast("crsi")
    single = ("Is the same person speaking in both clips?", "Do both clips have the same voice?")
    for number, wording in enumerate(single):
        yield Template(
            id=f"crsi_{number}",
            wordings=(wording,),
            heard={"speaker_a": cast, "speaker_b": cast},
            rule=lambda f: f.speaker_a == f.speaker_b,
            stage=_two_voices,
            needs="two English voices",
        )
    for number, ending in ((2, "in any order"), (3, "in the same order")):
        yield Template(
            id=f"crsi_{number}",
            wordings=(f"Do the same two people speak in both conversations, {ending}?",),
            heard={f"speaker_{side}": cast for side in "abcd"} | {"order": ("kept", "swapped")},
            rule=partial(_same_cast, in_order=number == 3),
            stage=_two_dialogues,
            needs="three English voices",
        )


class _Named(NamedTuple):
    value: str
    spoken: str


def _repeats_with(f: Facts, *, trait: str) -> bool | None:
    if getattr(f.speaker_a, trait) == f.named.value or f.speaker_a == f.speaker_b:
        return None
    return bool(f.words == "same" and getattr(f.speaker_b, trait) == f.named.value)


def _share(f: Facts, *, trait: str) -> bool | None:
    if f.speaker_a == f.speaker_b:
        return None
    return bool(getattr(f.speaker_a, trait) == getattr(f.speaker_b, trait))


def features(bank: Bank) -> Iterator[Template]:
    def voices(trait: str) -> dict[str, list[Speaker]]:
        cast = [speaker for speaker in bank.cast("sfc") if getattr(speaker, trait)]
        return {"speaker_a": cast, "speaker_b": cast}

    for number, (trait, noun) in enumerate((("accent", "accent"), ("gender", "voice"))):
        values = sorted({getattr(speaker, trait) for speaker in voices(trait)["speaker_a"]})
        named = [_Named(v, f"{'an' if v[0] in 'AEIOUaeiou' else 'a'} {v} {noun}") for v in values]
        yield Template(
            id=f"sfc_{number}",
            wordings=("Does the second speaker repeat the same words in {named.spoken}?",),
            asked={"named": named},
            heard={**voices(trait), "words": ("same", "other")},
            rule=partial(_repeats_with, trait=trait),
            stage=partial(_two_voices, trait=trait),
            needs=f"English voices that differ in `{trait}`",
        )
    for number, trait, shared in (
        (2, "gender", "of the same gender"),
        (3, "age", "about the same age"),
    ):
        yield Template(
            id=f"sfc_{number}",
            wordings=(f"Are the two speakers {shared}?",),
            heard=voices(trait),
            rule=partial(_share, trait=trait),
            stage=partial(_two_voices, trait=trait),
            needs=f"two English voices of one `{trait}`, and one of another",
        )
