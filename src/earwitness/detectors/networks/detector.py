"""A network as a detector: windows, precision, calibration and the verdict."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from earwitness.audio import SAMPLE_RATE, Recording
from earwitness.base.errors import AudioError
from earwitness.detectors.networks.network import Output
from earwitness.detectors.networks.windows import fit_length, spans
from earwitness.detectors.protocol import Detection, ScoringProtocol, Segment, decide
from earwitness.pretrained import choose_device, choose_dtype
from earwitness.pretrained.hub import one_line

_LONGEST_WHOLE_CLIP_S = 120
_SILENT_PEAK = 1e-5

_UNFITTED = (
    "This verdict is the network's own decision, at a threshold that nobody fitted to recordings "
    "like yours. Detectors fail outside their training data: AASIST, almost faultless on ASVspoof "
    "2019, is at chance on today's synthetic voices, and its score moves with volume and silence. "
    "Score labelled recordings like yours, and set --threshold from them."
)
_FITTED = (
    "The thresholds were fixed on this detector's dev clips. Unfamiliar synthesis, codecs or "
    "microphones can move the score across them."
)


@dataclass(frozen=True, slots=True)
class Calibration:
    """``slope * score + offset`` is a natural-log likelihood ratio."""

    slope: float
    offset: float


class NeuralDetector:
    """Scores recordings with a network, which it moves to ``device`` and sets to evaluate.

    Parameters
    ----------
    network
        A `Network`, or any module with its ``architecture`` and `Output`.
    precision
        ``"float32"`` (the default), or ``"bfloat16"``, ``"float16"`` or ``"auto"`` for mixed.
    protocol
        ``"windows"`` averages the log odds over windows that cover the recording. ``"published"``
        negates the authors' score of their crop, to which no calibration or threshold applies.
    thresholds
        Fixed on dev. Without them, the verdict is the network's own.
    """

    def __init__(
        self,
        network: nn.Module,
        *,
        device: str | torch.device | None = None,
        precision: str | None = None,
        protocol: ScoringProtocol = "windows",
        calibration: Calibration | None = None,
        thresholds: tuple[float, float] | None = None,
    ) -> None:
        self.device = device if isinstance(device, torch.device) else choose_device(device)
        self.dtype = choose_dtype(precision or "float32", self.device)
        self.network = network.to(self.device).eval()
        self.architecture = network.architecture
        self.is_published = protocol == "published"
        self.calibration = None if self.is_published else calibration
        self.thresholds = None if self.is_published else thresholds or (0.0, 0.0)
        self.warnings = () if self.is_published else (_FITTED if thresholds else _UNFITTED,)

    @property
    def name(self) -> str:
        return self.architecture.name

    @property
    def n_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    def spoof_score(self, waveform: Tensor) -> Tensor:
        """The score of `detect` for (samples,) at 16 kHz, as a scalar that has a gradient."""
        return torch.stack([self._score(waveform[a:b]) for a, b in self._spans(waveform)]).mean()

    def detect(self, recording: Recording) -> Detection:
        waveform = torch.tensor(recording.samples)
        try:
            with torch.no_grad():
                segments = tuple(
                    Segment(a / SAMPLE_RATE, b / SAMPLE_RATE, self._score(waveform[a:b]).item())
                    for a, b in self._spans(waveform)
                )
        except torch.OutOfMemoryError as error:
            raise MemoryError(one_line(error)) from error
        score = math.fsum(segment.spoof_score for segment in segments) / len(segments)
        if not math.isfinite(score):
            raise AudioError(f"{self.name} gave a score of {score}; try --precision float32")
        verdict, reason = decide(score, self.thresholds)
        return Detection(
            spoof_score=score,
            verdict=verdict,
            reason=reason,
            thresholds=self.thresholds,
            spoof_probability=(1 + math.tanh(score / 2)) / 2 if self.calibration else None,
            segments=segments,
            warnings=self.warnings,
        )

    def _spans(self, waveform: Tensor) -> list[tuple[int, int]]:
        length, window = len(waveform), self.architecture.crop_samples
        if not self.is_published:
            every = spans(length, window)
            heard = [(a, b) for a, b in every if waveform[a:b].abs().max() > _SILENT_PEAK]
            return heard or every
        if not self.architecture.whole_clip:
            return [(0, min(length, window))]
        if length > _LONGEST_WHOLE_CLIP_S * SAMPLE_RATE:
            raise AudioError(
                f"{self.name}'s published protocol hears a clip whole, which is limited to "
                f"{_LONGEST_WHOLE_CLIP_S} s; use --protocol windows"
            )
        return [(0, length)]

    def _score(self, window: Tensor) -> Tensor:
        if not self.architecture.whole_clip:
            window = fit_length(window, self.architecture.crop_samples)
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            output: Output = self.network(window[None].to(self.device, torch.float32))
        if self.is_published:
            logits = output.logits[0].float()
            return -(logits.log_softmax(dim=0) if self.architecture.log_softmax else logits)[1]
        score = output.spoof_score[0]
        return (
            self.calibration.slope * score + self.calibration.offset if self.calibration else score
        )
