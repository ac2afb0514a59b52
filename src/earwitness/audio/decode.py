"""The one way in: a path, bytes or an array becomes a `Recording`."""

import io
import os
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from earwitness.audio.conform import Conformer, check_duration
from earwitness.audio.recording import Recording
from earwitness.base.errors import AudioError, InputError
from earwitness.base.files import read_at_most
from earwitness.base.limits import LARGEST_PIPED_BYTES, LONGEST_AUDIO_S, MOST_CHANNELS, size_text

AudioSource: TypeAlias = str | os.PathLike[str] | bytes | Recording | ArrayLike

_BLOCK_SAMPLES = 1 << 20


def load_audio(
    source: AudioSource, *, sample_rate: int | None = None, longest_s: float | None = None
) -> Recording:
    """Decode to mono float32 at 16 kHz. Equal bytes give equal samples, whatever the route.

    Parameters
    ----------
    source
        A path, the bytes of an audio or video file, or samples. Samples are floats with full
        scale 1, or 8, 16 or 32-bit PCM. Of two axes, the shorter one holds the channels.
    sample_rate
        Required with samples, and refused with a file, which states its own.
    longest_s
        A tighter limit than the usual six hours. A longer recording is refused, never cut.

    Raises
    ------
    AudioError
        If the audio is missing, empty, damaged, not finite, beyond a limit, or not audio at all.

    Examples
    --------
    >>> load_audio(np.zeros((2, 48_000)), sample_rate=48_000).duration_s
    1.0
    """
    longest_s = LONGEST_AUDIO_S if longest_s is None else min(longest_s, LONGEST_AUDIO_S)
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview | Recording):
        if sample_rate is None:
            raise InputError("samples need their sample_rate")
        return _from_array(source, sample_rate, longest_s)
    if sample_rate is not None:
        raise InputError("sample_rate goes with samples only; a file states its own")
    if isinstance(source, Recording):
        check_duration(source.duration_s, longest_s)
        return source

    from earwitness.audio.container import decode_file

    try:
        if not isinstance(source, str | os.PathLike):
            return decode_file(io.BytesIO(source), longest_s=longest_s)
        with Path(source).open("rb") as file:
            whole = file if file.seekable() else _from_pipe(file)
            return decode_file(whole, longest_s=longest_s)
    except OSError as error:
        raise unreadable(error) from error
    except MemoryError:
        raise AudioError("there is not enough memory to decode the recording") from None


def _from_pipe(pipe: BinaryIO) -> BinaryIO:
    if (content := read_at_most(pipe, LARGEST_PIPED_BYTES)) is None:
        raise AudioError(
            f"the pipe brings more than the limit of {size_text(LARGEST_PIPED_BYTES)}; save it to "
            "a file"
        )
    return io.BytesIO(content)


def unreadable(error: OSError) -> AudioError:
    """The error to record for an audio file that the system would not let us read."""
    return AudioError(f"cannot read the file: {(error.strerror or str(error)).lower()}")


def _from_array(samples: ArrayLike, sample_rate: int, longest_s: float) -> Recording:
    array = np.asarray(samples)
    if array.dtype.kind != "f" and array.dtype not in (np.uint8, np.int8, np.int16, np.int32):
        raise InputError(f"samples must be floats, or 8, 16 or 32-bit PCM, not {array.dtype}")
    if array.ndim == 1:
        array = array[np.newaxis]
    elif array.ndim != 2 or min(array.shape) > MOST_CHANNELS:
        raise InputError(f"samples of shape {array.shape} are not one recording")
    elif array.shape[0] > array.shape[1]:
        array = array.T
    conformer = Conformer(longest_s)
    for start in range(0, max(1, array.shape[1]), _BLOCK_SAMPLES):
        conformer.add(array[:, start : start + _BLOCK_SAMPLES], sample_rate)
    return conformer.finish(container=None, codec=None, lossy=False)
