"""One `check`, `pick` or `exec`, from the first dial to the last word to the collector."""

import time
from typing import Any, Callable, Dict, Iterator, NamedTuple, Optional

from agent.pilot import guard
from agent.pilot.request import CHECK, PICK, Request
from probes.network.local import is_loopback
from probes.pilot import service

# The hard limit is the dial timeout and this. With the default timeout it fits in a PBS prologue's 30 s.
SPARE_TIME = 15.0


class Visit(NamedTuple):
    address: Optional[service.Typed]  # for the worker; None only when all were seen to fail
    answered: bool  # if not, the address is a guess
    report: Optional[Dict[str, Any]]  # in its public JSON form
    unreported: str  # why the run has not heard of this
    fault: str  # of the agent itself
    unusable_run: str  # what is wrong with the run's file


def visit(request: Request, guarded: Callable[[guard.Work, float], guard.News]) -> Visit:
    limit = request.dial_timeout + SPARE_TIME
    news = guarded(lambda: _work(request, time.monotonic() + limit), limit)
    address = next((typed for typed in request.addresses if typed.text == news.get("chosen")), None)
    answered = address is not None
    if not answered and not news.get("all_fail"):
        address = min(request.addresses, key=_is_loopback, default=None)
    texts = (news.get(key, "") for key in ("unreported", guard.FAULT, "unusable_run"))
    return Visit(address, answered, news.get("report"), *texts)


def _is_loopback(typed: service.Typed) -> bool:
    return typed.host == "localhost" or is_loopback(typed.host)


def _work(request: Request, deadline: float) -> Iterator[guard.News]:
    """The most needed news comes first, so that a later fault cannot take it away."""
    seen = None
    if request.addresses:
        seen = service.dial(request.addresses, request.dial_timeout, await_all=request.command == CHECK)
        chosen = service.chosen(seen)
        if chosen:
            yield {"chosen": chosen.text}
            if request.command == PICK and not request.run_file:
                return

    from agent.pilot.examination import examine

    yield from examine(request, seen, deadline)
