"""Keeping jobs off nodes, in each scheduler's words."""

from collections.abc import Collection

from coordinator import nodesets
from coordinator.diagnosis.survey import Survey
from coordinator.schedulers import adapter_or_plain
from coordinator.workloads.base import Lines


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
    scheduler, attribute = adapter_or_plain(survey.run.scheduler), survey.run.group_by
    is_grouped = attribute and all(map(nodesets.is_node_name, (attribute, *labels)))
    if is_grouped and (line := scheduler.group_exclusion(attribute, sorted(labels))):
        yield line  # a site's pilots come and go
    elif hosts := hosts_of(survey, labels):
        yield from scheduler.exclusion(hosts, hosts_of(survey, served))
