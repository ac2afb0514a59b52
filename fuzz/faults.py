"""Put each command that writes through kills, full disks, rivals and a crashing decoder.

    python -m fuzz.faults FOLDER [--rounds 20] [--only "sear build"] [--disk SMALL_SPARE_MOUNT]

After each fault, every file under its final name must be whole, and a rerun must leave and print
exactly what an unharmed run does. Room is limited by file size or, with --disk, by really filling
that filesystem, such as a tmpfs of 16 MB. Models are a server on loopback. Needs POSIX.
"""

import argparse
import hashlib
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random

from fuzz.trials import Command
from tests.alm.server import Received, Response, Server, completion

_ROOT = Path(__file__).parents[1]
_CLIPS, _STORED = _ROOT / "examples" / "clips", _ROOT / "tests" / "stored"
_CRASHER = _CLIPS / "human" / "cards-002.flac"
_MODEL = "--model openai/any --base-url {url}"
_TRAINING = "--epochs 2 --batch-size 2 --crop-s 0.25 --device cpu"

COMMANDS = {
    "features": "features {clips} -o out.parquet -j 1",
    "reference": "reference {clips}/human --assume-bonafide -o out.json -j 1",
    "detect": "detect {clips} -o out -j 1",
    "stress": "stress {clips} --partition dev -o out --detector tool-only -c clean -j 1",
    "export": "export {stored}/detect-run-v1 -o out.txt --format asvspoof2021",
    "score": "score {stored}/detect-run-v1 --report out.html",
    "analyze": "analyze {clips}/human/cards-001.flac --labels out.txt",
    "train": f"train {{stored}}/clips.csv --detector aasist-l -o out {_TRAINING} -j 1",
    "sear build": "sear build {clips} -o out --min-group 5 -j 1",
    "sear sample": "sear sample {stored}/sear-benchmark-v1 -o out --clips 1",
    "sear run": f"sear run {{stored}}/sear-benchmark-v1 --audio {{clips}} -o out {_MODEL} -j 1",
    "sara run": f"sara run {{stored}}/clips.csv -o out {_MODEL} --attack time-pitch -j 1",
    "sara synthesize": "sara synthesize {stored}/clips.csv --rounds 0 -o out -j 1",
    "art build": "art build -o out --items 4 --tasks aa --question-voice espeak/en-us -j 1",
    "art run": f"art run {{stored}}/art-set-v1 -o out {_MODEL}",
    "holi data": "holi data {stored}/clips.csv -o out.jsonl",
    "holi run": f"holi run {{stored}}/clips.csv -o out {_MODEL}",
}
_DECODE_IN_WORKERS = ("features", "reference", "detect", "stress", "sear build")
_VARYING = ("resume.safetensors", "model.safetensors", "detector.json")  # train's best so far


def answer(request: Received) -> Response:
    """At random, but always alike for one request."""
    words = ("A", "B", "yes", "no", "Verdict: real", "Verdict: fake")
    return completion(words[hashlib.sha256(request.body).digest()[0] % len(words)])


def trials(name: str, command: Command, options: argparse.Namespace) -> Iterator[partial[str]]:
    random = Random(f"{options.seed}/{name}")
    no_room: Callable[[Random], str] = command.fill_disk if options.disk else command.cap_file_size
    for _ in range(options.rounds):
        yield from (partial(fault, random) for fault in (command.kill, no_room, command.start_two))
    if name in _DECODE_IN_WORKERS:
        yield partial(command.crash_decoder, _CRASHER)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--only", action="append", choices=COMMANDS)
    parser.add_argument("--disk", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    work, cache = (options.disk or options.folder) / "earwitness-faults", options.folder / "cache"
    failed = False
    with Server(answer, record=False) as server:
        for name in options.only or COMMANDS:
            places = {"clips": _CLIPS, "stored": _STORED, "url": server.url}
            arguments = [word.format(**places) for word in shlex.split(COMMANDS[name])]
            varying = _VARYING if name == "train" else ()
            command = Command(arguments, work.resolve(), cache.resolve(), varying)
            outcomes = Counter[str]()
            try:
                command.run_unharmed()
                for trial in trials(name, command, options):
                    outcomes[f"{trial.func.__name__}: {trial()}"] += 1
            except AssertionError as error:
                failed = True
                print(f"{name} FAILED after {outcomes.total()} trials: {error}")
            print(f"{name}: {dict(sorted(outcomes.items()))}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
