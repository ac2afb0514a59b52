"""Pairs of items that share a question, differ in one audible fact, and never repeat."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from earwitness.benchmarks.art.bank import Speaker
from earwitness.benchmarks.art.building.scene import Facts, Line, Part, Scene, Template
from earwitness.benchmarks.art.items import Answer, Item

# A template has run out after this many draws in a row that gave nothing new.
_MOST_DRAWS, _DRAWS_PER_CASE, _MOST_REPEATS = 50_000, 20, 200


@dataclass(frozen=True, slots=True)
class Draft:
    """An item that has no audio or timeline yet."""

    item: Item
    parts: tuple[Part, ...]


def draw_task(
    task: str, templates: Sequence[Template], *, pairs: int, seed: int, question_voice: str
) -> tuple[list[Draft], dict[str, str]]:
    """Up to ``pairs`` pairs, from each template in turn, and what the unfilled templates need."""
    streams, skipped = deque[tuple[list[Draft], Iterator[list[Draft]]]](), set[str]()
    for template in Random(f"{seed} {task}").sample(templates, len(templates)):
        stream = _pairs(task, template, Random(f"{seed} {template.id}"), question_voice)
        if first := next(stream, None):
            streams.append((first, stream))
        else:
            skipped.add(template.id)
    drafts: list[Draft] = []
    while streams and len(drafts) < 2 * pairs:
        pair, stream = streams.popleft()
        drafts += pair
        if following := next(stream, None):
            streams.append((following, stream))
    return drafts, {t.id: t.needs for t in templates if t.id in skipped}


def _pairs(task: str, template: Template, rng: Random, voice: str) -> Iterator[list[Draft]]:
    questions: dict[str, int] = {}
    seen: set[tuple[str, tuple[Part, ...]]] = set()
    repeats = 0
    while repeats < _MOST_REPEATS and (yes := _draw_yes(template, rng)):
        repeats += 1
        if not (near_misses := _near_misses(template, yes)):
            continue
        contrast = rng.choice(sorted(near_misses))
        question = rng.choice(template.wordings).format(**vars(yes))
        scenes: list[tuple[Answer, Scene]] = [
            ("yes", template.stage(yes)),
            ("no", template.stage(rng.choice(near_misses[contrast]))),
        ]
        if seen & (keys := {(question, scene.parts) for _, scene in scenes}):
            continue
        question_id = f"{template.id}{questions.setdefault(question, len(questions)):02d}"
        asking = Part("question", (Line("question", voice, question),))
        rng.shuffle(scenes)
        yield [
            Draft(
                Item(
                    instance_id=f"{question_id}{number:04d}",
                    task=task,
                    template_id=template.id,
                    question_id=question_id,
                    question=question,
                    slots=scene.slots,
                    answer=answer,
                    pair_id=f"{template.id}-{len(seen) // 2}",
                    contrast=contrast,
                ),
                (asking, *scene.parts),
            )
            for number, (answer, scene) in enumerate(scenes, start=len(seen))
        ]
        seen |= keys
        repeats = 0


def _draw_yes(template: Template, rng: Random) -> Facts | None:
    options = {**template.asked, **template.heard}
    cases = math.prod(map(len, options.values()))
    for _ in range(min(_MOST_DRAWS, _DRAWS_PER_CASE * cases)):
        facts = Facts(**{name: rng.choice(values) for name, values in options.items()})
        if template.rule(facts):
            facts.luck = rng.getrandbits(32)
            return facts
    return None


def _near_misses(template: Template, yes: Facts) -> dict[str, list[Facts]]:
    """Every way to turn the answer by changing one thing that is heard, by the kind of change."""
    found: dict[str, list[Facts]] = {}
    for name, values in template.heard.items():
        for value in values:
            changed = Facts(**vars(yes) | {name: value})
            if template.rule(changed) is False:
                found.setdefault(_contrast(name, getattr(yes, name), value), []).append(changed)
    if "voice" in found:  # the nearer miss
        found.pop("gender", None)
    return found


def _contrast(name: str, old: Any, new: Any) -> str:
    if isinstance(old, Speaker):
        return "voice" if old.gender == new.gender else "gender"
    return name.partition("_")[0]
