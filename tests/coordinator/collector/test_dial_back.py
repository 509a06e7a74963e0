"""Dialling back, on loopback."""

import socket

import pytest
import trio

from coordinator.collector import dial_back
from coordinator.collector.http import Refusal
from probes.network.protocol import NodeEndpoint

HERE = "127.0.0.1"


async def outcome(dial_backs, port, nursery):
    while not (attempt := (await dial_backs.outcome(NodeEndpoint(HERE, port), HERE, nursery)).attempt):
        pass
    return attempt


async def test_a_dial_sends_nothing_and_keeps_its_true_error(nursery):
    dial_backs = dial_back.DialBacks(30)
    with socket.create_server((HERE, 0)) as listener, socket.socket() as closed:
        closed.bind((HERE, 0))
        assert (await outcome(dial_backs, listener.getsockname()[1], nursery)).error == ""
        assert (await outcome(dial_backs, closed.getsockname()[1], nursery)).error == "ECONNREFUSED"
        with listener.accept()[0] as visit:
            assert visit.recv(1) == b""


async def test_a_collector_with_its_hands_full_declines_and_recovers(nursery, autojump_clock, monkeypatch):
    monkeypatch.setattr(dial_back, "MAX_AT_ONCE", 1)
    dial_backs = dial_back.DialBacks(5)
    with socket.create_server((HERE, 0), backlog=0) as full, socket.create_server((HERE, 0)) as free:
        with socket.create_connection(full.getsockname()):  # fills the queue, so the next SYN is dropped
            door = NodeEndpoint(*full.getsockname())
            assert (await dial_backs.outcome(door, HERE, nursery)).attempt is None
            with pytest.raises(Refusal, match="too many dials"):
                await outcome(dial_backs, free.getsockname()[1], nursery)
            await trio.sleep(5)
            assert (await outcome(dial_backs, door.port, nursery)).error == "timeout"
        autojump_clock.autojump_threshold = float("inf")
        assert (await outcome(dial_backs, free.getsockname()[1], nursery)).error == ""
