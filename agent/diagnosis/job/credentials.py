"""Findings about the tickets, proxies and tokens that a job names."""

import math
from typing import Iterator, NamedTuple

from agent.diagnosis.observed import Observed
from agent.findings.causes.node import CRED_MISSING
from agent.findings.finding import CONFIRMED, ERROR, LIKELY, WARNING, Finding, evidence
from probes.job import credentials
from probes.job.credentials import ABSENT, KERBEROS, PROXY, TOKEN, UNREADABLE
from probes.text import duration


class _Kind(NamedTuple):
    title: str
    renew: str
    share: str  # the usual places, /tmp and the kernel's keyring, are each host's own


_KINDS = {
    KERBEROS: _Kind(
        "Kerberos ticket",
        "kinit -l {hours}h",
        'export KRB5CCNAME="FILE:$HOME/.krb5cc" && kinit',
    ),
    PROXY: _Kind(
        "X.509 proxy",
        "voms-proxy-init -valid {hours}:00",
        'cp -p "${X509_USER_PROXY:-/tmp/x509up_u$(id -u)}" ~/.x509up && '
        'export X509_USER_PROXY="$HOME/.x509up"',
    ),
    TOKEN: _Kind(
        "bearer token",
        "",
        'cp -p "${BEARER_TOKEN_FILE:-${XDG_RUNTIME_DIR:-/tmp}/bt_u$(id -u)}" ~/.bearer_token && '
        'export BEARER_TOKEN_FILE="$HOME/.bearer_token"',
    ),
}


def rule(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(credentials.Observation)
    settings = observed.plan.settings_of(credentials.Settings)
    for wanted in settings.wanted:
        found, kind = seen.found.get(wanted.variable) if seen else None, _KINDS.get(wanted.variable)
        if found is None or kind is None:
            continue
        severity, certainty = ERROR if wanted.is_used else WARNING, CONFIRMED
        left = found.seconds_left
        renew = kind.renew.format(hours=math.ceil(settings.walltime / 3600) + 12)
        fix = f"Renew it before you submit, for the job's time and its wait in the queue:\n{renew}"
        if found.state in (ABSENT, UNREADABLE):
            summary = "is missing" if found.state == ABSENT else "cannot be read"
            proof = f"at the place that {wanted.variable} names"
            if not found.is_set:
                proof = f"{wanted.variable} is not set in the job, and the usual place was tried"
            fix = (
                "Keep it in a shared folder, and give the job the same variable (or have HTCondor send it). "
                f"Before you submit:\n{kind.share}"
            )
        elif left is not None and left <= 0:
            summary, proof = "has expired", f"it ended {duration(-left)} ago, by the node's clock"
        elif left is not None and left < settings.walltime:
            severity, certainty = WARNING, LIKELY  # the job may end early, or the site renew it
            summary = f"ends before the job's time limit of {duration(settings.walltime)}"
            proof = f"{duration(left)} are left"
        else:
            continue
        summary = f"the job's {kind.title} {summary}"
        yield Finding(CRED_MISSING, severity, summary, wanted.variable, certainty, evidence(proof), fix)
