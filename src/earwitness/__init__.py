"""Audio deepfake forensics that shows its evidence.

Names are imported on first use, so that ``import earwitness`` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from earwitness.base.errors import AudioError, BackendError, EarwitnessError, InputError
from earwitness.base.version import __version__

if TYPE_CHECKING:
    from earwitness.analysis import Analysis, analyze
    from earwitness.analysis.checking import check
    from earwitness.corpora import read_corpus
    from earwitness.features import measure

_HOMES = {
    "Analysis": "analysis",
    "analyze": "analysis",
    "check": "analysis.checking",
    "measure": "features",
    "read_corpus": "corpora",
}

__all__ = [
    "Analysis",
    "AudioError",
    "BackendError",
    "EarwitnessError",
    "InputError",
    "__version__",
    "analyze",
    "check",
    "measure",
    "read_corpus",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
