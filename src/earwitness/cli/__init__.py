"""The command line: parse, call the library, show.

Commands import the library inside their bodies, so that ``--help`` stays instant.
"""

import gc
import io
import logging
import os
import sys

from earwitness.base.errors import EarwitnessError
from earwitness.cli.app import app
from earwitness.cli.console import COULD_NOT_START, tell


def main() -> None:
    """Run a command. An expected error is one line on standard error, never a traceback."""
    # Collecting the objects that numba imports, as they come and at exit, takes half a second.
    gc.set_threshold(20_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("earwitness")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    try:
        app(prog_name="earwitness")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (EarwitnessError, OSError) as error:
        tell(f"error: {error}")
        sys.exit(COULD_NOT_START)
    finally:
        gc.freeze()
