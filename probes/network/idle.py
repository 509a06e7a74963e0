"""Whether a connection survives being idle."""

import socket
import time
from typing import NamedTuple

from probes.context import Context, Endpoint
from probes.network import channel
from probes.network.endpoints import NO_ENDPOINT, working_endpoints
from probes.network.protocol import HELLO_PATH, HOLD_PATH, Hello
from probes.network.records import TIMEOUT


class Settings(NamedTuple):
    seconds: float = 0.0


class Observation(NamedTuple):
    skipped: str = ""
    host: str = ""
    error: str = ""  # empty if it survived; TIMEOUT if it died in silence
    after: float = 0.0


def observe(context: Context) -> Observation:
    endpoints = context.shared(working_endpoints)
    if not endpoints:
        return Observation(NO_ENDPOINT)
    try:
        return _hold(context, endpoints[0])
    except OSError as error:
        return Observation(str(error))


def _hold(context: Context, endpoint: Endpoint) -> Observation:
    plan = context.plan
    with channel.connect(context, endpoint) as tls:
        if context.remaining() < plan.settings_of(Settings).seconds + plan.dial_timeout:
            return Observation("no time was left")
        before = channel.ask(tls, plan, HELLO_PATH, None, Hello)
        began = time.monotonic()
        try:
            # The collector breaks the silence, as a manager does with a task. A packet from the node
            # would make many firewalls take the connection up again.
            tls.settimeout(plan.settings_of(Settings).seconds + plan.dial_timeout)
            channel.ask(tls, plan, HOLD_PATH, None, Hello)
            tls.settimeout(plan.dial_timeout)
            channel.ask(tls, plan, HELLO_PATH, None, Hello)
            return Observation(host=endpoint.host)
        except channel.Declined:
            raise
        except OSError as failure:
            error = TIMEOUT if isinstance(failure, socket.timeout) else failure.strerror or "closed"
            after = round(time.monotonic() - began, 1)
    with channel.connect(context, endpoint) as tls:
        if channel.ask(tls, plan, HELLO_PATH, None, Hello).collector != before.collector:
            return Observation("the collector was restarted meanwhile")
    return Observation("", endpoint.host, error, after)
