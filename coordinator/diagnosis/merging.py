"""Combines a node's results. A job or a `check` replaces all before it; `pick` and `exec` test less."""

from dataclasses import replace
from typing import Any

from coordinator.runs.contents import Arrival
from probes.codec import CodecError, decode
from probes.host import folders
from probes.pilot import inheritance, service
from probes.plan import probe_of
from probes.result import Result

_INHERITANCE, _SERVICE = probe_of(inheritance.Observation), probe_of(service.Observation)


def merged(earlier: Arrival | None, later: Arrival) -> Arrival:
    if earlier is None or not _is_partial(later.result):
        return later
    old, new = earlier.result, later.result
    observations = {**old.observations, **new.observations}
    for name in old.observations.keys() & new.observations.keys():
        observations[name] = _with_untested(old.observations[name], new.observations[name])
    before, now = _inherited(old), _inherited(new)
    if before and now:
        observations[_INHERITANCE] = now._replace(
            missing=[*now.missing, *(name for name in before.missing if name not in now.checked)],
            changed=[*now.changed, *(name for name in before.changed if name not in now.checked)],
            partial=_is_partial(old),
        )
    failures = {each.probe: each for each in (*old.failures, *new.failures) if each.probe not in observations}
    # A full result keeps its times, as its dials are judged by whether the collector was up then.
    base = later if _is_partial(old) else earlier
    result = base.result._replace(observations=observations, failures=list(failures.values()))
    return replace(base, result=result, via=later.via)


def _is_partial(result: Result) -> bool:
    if result.job:
        return False
    inherited = _inherited(result)
    # An older agent does not say, but its `pick` ran no probe.
    return bool(inherited and inherited.partial) or result.observations.keys() == {_INHERITANCE, _SERVICE}


def _inherited(result: Result) -> inheritance.Observation | None:
    seen = result.observations.get(_INHERITANCE)
    try:
        return seen if isinstance(seen, inheritance.Observation) else decode(inheritance.Observation, seen)
    except CodecError:
        return None


def _with_untested(old: Any, new: Any) -> Any:
    if isinstance(old, folders.Observation) and isinstance(new, folders.Observation):
        retested = {*folders.SCRATCH_ROLES, *(folder.role for folder in new.folders)}
        return new._replace(
            folders=[*new.folders, *(each for each in old.folders if each.role not in retested)]
        )
    return new
