"""A sample of `python -m fuzz.faults`. Kills and rivals are tested with the commands."""

import os
import sys
from pathlib import Path
from random import Random

import pytest

from tests.sounds import EXAMPLES

if sys.platform == "win32":
    pytest.skip("needs POSIX signals and limits", allow_module_level=True)

from fuzz.trials import Command

CLIPS = EXAMPLES / "human"


def test_a_full_disk_and_a_crashing_decoder_are_told_and_a_rerun_is_whole(tmp_path):
    arguments = ["detect", str(CLIPS), "-o", "out", "--detector", "tool-only", "--jobs", "1"]
    command = Command(arguments, tmp_path / "work", Path(os.environ["EARWITNESS_CACHE_DIR"]))
    command.run_unharmed()
    assert command.cap_file_size(Random(1)) == "stopped"
    command.crash_decoder(CLIPS / "cards-002.flac")
