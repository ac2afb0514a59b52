"""Detectors by name."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earwitness.base.errors import InputError
from earwitness.base.extras import require
from earwitness.base.files import file_sha256
from earwitness.detectors.catalogue import find_architecture
from earwitness.detectors.locate import DESCRIPTION, WEIGHTS, locate
from earwitness.detectors.protocol import Detector, ScoringProtocol
from earwitness.detectors.tool_only import ToolOnly
from earwitness.evidence import Reference, load_reference


@dataclass(frozen=True, slots=True)
class DetectorSpec:
    """A request for a detector, which can be sent to another process. See `load_detector`."""

    name: str | None = None
    checkpoint: str | Path | None = None
    device: str | None = None
    precision: str | None = None
    protocol: ScoringProtocol = "windows"
    threshold: float | None = None

    @property
    def is_tool_only(self) -> bool:
        return self.name == ToolOnly.name or (self.name is None and self.checkpoint is None)

    def settings(self) -> dict[str, Any]:
        """All that decides the scores and verdicts, but for tool-only's reference."""
        if self.is_tool_only:
            return {"detector": ToolOnly.name, "threshold": self.threshold}
        path = locate(str(self.checkpoint))
        files = [path / DESCRIPTION, path / WEIGHTS] if path.is_dir() else [path]
        return {
            "detector": self.name,
            "checkpoint_sha256": " ".join(file_sha256(file) for file in files),
            "precision": self.precision or "float32",
            "protocol": self.protocol,
            "threshold": self.threshold,
        }

    def load(self, *, reference: Reference | None = None) -> Detector:
        if self.is_tool_only:
            return ToolOnly(load_reference(reference))
        require("neural", "torch", "safetensors", purpose="A neural detector")
        from earwitness.detectors.networks import NeuralDetector, load_checkpoint, load_published

        if self.checkpoint is None:
            raise InputError(f"{find_architecture(str(self.name)).name} needs --checkpoint")
        path = locate(str(self.checkpoint))
        options: Any = {
            "device": self.device,
            "precision": self.precision,
            "protocol": self.protocol,
        }
        if not path.is_dir():
            return NeuralDetector(load_published(path, str(self.name)), **options)
        saved = load_checkpoint(path)
        return NeuralDetector(
            saved.network, calibration=saved.calibration, thresholds=saved.thresholds, **options
        )


def load_detector(
    choice: Detector | str | None = None,
    *,
    reference: Reference | None = None,
    checkpoint: str | Path | None = None,
    device: str | None = None,
    precision: str | None = None,
    protocol: ScoringProtocol = "windows",
    threshold: float | None = None,
) -> Detector:
    """The named detector, or the default. An object of your own passes through."""
    if choice is not None and not isinstance(choice, str):
        return choice
    spec = DetectorSpec(choice, checkpoint, device, precision, protocol, threshold)
    return spec.load(reference=reference)
