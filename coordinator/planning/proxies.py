"""Lets a job inherit the user's proxy settings as their real job would, less any password in them."""

import os

from coordinator.schedulers.base import Scheduler
from coordinator.schedulers.job_spec import JobSpec
from probes.network import proxy
from probes.plan import Plan


def amend(plan: Plan, spec: JobSpec, kind: type[Scheduler]) -> JobSpec:
    if "proxy" not in plan.probes:
        return spec
    inherited = {
        name: _without_secret(name, value)
        for name, value in os.environ.items()
        if name.lower() in (*proxy.VARIABLES, "no_proxy")
        and name not in spec.passed
        and kind.route_of(spec, name)
    }
    return spec._replace(typed=inherited | dict(spec.typed))


def _without_secret(name: str, value: str) -> str:
    if name.lower() == "no_proxy" or not value.strip():
        return value
    return f"http://{proxy.host_and_port(value) or 'withheld'}"
