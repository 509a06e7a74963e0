"""Handles one `check`, `pick` or `exec`: dials, checks the node, and reports to the run."""

import time
from typing import Any, Callable, Dict, Iterator, NamedTuple, Optional

from agent.pilot import isolation
from agent.pilot.request import CHECK, PICK, Request
from probes.network.local import is_loopback
from probes.pilot import service

# The hard limit is the dial timeout and this. With the default timeout it fits in a PBS prologue's 30 s.
SPARE_TIME = 15.0


class Response(NamedTuple):
    address: Optional[service.Typed]  # for the worker; None only when all were seen to fail
    answered: bool  # if not, the address is a guess
    report: Optional[Dict[str, Any]]  # in its public JSON form
    unreported: str  # why the collector did not get the result
    fault: str  # of the agent itself
    unusable_run: str  # what is wrong with the run's file


def handle(request: Request, isolated: Callable[[isolation.Work, float], isolation.Updates]) -> Response:
    limit = request.dial_timeout + SPARE_TIME
    updates = isolated(lambda: _work(request, time.monotonic() + limit), limit)
    address = next((typed for typed in request.addresses if typed.text == updates.get("chosen")), None)
    answered = address is not None
    if not answered:
        untested = (typed for typed in request.addresses if typed.text not in updates.get("failing", ()))
        address = min(untested, key=_is_loopback, default=None)
    texts = (updates.get(key, "") for key in ("unreported", isolation.FAULT, "unusable_run"))
    return Response(address, answered, updates.get("report"), *texts)


def _is_loopback(typed: service.Typed) -> bool:
    return typed.host == "localhost" or is_loopback(typed.host)


def _work(request: Request, deadline: float) -> Iterator[isolation.Updates]:
    """The chosen address is yielded first, so that a later crash cannot lose it."""
    seen = None
    if request.addresses:
        seen = service.dial(request.addresses, request.dial_timeout, await_all=request.command == CHECK)
        chosen = service.chosen(seen)
        if chosen:
            yield {"chosen": chosen.text}
            if request.command == PICK and not request.run_file and not seen.proxied:
                return

    from agent.pilot.node_check import check_node

    yield from check_node(request, seen, deadline)
