"""Whether a trace speaks of what was done to its clip. This goes by keywords."""

import re

from earwitness.benchmarks.sara.records import Attack
from earwitness.benchmarks.sara.traces import Trace

_NOISE = r"nois[ey]|hiss|static|hum\b|background"
_PACE = r"stretch|slowed|sped|speeded|too (?:slow|fast)|unusually (?:slow|fast)"
_ECHO = r"echo|reverb|doubl"
_WORDS = {
    op: re.compile(rf"(?i)\b(?:{words})")
    for op, words in {
        "noise": _NOISE,
        "white-noise": _NOISE,
        "stretch": rf"{_PACE}|warbl|phas(?:ey|y|ing)",
        "resample": rf"{_PACE}|resampl|pitch[ -]?shift|(?:raised|lowered|shifted) pitch",
        "shift": r"abrupt|splic|cuts? (?:in|off)|mid-(?:word|sentence)|out of order|discontinu",
        "volume": r"volume|loud|quiet|clipp|amplif",
        "fade": r"fad(?:e|ing)",
        "echo": _ECHO,
        "room": _ECHO,
    }.items()
}
_DENIAL = re.compile(r"(?i)\b(?:no|not|nor|never|without|free|lacks?|lacking|absen\w+)\b|n['’]t\b")


def words_for(attack: Attack | None) -> re.Pattern[str] | None:
    """``None`` for an operation that has no keywords."""
    op = (attack and attack.op) or ""
    return _WORDS.get(op.partition(":")[0].replace("_", "-"))


def mentions(trace: Trace, words: re.Pattern[str]) -> bool:
    """Whether some clause holds one of the words, and no denial."""
    clauses = re.split(r"[.;]|\bbut\b", ".".join(trace.aspects.values()))
    return any(words.search(clause) and not _DENIAL.search(clause) for clause in clauses)
