"""A worker that tries its addresses in turn, as the coaster worker does."""

import re
from collections.abc import Iterator

from agent.findings.causes.addresses import (
    NET_DROPPED,
    NET_NO_ROUTE,
    NET_NO_WORKING_ADDRESS,
    NET_OWN_ADDRESS,
    NET_PROHIBITED,
    NET_REFUSED,
)
from agent.findings.causes.own import LOG_HARMLESS
from agent.findings.finding import CONFIRMED, ERROR, INFO, LIKELY, POSSIBLE, Finding
from coordinator.explain.clues import Clue
from coordinator.explain.endpoints import Endpoint
from coordinator.explain.pages import Page, safe

_TRYING = re.compile(r"\bTrying (?:https?://)?([\w.-]{1,80}):(\d{1,5}) ?\.\.\.")
_FAILED = re.compile(r"Connection failed:\s{1,3}([^.]{1,60})\.\s{1,3}Trying\s{1,3}other")
_EXHAUSTED = re.compile(r"Connection\s{1,3}failed\s{1,3}for\s{1,3}all\s{1,3}addresses")
_CONNECTED = re.compile(r" - Connected\b")
_ERROR_29 = re.compile(r"(?:error|exit) ?code:? 29\b", re.IGNORECASE)
_URL = re.compile(r"\bhttps?://([\w.-]{1,80}):(\d{1,5})\b")
_MOST_ADDRESSES = 32

_OUTCOMES = {
    "connection refused": (NET_REFUSED, LIKELY, "refused: nothing listens there, or a firewall resets it"),
    "connection timed out": (NET_DROPPED, LIKELY, "no answer, as when a firewall drops the packets"),
    "timeout": (NET_DROPPED, LIKELY, "no answer, as when a firewall drops the packets"),
    "network is unreachable": (NET_NO_ROUTE, LIKELY, "the node has no route to it"),
    "no route to host": (NET_PROHIBITED, POSSIBLE, "rejected by a firewall, without a route, or a dead host"),
}


def read(page: Page) -> Iterator[Clue]:
    if not page.mentions("connection failed"):
        return
    outcomes = _outcomes(page)
    if not outcomes:
        return
    details = tuple(_detail(page, endpoint, *outcome) for endpoint, outcome in outcomes.items())
    last_try = max(tried for tried, _, _ in outcomes.values())
    if any(index > last_try for index, _ in page.find(_CONNECTED)):
        return  # the failures are ordinary, since another address worked
    exhausted = [page.quote(index) for index, _ in page.find(_EXHAUSTED)][:1]
    ports = sorted({endpoint.port for endpoint in outcomes}, key=int)
    yield Clue(
        NET_NO_WORKING_ADDRESS,
        CONFIRMED if exhausted else POSSIBLE,
        f"the worker reached none of its addresses ({len(details)} tried, on port {', '.join(ports)})",
        tuple(exhausted) or details[-1].evidence,
        details=details,
        fix="Find an address and port that the nodes can reach, and give workers only that one (for "
        "coasters, internalHostName and TCPPortRange): "
        f"`coordinator run --port {ports[0]}` tries them all.",
    )


def failures(page: Page) -> set[int]:
    """The numbers of the lines that `read` accounts for."""
    if not page.mentions("connection failed") or not _outcomes(page):
        return set()
    return {page.first + index for index, _ in page.find(_FAILED)}


def dialled(page: Page) -> set[Endpoint]:
    return {Endpoint(*found) for found in _TRYING.findall(page.text)} if page.mentions("trying") else set()


def advertised(script: str) -> set[Endpoint]:
    return {Endpoint(*found) for found in _URL.findall(script)}


def _outcomes(page: Page) -> dict[Endpoint, tuple[int, int, str]]:
    """For each address, its latest failure: the lines of the try and of the failure, and the error."""
    outcomes: dict[Endpoint, tuple[int, int, str]] = {}
    tries = dict(page.find(_TRYING))
    for index, failure in page.find(_FAILED):
        tried = next((line for line in range(index, index - 4, -1) if line in tries), None)
        if tried is not None and len(outcomes) < _MOST_ADDRESSES:
            outcomes[Endpoint(*tries[tried].groups())] = (tried, index, " ".join(failure[1].split()))
    return outcomes


def _detail(page: Page, endpoint: Endpoint, tried: int, failed: int, error: str) -> Finding:
    evidence = (page.quote(tried), page.quote(failed))
    if endpoint.local_kind:
        summary = (
            f"{endpoint}: {safe(error.lower())}; it is {endpoint.local_kind}, which leads to the node itself"
        )
        return Finding(NET_OWN_ADDRESS, ERROR, summary, endpoint.host, LIKELY, evidence)
    if error.lower() in _OUTCOMES:
        cause, certainty, summary = _OUTCOMES[error.lower()]
        return Finding(
            cause, ERROR, f"{endpoint}: {summary}", endpoint.host, certainty, evidence, _test(endpoint)
        )
    if error.lower() != "illegal seek":
        summary = f"{endpoint}: failed with {safe(error)!r}"
        return Finding(
            NET_NO_WORKING_ADDRESS, ERROR, summary, endpoint.host, CONFIRMED, evidence, _test(endpoint)
        )
    code = [page.quote(index) for index, _ in page.find(_ERROR_29)][:1] if page.mentions(" 29") else []
    summary = f'{endpoint}: failed for a reason that the log lost; "Illegal seek" is a stale errno (29)'
    summary += ", the same 29 as the reported error code" if code else ""
    fix = f"Do not look for a file problem. {_test(endpoint)}"
    return Finding(LOG_HARMLESS, INFO, summary, endpoint.host, LIKELY, (*evidence, *code), fix)


def _test(endpoint: Endpoint) -> str:
    return f"`coordinator run --address {endpoint.host} --port {endpoint.port}` tests this address."
