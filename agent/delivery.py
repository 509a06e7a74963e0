"""Delivers a result by job output, shared folder or network. One is enough; each returns its outcome."""

import contextlib
import functools
import itertools
import json
import os
import time
from typing import Any, Dict

from agent.framing import frame
from agent.timeout import within
from probes.context import CollectorEndpoints
from probes.host.isolated_call import CannotFork, isolated
from probes.network import channel
from probes.network.busy import Busy
from probes.network.dialer import jittered
from probes.plan import Plan

RESULTS_PATH = "/v1/results"
INBOX_TIMEOUT = 3.0  # the folder may be on a mount that hangs
LONGEST_BACKOFF = 5.0

# How the outcome of a delivery that worked begins.
WRITTEN = "written"
ACKNOWLEDGED = "acknowledged"


def to_output(result: Dict[str, Any]) -> str:
    try:
        for line in frame(result):
            os.write(1, line.encode("ascii") + b"\n")  # a write a line, so that agents do not interleave
    except OSError as error:
        return f"not written: {error.strerror}"
    return WRITTEN


def to_inbox(result: Dict[str, Any], plan: Plan) -> str:
    late = "not written: the folder does not answer"
    write = functools.partial(write_to_inbox, result, plan, result["id"])
    try:
        return isolated(write, str, INBOX_TIMEOUT) or late
    except CannotFork:
        return within(INBOX_TIMEOUT, write, late)
    except RuntimeError as error:  # its process was killed
        return f"not written: {error}"


def write_to_inbox(result: Dict[str, Any], plan: Plan, name: str) -> str:
    # The marker tells the run's inbox from a folder that merely has the same path.
    if not plan.inbox or not os.path.exists(os.path.join(plan.inbox, f"run-{plan.run}")):
        return "not shared with this node"
    draft = os.path.join(plan.inbox, result["id"] + ".part")
    try:
        with open(draft, "w", encoding="ascii") as file:
            json.dump(result, file)
        os.replace(draft, os.path.join(plan.inbox, name + ".json"))
    except OSError as error:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        return f"not written: {error.strerror}"
    return WRITTEN


def to_collector(result: Dict[str, Any], plan: Plan, collector: CollectorEndpoints, timeout: float) -> str:
    # An open port that was silent may be a collector under load, and the certificate is checked again anyway.
    endpoints = list(collector.verified) or list(collector.silent)
    if not endpoints:
        return "no address works"
    began = time.monotonic()
    deadline = began + (timeout if collector.verified else min(timeout, plan.dial_timeout))
    pause = 0.2
    refusals = 0
    for endpoint in itertools.cycle(endpoints):
        try:
            wait = max(0.5, min(plan.dial_timeout * 2, deadline - time.monotonic()))
            reply = channel.call(plan, endpoint, RESULTS_PATH, result, wait)
        except Busy as busy:  # it is there, so it is worth a longer wait
            problem = str(busy)
            deadline = began + 2 * timeout
            pause = max(0.2, min(max(pause, busy.seconds), (deadline - time.monotonic()) / 3))
        except OSError as error:
            problem = str(error)
            refusals += isinstance(error, ConnectionRefusedError)
        else:
            if reply.status == 200:
                return f"{ACKNOWLEDGED} by {endpoint.host} port {endpoint.port}"
            problem = f"status {reply.status}, {reply.body.get('error')}"
            if reply.status not in (408, 503):  # only a busy collector is worth asking again
                break
        if refusals >= 4 or time.monotonic() + pause >= deadline:  # a collector that has gone stays gone
            break
        time.sleep(jittered(pause))
        pause = min(2 * pause, LONGEST_BACKOFF)
    return f"not delivered: {problem}"
