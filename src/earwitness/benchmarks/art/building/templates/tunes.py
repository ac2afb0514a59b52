"""Audio transformation detection. Answers follow from how the two clips relate."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from earwitness.benchmarks.art.bank import Bank
from earwitness.benchmarks.art.building.scene import Facts, Part, Scene, Template, shuffled
from earwitness.benchmarks.art.tasks import TRANSFORMATIONS, UNCHANGED


class _Change(NamedTuple):
    name: str
    spoken: str
    inverse: str | None


_CHANGES = (
    _Change("truncated", "shortened", None),
    _Change("sped_up", "faster", "slowed_down"),
    _Change("slowed_down", "slower", "sped_up"),
    _Change("louder", "louder", "quieter"),
    _Change("quieter", "quieter", "louder"),
    _Change("reversed", "reversed", "reversed"),
    _Change("higher", "higher pitched", "lower"),
    _Change("lower", "lower pitched", "higher"),
)
_NEEDS = "a clip of a thing whose kind is tune"


def _changed(f: Facts, clip: str) -> bool | None:
    """Whether ``clip`` is the other one with the change that is asked about."""
    if f.tune == "other":
        return False
    if f.asked.name == "truncated" and f.transformation in ("sped_up", "slowed_down"):
        return None  # a faster clip is shorter too
    return bool(f.transformation == (f.asked.name if f.order == clip else f.asked.inverse))


_RULES: tuple[tuple[str, Callable[[Facts], bool | None]], ...] = (
    ("Is the first clip a {asked.spoken} version of the second?", lambda f: _changed(f, "A")),
    ("Is the second clip a {asked.spoken} version of the first?", lambda f: _changed(f, "B")),
    (
        "Is either clip a {asked.spoken} version of the other?",
        lambda f: _changed(f, "A") or _changed(f, "B"),
    ),
)


def transformations(bank: Bank) -> Iterator[Template]:
    tunes = [clip for t in bank.things if t.kind == "tune" for clip in bank.clips[t.name]]
    kinship = ("same", "other")[: len(tunes)]
    changes = (UNCHANGED, *TRANSFORMATIONS)

    def stage(f: Facts, applied: dict[str, str], **asked: str) -> Scene:
        order = shuffled(tunes, f)
        clips = {"A": order[0], "B": order[f.tune == "other"]}
        return Scene(
            {f"sound_{side}": clip.asset for side, clip in clips.items()}
            | {f"transformation_{side}": applied.get(side, UNCHANGED) for side in clips}
            | asked,
            tuple(Part("tune", (c,), applied.get(side, UNCHANGED)) for side, c in clips.items()),
        )

    for number, (wording, rule) in enumerate(_RULES):
        yield Template(
            id=f"atd_{number}",
            wordings=(wording,),
            asked={"asked": _CHANGES},
            heard={"tune": kinship, "transformation": changes, "order": "AB"},
            rule=rule,
            stage=lambda f: stage(
                f, {f.order: f.transformation}, transformation_asked=f.asked.name.replace("_", " ")
            ),
            needs=_NEEDS,
        )
    yield Template(
        id="atd_3",
        wordings=(
            "Are these two different versions of the same tune?",
            "Do you hear the same tune twice, but changed in some way?",
        ),
        heard={"tune": kinship, "transformation_a": changes, "transformation_b": changes},
        rule=lambda f: f.tune == "same" and f.transformation_a != f.transformation_b,
        stage=lambda f: stage(f, {"A": f.transformation_a, "B": f.transformation_b}),
        needs=_NEEDS,
    )
