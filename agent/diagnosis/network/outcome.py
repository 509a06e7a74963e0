"""Why one dial failed. The wording leaves out exact times, so that like nodes give like evidence."""

from typing import List, NamedTuple, Optional, Sequence

from agent.findings.causes import addresses as causes
from agent.findings.finding import CONFIRMED, LIKELY, POSSIBLE, Cause
from agent.findings.report import OK, UNTESTED
from probes.network.records import BUSY, NO_TLS, NOTHING, PORT, TIMEOUT, WRONG_PEER, Attempt, Dial, Icmp
from probes.network.redial import HOST_UNREACHABLE, NEIGHBOUR_WAIT, icmp_spent, router_waits
from probes.text import duration

COLLECTOR_BUSY = "the collector was too busy to answer"

# ICMP "destination unreachable" by (type, code): type 3 is IPv4's, and type 1 is IPv6's.
_PROHIBITED = {(3, 9), (3, 10), (3, 13), (1, 1), (1, 5), (1, 6)}
_TOLD_APART_BY_TIME = {causes.NET_HOST_DOWN.code, causes.NET_NO_ROUTE.code}
_ROUTING_ERRORS = ("ENETUNREACH", "EHOSTUNREACH", "EHOSTDOWN", "ENETDOWN", "ENONET")
_NO_SUCH_NETWORK = ("EADDRNOTAVAIL", "EAFNOSUPPORT", "EINVAL", *_ROUTING_ERRORS)


class Outcome(NamedTuple):
    code: str  # OK, UNTESTED, or a cause's code
    detail: str
    seconds: float
    certainty: str = CONFIRMED
    silent: bool = False  # nothing came back, which a busy or absent listener can also cause


def dial_outcome(dial: Dial, timeout: float) -> Outcome:
    attempt = _most_telling(dial)
    if attempt is None:
        return Outcome(UNTESTED, "not dialled", 0.0)
    if not attempt.error:
        return Outcome(OK, "", attempt.seconds)
    if attempt.error == NO_TLS:
        return Outcome(UNTESTED, "the port is open, but Python has no ssl module to check whose it is", 0.0)
    if attempt.error == BUSY:
        return Outcome(UNTESTED, COLLECTOR_BUSY, 0.0)
    if dial.own:
        return _outcome(causes.NET_OWN_ADDRESS, "the node holds this address itself", attempt)
    if attempt.reached != NOTHING:
        return _answered(attempt)
    if attempt.error == TIMEOUT:
        return _silence(dial, attempt, timeout)
    return _error(dial, attempt)


def dial_outcomes(dials: Sequence[Dial], timeout: float) -> List[Outcome]:
    """Of dials that were made together, and so may have used up a firewall's ICMP errors."""
    outcomes = [dial_outcome(dial, timeout) for dial in dials]
    spent = icmp_spent(dials)
    samples = {dial.host: outcome for dial, outcome in zip(dials, outcomes) if dial.redialled}
    for index, (dial, outcome) in enumerate(zip(dials, outcomes)):
        sample = samples.get(dial.host)
        if spent and outcome.code == causes.NET_DROPPED.code:
            outcomes[index] = _in_light_of(sample, outcome)
        elif sample and {sample.code, outcome.code} == _TOLD_APART_BY_TIME and router_waits(dial):
            outcomes[index] = sample._replace(certainty=LIKELY, seconds=outcome.seconds)
    return outcomes


def _in_light_of(sample: Optional[Outcome], silence: Outcome) -> Outcome:
    if sample is None or sample.code in (OK, UNTESTED):
        return silence._replace(
            certainty=LIKELY, detail=silence.detail + " (or a rejection lost to a rate limit)"
        )
    if sample.code == silence.code:
        return silence
    return sample._replace(certainty=LIKELY, seconds=silence.seconds, silent=True)


def _most_telling(dial: Dial) -> Optional[Attempt]:
    """Success, else an answer, else an error, else silence; of equals, the one that waited longest."""
    if len(dial.attempts) == 1:
        return dial.attempts[0]
    return max(
        dial.attempts,
        key=lambda a: (
            not a.error,
            a.reached == WRONG_PEER,
            a.reached == PORT,
            a.error != TIMEOUT,
            a.seconds,
        ),
        default=None,
    )


def _outcome(cause: Cause, detail: str, attempt: Attempt, certainty: str = CONFIRMED) -> Outcome:
    return Outcome(cause.code, detail, attempt.seconds, certainty)


def _answered(attempt: Attempt) -> Outcome:
    if attempt.reached == WRONG_PEER:
        return _outcome(
            causes.NET_WRONG_PEER, f"what answers is not the collector ({attempt.error})", attempt
        )
    if attempt.error == TIMEOUT:
        detail = "the port opens and then says nothing: another service, or a firewall that stalls TLS"
    else:
        detail = "the port opens and then hangs up: another service, or a firewall that cuts TLS"
    return _outcome(causes.NET_WRONG_PEER, detail, attempt, LIKELY)._replace(silent=True)


def _silence(dial: Dial, attempt: Attempt, timeout: float) -> Outcome:
    if dial.no_neighbour:
        return _outcome(causes.NET_HOST_DOWN, "nobody on the node's link answers ARP for it", attempt)
    if attempt.began > timeout / 2:
        return Outcome(UNTESTED, "its name resolved too late to leave time for a dial", attempt.seconds)
    return _outcome(causes.NET_DROPPED, f"no reply in {duration(timeout)}", attempt)._replace(silent=True)


def _error(dial: Dial, attempt: Attempt) -> Outcome:
    error, icmp = attempt.error, attempt.icmp
    if error == "ECONNREFUSED":
        if icmp:
            return _outcome(causes.NET_REFUSED, f"rejected by a firewall ({_said(dial, icmp)})", attempt)
        return _outcome(causes.NET_REFUSED, "nothing listens, or a firewall resets (ECONNREFUSED)", attempt)
    if error in ("ECONNRESET", "EPIPE"):
        return _answered(attempt)
    if icmp:
        return _icmp_error(dial, attempt, icmp)
    if error in ("EACCES", "EPERM"):
        return _outcome(causes.NET_PROHIBITED, f"forbidden by a firewall or routing rule ({error})", attempt)
    if not dial.source and error in _NO_SUCH_NETWORK:
        return _outcome(causes.NET_NO_ROUTE, f"the node has no route to it ({error})", attempt)
    if error == "ENETUNREACH":
        return _outcome(causes.NET_NO_ROUTE, f"a router has no route to it ({error})", attempt, LIKELY)
    if error in _ROUTING_ERRORS:  # and a kernel too old to show the ICMP message
        if attempt.seconds >= NEIGHBOUR_WAIT:
            return _outcome(
                causes.NET_HOST_DOWN, f"{error} after a wait, as when nobody holds it", attempt, LIKELY
            )
        return _outcome(causes.NET_PROHIBITED, f"{error} at once: a firewall, or no route", attempt, POSSIBLE)
    return Outcome(UNTESTED, f"the node could not make the call ({error})", attempt.seconds)


def _icmp_error(dial: Dial, attempt: Attempt, icmp: Icmp) -> Outcome:
    said = _said(dial, icmp)
    kind = (icmp.type, icmp.code)
    # A host that says it cannot be reached is plainly there, so its firewall is speaking.
    if kind in _PROHIBITED or icmp.sender == dial.host:
        return _outcome(causes.NET_PROHIBITED, f"rejected by a firewall ({said})", attempt)
    if kind in HOST_UNREACHABLE:
        if _is_from_node(dial, icmp):
            return _outcome(causes.NET_HOST_DOWN, "nobody on the node's link holds it", attempt)
        absent = f"nobody behind the router holds it ({said})"
        if attempt.seconds >= NEIGHBOUR_WAIT:
            return _outcome(causes.NET_HOST_DOWN, absent, attempt)
        if dial.redialled and dial.attempts[-1].seconds >= NEIGHBOUR_WAIT:
            return _outcome(causes.NET_HOST_DOWN, absent, attempt, LIKELY)
        return _outcome(
            causes.NET_NO_ROUTE, f"a router cannot or will not reach it ({said})", attempt, LIKELY
        )
    return _outcome(causes.NET_NO_ROUTE, f"a router has no route to it ({said})", attempt)


def _is_from_node(dial: Dial, icmp: Icmp) -> bool:
    return icmp.sender in (dial.source, "::1")


def _said(dial: Dial, icmp: Icmp) -> str:
    sender = "the node itself" if _is_from_node(dial, icmp) else icmp.sender
    return f"ICMP {icmp.type}/{icmp.code} from {sender}"
