"""Inputs that several commands open in the same way."""

from pathlib import Path
from typing import TYPE_CHECKING

from earwitness.cli.console import tell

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
    for note in corpus.notes:
        tell(f"note: {note}")
    return corpus
