import pytest

from tests.pretrained.hub_server import HubServer


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An empty hub on loopback, which this process uses with a cache of its own."""
    with HubServer({}) as server:
        server.patch(monkeypatch, tmp_path / "hub-cache")
        yield server
