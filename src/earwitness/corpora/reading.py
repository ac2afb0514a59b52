"""Telling what a path holds, and reading it as a corpus."""

import os
from pathlib import Path

from earwitness.base.errors import InputError
from earwitness.base.tables import read_table
from earwitness.corpora.asvspoof import read_2019
from earwitness.corpora.corpus import Corpus
from earwitness.corpora.folder import read_audio_file, read_folder
from earwitness.corpora.listing import Listing, assemble
from earwitness.corpora.manifest import HEADER_NAMES, read_manifest
from earwitness.corpora.paths import is_audio


def read_corpus(
    source: str | os.PathLike[str],
    *,
    partition: str | None = None,
    phase: str | None = None,
    spoof_label: int | None = None,
) -> Corpus:
    """Read a folder, an audio file, a manifest, or a known corpus's root or protocol file."""
    corpus = assemble(_listings(Path(source), spoof_label), phase=phase, notes=())
    return corpus.select(partition=partition)


def _listings(path: Path, spoof_label: int | None) -> list[Listing]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_dir():
        tables = [*path.glob("manifest.*")] or [
            *(
                table
                for role in ("train", "dev", "eval")
                for table in path.glob(f"**/ASVspoof2019.LA.cm.{role}.*.txt")
            )
        ]
        return [_listings(table, spoof_label)[0] for table in tables] or [read_folder(path)]
    if is_audio(path.name):
        return [read_audio_file(path)]
    sheet = read_table(path, header=HEADER_NAMES)
    return [read_manifest(sheet, spoof_label=spoof_label) if sheet.has_header else read_2019(sheet)]
