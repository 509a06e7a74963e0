"""Findings about the addresses that a pilot was given. They are alternatives, so one that works is enough."""

from typing import Iterator, List, NamedTuple, Optional, Tuple

from agent.diagnosis.network.addresses import failure
from agent.diagnosis.network.outcome import Outcome, dial_outcomes
from agent.diagnosis.observed import Observed
from agent.findings.causes import addresses as causes
from agent.findings.causes.own import PROBE_FAILED
from agent.findings.causes.paths import DNS_SLOW, NET_PROXY_ONLY
from agent.findings.finding import ERROR, INFO, POSSIBLE, WARNING, Finding, evidence
from agent.findings.report import OK, UNTESTED
from probes.network.local import as_address, is_loopback
from probes.network.records import TIMEOUT, Dial, Lookup
from probes.network.targets import Target
from probes.pilot import service

UNVERIFIED = "The identity of the peer was not verified, only that its port is open."

_NOT_AWAITED = Outcome(UNTESTED, "not waited for", 0.0)
_SUSPENDED = Outcome(UNTESTED, "the job was suspended during the dial", 0.0)
_NONE_WORKS = (
    "Check that your service is running, and listens on these addresses. If it does, `coordinator run` on "
    "its host finds an address and port that the nodes can reach."
)


class Tried(NamedTuple):
    typed: service.Typed
    outcome: Outcome
    dial: Optional[Dial] = None  # the one that decides its outcome
    misleads: Optional[Tuple[Dial, Outcome]] = None  # a name's first address, if only a later one works
    proxied: Optional[service.Proxied] = None

    @property
    def fails(self) -> bool:
        """It was given a fair try, by every way that a worker has."""
        by_proxy = self.proxied is not None and self.proxied.works is not False
        return self.outcome.code not in (OK, UNTESTED, DNS_SLOW.code) and not by_proxy

    @property
    def own(self) -> bool:
        return self.dial is not None and self.dial.own

    @property
    def subject(self) -> str:
        """With the port: the same host may be open on the collector's."""
        return Target(self.typed.host, self.typed.port).name


def tried_by(observed: Observed) -> List[Tried]:
    seen = observed.get(service.Observation)
    return tried_in(seen) if seen else []


def tried_in(seen: service.Observation) -> List[Tried]:
    outcomes = list(zip(seen.dials, dial_outcomes(seen.dials, seen.timeout)))
    proxied = {each.text: each for each in seen.proxied}
    tried = [
        _tried(seen, typed, outcomes)._replace(proxied=proxied.get(typed.text)) for typed in seen.addresses
    ]
    return [Tried(each.typed, _SUSPENDED) if seen.suspended and each.fails else each for each in tried]


def rule(observed: Observed) -> Iterator[Finding]:
    tried = observed.derived(tried_by)
    working = sorted((each for each in tried if each.outcome.code == OK), key=lambda each: each.own)
    failing = [each for each in tried if each.outcome.code not in (OK, UNTESTED)]
    if working:
        if working[0].own and not all(each.own for each in failing):
            yield _only_itself(working[0], failing)
        else:
            yield from (_failure(each, INFO, "None needed: another address works.") for each in failing)
        yield from _misleading_names(working)
    elif any(each.proxied and each.proxied.works for each in tried):
        yield from (_proxy_only(each) for each in tried if each.proxied and each.proxied.works)
    elif not all(each.fails for each in tried):
        reasons = (f"{each.typed.text}: {each.outcome.detail}" for each in tried)
        yield Finding(
            PROBE_FAILED,
            WARNING,
            "no address for the worker answered, and some could not be tested",
            "service",
            evidence=evidence(*reasons, *map(_proxy_reply, tried)),
            fix="Run it again, with a longer --dial-timeout if names are slow, or try the worker itself.",
            children=tuple(_failure(each, WARNING) for each in failing if each.outcome.code == DNS_SLOW.code),
            untested=True,
        )
    elif tried:
        local = all(each.own for each in failing)
        yield Finding(
            causes.NET_NO_WORKING_ADDRESS,
            ERROR,
            "none of the addresses for the worker can be reached",
            evidence=evidence(*map(_proxy_reply, tried)),
            fix=_NONE_WORKS,
            children=tuple(_with_closed_port(each) if local else _failure(each, ERROR) for each in failing),
        )


def _proxy_only(tried: Tried) -> Finding:
    return Finding(
        NET_PROXY_ONLY,
        WARNING,
        f"{tried.typed.text} is reached only through the job's proxy",
        tried.subject,
        evidence=evidence(_proxy_reply(tried)),
        children=(_failure(tried, INFO),) if tried.outcome.code != UNTESTED else (),
    )


def _proxy_reply(tried: Tried) -> str:
    each = tried.proxied
    return f"{each.text}, by CONNECT to the proxy in {each.variable}: {each.reply}" if each else ""


def _only_itself(answering: Tried, failing: List[Tried]) -> Finding:
    return Finding(
        causes.NET_OWN_ADDRESS,
        WARNING,
        f"only {answering.typed.text} answers, and it leads to the node itself",
        answering.subject,
        POSSIBLE,
        fix="Unless your service runs on this node, another program answered. Fix the other addresses.",
        children=tuple(_failure(each, INFO) for each in failing),
    )


def _misleading_names(working: List[Tried]) -> Iterator[Finding]:
    spare = any(not (each.misleads or each.own) for each in working)
    for each in working:
        if each.misleads and each.dial:
            first, outcome = each.misleads
            dead, alive = (Target(dial.host, dial.port).name for dial in (first, each.dial))
            yield Finding(
                causes.DNS_MISMATCH,
                INFO if spare else WARNING,
                f"{each.typed.host} resolves first to {first.host}, which fails, so a worker may fail too",
                each.subject,
                evidence=evidence(f"it also resolves to {each.dial.host}, which answers"),
                fix=f"Give workers {alive} instead of the name.",
                children=(failure(dead, dead, outcome, INFO),),
            )


def _failure(tried: Tried, severity: str, fix: str = "") -> Finding:
    return failure(
        tried.subject, tried.typed.text if tried.dial else tried.typed.host, tried.outcome, severity, fix
    )


def _with_closed_port(tried: Tried) -> Finding:
    """Where every address is the node's own, the user may well mean a service on the node."""
    finding = _failure(tried, ERROR)
    if not (tried.dial and tried.dial.attempts[0].error == "ECONNREFUSED"):
        return finding
    closed = Outcome(causes.NET_REFUSED.code, "nothing listens on that port of the node", 0.0)
    return finding._replace(children=(_failure(tried._replace(outcome=closed), ERROR),))


def _tried(seen: service.Observation, typed: service.Typed, outcomes: List[Tuple[Dial, Outcome]]) -> Tried:
    found = service.leads_to(seen, typed) or ()
    dials = [
        (dial, outcome)
        for dial, outcome in outcomes
        if dial.port == typed.port and dial.host in found and dial.attempts
    ]
    if not dials:
        return Tried(typed, _undialled(seen, typed))
    answer = service.answer_of(seen, typed)
    if answer:
        first = next((pair for pair in dials if pair[0].host == found[0]), None)
        # Names such as `localhost` list ::1 first, and a refusal costs a program nothing.
        misleads = answer.detour and first and not (first[0].own and answer.dial.own)
        outcome = next(outcome for dial, outcome in dials if dial is answer.dial)
        return Tried(typed, outcome, answer.dial, first if misleads else None)
    dial, outcome = min(dials, key=lambda pair: (pair[0].own, found.index(pair[0].host)))
    lookup = _lookup_of(seen, typed)
    if lookup and lookup.seconds > seen.timeout / 2 and dial.attempts[0].error == TIMEOUT:
        return Tried(typed, Outcome(DNS_SLOW.code, "the look-up left little time to dial", lookup.seconds))
    if is_loopback(dial.host) and not as_address(typed.host):
        outcome = Outcome(
            causes.DNS_LOOPBACK.code, f"on the node it resolves to {dial.host}", outcome.seconds
        )
    return Tried(typed, outcome, dial)


def _lookup_of(seen: service.Observation, typed: service.Typed) -> Optional[Lookup]:
    return next((each for each in seen.lookups if each.name == typed.host), None)


def _undialled(seen: service.Observation, typed: service.Typed) -> Outcome:
    lookup = _lookup_of(seen, typed)
    if lookup is None or lookup.addresses:
        return _NOT_AWAITED
    if lookup.error == TIMEOUT:
        return Outcome(DNS_SLOW.code, "the resolver did not answer", lookup.seconds)
    return Outcome(causes.DNS_UNRESOLVED.code, lookup.error, lookup.seconds)
