"""Findings about the login node itself."""

from collections.abc import Iterator

from agent.diagnosis.network.ports import BIND_ERRORS, ports_text
from agent.findings.causes.addresses import DNS_LOOPBACK
from agent.findings.causes.paths import PORT_CANNOT_BIND
from agent.findings.finding import INFO, WARNING, Finding, evidence
from coordinator.diagnosis.survey import Survey
from probes.network import ports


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


def taken_ports(survey: Survey) -> Iterator[Finding]:
    asked = survey.run.plan.settings_of(ports.Settings)
    for error, numbers in asked.unusable_on_login.items():
        verb = "is" if len(numbers) == 1 else "are"
        yield Finding(
            PORT_CANNOT_BIND,
            INFO,
            f"on the login node {ports_text(numbers)} {verb} {BIND_ERRORS.get(error, error)}, so untested",
            survey.run.login.hostname,
            fix="Let your service choose any free port of the range.",
        )
