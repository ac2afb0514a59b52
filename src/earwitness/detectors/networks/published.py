"""Checkpoints as their authors publish them."""

from pathlib import Path

from earwitness.detectors.networks.build import build_network
from earwitness.detectors.networks.network import Network, NetworkConfig
from earwitness.detectors.networks.renaming import BACK_END_RULES, rename
from earwitness.detectors.networks.weights import fill, read_weights


def load_published(path: Path, architecture: str) -> Network:
    """A network in evaluation mode, from a file with the authors' names for its weights."""
    network = build_network(NetworkConfig(architecture))
    weights = rename(read_weights(path), BACK_END_RULES[architecture])
    fill(network.back_end, weights, misfit=f"{path} is not a checkpoint of {architecture}")
    return network.eval()
