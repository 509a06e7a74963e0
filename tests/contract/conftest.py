import socket
import sys
from subprocess import CompletedProcess

import pytest

from coordinator.cli import main


@pytest.fixture
def coordinator(capfd, monkeypatch, tmp_path):
    """The `coordinator` command, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["coordinator", *map(str, words)])
        return CompletedProcess(words, main(), *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def pyz(tmp_path_factory):
    """Today's agent file."""
    path = tmp_path_factory.mktemp("agent") / "agent.pyz"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["coordinator", "agent", "-o", str(path)])
        assert main() == 0
    return path


@pytest.fixture
def alive():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture
def dead():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
