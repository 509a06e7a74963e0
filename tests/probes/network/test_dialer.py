"""On loopback, with real sockets."""

import socket

from probes.network.dialer import dial_all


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
