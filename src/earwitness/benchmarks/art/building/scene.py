"""A template, and the plan of one item's audio."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from types import SimpleNamespace
from typing import Any, TypeAlias, TypeVar

from earwitness.benchmarks.art.bank import Clip, Speaker
from earwitness.benchmarks.art.items import Role
from earwitness.benchmarks.art.tasks import UNCHANGED

T = TypeVar("T")

# One value for each of a template's options, and `luck`: a number that a pair shares, and that
# settles whatever does not bear on the answer.
Facts: TypeAlias = SimpleNamespace


@dataclass(frozen=True, slots=True)
class Line:
    """A text in the voice ``asset`` of the speaker ``name``."""

    name: str
    asset: str
    text: str


@dataclass(frozen=True, slots=True)
class Part:
    """What a listener takes for one recording: its turns or events, in order."""

    role: Role
    sources: tuple[Line | Clip, ...]
    transformation: str = UNCHANGED
    background: Clip | None = None


@dataclass(frozen=True, slots=True)
class Scene:
    slots: dict[str, Any]
    parts: tuple[Part, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Template:
    """A family of questions.

    Attributes
    ----------
    wordings
        Format strings over the facts in ``asked``.
    asked, heard
        The options of each fact. A pair shares what is asked, and differs in one thing that is
        heard. A name's last part, as in ``speaker_a``, only tells two of a kind apart.
    rule
        The answer, or ``None`` where the facts make no item or leave room for argument.
    needs
        What a bank must hold to fill the template.
    """

    id: str
    wordings: tuple[str, ...]
    asked: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    heard: Mapping[str, Sequence[Any]]
    rule: Callable[[Facts], bool | None]
    stage: Callable[[Facts], Scene]
    needs: str


def shuffled(options: Sequence[T], facts: Facts, purpose: str = "") -> list[T]:
    """An order that is the same for both items of a pair."""
    return Random(f"{facts.luck} {purpose}").sample(options, len(options))


def take(clips: Sequence[Clip], facts: Facts) -> Clip:
    """A thing's clip, which is the same in both items of a pair."""
    return shuffled(clips, facts, clips[0].name)[0]


def speech(*turns: tuple[Speaker, str], background: Clip | None = None) -> Part:
    lines = tuple(Line(speaker.name, speaker.voice, text) for speaker, text in turns)
    return Part("speech", lines, background=background)


def both(first: bool | None, second: bool | None) -> bool | None:
    return None if first is None or second is None else first and second


def equal(first: object, second: object) -> bool | None:
    return None if first is None or second is None else first == second
