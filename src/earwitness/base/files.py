"""Files that appear only when whole, and that name their format version."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import platformdirs

from earwitness.base.errors import InputError

T = TypeVar("T")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes ``path`` if the block ends without an error."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        partial.touch()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    try:
        mode = partial.stat().st_mode
        yield partial
        if partial.stat().st_mode != mode:  # safetensors writes for the owner alone
            partial.chmod(mode)
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Create ``folder`` and keep other commands from writing to it. A kill frees the lock."""
    from filelock import FileLock, Timeout

    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give the name of a folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"another command is writing to {folder}") from None
    try:
        yield
    finally:
        lock.release()


def write_bytes(path: Path, content: bytes) -> None:
    """Write a whole file atomically."""
    with atomic_path(path) as partial:
        partial.write_bytes(content)


def encode_json(document: Any) -> bytes:
    """Strict JSON. NaN and infinity become ``null``, and a stray byte of a file's name ``?``."""
    try:
        return msgspec.json.encode(document)
    except UnicodeEncodeError:
        text = json.dumps(msgspec.to_builtins(document), ensure_ascii=False)
        return msgspec.json.encode(json.loads(text.encode(errors="replace")))


def write_json(path: Path, document: Any) -> None:
    """Write strict, indented JSON atomically."""
    write_bytes(path, msgspec.json.format(encode_json(document), indent=2) + b"\n")


def read_json(path: Path, kind: type[T], *, what: str, newest_version: int) -> T:
    """Read a JSON object as ``kind``, refusing a ``format_version`` from a later release.

    ``what`` names the expected content for messages, such as ``"a reference"``.
    """
    try:
        document = msgspec.json.decode(decode_text(path.read_bytes()))
        version = document.get("format_version") if isinstance(document, dict) else None
        if isinstance(version, int) and version > newest_version:
            raise InputError(
                f"{path} has format version {version}, and this release reads up to "
                f"{newest_version}; upgrade earwitness"
            )
        return msgspec.convert(document, kind)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{path} is not {what}: {error}") from error


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not text in UTF-8; save it as such") from error


def decode_text(content: bytes) -> str:
    """Decode UTF-8, or UTF-16 where a byte order mark says so."""
    return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")


def file_sha256(path: Path) -> str:
    """The SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cache_folder() -> Path:
    """Where results that can be computed again are kept. It may not exist, or be writable."""
    chosen = os.environ.get("EARWITNESS_CACHE_DIR")
    return Path(chosen) if chosen else platformdirs.user_cache_path("earwitness")
