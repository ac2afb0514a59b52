"""A folder of noises or of room responses."""

from pathlib import Path

from earwitness.audio.decode import load_audio
from earwitness.audio.recording import Samples
from earwitness.base.errors import AudioError, InputError

_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".m4a", ".aif", ".aiff")


def read_sounds(folder: Path) -> dict[str, Samples]:
    """Decode the audio files in and under a folder, keyed and ordered by their relative paths.

    Digital silence is cut from both ends, since collections such as ESC-50 pad with it.
    """
    sounds = {}
    for path in sorted(folder.rglob("[!.]*")):
        if path.suffix.lower() not in _SUFFIXES:
            continue
        try:
            samples = load_audio(path).samples
        except AudioError as error:
            raise InputError(f"{path}: {error}") from error
        if not len(heard := samples.nonzero()[0]):
            raise InputError(f"{path} is silent; take it out of the folder")
        sounds[path.relative_to(folder).as_posix()] = samples[heard[0] : heard[-1] + 1]
    if not sounds:
        raise InputError(f"{folder} is not a folder with audio files ({', '.join(_SUFFIXES)})")
    return sounds
