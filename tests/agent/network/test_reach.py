import pytest

from agent.diagnosis.network import RULES
from agent.diagnosis.network.reach import best_reach, reaches_of
from agent.diagnosis.observed import Observed
from agent.diagnosis.rules import apply, by_probe
from agent.findings.finding import walk
from probes.codec import encode
from probes.network import addresses, hello, idle, mtu
from probes.network.records import COLLECTOR, NOTHING, PORT, TIMEOUT, Attempt, Dial, Lookup
from probes.plan import Address, Plan, probe_of
from probes.result import Result

A, B = "10.1.0.1", "10.2.0.1"
OK = Attempt(0, 0.001, COLLECTOR)
SLOW = Attempt(0, 3.07, COLLECTOR)
SILENT = Attempt(0, 10, NOTHING, TIMEOUT)
MUTE = Attempt(0, 0.001, PORT, TIMEOUT)
REFUSED = Attempt(0, 0.001, NOTHING, "ECONNREFUSED")
NO_ROUTE = Attempt(0, 0.001, NOTHING, "ENETUNREACH")


def observed(attempts, *others, names=None, ports_named=False, **doubts):
    """`attempts` holds, for each address, one attempt a port."""
    names = names or {}
    dials = [
        Dial(host, port, [attempt], "10.3.0.2")
        for host, by_port in attempts.items()
        for port, attempt in enumerate(by_port, 1)
    ]
    lookups = [Lookup(name, found, 0.001) for name, found in names.items()]
    records = (addresses.Observation(dials, lookups), *others)
    advertised = [Address(host) for host in (*names, *attempts)]
    plan = Plan("run", advertised, sorted({dial.port for dial in dials}), "", (), 10, 30, ports_named)
    observations = {probe_of(type(record)): encode(record) for record in records}
    return Observed(plan, Result("run", "id", "job", "n1", "n1", 0, 1, observations), **doubts)


def codes(node):
    return {(f.cause.code, f.severity) for f in walk(apply(by_probe(RULES), node))}


@pytest.mark.parametrize(
    ("attempts", "names", "best"),
    [
        ({A: [OK], B: [OK]}, {}, A),
        ({A: [OK, SILENT], B: [OK, OK]}, {}, B),
        ({A: [SLOW], B: [OK]}, {}, B),
        ({A: [OK]}, {"login": [A]}, A),
        ({"fd01::1": [OK], B: [OK]}, {}, B),
        ({"fe80::1": [OK], "169.254.0.1": [OK], "fd01::1": [OK]}, {}, "fd01::1"),
        ({"127.0.0.1": [OK], "fe80::1": [OK]}, {}, "127.0.0.1"),
    ],
)
def test_the_address_to_give_to_a_worker(attempts, names, best):
    assert best_reach(observed(attempts, names=names)).address.host == best


@pytest.mark.parametrize(
    ("attempts", "doubts", "outcome"),
    [
        ({A: [SILENT, REFUSED]}, {}, "net.refused"),
        ({A: [SILENT, OK]}, {}, "ok"),
        ({A: [REFUSED]}, {"ports_down": {1}}, "untested"),
        ({A: [SILENT]}, {"ports_down": {1}}, "untested"),
        ({A: [NO_ROUTE]}, {"ports_down": {1}}, "net.no-route"),
        ({A: [SILENT], B: [OK]}, {"ports_down": {1}}, "net.dropped"),
        ({A: [SILENT]}, {"overloaded": True}, "untested"),
        ({A: [MUTE]}, {"overloaded": True}, "untested"),
        ({A: [REFUSED]}, {"overloaded": True}, "net.refused"),
    ],
)
def test_what_speaks_for_an_address(attempts, doubts, outcome):
    assert reaches_of(observed(attempts, **doubts))[0].outcome.code == outcome


HOLE = mtu.Observation([mtu.Sizes(A, 1500, 1400, 1401)])
CUT = idle.Observation("", A, TIMEOUT, 70)


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        (observed({A: [OK, SILENT]}), {("net.port-range", "warning")}),
        (observed({A: [OK, SILENT]}, ports_named=True), {("net.port-range", "error")}),
        (observed({A: [OK, REFUSED]}, ports_down={2}), set()),
        (observed({A: [OK, REFUSED]}, ports_down={2}, ports_named=True), {("run.collector-down", "warning")}),
        (observed({A: [OK]}, HOLE), {("net.mtu-blackhole", "error")}),
        (observed({A: [OK], B: [OK]}, HOLE), {("net.mtu-blackhole", "warning")}),
        (observed({A: [OK]}, HOLE, overloaded=True), set()),
        (observed({A: [SLOW, SLOW]}), {("net.slow-connect", "info")}),
        (observed({A: [SLOW, OK]}), set()),
        (observed({A: [SLOW._replace(seconds=1.02)]}), set()),
        (observed({A: [SLOW]}, overloaded=True), set()),
        (observed({A: [OK]}, CUT), {("net.idle-dropped", "error")}),
        (observed({A: [OK]}, CUT, overloaded=True), {("run.collector-down", "warning")}),
        (observed({A: [OK]}, hello.Observation(clock_offset=-12)), {("clock.skew", "warning")}),
        (observed({A: [OK]}, hello.Observation(clock_offset=12, round_trip=24)), set()),
    ],
)
def test_findings_rest_only_on_a_collector_that_was_answering(node, expected):
    assert codes(node) == expected
