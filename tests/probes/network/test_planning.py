import socket

import pytest

from coordinator.errors import BadInput
from coordinator.planning.targets import dialable, named
from coordinator.schedulers.condor.services import target_of
from probes.network import ports
from probes.network.targets import Target
from tests.coordinator.planning.staging import planned


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"port_range": "50000"}, "'50000' is not LO-HI"),
        ({"port_range": "0-10"}, "0-10: ports go from 1 to 65535"),
        ({"port_range": "60000-70000"}, "60000-70000: ports go from"),
        ({"port_range": "50099-50000"}, "ends before it begins"),
        ({"target": ("db",)}, "'db' is not HOST:PORT"),
        ({"target": ("fd01::5:80",)}, "is not HOST:PORT"),
        ({"target": ("db:0",)}, "port 0 is not from 1 to 65535"),
        ({"target": ("a b;c:80",)}, "neither an IP address nor a host name"),
        ({"target": ("0.0.0.0:80",)}, "not the address of a host"),
        ({"target": ("amqp://alice:secret@db:80",)}, "^--target takes HOST:PORT, without a user name"),
        ({"target": tuple(f"db:{port}" for port in range(1, 34))}, "at most 32"),
        ({"idle_hold": 86400}, "--idle-hold 24 h is over the limit"),
        ({"probes": "idle"}, "--probes idle needs --idle-hold"),
        ({"probes": "targets"}, "--probes targets needs --target"),
    ],
)
async def test_bad_values_are_named(options, words):
    with pytest.raises(BadInput, match=words):
        await planned(**options)


async def test_a_range_that_is_all_in_use_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as held:
        port = held.getsockname()[1]
        with pytest.raises(BadInput, match=f"{port}-{port}: they are in use"):
            await planned(port_range=f"{port}-{port}")


async def test_an_option_selects_its_probe_and_a_hold_gets_its_time():
    plan, _ = await planned(probes="addresses", idle_hold=300)
    assert plan.probes == ["addresses", "idle"]
    assert plan.time_limit > 300 + plan.dial_timeout


@pytest.mark.parametrize(
    ("low", "high", "size"), [(7, 7, 1), (7, 8, 2), (1, 16, 16), (1, 17, 16), (1, 65535, 16)]
)
def test_a_sample_is_bounded_and_has_both_ends(low, high, size):
    sample = ports.spread(low, high, 16)
    assert (sample[0], sample[-1], len(sample), len(set(sample))) == (low, high, size, size)


def test_targets_may_be_typed_as_urls_and_count_once():
    assert named(["tcp://db:80/", "db:80", "[FD01::5]:81"]) == [Target("db", 80), Target("fd01::5", 81)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cm-1.example.org", ("cm-1.example.org", 9618)),
        ("cm:9619?sock=collector", ("cm", 9619)),
        ("<10.2.0.1:9618?addrs=10.2.0.1-9618&sock=schedd_1>", ("10.2.0.1", 9618)),
        ("<[fd01::1]:4080>", ("fd01::1", 4080)),
        ("<10.2.0.1:9618?CCBID=10.2.0.9:9618#3>", None),
        ("127.0.0.1", None),
        ("cm:0", None),
        ("$RANDOM_CHOICE(a", None),
        ("", None),
    ],
)
def test_a_pool_s_addresses(text, expected):
    target = target_of(text, "schedd")

    assert (target and dialable(target)) == (expected and Target(*expected, "schedd"))
