"""One clip from the shell with warm caches, beside a librosa script that only measures it.

python -m benchmarks.startup [CLIP]
"""

import statistics
import subprocess
import sys
import time

PEER = "import sys; from benchmarks import librosa_peer as p; p.measure(p.load(sys.argv[1]))"


def median_s(*arguments: str) -> float:
    times = []
    for _ in range(6):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])  # the first run fills the caches


def main() -> None:
    clip = sys.argv[1] if len(sys.argv) > 1 else "examples/clips/human/austen-0920.flac"
    ours, theirs = median_s("-m", "earwitness", "analyze", clip), median_s("-c", PEER, clip)
    print(f"analyze: {ours:.2f} s; librosa: {theirs:.2f} s; ratio {theirs / ours:.1f}")
    print(f"--help: {median_s('-m', 'earwitness', '--help'):.2f} s")


if __name__ == "__main__":
    main()
