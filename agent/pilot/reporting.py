"""Sends a pilot's result to its run. Every step is short, as a worker may be waiting."""

import contextlib
import json
import os
from typing import Any, Callable, Dict, NamedTuple, Optional, Tuple, TypeVar

from agent import delivery
from agent.timeout import within
from probes.codec import decode, encode
from probes.context import CollectorEndpoints, Endpoint
from probes.host.isolated_call import CannotFork, isolated
from probes.network.dialer import dial_all
from probes.network.local import needs_scope
from probes.network.records import Dial
from probes.plan import Plan
from probes.platform import native
from probes.result import Result

FILE_TIMEOUT = 1.5
COLLECTOR_TIMEOUT = 2.0
LONGEST_DELIVERY = COLLECTOR_TIMEOUT + FILE_TIMEOUT + 1.0
LARGEST_PLAN = 1 << 22


T = TypeVar("T")


class _File(NamedTuple):
    text: str = ""
    error: str = ""


def _on_filesystem(path: str, work: Callable[[], T], otherwise: T) -> T:
    """In a process of its own: a thread that a frozen mount holds would keep the caller from exiting."""
    try:
        return isolated(work, type(otherwise), FILE_TIMEOUT, path) or otherwise
    except CannotFork:
        return within(FILE_TIMEOUT, work, otherwise)


def read_run(path: str) -> Plan:
    def read() -> _File:
        try:
            with open(path, "rb") as file:
                return _File(file.read(LARGEST_PLAN).decode("utf-8", "replace"))
        except OSError as error:
            return _File(error=str(error.strerror))

    found = _on_filesystem(path, read, _File(error="its filesystem does not answer"))
    if found.error:
        raise ValueError(f"cannot read {path}: {found.error}")
    try:
        plan = decode(Plan, json.loads(found.text))
    except (ValueError, RecursionError):
        plan = None
    if plan is None or not (plan.token and plan.certificate):
        raise ValueError(f"{path} is not the private/pilot.json of a run (see `coordinator generate`)")
    return plan


def find_collector(plan: Plan, timeout: float) -> Optional[Endpoint]:
    """The first address that shows the run's certificate."""
    targets = [(address.host, port) for port in plan.ports for address in plan.addresses]
    for outcome in dial_all(targets, timeout, plan.certificate):
        if isinstance(outcome, Dial) and outcome.worked:
            scope = f"%{outcome.interface}" if needs_scope(outcome.host) else ""
            return Endpoint(outcome.host + scope, outcome.port)
    return None


def deliver(result: Result, plan: Plan, collector: CollectorEndpoints) -> Tuple[Tuple[str, ...], str]:
    """How the result was delivered, and why the collector did not get it, if it did not."""
    data = encode(result)
    outcome = within(
        COLLECTOR_TIMEOUT,
        lambda: delivery.to_collector(data, plan, collector, COLLECTOR_TIMEOUT),
        "the collector did not reply in time",
    )
    acknowledged = outcome.startswith(delivery.ACKNOWLEDGED)
    left = _on_filesystem(plan.inbox, lambda: _update_inbox(data, plan, acknowledged), False)
    if acknowledged:
        return ("network",), ""
    problem = outcome if collector.verified else "no collector answered"
    return (("shared",), f"{problem}; the result waits in the run folder") if left else ((), problem)


def _update_inbox(result: Dict[str, Any], plan: Plan, acknowledged: bool) -> bool:
    """A node keeps one file there: hooks cannot fill the folder, and an old result cannot replace a newer."""
    name = "pilot-" + result["node"].encode("utf-8").hex()[:200]
    with contextlib.suppress(OSError):
        if native.is_root() and os.stat(plan.inbox).st_uid != 0:  # root keeps out of a user's folder
            return False
        if not acknowledged:
            return delivery.write_to_inbox(result, plan, name) == delivery.WRITTEN
        os.unlink(os.path.join(plan.inbox, name + ".json"))
    return False
