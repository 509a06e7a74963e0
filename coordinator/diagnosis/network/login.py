"""Findings about the login node itself."""

from collections.abc import Iterator

from agent.diagnosis.causes.addresses import DNS_LOOPBACK
from agent.diagnosis.finding import WARNING, Finding, evidence
from coordinator.diagnosis.survey import Survey


def own_name(survey: Survey) -> Iterator[Finding]:
    login = survey.run.login
    others = [
        name for name, observed in survey.answered().items() if observed.result.hostname != login.hostname
    ]
    if login.loopback_name and others:
        yield Finding(
            DNS_LOOPBACK,
            WARNING,
            f"on the login node its own name, {login.hostname}, resolves to a loopback address",
            login.hostname,
            evidence=evidence(
                f"a service that binds to the name, or announces its address, uses {login.loopback_name}"
            ),
            fix="Give your service and its workers an address that works, instead of the name.",
        )
