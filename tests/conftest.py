import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keep the tests out of the user's cache of measurements."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARWITNESS_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and oracles, which cannot be redistributed."""
    folder = Path(os.environ.get("EARWITNESS_TEST_DATA", ROOT.parent / "shared"))
    if not (folder / "oracles").is_dir():
        reason = "needs the real corpora and oracles; set EARWITNESS_TEST_DATA to their folder"
        if os.environ.get("EARWITNESS_REQUIRE_TEST_DATA"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run the real command in a process of its own, and check its exit status."""

    def run(*arguments, status=0, env=None, **options):
        done = subprocess.run(
            [sys.executable, "-m", "earwitness", *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            env=os.environ | (env or {}),
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run
