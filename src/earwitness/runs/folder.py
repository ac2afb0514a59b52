"""A run on disk: its settings in ``run.json``, and an append-only log of raw results."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec

from earwitness.base.errors import InputError
from earwitness.base.files import exclusive, read_json, write_json
from earwitness.base.version import __version__

Record = TypeVar("Record")

FORMAT_VERSION = 1
_HEADER, _LOG = "run.json", "log.jsonl"


class RunHeader(msgspec.Struct, frozen=True, kw_only=True):
    """``settings`` decide the results, and must match to resume. ``details`` only describe."""

    format_version: int
    kind: str
    earwitness_version: str
    settings: dict[str, Any]
    details: dict[str, Any] = {}


class RunLog:
    """Appends records, from any thread. Each survives a kill once `append` has returned."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._lock = file, threading.Lock()

    def append(self, *records: Any) -> None:
        lines = msgspec.json.Encoder().encode_lines(records)
        with self._lock:
            self._file.write(lines)
            self._file.flush()


@contextmanager
def open_run(
    folder: Path,
    *,
    kind: str,
    settings: Mapping[str, Any],
    details: Mapping[str, Any] | None = None,
) -> Iterator[RunLog]:
    """Start a run, or resume the one in ``folder`` if its settings are the same."""
    header = RunHeader(
        format_version=FORMAT_VERSION,
        kind=kind,
        earwitness_version=__version__,
        settings=msgspec.json.decode(msgspec.json.encode(settings)),
        details=dict(details or {}),
    )
    resuming = (folder / _HEADER).exists()
    if not resuming and folder.is_dir() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds other files; give a new folder for the run")
    with exclusive(folder):
        if (folder / _HEADER).exists():
            _check_same(folder, read_header(folder), header)
        write_json(folder / _HEADER, header)
        with (folder / _LOG).open("a+b") as file:
            _drop_unfinished_line(file)
            yield RunLog(file)
            os.fsync(file.fileno())


def read_header(folder: Path) -> RunHeader:
    if not (folder / _HEADER).is_file():
        raise InputError(f"{folder} is not a run: it has no {_HEADER}")
    return read_json(folder / _HEADER, RunHeader, what="a run", newest_version=FORMAT_VERSION)


def read_log(folder: Path, kind: type[Record]) -> Iterator[Record]:
    """The records in the order written, less a last line that a kill cut short."""
    path, decoder = folder / _LOG, msgspec.json.Decoder(kind)
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            if not line.endswith(b"\n") or line.isspace():
                continue
            try:
                yield decoder.decode(line)
            except (msgspec.DecodeError, UnicodeError) as error:
                raise InputError(
                    f"{path}, line {number} is damaged ({error}); delete that line and run again"
                ) from error


def _check_same(folder: Path, old: RunHeader, new: RunHeader) -> None:
    before, now = {"kind": old.kind, **old.settings}, {"kind": new.kind, **new.settings}
    changes = [
        f"{name} was {_brief(before.get(name))}, and is now {_brief(now.get(name))}"
        for name in before | now
        if before.get(name) != now.get(name)
    ]
    if changes:
        raise InputError(
            f"{folder} holds a run with other settings ({'; '.join(changes)}); "
            "repeat its command, or give a new folder"
        )


def _brief(value: Any) -> str:
    text = msgspec.json.encode(value).decode()
    return text if len(text) <= 120 else f"{text[:117]}..."


def _drop_unfinished_line(file: BinaryIO) -> None:
    end = file.seek(0, os.SEEK_END)
    while end > 0:
        start = file.seek(max(0, end - 65_536))
        whole = file.read(end - start).rfind(b"\n") + 1
        end = start + whole
        if whole:
            break
    file.truncate(end)
