"""Speed and parity of the 35 features against librosa, on one core, decoding included.

    python -m benchmarks.features CORPUS [--limit N] [--peer PYTHON]

All take turns of a few clips, so that they meet the same load on the machine. Compiling is left
out on every side, and no measurement comes from the cache. librosa 1.0 needs Python 3.12, and so
an environment of its own, whose interpreter is the ``--peer``:

    python3.12 -m venv build/librosa1 && build/librosa1/bin/pip install "librosa==1.0.*"
"""

import argparse
import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import librosa
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import librosa_peer
from earwitness.audio import load_audio
from earwitness.corpora import read_corpus
from earwitness.features import Values, measure
from earwitness.features.kernels.pitch import pitch_track

TURN = 16

Timer = Callable[[Path], float]


def timer(function: Callable[[Path], object], results: dict[Path, object]) -> Timer:
    def seconds(path: Path) -> float:
        start = time.process_time()
        results[path] = function(path)
        return time.process_time() - start

    return seconds


@contextmanager
def other_librosa(python: str) -> Iterator[tuple[str, Timer]]:
    """The version of librosa in another environment, and its timer."""
    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command, pipe = [python, "-P", librosa_peer.__file__], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env) as process:

        def seconds(path: Path) -> float:
            print(path, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield process.stdout.readline().strip(), seconds


def show_parity(ours: dict[Path, Values], theirs: dict[Path, tuple[Values, np.ndarray]]) -> None:
    same, same_in_float64, worst = 0, 0, (0.0, "")
    for path, (expected, expected_track) in theirs.items():
        samples = load_audio(path).samples
        track = pitch_track(samples)
        if np.array_equal(track, expected_track, equal_nan=True):
            same += 1
        else:
            precise = librosa_peer.pitch(samples.astype(np.float64))
            same_in_float64 += np.array_equal(track, precise, equal_nan=True)
        errors = librosa_peer.errors(ours[path], expected, prosodic=False)
        worst = max(worst, *((share, name) for name, share in errors.items()))
    print(f"against librosa {librosa.__version__}:")
    print(f"largest error outside the pitch: {worst[0]:.1%} of the tolerance ({worst[1]})")
    print(f"identical pitch tracks: {same} of {len(ours)}")
    print(f"of the other {len(ours) - same}, identical to librosa in float64: {same_in_float64}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--limit", type=int, help="use the first N clips")
    parser.add_argument("--peer", metavar="PYTHON", help="also time this interpreter's librosa")
    arguments = parser.parse_args()
    paths = [clip.path for clip in read_corpus(arguments.corpus)][: arguments.limit]
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    ours, theirs, spent = {}, {}, Counter()
    timers = {
        "earwitness": timer(measure, ours),
        f"librosa {librosa.__version__}": timer(
            lambda path: librosa_peer.measure(librosa_peer.load(path)), theirs
        ),
    }
    with ExitStack() as stack:
        if arguments.peer:
            version, seconds = stack.enter_context(other_librosa(arguments.peer))
            timers[f"librosa {version} (peer)"] = seconds
        for seconds in timers.values():
            seconds(paths[0])
        threadpool_limits(1)
        for first in range(0, len(paths), TURN):
            for name, seconds in timers.items():
                spent[name] += sum(map(seconds, paths[first : first + TURN]))

    audio_s = sum(load_audio(path).duration_s for path in paths)
    print(f"{len(paths)} clips, {audio_s:.0f} s of audio, processor time on one core")
    for name, total in spent.items():
        ratio = "" if name == "earwitness" else f"; speed-up {total / spent['earwitness']:.1f} x"
        print(f"{name:21}{total:8.2f} s {audio_s / total:7.1f} x real time{ratio}")
    show_parity(ours, theirs)


if __name__ == "__main__":
    main()
