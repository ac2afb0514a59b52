"""Logistic regression over the cues, with a penalty that suits each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from earwitness.detectors.builtin.frames import Array
from earwitness.detectors.builtin.tiles import ENCODER_CUE, Cues
from earwitness.detectors.builtin.traces import SUMMARIES
from earwitness.detectors.builtin.weights import hold

# Chosen by cross-validation over sources. A measurement's scale is how large a weight it may take.
PENALTY = 0.04
_PAUSE_SCALE, _TRACE_SCALE, _SUMMARY_SCALE, _ENCODER_SCALE = 0.5, 2, 4, 0.55


@dataclass(frozen=True, slots=True)
class Scaling:
    """Puts the chosen cues side by side, standardised and scaled."""

    mean: Cues
    spread: Cues

    @classmethod
    def of(cls, cues: Cues) -> "Scaling":
        mean = {cue: values.mean(axis=0, dtype=np.float32) for cue, values in cues.items()}
        spread = {cue: values.std(axis=0, dtype=np.float32) + 1e-3 for cue, values in cues.items()}
        return cls(mean, spread)

    def design(self, cues: Cues, names: Sequence[str]) -> Array:
        return np.hstack(
            [
                (hold(cues[cue], self.mean[cue], self.spread[cue]) - self.mean[cue])
                * self._gain(cue)
                for cue in names
            ],
            dtype=np.float32,
        )

    def in_own_units(self, fitted: Array, names: Sequence[str]) -> Cues:
        """The weights of a `design`, as weights of each cue's own measurements."""
        parts = np.split(fitted, np.cumsum([len(self.mean[cue]) for cue in names])[:-1])
        return {cue: part * self._gain(cue) for cue, part in zip(names, parts, strict=True)}

    def _gain(self, cue: str) -> Array:
        scale = np.ones_like(self.spread[cue])
        if cue == ENCODER_CUE:
            scale[:] = _ENCODER_SCALE
        elif cue == "frame_traces":
            scale[:SUMMARIES], scale[SUMMARIES:] = _SUMMARY_SCALE, _TRACE_SCALE
        else:
            scale[2 * len(scale) // 3 :] = _PAUSE_SCALE
        gain: Array = scale / self.spread[cue]
        return gain


def regress(
    design: Array, target: Array, weights: Array, *, penalty: float, start: Array | None = None
) -> Array:
    """The coefficients, and last the offset. A row of weight 0 has no say."""
    weights = (weights / weights.sum()).astype(np.float32)

    def cost(line: Array) -> tuple[float, Array]:
        odds = design @ line[:-1].astype(np.float32) + np.float32(line[-1])
        errors = weights * (expit(odds) - target)
        loss = weights.astype(float) @ (np.logaddexp(0, odds) - target * odds)
        gradient = np.append(errors.astype(np.float32) @ design + penalty * line[:-1], errors.sum())
        return loss + penalty / 2 * line[:-1] @ line[:-1], gradient

    start = np.zeros(design.shape[1] + 1) if start is None else start
    options = {"maxiter": 150, "ftol": 1e-6}
    fitted: Array = minimize(cost, start, jac=True, method="L-BFGS-B", options=options).x
    return fitted
