"""What the user asked for. Each field is the command-line option of the same name."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Options:
    scheduler: str = "auto"
    workload: str = ""
    launcher: str = ""
    nodes: str | None = None
    nodes_file: Path | None = None
    count: int | None = None
    group_by: str = ""
    one_job: bool = False
    pilots: bool = False
    yes: bool = False
    min_coverage: float | None = None

    queue: str = ""
    account: str = ""
    walltime: float | None = None
    directive: tuple[str, ...] = ()
    like: Path | None = None
    python: str = ""
    command_timeout: float = 60.0

    address: tuple[str, ...] = ()
    port: tuple[int, ...] = ()
    port_range: str = ""
    target: tuple[str, ...] = ()
    idle_hold: float | None = None
    tunnel_host: str = ""
    env: tuple[str, ...] = ()
    prelude: Path | None = None
    wrap: str = ""
    imports: tuple[str, ...] = ()
    transfer_size: tuple[str, ...] = ()
    probes: str | None = None
    dial_timeout: float = 10.0
    dir: Path | None = None

    @classmethod
    def from_given(cls, given: Mapping[str, Any]) -> "Options":
        return cls(**{name: value for name, value in given.items() if value is not None})

    @property
    def named_probes(self) -> list[str]:
        return (self.probes or "default").lower().replace(",", " ").split()

    @property
    def wants_a_cluster(self) -> bool:
        nodes = (self.nodes, self.nodes_file, self.count, self.group_by, self.one_job, self.min_coverage)
        return any((*nodes, self.queue, self.account, self.directive, self.like))
