"""Prose as sentences, and a sentence in the one spelling that the patterns expect."""

import re
import unicodedata
from collections.abc import Iterator

_SENTENCE_END = re.compile(
    r"(?<![Aa]pprox\.)(?<!\b[Rr]ef\.)(?<!\b[Nn]o\.)(?<!\b[Ss]td\.)(?<!\b[Dd]ev\.)(?<!\b[Aa]vg\.)"
    r"(?<!\bvs\.)(?<!\bca\.)(?<!\b[Ss]t\.)(?<!coef\.)(?<!coeff\.)(?<!\bi\.e\.)(?<!\be\.g\.)"
    r"(?<=[.!?])\s+(?!(?:It|Its|Th(?:is|at) (?:is|was|value|figure))\b)|\n"
)
_LIST_MARK = re.compile(r"^\W*?(?:[-*•+]|\(?(?:\d{1,2}|[A-Ha-h])[.)])(?:\s+|$)")
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[−‐‑]", "-"),
        (r"’", "'"),
        (r"</?[a-z_]+>|\*+|[`\"“”$]|\\(?=%)", " "),
        (r"\bdb ?\^?2\b|\bdb squared", "db2"),
        (
            r"(?<=[a-z])_(?=\w)|(?<=\d)_(?=[a-z])|(?<=[a-z0-9%])-(?=[a-z])|(?<=[a-z])(?<!\de)-(?=\d)",
            " ",
        ),
        (r"(?:(?<=^)|(?<=[\s(=:]))–(?=\d)(?<!\d –)", "-"),
        (r"(?<=[\d%])-(?=[-+]?\.?\d)|(?<=[\d%]) - (?=\d)", "–"),
        (r"\b(?:minus|negative) (?=\.?\d)", "-"),
        (r"\b(?:plus|positive) (?=\.?\d)", ""),
        (r"\bninety five (?=per)", "95 "),
        (r"\beighty five (?=per)", "85 "),
        (r"\bzero\b(?! ?(?:cross|padd))", "0"),
        (r"\b(std|sd|cv|mean) ?\(([a-z0-9 ]*[a-z][a-z0-9 ]*)\)(?= ?[=:≈]| is)", r"\1 of \2"),
        (r"\bin that order\b", "respectively"),
        (r"n't\b|(?<=\bcan)not\b", " not"),
        (r"\s+", " "),
    )
]


def sentences(text: str) -> Iterator[str]:
    """A sentence that goes on about "it" stays with the one before."""
    for part in _SENTENCE_END.split(text):
        if sentence := _LIST_MARK.sub("", part.strip()):
            yield sentence


def normalise(sentence: str) -> str:
    text = unicodedata.normalize("NFKC", sentence).lower()
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return text.strip()
