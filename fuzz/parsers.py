"""Fuzz one of our parsers with atheris, which `pip install atheris` brings.

    python -m fuzz.parsers TARGET --seconds 600

TARGET is manifests, protocols, scores, replies or claims. The run goes on past a finding, and saves
one input for each place that fails in build/fuzz/TARGET/findings/. Mend the fault, and add the case
to tests/faults/test_parsers.py. The inputs that reach new code are kept for the next run.
"""

import argparse
import sys
import tempfile
import traceback
from pathlib import Path
from random import Random

import atheris

from fuzz.mutation import mutate


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("target")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with atheris.instrument_imports(include=["earwitness"]):
        from fuzz.seeds import SEEDS
        from fuzz.targets import TARGETS
    if arguments.target not in TARGETS:
        parser.error(f"choose a target from {', '.join(TARGETS)}")

    home = Path("build", "fuzz", arguments.target)
    corpus, findings = home / "corpus", home / "findings"
    for folder in (corpus, findings):
        folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[arguments.target]):
        (corpus / f"seed-{number}").write_bytes(seed)
    scratch = Path(tempfile.mkdtemp(dir=home))

    def attempt(content: bytes) -> None:
        try:
            TARGETS[arguments.target](content, scratch)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            path = findings / f"{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
            if not path.exists():
                path.write_bytes(content)
                print(f"finding: {path}: {error}", flush=True)

    def change(content: bytes, most_bytes: int, seed: int) -> bytes:
        if seed % 3 == 0:
            return atheris.Mutate(content, most_bytes)
        return mutate(content, SEEDS[arguments.target], Random(seed))[:most_bytes]

    options = [
        "-len_control=0",
        f"-max_total_time={arguments.seconds}",
        f"-seed={arguments.seed}",
        "-timeout=60",
    ]
    atheris.Setup(
        [sys.argv[0], str(corpus), f"-artifact_prefix={findings}/", *options],
        attempt,
        custom_mutator=change,
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main()
