"""Lets a job inherit the user's proxy settings as their real job would, less any password in them."""

import os

from coordinator.schedulers.base import Scheduler
from coordinator.schedulers.shape import Shape
from probes.network import proxy
from probes.plan import Plan


def amend(plan: Plan, shape: Shape, kind: type[Scheduler]) -> Shape:
    if "proxy" not in plan.probes:
        return shape
    inherited = {
        name: _without_secret(name, value)
        for name, value in os.environ.items()
        if name.lower() in (*proxy.VARIABLES, "no_proxy")
        and name not in shape.passed
        and kind.route_of(shape, name)
    }
    return shape._replace(typed=inherited | dict(shape.typed))


def _without_secret(name: str, value: str) -> str:
    if name.lower() == "no_proxy" or not value.strip():
        return value
    return f"http://{proxy.host_and_port(value) or 'withheld'}"
