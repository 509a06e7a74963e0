"""Every probe, by name."""

from importlib import import_module
from typing import Any, Callable

from probes import host, job, network
from probes.context import Context
from probes.platform import native

_FAMILIES = (network, host, job)

PROBES = {probe.name: probe for family in _FAMILIES for probe in family.PROBES}
_PACKAGES = {probe.name: family.__name__ for family in _FAMILIES for probe in family.PROBES}


def runs_on(name: str, platform: str) -> bool:
    """Also true of a probe that only a later release knows."""
    return name not in PROBES or platform in PROBES[name].platforms


def module_of(name: str) -> str:
    return f"{_PACKAGES[name]}.{name}"


def load(name: str) -> Callable[[Context], Any]:
    module = f"{native.__name__}.{name}" if name in native.OWN_PROBES else module_of(name)
    observe: Callable[[Context], Any] = import_module(module).observe
    return observe


def record_of(name: str) -> Any:
    return import_module(module_of(name)).Observation
