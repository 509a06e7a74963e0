"""On loopback, with real sockets."""

import socket

import pytest

from probes.context import Context
from probes.network.dialer import dial_all
from probes.network.records import NOTHING, Attempt, Dial, Icmp
from probes.network.redial import with_redials
from probes.plan import Plan


def test_a_listener_that_comes_up_late_is_found():
    with socket.socket() as early, socket.socket() as late:
        for sock in (early, late):
            sock.bind(("127.0.0.1", 0))
        early.listen()
        dials = dial_all([late.getsockname(), early.getsockname()], 30)
        assert next(dials).port == early.getsockname()[1]
        late.listen()
        (dial,) = dials
    assert dial.worked


def test_a_closed_port_is_tried_again_and_keeps_its_true_error():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        (dial,) = dial_all([closed.getsockname()], 0.3)
    assert {attempt.error for attempt in dial.attempts} == {"ECONNREFUSED"}
    assert not dial.worked
    assert dial.own


@pytest.mark.parametrize(("time_limit", "is_redialled"), [(30, True), (2, False)])
def test_an_unclear_dial_is_made_again_only_if_the_probe_has_the_time(time_limit, is_redialled):
    context = Context(Plan("run", (), (), "", (), 1, time_limit), print, "n1", {})
    at_once = Attempt(0, 0.001, NOTHING, "EHOSTUNREACH", Icmp(3, 1, "127.0.0.254"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        (dial,) = with_redials(context, [Dial(*server.getsockname(), [at_once])], "")
    assert (dial.redialled, dial.worked) == (is_redialled, is_redialled)
