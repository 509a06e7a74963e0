"""A request as a route sees it."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar

import trio

from coordinator.collector.http import Refusal
from coordinator.runs.decoding import decode
from probes.codec import CodecError

T = TypeVar("T")


class Call(NamedTuple):
    body: bytes
    source: str  # the address from which the connection came
    destination: str  # and the one to which it came
    nursery: trio.Nursery  # for work that outlasts the connection

    def read(self, record: type[T]) -> T:
        try:
            return decode(record, self.body)
        except CodecError as error:
            raise Refusal(400, str(error)) from error


class Route(NamedTuple):
    answer: Callable[[Call], Awaitable[Any]]
    control: bool = False  # needs the control key; the others need the agents' token
    max_body: int = 4096
    waits: float = 0.0  # on purpose, before it answers
