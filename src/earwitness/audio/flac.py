"""A short cut for small, intact FLAC files, of which the corpora consist.

FFmpeg's demuxer spends as long finding the frames as its decoder does on them, and the decoder
can find them alone. Whatever is in doubt is left to the demuxer.
"""

import av
import numpy as np
from av.audio.frame import AudioFrame

LARGEST_BYTES = 1 << 21

_STREAMINFO = slice(8, 42)
_MOST_SAMPLES = 1 << 23
_MOST_VALUES = 1 << 26


def intact_frames(content: bytes) -> list[AudioFrame] | None:
    """All the frames, if each passes its checksum and together they have the declared length."""
    declared = int.from_bytes(content[18:26]) % (1 << 36)
    start, is_last = 4, False
    while not is_last and start + 4 < len(content):
        is_last = content[start] >= 0x80
        start += 4 + int.from_bytes(content[start + 1 : start + 4])
    if not is_last or not 0 < declared <= _MOST_SAMPLES or _most_values(content) > _MOST_VALUES:
        return None
    decoder = av.CodecContext.create("flac", "r")
    decoder.extradata = content[_STREAMINFO]
    decoder.thread_count = 1
    decoder.options = {"err_detect": "crccheck+explode"}
    try:
        frames = decoder.decode(av.Packet(content[start:]))
    except av.FFmpegError:
        return None
    return frames if sum(frame.samples for frame in frames) == declared else None


def _most_values(content: bytes) -> int:
    """A bound that holds if the declared length is false: every frame begins with 0xFF."""
    largest_block, channels = int.from_bytes(content[10:12]), (content[20] >> 1 & 7) + 1
    most_frames = int(np.count_nonzero(np.frombuffer(content, np.uint8) == 0xFF))
    return most_frames * largest_block * channels
