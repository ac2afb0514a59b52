"""Detectors by name."""

from collections.abc import Callable

from earwitness.base.errors import InputError
from earwitness.detectors.protocol import Detector
from earwitness.detectors.tool_only import ToolOnly
from earwitness.evidence import Reference

DEFAULT = ToolOnly.name

_DETECTORS: dict[str, Callable[[Reference], Detector]] = {ToolOnly.name: ToolOnly}


def load_detector(choice: Detector | str | None, *, reference: Reference) -> Detector:
    """The named detector, or the default. An object of your own passes through."""
    if choice is not None and not isinstance(choice, str):
        return choice
    name = DEFAULT if choice is None else choice
    if name not in _DETECTORS:
        raise InputError(f'there is no detector "{name}"; choose from {", ".join(_DETECTORS)}')
    return _DETECTORS[name](reference)
