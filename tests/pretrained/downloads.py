"""Real models for the tests, from the hub or its cache."""

import os

import pytest

from earwitness.base.errors import BackendError


def or_skip(load, *arguments, **options):
    """Call ``load``, and skip the test if that needs a hub that cannot be reached."""
    try:
        return load(*arguments, **options)
    except BackendError as error:
        if "cannot be reached" not in str(error) or os.environ.get("EARWITNESS_REQUIRE_TEST_DATA"):
            raise
        pytest.skip(str(error))
