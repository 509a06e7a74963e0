"""Everything in a run folder, read without changing it. Diagnosis is a pure function of this."""

import contextlib
import functools
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from coordinator.runs import result_files
from coordinator.runs.decoding import Text, decode
from coordinator.runs.events import Began, Delivery
from coordinator.runs.folder import RunFolder, read_lines
from coordinator.runs.history import History
from coordinator.runs.owner import Owner, cut_journals, owner_records
from coordinator.runs.records import Run
from coordinator.runs.storage import WriteFailure
from probes import catalog
from probes.codec import CodecError
from probes.result import Result
from probes.text import count


@dataclass(slots=True)
class Arrival:
    result: Result
    first_seen: float
    last_seen: float
    via: tuple[str, ...]


class Contents(NamedTuple):
    run: Run
    history: History
    arrivals: list[Arrival]  # oldest first
    owners: list[Owner]
    last_written: list[float]  # when results were stored, which shows that their owner was alive
    place: str = ""  # the folder, as the user would type it
    damage: Mapping[str, str] = {}  # by file, what is wrong with it
    write_failures: Sequence[WriteFailure] = ()
    abandoned: bool = False  # it has begun and not finished, and no coordinator is at work on it


def read_history(folder: RunFolder, run: Run) -> History:
    history = History(run)
    history.replay(read_lines(folder.events))
    return history


def read_contents(folder: RunFolder) -> Contents:
    run = folder.read_run()
    records = list(owner_records(folder).items())  # first, as one that is released vouches for the journals
    is_owned = any(owner and owner.is_alive() for _, owner in records[-1:])
    history = read_history(folder, run)
    arrivals: dict[str, Arrival] = {}
    journalled, torn_results = [], 0
    for line in read_lines(folder.results):
        try:
            delivery = decode(Delivery, line, shallow=True)
            _add(arrivals, delivery)
            journalled.append(delivery.time)
        except CodecError:
            torn_results += 1
    # What came after the last owner left, or with no owner at all.
    for delivery in sorted(result_files.read_inbox(folder, run.plan.run)):
        _add(arrivals, delivery)
    recovered = _add_outputs(folder, run, history, arrivals)

    owners = [owner for _, owner in records if owner]
    torn = {folder.events.name: history.torn_lines, folder.results.name: torn_results}
    damage = {name: f"has {count(n, 'line')} that could not be read" for name, n in torn.items() if n}
    damage |= owners[-1].found_cut if is_owned else cut_journals(folder, owners)
    if recovered:
        damage[folder.results.name] = f"lacks {count(recovered, 'result')}, found again in output/"
    for path in (path for path, owner in records if not owner):
        damage[str(path.relative_to(folder.path))] = "is missing or cannot be read"
    if history.began and not (records and records[0][1]):
        owners.insert(0, _first_owner(run, history, is_only=len(records) <= 1))
    if folder.events.name in damage and run.jobs and not history.began:
        history.began = Began(run.created, run.created)  # so that every node is still accounted for

    ordered = sorted(arrivals.values(), key=lambda arrival: arrival.last_seen)
    abandoned = bool(history.began and not history.finished and not is_owned)
    failures = folder.storage.failures()
    return Contents(run, history, ordered, owners, journalled, str(folder), damage, failures, abandoned)


def _add_outputs(folder: RunFolder, run: Run, history: History, arrivals: dict[str, Arrival]) -> int:
    """Read what is new, and the output of jobs that lack a result. Returns how many the journal had lost."""
    reported = Counter(arrival.result.job for arrival in arrivals.values())
    silent = (job for name, job in history.jobs.items() if reported[name] < job.job.size)
    again = {file: history.outputs.pop(file).size for job in silent for file in job.outputs}
    sizes, recovered = result_files.output_sizes(folder), 0
    for output, deliveries in result_files.read_outputs(folder, run.plan.run, sizes, history.outputs):
        history.apply(output._replace(time=history.now))
        for delivery in deliveries:
            recovered += again.get(output.file) == output.size and delivery.id not in arrivals
            _add(arrivals, delivery)
    return recovered


def _first_owner(run: Run, history: History, *, is_only: bool) -> Owner:
    """From the events, for want of its own record. A run begins only once every port listens."""
    until = history.now if is_only else history.first_began
    return Owner(run.login.hostname, 0, "", history.first_began, until, run.plan.ports, released=True)


def _add(arrivals: dict[str, Arrival], delivery: Delivery) -> None:
    # Moved to the end, so that of two results with one time the later in their file stays the later.
    arrival = arrivals.pop(delivery.id, None)
    if arrival is None:
        arrival = Arrival(_decoded(delivery.result), delivery.time, delivery.time, ())
    if delivery.via not in arrival.via:
        arrival.via += (delivery.via,)
        arrival.last_seen = max(arrival.last_seen, delivery.time)
    arrivals[delivery.id] = arrival


def _decoded(data: Any) -> Result:
    """Records take a fraction of the memory of JSON, so each result is decoded before the next is read."""
    result = decode(Result, data if isinstance(data, Text) else json.dumps(data).encode(), shallow=True)
    observations = {name: _observation(name, bytes(seen)) for name, seen in result.observations.items()}
    return result._replace(observations=observations)


@functools.lru_cache(maxsize=1024)  # most probes see the same on similar nodes, which then share one record
def _observation(probe: str, text: bytes) -> Any:
    """One that is unknown or malformed stays plain JSON, so that diagnosis can say what is wrong with it."""
    if probe in catalog.PROBES:
        with contextlib.suppress(CodecError):
            return decode(_record_of(probe), text)
    return decode(object, text)


@functools.cache
def _record_of(probe: str) -> Any:
    return import_module(catalog.load(probe).__module__).Observation
