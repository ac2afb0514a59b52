"""Changes of whole words, which reach further into a parser of text than changes of bytes."""

import re
from collections.abc import Sequence
from random import Random

_TOKEN = re.compile(rb"[A-Za-z_]+|\d+|.", re.DOTALL)
_AWKWARD = [
    *(b"nan", b"inf", b"-inf", b"1e99", b"1e999", b"1e-99", b"-0", b"null", b"true", b"-"),
    *(b"", b"\n", b"\r", b"\t", b" ", b",", b";", b'"', b"'", b"/", b"\\", b".", b"[]", b"{}"),
    *(b"\\ud800", b"\\u0000", b"\xff", b"9" * 400),
    *(character.encode() for character in "²٣İß．"),
]


def mutate(content: bytes, seeds: Sequence[bytes], random: Random) -> bytes:
    """Replace, add or drop a few tokens, with awkward ones or with those of a seed."""
    tokens, others = _TOKEN.findall(content), _TOKEN.findall(random.choice(seeds))
    for _ in range(random.randint(1, 3)):
        place, start = random.randint(0, len(tokens)), random.randrange(len(others))
        borrowed = others[start : start + random.choice([1, 1, 3, 9])]
        new = borrowed if random.random() < 0.5 else [random.choice(_AWKWARD)]
        tokens[place : place + random.choice([0, 1, 1, 1, 4])] = new
    return b"".join(tokens)
