"""Findings about the addresses that a pilot was given. They are alternatives, so one that works is enough."""

from typing import Iterator, List, NamedTuple, Optional

from agent.diagnosis.causes import addresses as causes
from agent.diagnosis.causes.own import PROBE_FAILED
from agent.diagnosis.causes.paths import DNS_SLOW
from agent.diagnosis.finding import ERROR, INFO, POSSIBLE, WARNING, Finding, evidence
from agent.diagnosis.network.addresses import failure
from agent.diagnosis.network.fate import Fate, fate_of
from agent.diagnosis.observed import Observed
from agent.diagnosis.report import OK, UNTESTED, AddressOutcome
from probes.network.local import as_address, is_loopback
from probes.network.records import TIMEOUT, Dial
from probes.pilot import service

UNVERIFIED = "The peer's identity was not verified: an open port does not show whose service it is."

_NOT_AWAITED = Fate(UNTESTED, "not awaited", 0.0)
_NONE_WORKS = (
    "Check that your service is running, and listens on these addresses. If it does, `coordinator run` on "
    "its host finds an address and port that the nodes can reach."
)


class Tried(NamedTuple):
    typed: service.Typed
    fate: Fate
    dial: Optional[Dial] = None  # the one whose fate speaks for it

    @property
    def own(self) -> bool:
        return self.dial is not None and self.dial.own


def tried_by(observed: Observed) -> List[Tried]:
    seen = observed.get(service.Observation)
    return [_tried(seen, typed) for typed in seen.addresses] if seen else []


def outcomes(observed: Observed) -> List[AddressOutcome]:
    return [
        AddressOutcome(each.typed.host, each.typed.port, each.fate.outcome, each.fate.seconds)
        for each in observed.derived(tried_by)
    ]


def rule(observed: Observed) -> Iterator[Finding]:
    tried = observed.derived(tried_by)
    working = sorted((each for each in tried if each.fate.outcome == OK), key=lambda each: each.own)
    failing = [each for each in tried if each.fate.outcome not in (OK, UNTESTED)]
    if working:
        if working[0].own and not all(each.own for each in failing):
            yield _only_itself(working[0], failing)
        else:
            yield from (_failure(each, INFO, "None is needed while another works.") for each in failing)
    elif len(failing) < len(tried):
        reasons = (f"{each.typed.text}: {each.fate.detail}" for each in tried)
        summary = "none of the pilot's addresses answered, and some could not be tested"
        yield Finding(PROBE_FAILED, WARNING, summary, "service", evidence=evidence(*reasons), untested=True)
    elif tried:
        yield Finding(
            causes.NET_NO_WORKING_ADDRESS,
            ERROR,
            "none of the pilot's addresses works",
            fix=_NONE_WORKS,
            children=tuple(_failure(each, ERROR) for each in failing),
        )


def _only_itself(answering: Tried, failing: List[Tried]) -> Finding:
    return Finding(
        causes.NET_OWN_ADDRESS,
        WARNING,
        f"only {answering.typed.text} answers, and it leads to the node itself",
        answering.typed.host,
        POSSIBLE,
        fix="Unless your service runs on this very node, what answers is another program: mend the others.",
        children=tuple(_failure(each, INFO) for each in failing),
    )


def _failure(tried: Tried, severity: str, fix: str = "") -> Finding:
    host, label = tried.typed.host, tried.typed.text
    finding = failure(host, label if tried.dial else host, tried.fate, severity, fix)
    if not (tried.dial and tried.own and tried.dial.attempts[0].error == "ECONNREFUSED"):
        return finding
    # The user may have meant a service on the node, and then this is what is wrong with it.
    closed = Fate(causes.NET_REFUSED.code, "nothing listens on that port of the node", 0.0)
    return finding._replace(children=(failure(host, label, closed, severity, fix),))


def _tried(seen: service.Observation, typed: service.Typed) -> Tried:
    found = service.leads_to(seen, typed) or ()
    dials = [dial for dial in seen.dials if dial.port == typed.port and dial.host in found and dial.attempts]
    if not dials:
        return Tried(typed, _undialled(seen, typed))
    dial = min(dials, key=lambda each: (not each.worked, each.own, found.index(each.host)))
    fate = fate_of(dial, seen.timeout)
    if not dial.worked and is_loopback(dial.host) and not as_address(typed.host):
        fate = Fate(causes.DNS_LOOPBACK.code, f"on the node it resolves to {dial.host}", fate.seconds)
    return Tried(typed, fate, dial)


def _undialled(seen: service.Observation, typed: service.Typed) -> Fate:
    lookup = next((each for each in seen.lookups if each.name == typed.host), None)
    if lookup is None or lookup.addresses:
        return _NOT_AWAITED
    if lookup.error == TIMEOUT:
        return Fate(DNS_SLOW.code, "the resolver did not answer", lookup.seconds)
    return Fate(causes.DNS_UNRESOLVED.code, lookup.error, lookup.seconds)
