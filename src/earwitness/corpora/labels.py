"""The two labels, and the words that people write for them."""

import re
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from earwitness.base.errors import InputError
from earwitness.base.tables import Sheet, first_true, quoted

Label = Literal["bonafide", "spoof"]

_BONAFIDE = ("bonafide", "real", "genuine", "human", "authentic")
_SPOOF = ("spoof", "spoofed", "fake", "deepfake", "synthetic", "synthesized", "synthesised")


def label_word(text: str) -> Label | None:
    """The label that a word names, if it names one."""
    word = re.sub(r"[\s_-]+", "", text.casefold())
    return "bonafide" if word in _BONAFIDE else "spoof" if word in _SPOOF else None


def parse_label(text: str, *, spoof_label: int | None = None) -> Label:
    """Read a label in any letter case.

    Corpora disagree about 0 and 1, so ``spoof_label`` must say which of them marks a spoof.

    >>> parse_label("Bona-Fide"), parse_label("deepfake"), parse_label("0", spoof_label=0)
    ('bonafide', 'spoof', 'spoof')
    """
    if spoof_label not in (None, 0, 1):
        raise InputError(f"spoof_label is {spoof_label!r}; expected 0 or 1")
    if label := label_word(text):
        return label
    digit = re.fullmatch(r"([01])([.,]0+)?", text.strip())
    if digit is None:
        raise InputError(
            f"label is {quoted(text)}; "
            "expected bonafide (or real, genuine) or spoof (or fake, deepfake)"
        )
    if spoof_label is None:
        raise InputError(
            f"label is {quoted(text)}, which is a spoof in some corpora and bona fide in others; "
            "say which number marks a spoof with --spoof-label 0|1"
        )
    return "spoof" if int(digit[1]) == spoof_label else "bonafide"


def label_column(sheet: Sheet, name: str, *, spoof_label: int | None = None) -> pa.Array:
    """Read a column of labels. Empty cells stay null."""
    cells = sheet.columns[name]
    coded = cells.dictionary_encode()
    labels = []
    for text in coded.dictionary.to_pylist():
        try:
            labels.append(parse_label(text, spoof_label=spoof_label))
        except InputError as error:
            raise InputError(f"{sheet.place(first_true(pc.equal(cells, text)))}: {error}") from None
    return pa.array(labels, pa.string()).take(coded.indices)
