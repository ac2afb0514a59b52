"""Our own checkpoint: a folder with the weights, and a description to rebuild them from."""

from dataclasses import dataclass
from pathlib import Path

from safetensors.torch import save_file

from earwitness.base.files import atomic_path, read_json, write_json
from earwitness.detectors.locate import DESCRIPTION, WEIGHTS
from earwitness.detectors.networks.build import build_network
from earwitness.detectors.networks.detector import Calibration
from earwitness.detectors.networks.network import Network, NetworkConfig
from earwitness.detectors.networks.weights import fill, read_weights

_FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Checkpoint:
    """A network in evaluation mode, with what was fixed for it on dev."""

    network: Network
    calibration: Calibration | None
    thresholds: tuple[float, float] | None


@dataclass(frozen=True, slots=True, kw_only=True)
class _Description:
    format_version: int
    config: NetworkConfig
    calibration: Calibration | None = None
    thresholds: tuple[float, float] | None = None


def save_checkpoint(
    folder: Path,
    network: Network,
    *,
    calibration: Calibration | None = None,
    thresholds: tuple[float, float] | None = None,
) -> None:
    """Write a folder that ``--checkpoint`` takes. Other files in it are left alone.

    A calibrated score under the first threshold is bona fide, and one over the second is a spoof.
    """
    weights = {key: value.cpu().contiguous() for key, value in network.state_dict().items()}
    with atomic_path(folder / WEIGHTS) as partial:
        save_file(weights, partial)
    description = _Description(
        format_version=_FORMAT_VERSION,
        config=network.config,
        calibration=calibration,
        thresholds=thresholds,
    )
    write_json(folder / DESCRIPTION, description)


def load_checkpoint(folder: Path) -> Checkpoint:
    """Read a folder that `save_checkpoint` wrote."""
    saved = read_json(
        folder / DESCRIPTION, _Description, what="a detector", newest_version=_FORMAT_VERSION
    )
    network = build_network(saved.config)
    fill(network, read_weights(folder / WEIGHTS), misfit=f"{folder / WEIGHTS} is damaged")
    return Checkpoint(
        network=network.eval(), calibration=saved.calibration, thresholds=saved.thresholds
    )
