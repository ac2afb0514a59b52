"""One clip from the shell, beside a librosa script that only measures it.

    python -m benchmarks.startup [CLIP]

Python may keep its bytecode, as it does for an installed package. The first call starts from an
empty cache of kernels.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

PEER = "import sys; from benchmarks import librosa_peer as p; p.measure(p.load(sys.argv[1]))"


def seconds(*arguments: str, **settings: str) -> tuple[float, float]:
    """On the clock, and of the processor."""
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | settings
    start, before = time.perf_counter(), os.times()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=env)
    return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])


def warm_seconds(*arguments: str) -> tuple[float, float]:
    _, *runs = (seconds(*arguments) for _ in range(6))  # the first fills the caches
    clock, processor = map(statistics.median, zip(*runs, strict=True))
    return clock, processor


def main() -> None:
    clip = sys.argv[1] if len(sys.argv) > 1 else "examples/clips/human/austen-0920.flac"
    analyze = ("-m", "earwitness", "analyze", clip)
    times = {
        "analyze": warm_seconds(*analyze),
        "librosa": warm_seconds("-c", PEER, clip),
        "--help": warm_seconds("-m", "earwitness", "--help"),
    }
    with tempfile.TemporaryDirectory() as empty:
        times["first analyze"] = seconds(*analyze, NUMBA_CACHE_DIR=empty)
    for name, (clock, processor) in times.items():
        print(f"{name:14}{clock:6.2f} s on the clock{processor:7.2f} s of processor time")
    print(f"librosa takes {times['librosa'][0] / times['analyze'][0]:.1f} times as long")


if __name__ == "__main__":
    main()
