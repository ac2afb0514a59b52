"""Time and memory of `art build` with the speech cached, beside only encoding the same audio.

    python -m benchmarks.art [--sounds DIR] [--items 9000] [--jobs 2] [--keep DIR]

The sentences are spoken first, if the cache lacks them. The peer is libsndfile, which encodes a
sample of the finished items as FLAC, and does nothing else.
"""

import argparse
import io
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import soundfile

from earwitness.audio import SAMPLE_RATE
from earwitness.benchmarks.art.bank import open_bank
from earwitness.benchmarks.art.benchmark import Benchmark
from earwitness.benchmarks.art.building import plan_set
from earwitness.benchmarks.art.building.builder import sentences
from earwitness.synthesis import Synthesizer

# Its children are the build's processes alone, and not the speech engine's.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def speak(sounds: Path | None, items: int) -> None:
    lines = sentences(plan_set(open_bank(sounds), items=items).files.values())
    with Synthesizer() as synthesizer:
        seconds = sum(len(synthesizer.speak(text, voice)) for voice, text in lines) / SAMPLE_RATE
    engine = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"speech: {len(lines)} sentences, {seconds:.0f} s of audio; those not cached took "
        f"{engine.ru_utime + engine.ru_stime:.0f} CPU s and {engine.ru_maxrss / 1024:.0f} MB"
    )


def peer_s(benchmark: Benchmark) -> float:
    sample, spent = benchmark.items[:: max(1, len(benchmark.items) // 100)], 0.0
    for item in sample:
        samples, start = benchmark.audio(item.instance_id), time.process_time()
        soundfile.write(io.BytesIO(), samples, SAMPLE_RATE, format="FLAC")
        spent += time.process_time() - start
    return spent * len(benchmark.items) / len(sample)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sounds", type=Path)
    parser.add_argument("--items", type=int, default=9000)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the set")
    options = parser.parse_args()
    speak(options.sounds, options.items)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        command = [sys.executable, "-m", "earwitness", "art", "build", "-o", folder]
        command += [f"--items={options.items}", f"--jobs={options.jobs}"]
        command += [f"--sounds={options.sounds}"] if options.sounds else []
        start = time.perf_counter()
        cpu_s, peak_kb = map(
            float, subprocess.check_output([sys.executable, "-c", MEASURE, *command]).split()
        )
        wall_s = time.perf_counter() - start
        benchmark = Benchmark(folder)
        lengths = [max(segment.end_s for segment in item.timeline) for item in benchmark.items]
        size = sum(path.stat().st_size for path in folder.rglob("*.parquet"))
        peer = peer_s(benchmark)
    print(f"{len(lengths):,} items, {sum(lengths) / 3600:.1f} h, {size / 1e9:.2f} GB")
    print(f"longest item: {max(lengths):.1f} s")
    print(f"build: {cpu_s:.0f} CPU s, {wall_s:.0f} s elapsed")
    processes = 1 if options.jobs == 1 else options.jobs + 1
    print(f"memory: {peak_kb / 1024:.0f} MB in the largest of {processes} processes")
    print(f"encoding alone: {peer:.0f} CPU s; the build takes {cpu_s / peer:.1f} times that")


if __name__ == "__main__":
    main()
