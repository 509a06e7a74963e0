"""The part of a plan that concerns the node itself: what the login node sees, for nodes to compare."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from coordinator.options import Options
from probes.codec import encode
from probes.host import account, folders, limits, mount_table, mounts, procd, system, vm
from probes.plan import Plan, probe_of


async def amend(plan: Plan, options: Options, scheduler: str) -> Plan:
    user = account.current()
    has_home = os.path.isdir(user.home)
    # HTCondor's jobs and pilots are not expected to see the login node's files.
    shares = scheduler != "condor" and not options.pilots
    wanted = list(_login_folders(plan, user.home if has_home else "")) if shares else []
    every = (
        system.Settings(system.platform(), bool(user.name), limits.AT_START),
        mounts.Settings(_network_mounts() if shares else ()),
        folders.Settings(scheduler, wanted, has_home, login_is_root=user.uid == 0 and not options.pilots),
        procd.Settings(scheduler),
        vm.Settings(asked="vm" in options.named_probes),
    )
    ours = {probe_of(type(each)): encode(each) for each in every if probe_of(type(each)) in plan.probes}
    return plan._replace(settings={**plan.settings, **ours})


def _network_mounts() -> list[str]:
    table = mount_table.read()
    served = {mount.point for mount in table if mount.served}
    return [point for point in mounts.lasting(table) if point in served][: mounts.MOST_LISTED]


def _login_folders(plan: Plan, home: str) -> Iterator[folders.Wanted]:
    marker = Path(os.path.realpath(plan.inbox), f"run-{plan.run}")  # made later, with the run folder
    device = next(parent for parent in marker.parents if os.path.exists(parent)).stat().st_dev
    paths = {home: folders.HOME}
    with contextlib.suppress(OSError):  # the working folder has been removed
        if not home or not os.path.samefile(home, "."):
            paths[os.getcwd()] = folders.WORK
    for path, role in paths.items():
        if path not in ("", "/") and _travels(path) and os.path.isdir(path):
            real, status = os.path.realpath(path), os.stat(path)
            holds_run = marker.is_relative_to(real) and status.st_dev == device and _travels(str(marker))
            inside = str(marker.relative_to(real)) if holds_run else ""
            yield folders.Wanted(
                role, path, inside, status.st_ino % folders.LARGEST, os.access(path, os.W_OK)
            )
    if _travels(plan.inbox):
        yield folders.Wanted(folders.OUTPUT, plan.inbox, marker.name)


def _travels(path: str) -> bool:
    """A name that is not UTF-8 reaches the node escaped, where it would seem to be missing."""
    return bool(encode(path) == path)
