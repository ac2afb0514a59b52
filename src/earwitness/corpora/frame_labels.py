"""PartialSpoof's segment labels: a pickled dictionary of arrays inside a ``.npy`` file.

Loading a pickle can run any code that it names. Here it can name only inert stand-ins for
NumPy's types, which keep the bytes for us to interpret.
"""

import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from earwitness.base.errors import InputError
from earwitness.corpora.corpus import Regions


class _Inert:
    """Keeps what the pickle would have passed to an array or a dtype."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


_STAND_INS: dict[tuple[str, str], Any] = {
    ("numpy", "ndarray"): _Inert,
    ("numpy", "dtype"): _Inert,
    ("numpy.core.multiarray", "_reconstruct"): _Inert,
    ("numpy._core.multiarray", "_reconstruct"): _Inert,
    ("builtins", "list"): _Inert,
    ("collections", "defaultdict"): lambda *factory: {},
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _STAND_INS:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}")
        return _STAND_INS[module, name]


def read_frame_labels(path: Path, *, frame_s: float) -> dict[str, Regions]:
    """The spoofed regions of each clip, from labels that are 0 for spoof and 1 for bona fide."""
    try:
        with path.open("rb") as file:
            if npy.read_magic(file) == (1, 0):
                npy.read_array_header_1_0(file)
            else:
                npy.read_array_header_2_0(file)
            (frames_of_id,) = _values(_Unpickler(file).load())
        return {
            file_id: _regions(np.asarray(_values(frames)), frame_s)
            for file_id, frames in frames_of_id.items()
        }
    except Exception as error:  # A damaged pickle can raise almost any kind.
        raise InputError(
            f"{path} is not a file of PartialSpoof segment labels ({error}); download it again"
        ) from error


def _values(array: Any) -> Any:
    if isinstance(array, list):
        return array
    *_, dtype, _, content = array.state
    if isinstance(content, list):
        return content
    name = dtype.state[1] + dtype.arguments[0]
    if not re.fullmatch(r"[<>|][Uiuf]\d+", name):
        raise ValueError(f"it holds values of type {name}")
    return np.frombuffer(content, name)


def _regions(frames: np.ndarray[Any, Any], frame_s: float) -> Regions:
    spoof, bonafide = ("0", "1") if frames.dtype.kind == "U" else (0, 1)
    spoofed = frames == spoof
    if not (spoofed | (frames == bonafide)).all():
        raise ValueError("it holds labels other than 0 and 1")
    padded = np.concatenate([[False], spoofed, [False]])
    edges = (np.flatnonzero(padded[1:] != padded[:-1]) * frame_s).round(6).tolist()
    return tuple(zip(edges[::2], edges[1::2], strict=True))
