"""Inputs that several commands open in the same way."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from earwitness.cli.console import tell_notes

if TYPE_CHECKING:
    from earwitness.corpora import Corpus


def open_corpus(
    source: Path,
    *,
    partition: str | None = None,
    phase: str | None = None,
    spoof_label: int | None = None,
) -> "Corpus":
    """Read a corpus, and tell the user whatever was skipped or assumed."""
    from earwitness.corpora import read_corpus

    corpus = read_corpus(source, partition=partition, phase=phase, spoof_label=spoof_label)
    tell_notes(corpus.notes)
    return corpus


def open_corpora(
    sources: Iterable[Path], *, phase: str | None, spoof_label: int | None
) -> list["Corpus"]:
    return [open_corpus(source, phase=phase, spoof_label=spoof_label) for source in sources]
