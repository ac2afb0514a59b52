"""Networks by name."""

from collections.abc import Callable
from functools import partial

from torch import nn

from earwitness.detectors.catalogue import find_architecture
from earwitness.detectors.networks.aasist import Aasist
from earwitness.detectors.networks.network import Network, NetworkConfig

_ON_WAVEFORMS: dict[str, Callable[[], nn.Module]] = {
    "aasist": Aasist,
    "aasist-l": partial(Aasist, light=True),
    "clad": partial(Aasist, dropout=0.0),
}


def build_network(config: NetworkConfig) -> Network:
    """A network to train, its back end drawn from torch's global random generator."""
    name = find_architecture(config.architecture).name
    return Network(config, front_end=nn.Identity(), back_end=_ON_WAVEFORMS[name]()).train()
