"""Keeping jobs off nodes, in each scheduler's words."""

import re
from collections.abc import Collection, Sequence

from coordinator import nodesets
from coordinator.diagnosis.survey import Survey
from coordinator.workloads.route import Lines

_PREFIX_AND_NUMBER = re.compile(r"[A-Za-z_.-]+\d+")


def hosts_of(survey: Survey, labels: Collection[str]) -> list[str]:
    """The scheduler's names for these nodes or groups. A stand-in for a job that never ran has none."""
    hosts = {
        each.node.host if each.node else each.observed.result.node if each.observed else ""
        for each in survey.nodes.values()
        if each.label in labels
    }
    hosts.update(node.host for node in survey.history.nodes.values() if node.group and node.group in labels)
    return sorted(filter(nodesets.is_node_name, hosts), key=nodesets.natural_order)


def exclusion(survey: Survey, labels: Collection[str], served: Collection[str]) -> Lines:
    scheduler, attribute = survey.run.scheduler, survey.run.group_by
    hosts = hosts_of(survey, labels)
    if scheduler == "condor" and attribute and all(map(nodesets.is_node_name, (attribute, *labels))):
        yield _requirements(attribute, sorted(labels))  # a site's pilots come and go
    elif not hosts:
        return
    elif scheduler == "condor":
        yield _requirements("Machine", hosts)
    elif scheduler == "slurm":
        yield f"To keep jobs off the others:\n#SBATCH --exclude={_hostlist(hosts)}"
    elif scheduler in ("pbs", "torque"):
        request = "select=1:host=" if scheduler == "pbs" else "nodes="
        yield f"PBS has no option that excludes nodes. Avoid these:\n{nodesets.fold(hosts)}"
        for host in hosts_of(survey, served)[:1]:
            yield f"Ask the site to take them offline, or name a node that works:\n#PBS -l {request}{host}"
    else:
        yield f"Leave these out of your list of hosts:\n{nodesets.fold(hosts)}"


def _requirements(attribute: str, values: Sequence[str]) -> str:
    member = f'stringListIMember(TARGET.{attribute}, "{",".join(values)}")'
    return f"To keep jobs off the others (join it to your own with &&):\nrequirements = {member} =!= true"


def _hostlist(hosts: Sequence[str]) -> str:
    """Folded only where every release of Slurm reads it: one range, at the end of a name."""
    plain = [host for host in hosts if _PREFIX_AND_NUMBER.fullmatch(host)]
    others = [host for host in hosts if not _PREFIX_AND_NUMBER.fullmatch(host)]
    return ",".join([nodesets.fold(plain), *others] if plain else others)
