"""The detectors' networks, for training and attacking them. Importing this loads torch.

Building
    `ARCHITECTURES` maps each name to an `Architecture`: its ``crop_samples``, its paper's
    ``front_end`` and its training ``recipe``. ``build_network(NetworkConfig("nes2net-x",
    front_end="openai/whisper-base", layers=2))`` gives a fresh `Network`, with a pretrained
    encoder and a random back end.

Running
    ``network(waveforms)``, on (batch, samples) at 16 kHz, is
    ``network.back_end(network.front_end(waveforms))``. `fit_length` makes the crops. The front end
    gives one tensor of shape (batch, states, frames, width), which can be cached once
    ``network.freeze_front_end()`` is called. Without an encoder (``network.has_encoder``) it
    passes the waveform through. The `Output` holds ``logits`` (index 1 is bona fide), the
    ``embedding``, SONAR's ``streams``, and any ``penalty`` to add to the loss.

Margin losses
    Under ``"a-softmax"`` a logit is ``|embedding| * cos θ``, and under ``"am-softmax"`` it is
    ``AM_SOFTMAX_SCALE * cos θ``, so neither loss needs the classifier's weights.

Saving
    ``save_checkpoint(folder, network, calibration=..., thresholds=...)`` writes
    ``model.safetensors`` and ``detector.json``, and `load_checkpoint` reads them. A frozen encoder
    from the hub is named there and not copied. ``load_published(path, architecture)`` reads
    the authors' files.

Scoring
    ``earwitness.detectors.load_detector(name, checkpoint=...)`` gives a `NeuralDetector`, and
    ``earwitness.detectors.DetectorSpec`` is the same request in a form that can be pickled, with
    ``load()`` and a run's ``settings()``. ``NeuralDetector(network)`` wraps a network in memory.
    It satisfies ``earwitness.detectors.Differentiable``: ``spoof_score(waveform)`` is the score
    of ``detect`` as a tensor with a gradient, and ``n_parameters`` is the network's size.
    Calibration is fitted to the scores of an uncalibrated detector, and thresholds to the
    calibrated scores.
"""

from earwitness.detectors.catalogue import (
    AM_SOFTMAX_SCALE,
    ARCHITECTURES,
    Architecture,
    Recipe,
    find_architecture,
)
from earwitness.detectors.networks.build import build_network
from earwitness.detectors.networks.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from earwitness.detectors.networks.detector import Calibration, NeuralDetector
from earwitness.detectors.networks.network import Network, NetworkConfig, Output
from earwitness.detectors.networks.published import load_published
from earwitness.detectors.networks.windows import fit_length

__all__ = [
    "AM_SOFTMAX_SCALE",
    "ARCHITECTURES",
    "Architecture",
    "Calibration",
    "Checkpoint",
    "Network",
    "NetworkConfig",
    "NeuralDetector",
    "Output",
    "Recipe",
    "build_network",
    "find_architecture",
    "fit_length",
    "load_checkpoint",
    "load_published",
    "save_checkpoint",
]
