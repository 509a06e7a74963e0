"""Everything in a run folder, read without changing it. Diagnosis is a pure function of this."""

import contextlib
import functools
import json
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from coordinator.runs import harvest
from coordinator.runs.decoding import Text, decode
from coordinator.runs.events import Delivery
from coordinator.runs.folder import RunFolder, read_lines
from coordinator.runs.history import History
from coordinator.runs.owner import Owner, owners
from coordinator.runs.records import Run
from probes import catalog
from probes.codec import CodecError
from probes.result import Result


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


def read_history(folder: RunFolder, run: Run) -> History:
    history = History(run)
    history.replay(read_lines(folder.events))
    return history


def read_contents(folder: RunFolder) -> Contents:
    run = folder.read_run()
    history = read_history(folder, run)
    arrivals: dict[str, Arrival] = {}
    journalled = []
    for line in read_lines(folder.results):
        try:
            delivery = decode(Delivery, line, shallow=True)
            _add(arrivals, delivery)
            journalled.append(delivery.time)
        except CodecError:
            history.torn_lines += 1
    # What came after the last owner left, or with no owner at all.
    for delivery in sorted(harvest.read_inbox(folder, run.plan.run)):
        _add(arrivals, delivery)
    sizes = harvest.output_sizes(folder)
    if history.torn_lines:  # the lost line may have held a result that a job's output still has
        history.outputs.clear()
    for output, deliveries in harvest.read_outputs(folder, run.plan.run, sizes, history.outputs):
        history.apply(output._replace(time=history.now))
        for delivery in deliveries:
            _add(arrivals, delivery)
    ordered = sorted(arrivals.values(), key=lambda arrival: arrival.last_seen)
    return Contents(run, history, ordered, owners(folder), journalled, str(folder))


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
