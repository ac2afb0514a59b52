import pytest

from earwitness.detectors.networks import NetworkConfig, build_network
from tests.detectors.tiny import tiny_model
from tests.pretrained.conftest import hub  # noqa: F401


@pytest.fixture(scope="session")
def front_end(tmp_path_factory):
    """The folder of a small wav2vec 2.0."""
    folder = tmp_path_factory.mktemp("wav2vec2")
    tiny_model().save_pretrained(folder)
    return str(folder)


@pytest.fixture
def network(front_end):
    """A quick network that takes crops of 64,600 samples."""
    return build_network(NetworkConfig("voiceradar-inspired", front_end)).eval()
