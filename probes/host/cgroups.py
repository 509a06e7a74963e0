"""Whether the node's scheduler has the cgroup controllers that its configuration asks for."""

import os
import re
from typing import Dict, List, NamedTuple, Sequence

from probes.context import Context
from probes.host import condor
from probes.host.files import in_batch_job, text_of
from probes.probe import NOT_IN_USE

ROOT = "/sys/fs/cgroup"
HTCONDOR, SLURM = "HTCondor", "Slurm"
_CONDOR_NEEDS = {1: ("memory", "cpu", "freezer"), 2: ("memory", "pids")}
_SLURM_NEEDS = {"ConstrainRAMSpace": "memory", "ConstrainSwapSpace": "memory", "ConstrainCores": "cpuset"}
_SCHEDULERS_GROUP = re.compile(r".*?/[^/]*(condor|slurm)[^/]*")


class Need(NamedTuple):
    scheduler: str
    setting: str
    controller: str


class Observation(NamedTuple):
    needs: Sequence[Need] = ()
    version: int = 0  # 0 where no hierarchy is in sight, or none is needed
    available: Sequence[str] = ()
    group: str = ""  # the scheduler's, where the job is inside it
    delegated: Sequence[str] = ()  # to that group

    @property
    def skipped(self) -> str:
        return NOT_IN_USE if not self.needs else "" if self.version else "no cgroups are in sight"


def observe(context: Context) -> Observation:
    seen = hierarchy(ROOT, text_of("/proc/self/cgroup"))
    needs = slurm_needs(os.path.dirname(os.environ.get("SLURM_CONF", "/etc/slurm/slurm.conf")))
    config = condor.config_of(context)
    if config.runs_jobs and config.get("BASE_CGROUP") and not in_batch_job():
        needs += [Need(HTCONDOR, "BASE_CGROUP", name) for name in _CONDOR_NEEDS[seen.version or 2]]
    return seen._replace(needs=needs) if needs else Observation()


def hierarchy(root: str, membership: str) -> Observation:
    """`membership` is the text of /proc/self/cgroup."""
    groups: Dict[str, str] = {}
    for line in membership.splitlines():
        controllers, _, group = line.partition(":")[2].partition(":")
        groups.update(dict.fromkeys(controllers.split(","), group))
    if not os.path.exists(f"{root}/cgroup.controllers"):
        mounted = sorted(name for name in groups if name and os.path.exists(f"{root}/{name}/cgroup.procs"))
        return Observation(version=1, available=mounted) if mounted else Observation()
    seen = Observation(version=2, available=text_of(f"{root}/cgroup.controllers").split())
    own = _SCHEDULERS_GROUP.match(groups.get("", ""))
    if own and os.access(f"{root}{own.group()}/cgroup.controllers", os.R_OK):
        delegated = text_of(f"{root}{own.group()}/cgroup.controllers").split()
        return seen._replace(group=own.group(), delegated=delegated)
    return seen


def slurm_needs(folder: str) -> List[Need]:
    wishes = _slurm_settings(f"{folder}/cgroup.conf")
    if not wishes or "cgroup" not in _slurm_settings(f"{folder}/slurm.conf").get("TASKPLUGIN", ""):
        return []
    return [
        Need(SLURM, setting, controller)
        for setting, controller in _SLURM_NEEDS.items()
        if wishes.get(setting.upper(), "").lower() in ("yes", "true", "up", "1")
    ]


def _slurm_settings(path: str) -> Dict[str, str]:
    return condor.assignments(re.sub(r"#.*", "", text_of(path)))
