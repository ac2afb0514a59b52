"""Detectors from other packages, found through the ``earwitness.detectors`` entry points."""

from importlib.metadata import EntryPoint, entry_points
from typing import Any

from earwitness.base.errors import BackendError, EarwitnessError
from earwitness.detectors.catalogue import ARCHITECTURES
from earwitness.detectors.protocol import Detector
from earwitness.detectors.tool_only import ToolOnly
from earwitness.pretrained.hub import one_line


def find_plugins() -> dict[str, EntryPoint]:
    """Every installed entry point, none of them imported. Ours keep their names."""
    taken = {ToolOnly.name, *ARCHITECTURES}
    found = entry_points(group="earwitness.detectors")
    return {point.name: point for point in found if point.name not in taken}


def package_of(point: EntryPoint) -> str:
    return f"{point.dist.name} {point.dist.version}" if point.dist else point.module


def load_plugin(point: EntryPoint, spec: Any) -> Detector:
    """Call the entry point with the user's `DetectorSpec`."""
    place = f"the detector {point.name}, from {package_of(point)},"
    try:
        detector: Detector = point.load()(spec)
    except EarwitnessError:
        raise
    except Exception as error:
        raise BackendError(f"{place} did not load: {one_line(error)}") from error
    if not (hasattr(detector, "name") and hasattr(detector, "detect")):
        raise BackendError(f"{place} lacks a name or a detect method")
    return detector
