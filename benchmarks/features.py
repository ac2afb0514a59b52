"""Speed and parity of the 35 features against librosa, on one core, decoding included.

    python -m benchmarks.features CORPUS [--limit N]

The two take turns of a few clips, so that both meet the same load on the machine. Compiling is
left out on both sides, and no measurement comes from the cache.
"""

import argparse
import os
import time
from pathlib import Path

import librosa
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import librosa_peer
from earwitness.audio import load_audio
from earwitness.corpora import read_corpus
from earwitness.features import measure
from earwitness.features.kernels.pitch import pitch_track

TURN = 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--limit", type=int, help="use the first N clips")
    arguments = parser.parse_args()
    paths = [clip.path for clip in read_corpus(arguments.corpus)][: arguments.limit]
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    measure(paths[0])
    librosa_peer.measure(librosa_peer.load(paths[0]))
    threadpool_limits(1)

    ours, theirs, our_s, their_s = [], [], 0.0, 0.0
    for first in range(0, len(paths), TURN):
        turn = paths[first : first + TURN]
        start = time.process_time()
        ours += [measure(path) for path in turn]
        middle = time.process_time()
        theirs += [librosa_peer.measure(librosa_peer.load(path)) for path in turn]
        our_s += middle - start
        their_s += time.process_time() - middle

    audio_s, same, same_in_float64, worst = 0.0, 0, 0, (0.0, "")
    for path, values, (expected, expected_track) in zip(paths, ours, theirs, strict=True):
        recording = load_audio(path)
        audio_s += recording.duration_s
        track = pitch_track(recording.samples)
        if np.array_equal(track, expected_track, equal_nan=True):
            same += 1
        else:
            precise = librosa_peer.pitch(recording.samples.astype(np.float64))
            same_in_float64 += np.array_equal(track, precise, equal_nan=True)
        errors = librosa_peer.errors(values, expected, prosodic=False)
        worst = max(worst, *((share, name) for name, share in errors.items()))

    print(f"{len(paths)} clips, {audio_s:.0f} s of audio, processor time on one core")
    for name, seconds in (("earwitness", our_s), (f"librosa {librosa.__version__}", their_s)):
        print(f"{name:15}{seconds:8.2f} s {audio_s / seconds:7.1f} x real time")
    print(f"speed-up: {their_s / our_s:.1f} x")
    print(f"largest error outside the pitch: {worst[0]:.1%} of the tolerance ({worst[1]})")
    print(f"identical pitch tracks: {same} of {len(paths)}")
    print(f"of the other {len(paths) - same}, identical to librosa in float64: {same_in_float64}")


if __name__ == "__main__":
    main()
