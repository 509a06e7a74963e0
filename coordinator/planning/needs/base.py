"""How a probe says what it needs."""

import enum
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from coordinator.planning.facts import Facts


class Why(enum.Enum):
    """Why a probe was selected."""

    IMPLIED = enum.auto()  # only by one of its options
    DEFAULT = enum.auto()
    ASKED = enum.auto()  # by name, so it must run or say why it cannot


class Needs(NamedTuple):
    settings: Any = None  # the probe's own record `Settings`
    seconds: float = 0.0  # added to the time limit
    memory: int = 0  # MiB, added to what the job requests
    ports: Sequence[int] = ()  # for the collector to listen on
    passed: Sequence[str] = ()  # the user's variables that the job may inherit
    masked: Mapping[str, str] = {}  # inherited in place of the user's value, unless a probe has it `passed`
    script: Mapping[str, Any] = {}  # other fields of the JobSpec; no two probes may set the same one


class Planner(NamedTuple):
    needs: Callable[[Facts, Why], Awaitable[Needs | None]]  # None if the probe has nothing to do in this run
    options: Sequence[str] = ()  # fields of Options; giving any of them selects the probe
