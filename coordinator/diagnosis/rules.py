"""The rules that need more than one node's observations."""

from collections.abc import Callable, Iterable

from agent.diagnosis.rules import by_probe
from agent.findings.finding import Finding
from agent.findings.report import Table
from coordinator.diagnosis import host, job, network, no_result, own_faults, pilots, script
from coordinator.diagnosis.remedy.untested import untested_needs
from coordinator.diagnosis.survey import Survey

# These name nodes by their keys in `Survey.nodes`; a finding with none is about the whole run.
RULES = by_probe(
    {"": [script.rule, no_result.rule]}, network.RULES, {"": [untested_needs]}, host.RULES, job.RULES
)

# These see the folded findings, and may add evidence to them, weigh them anew, or hang one under another.
REFINERS: tuple[Callable[[Survey, list[Finding]], list[Finding]], ...] = (
    own_faults.refine,
    *network.REFINERS,
    *host.REFINERS,
)

# These qualify what was checked, or give what was measured, and leave the verdict alone.
NOTES: tuple[Callable[[Survey], Iterable[str]], ...] = (
    *network.NOTES,
    *host.NOTES,
    *job.NOTES,
    pilots.notes,
    script.notes,
)
TABLES: tuple[Callable[[Survey], Iterable[Table]], ...] = (*network.TABLES, *job.TABLES, pilots.tables)
