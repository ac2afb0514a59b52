"""Log-probabilities of option letters, from those of tokens."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

TOP_LOGPROBS = 20
_NOT_IN_TOP = -9999.0


class Step(NamedTuple):
    """One token of a reply, and the likeliest tokens in its place with their log-probabilities."""

    token: str
    candidates: Sequence[tuple[str, float | None]]


def choice_logprobs(
    candidates: Iterable[tuple[str, float | None]], choices: Sequence[str]
) -> dict[str, float] | None:
    """Add up the spellings of each choice, with and without a space. Unseen ones are left out.

    Examples
    --------
    >>> choice_logprobs([("A", -1.0), (" A", -1.0), ("The", -2.0)], ("A", "B"))
    {'A': -0.306...}
    """
    seen: dict[str, list[float]] = {choice: [] for choice in choices}
    for token, logprob in candidates:
        if token.strip() in seen and logprob is not None and _NOT_IN_TOP < logprob < math.inf:
            seen[token.strip()].append(logprob)
    return {c: float(np.logaddexp.reduce(values)) for c, values in seen.items() if values} or None


def step_after(prefix: str, steps: Iterable[Step]) -> Step | None:
    """The step that follows ``prefix``, if the reply begins with that."""
    said = ""
    for step in steps:
        if said.rstrip() == prefix.rstrip() and (step.token.strip() or not prefix):
            return step
        said += step.token
    return None
