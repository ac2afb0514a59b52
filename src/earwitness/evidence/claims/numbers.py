"""Numbers that stand alone, or that no claim accounts for."""

import re
from collections.abc import Iterator

from earwitness.evidence.claims.amounts import AMOUNT, Amount, read_amount
from earwitness.evidence.claims.claim import Claim
from earwitness.evidence.claims.text import normalise, sentences
from earwitness.evidence.claims.tokens import tokenize
from earwitness.features import FEATURES

_PLAIN = re.compile(r"(-?\d+(?:\.(\d+))?)( Hz)?")


def parse_value(text: str, feature: str) -> Claim | None:
    """The one value of ``feature`` that a text such as "1,250 Hz" or "12.5%" gives.

    >>> parse_value("about 1.25 kHz", "centroid_mean").value
    1250.0
    """
    amounts: list[Amount]
    if plain := _PLAIN.fullmatch(text):  # a short cut for our own millions of options
        amounts = [
            Amount(
                float(plain[1]), None, 10.0 ** -len(plain[2] or ""), "Hz" * bool(plain[3]), False
            )
        ]
    else:
        amounts = list(_amounts(normalise(text)))
    if len(amounts) != 1 or amounts[0].value is None or not amounts[0].fits(FEATURES[feature]):
        return None
    amount = amounts[0].in_unit_of(FEATURES[feature])
    return Claim(text, feature, amount.value, amount.step, approximate=amount.approximate)


def stated_numbers(text: str) -> Iterator[tuple[float, float]]:
    """Every number outside a feature's name, with one unit of its last digit."""
    for sentence in sentences(text):
        for amount in _amounts(normalise(sentence)):
            for number in (amount.value, *(amount.bounds or ())):
                if number is not None:
                    yield number, amount.step


def _amounts(text: str) -> Iterator[Amount]:
    for token in tokenize(text):
        if token.features:
            text = text[: token.start] + "\0" * (token.end - token.start) + text[token.end :]
    return map(read_amount, AMOUNT.finditer(text))
