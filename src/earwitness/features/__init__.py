"""The catalogue of acoustic features, and their measurement."""

from earwitness.features.catalogue import (
    FEATURES,
    SEAR_FEATURES,
    SEAR_GROUPS,
    Direction,
    Feature,
    Group,
)
from earwitness.features.measurement import EXTRACTOR, Measurement, Values, measure, measure_audio

__all__ = [
    "EXTRACTOR",
    "FEATURES",
    "SEAR_FEATURES",
    "SEAR_GROUPS",
    "Direction",
    "Feature",
    "Group",
    "Measurement",
    "Values",
    "measure",
    "measure_audio",
]
