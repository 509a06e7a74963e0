"""Finds the scheduler, and asks it for its nodes."""

import contextlib
import shutil
import socket
from collections.abc import Callable, Sequence
from pathlib import Path

import trio

from coordinator import nodesets
from coordinator.errors import BadInput
from coordinator.node_files import node_names
from coordinator.options import Options
from coordinator.planning.node_selection import ALL
from coordinator.runs.folder import RunFolder
from coordinator.runs.hostnames import Directory
from coordinator.runs.records import Node
from coordinator.schedulers import ADAPTERS, LAUNCHER, LOCAL, adapter
from coordinator.schedulers.base import Scheduler
from coordinator.schedulers.codes import codes_of
from coordinator.schedulers.commands import QUERY_TIMEOUT, SchedulerDown
from coordinator.schedulers.job_spec import JobSpec
from coordinator.schedulers.queues import Queue
from coordinator.text_files import read_text_file
from probes.text import listing

Say = Callable[[str], None]


def named_nodes(options: Options) -> list[str] | None:
    """None when the user named no node, or all."""
    names: list[str] = []
    wants_all = (options.nodes or "").strip().lower() == ALL
    if options.nodes is not None and not wants_all:
        names += nodesets.expand(options.nodes)
        if not names:
            raise BadInput(f"--nodes {options.nodes!r} names no node")
    if options.nodes_file:
        text = read_text_file(options.nodes_file, "node file")
        try:
            from_file = node_names(text)
        except BadInput as error:
            raise BadInput(f"node file {options.nodes_file}: {error}") from error
        if not from_file:
            raise BadInput(f"node file {options.nodes_file} names no node")
        names += from_file
    if names and (wants_all or options.group_by):
        raise BadInput(f"named nodes do not go with {'--nodes all' if wants_all else '--group-by'}")
    return list(dict.fromkeys(names)) or None


async def scheduler_name(options: Options, say: Say) -> str:
    if options.pilots:
        return LOCAL
    if options.scheduler != "auto":
        return await _behind_client(adapter(options.scheduler), say)
    if options.launcher:
        return LAUNCHER
    installed = [name for name in ADAPTERS if await adapter(name).is_installed()]
    if len(installed) > 1:
        name = await _first_with_nodes(installed)
        say(f"This machine has commands of {' and '.join(installed)}; using {name}. --scheduler chooses.")
        return name
    if installed:
        return installed[0]
    clients = list(dict.fromkeys(filter(None, (adapter(name).client for name in ADAPTERS))))
    if client := next(filter(shutil.which, clients), None):
        known = " or ".join(name for name in ADAPTERS if adapter(name).client == client)
        raise BadInput(
            f"{shutil.which(client)} belongs to no scheduler that dialback knows. Start the probes with a "
            "command of your own, as in --launcher 'ssh {node}' --nodes LIST. If it is your site's wrapper "
            f"for {known}, name that with --scheduler"
        )
    if options.wants_a_cluster:
        raise BadInput(f"no scheduler found: none of {listing(clients)} is on PATH")
    say("No scheduler found, so only this machine is probed, over loopback.")
    return LOCAL


async def _behind_client(asked: type[Scheduler], say: Say) -> str:
    """The command of the scheduler that the user named may belong to a relative of it, or be a wrapper."""
    every = [adapter(name) for name in ADAPTERS] if asked.client and shutil.which(asked.client) else []
    for other in every:
        if issubclass(other, asked) and await other.is_installed():
            return other.name
    for other in every:
        is_wrapped = other.imitates == asked.client and await other.is_installed()
        if is_wrapped and not any([await one.is_installed() for one in every if one.client == asked.client]):
            say(
                f"This {asked.client} is {other.title}'s wrapper, which ignores the choice of node, "
                f"so {other.title} is used directly."
            )
            return other.name
    return asked.name


def require_client(scheduler: type[Scheduler]) -> None:
    if scheduler.client and not shutil.which(scheduler.client):
        raise BadInput(f"{scheduler.client} is not on PATH, so jobs cannot be sent to {scheduler.title}")


async def listed_nodes(
    scheduler: Scheduler, names: Sequence[str], timeout: float, say: Say
) -> list[Node] | None:
    """Raises SchedulerDown if the server stays down for `timeout` seconds, which is 0 for `generate`."""
    listed = await _listing(scheduler, timeout, say)
    if listed and not all(map(Directory(listed).look_up, names)):  # the reply may have been cut short
        again = await _listing(scheduler, timeout, say) or []
        return max(listed, again, key=len)
    return listed


async def _listing(scheduler: Scheduler, timeout: float, say: Say) -> list[Node] | None:
    if scheduler.client and not shutil.which(scheduler.client):
        return None  # scripts are being generated for another machine
    give_up = trio.current_time() + timeout
    pause = 1.0
    while True:
        try:
            return await scheduler.list_nodes()
        except SchedulerDown as outage:
            if row := codes_of(scheduler.name).unconfigured(str(outage)):
                if not timeout:
                    return None  # as above
                raise BadInput(f"{row.summary} ({outage}). {row.fix}") from None
            if trio.current_time() + pause > give_up:
                raise
            say(f"{scheduler.title} does not answer; asking again in {pause:.0f} s ({outage})")
            await trio.sleep(pause)
            pause *= 2


async def listed_queues(scheduler: Scheduler) -> list[Queue]:
    """None if they cannot be read: the run then learns of a limit by meeting it."""
    with contextlib.suppress(SchedulerDown, BadInput), trio.move_on_after(QUERY_TIMEOUT):
        return await scheduler.queues()
    return []


def this_machine() -> str:
    return socket.gethostname() or "localhost"


async def _first_with_nodes(names: list[str]) -> str:
    for name in names:
        with contextlib.suppress(SchedulerDown, BadInput):
            if await adapter(name)(
                JobSpec(command_timeout=QUERY_TIMEOUT), RunFolder(Path()), ""
            ).list_nodes():
                return name
    return names[0]
