import pytest

from agent.diagnosis.network.outcome import dial_outcome, dial_outcomes
from probes.network.records import COLLECTOR, NO_TLS, NOTHING, PORT, TIMEOUT, WRONG_PEER, Attempt, Dial, Icmp

HOST, NODE, ROUTER = "10.1.0.1", "10.3.0.2", "10.3.0.254"
WORKED = Attempt(0, 0.001, COLLECTOR)
SILENT = Attempt(0, 10, NOTHING, TIMEOUT)


def failed(error, icmp=None, seconds=0.001, reached=NOTHING):
    return Attempt(0, seconds, reached, error, icmp and Icmp(*icmp))


def dial(*attempts, host=HOST, port=40000, source=NODE, **facts):
    return Dial(host, port, attempts, source, **facts)


@pytest.mark.parametrize(
    ("dialled", "code", "certainty"),
    [
        (dial(WORKED), "ok", "confirmed"),
        (dial(failed("ECONNREFUSED"), WORKED), "ok", "confirmed"),
        (dial(WORKED, own=True), "ok", "confirmed"),
        (dial(), "untested", "confirmed"),
        (dial(failed(NO_TLS, reached=PORT)), "untested", "confirmed"),
        (dial(failed("EMFILE")), "untested", "confirmed"),
        (dial(SILENT._replace(began=9, seconds=1)), "untested", "confirmed"),
        (dial(SILENT), "net.dropped", "confirmed"),
        (dial(SILENT, no_neighbour=True), "net.host-down", "confirmed"),
        (dial(failed("ECONNREFUSED")), "net.refused", "confirmed"),
        (dial(failed("ECONNREFUSED"), SILENT), "net.refused", "confirmed"),
        (dial(failed("ECONNREFUSED", (3, 3, HOST))), "net.refused", "confirmed"),
        (dial(failed("ECONNREFUSED"), own=True), "net.own-address", "confirmed"),
        (dial(failed("EHOSTUNREACH", (3, 10, ROUTER))), "net.prohibited", "confirmed"),
        (dial(failed("EHOSTUNREACH", (3, 1, HOST))), "net.prohibited", "confirmed"),
        (dial(failed("EACCES", (1, 1, ROUTER))), "net.prohibited", "confirmed"),
        (dial(failed("EPERM")), "net.prohibited", "confirmed"),
        (dial(failed("EHOSTUNREACH")), "net.prohibited", "possible"),
        (dial(failed("EHOSTUNREACH", seconds=3)), "net.host-down", "likely"),
        (dial(failed("EHOSTUNREACH", (3, 1, NODE), 3)), "net.host-down", "confirmed"),
        (dial(failed("EHOSTUNREACH", (3, 1, ROUTER), 3)), "net.host-down", "confirmed"),
        (dial(failed("EHOSTUNREACH", (3, 1, ROUTER))), "net.no-route", "likely"),
        (dial(failed("ENETUNREACH", (3, 0, ROUTER))), "net.no-route", "confirmed"),
        (dial(failed("ENETUNREACH")), "net.no-route", "likely"),
        (dial(failed("ENETUNREACH"), source=""), "net.no-route", "confirmed"),
        (dial(failed("EAFNOSUPPORT"), source=""), "net.no-route", "confirmed"),
        (dial(failed("another certificate", reached=WRONG_PEER)), "net.wrong-peer", "confirmed"),
        (dial(failed(TIMEOUT, reached=PORT)), "net.wrong-peer", "likely"),
        (dial(failed("closed", reached=PORT), SILENT), "net.wrong-peer", "likely"),
    ],
)
def test_the_outcome_of_a_dial(dialled, code, certainty):
    outcome = dial_outcome(dialled, 10)
    assert (outcome.code, outcome.certainty) == (code, certainty)


REJECTED = failed("ECONNREFUSED", (3, 3, ROUTER))


@pytest.mark.parametrize(
    ("rejections", "sample", "expected"),
    [
        (2, None, ("net.dropped", "confirmed")),
        (6, None, ("net.dropped", "likely")),
        (6, SILENT._replace(seconds=0.5), ("net.dropped", "confirmed")),
        (6, REJECTED, ("net.refused", "likely")),
    ],
)
def test_silence_after_many_rejections_follows_the_sample(rejections, sample, expected):
    dials = [dial(SILENT), *(dial(REJECTED, host="10.2.0.1", port=port) for port in range(rejections))]
    if sample:
        dials.append(dial(SILENT, sample, port=40001, redialled=True))
    outcome = dial_outcomes(dials, 10)[0]
    assert (outcome.code, outcome.certainty) == expected


AT_ONCE, AFTER_A_SECOND = (failed("EHOSTUNREACH", (3, 1, ROUTER), seconds) for seconds in (0.001, 1))


@pytest.mark.parametrize(
    ("other_port", "again", "code"),
    [
        (AT_ONCE, AT_ONCE, "net.no-route"),
        (AFTER_A_SECOND, AT_ONCE, "net.no-route"),  # the answer to its first packet met the rate limit
        (AT_ONCE, SILENT._replace(seconds=0.5), "net.host-down"),
        (AT_ONCE, AT_ONCE._replace(seconds=0.4), "net.host-down"),
    ],
)
def test_a_routers_host_unreachable_follows_the_sample(other_port, again, code):
    dials = [dial(other_port), dial(AT_ONCE, again, port=40001, redialled=True)]
    other, sample = dial_outcomes(dials, 10)
    assert (other.code, other.certainty, sample.code) == (code, "likely", code)
