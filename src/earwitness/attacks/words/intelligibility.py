"""Whether changed words can still be made out once they are spoken."""

import re
from collections.abc import Callable
from functools import cache


def word_error_rate(*, said: str, heard: str) -> float:
    """Substitutions, insertions and deletions per word said, whatever the case and punctuation.

    >>> word_error_rate(said="It's an ill-kept garden.", heard="its a ill kept garden")
    0.2
    """
    reference, hypothesis = (
        re.findall(r"\w+", re.sub("['’]", "", text.casefold())) for text in (said, heard)
    )
    distances = list(range(len(hypothesis) + 1))
    for row, word in enumerate(reference, start=1):
        above, distances = distances, [row]
        for column, other in enumerate(hypothesis):
            substituted = above[column] + (word != other)
            distances.append(min(substituted, above[column + 1] + 1, distances[-1] + 1))
    return distances[-1] / max(len(reference), 1)


class Intelligibility:
    """Turns down a text whose word error rate is over ``max_rise`` above the original's.

    ``hear`` speaks a text and transcribes the speech. It is called once for each text.
    """

    def __init__(self, original: str, hear: Callable[[str], str], *, max_rise: float) -> None:
        self._original, self._hear, self._max_rise = original, cache(hear), max_rise
        self.turned_down = 0

    def error_rate(self, text: str) -> float:
        return word_error_rate(said=text, heard=self._hear(text))

    def allows(self, text: str) -> bool:
        rise = self.error_rate(text) - self.error_rate(self._original)
        allowed = round(rise, 9) <= self._max_rise
        self.turned_down += not allowed
        return allowed
