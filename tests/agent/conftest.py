import contextlib
import socket

import pytest

from coordinator.packing import zipapp


@pytest.fixture(scope="session")
def pyz(tmp_path_factory):
    path = tmp_path_factory.mktemp("agent") / "agent.pyz"
    path.write_bytes(zipapp())
    return path


@pytest.fixture
def service():
    """A listening socket on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


@pytest.fixture
def alive(service):
    return f"127.0.0.1:{service.getsockname()[1]}"


@pytest.fixture
def dead():
    """An address on loopback that refuses, and that no other test can take meanwhile."""
    with contextlib.closing(socket.socket()) as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
