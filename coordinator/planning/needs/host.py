"""What the host probes need: what the login node sees, for nodes to compare with."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from coordinator.planning.facts import Facts
from coordinator.planning.needs.base import Needs, Planner, Why
from probes.codec import encode
from probes.host import account, folders, limits, mount_table, mounts, procd, system, vm


async def _system(facts: Facts, why: Why) -> Needs:
    return Needs(system.Settings(system.platform(), bool(account.current().name), limits.AT_START))


async def _folders(facts: Facts, why: Why) -> Needs:
    user = account.current()
    has_home = os.path.isdir(user.home)
    wanted = list(_login_folders(facts, user.home if has_home else "")) if _shares_files(facts) else []
    needed = {each.path: each for each in sorted(facts.user_job.folders, key=lambda each: each.is_written)}
    for path, each in needed.items():
        if os.path.isdir(path) and _is_utf8(path):  # `check` speaks of the others
            wanted.insert(
                0,
                folders.Wanted(
                    folders.JOB_OUTPUT if each.is_written else folders.JOB_WORK,
                    path,
                    writable=each.is_written,
                ),
            )
    is_root = user.uid == 0 and not facts.options.pilots
    return Needs(folders.Settings(facts.scheduler.name, wanted, has_home, is_root))


async def _mounts(facts: Facts, why: Why) -> Needs:
    return Needs(mounts.Settings(_network_mounts() if _shares_files(facts) else ()))


async def _procd(facts: Facts, why: Why) -> Needs:
    return Needs(procd.Settings(facts.scheduler.name))


async def _vm(facts: Facts, why: Why) -> Needs:
    return Needs(vm.Settings(asked=why is Why.ASKED))


PLANNERS = {
    "system": Planner(_system),
    "folders": Planner(_folders),
    "mounts": Planner(_mounts),
    "procd": Planner(_procd),
    "vm": Planner(_vm),
}


def _shares_files(facts: Facts) -> bool:
    return facts.scheduler.may_share_folders and not facts.options.pilots


def _network_mounts() -> list[str]:
    table = mount_table.read()
    served = {mount.point for mount in table if mount.served}
    return [point for point in mounts.lasting(table) if point in served][: mounts.MOST_LISTED]


def _login_folders(facts: Facts, home: str) -> Iterator[folders.Wanted]:
    inbox = str(facts.folder.inbox)
    marker = Path(os.path.realpath(inbox), f"run-{facts.run}")  # made later, with the run folder
    device = next(parent for parent in marker.parents if os.path.exists(parent)).stat().st_dev
    paths = {home: folders.HOME}
    with contextlib.suppress(OSError):  # the working folder has been removed
        if not home or not os.path.samefile(home, "."):
            paths[os.getcwd()] = folders.WORK
    for path, role in paths.items():
        if path not in ("", "/") and _is_utf8(path) and os.path.isdir(path):
            real, status = os.path.realpath(path), os.stat(path)
            holds_run = marker.is_relative_to(real) and status.st_dev == device and _is_utf8(str(marker))
            inside = str(marker.relative_to(real)) if holds_run else ""
            yield folders.Wanted(
                role, path, inside, status.st_ino % folders.LARGEST, os.access(path, os.W_OK)
            )
    if _is_utf8(inbox):
        yield folders.Wanted(folders.OUTPUT, inbox, marker.name)


def _is_utf8(path: str) -> bool:
    """A name that is not UTF-8 reaches the node escaped, where it would seem to be missing."""
    return bool(encode(path) == path)
