"""The whole answer to `report --for TOOL`: valid as it stands in the tool's own language."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent.diagnosis.network.ssh import SITE_RULES
from agent.diagnosis.pilot.addresses import tried_by
from agent.findings.report import FAILED, OK, UNTESTED, Report
from coordinator import nodesets
from coordinator.diagnosis.remedy.fixes import WAY_STEPS, worth_trying
from coordinator.diagnosis.remedy.groups import assessment_of
from coordinator.diagnosis.remedy.solution import Served, Solution
from coordinator.diagnosis.survey import Survey
from coordinator.render import wording
from coordinator.render.excluding import exclusion, hosts_of
from coordinator.render.remedy import job_script_command, other_ways
from coordinator.render.wrapping import wrap
from coordinator.workloads import IN_JOB, workload
from coordinator.workloads.base import Lines, Setting
from probes.network.local import as_address, is_loopback
from probes.text import listing, printable

WIDTH = 80


class Settings(NamedTuple):
    text: str
    are_any: bool


def settings_for(tool: str, report: Report, solution: Solution, survey: Survey) -> Settings:
    served = {name for group in solution.served for name in group.labels}
    states = {name: node.state for name, node in (report.nodes or {}).items()}
    untested = [name for name in _untested(states, survey) if name not in served]
    blocks = [list(_preface(report, survey, solution, untested))]
    in_effect = False
    for group in solution.served:
        others = states.keys() - set(group.labels) - set(untested)
        group = group._replace(setup=group.setup._replace(exclude=hosts_of(survey, others)))
        lines = list(_way_block(tool, group, report, survey) if group.way else _block(tool, group, report))
        if others:
            lines += exclusion(survey, others, set(group.labels))
        if in_effect:  # or else the last and smallest group would win, for whoever takes the text whole
            lines = [Setting(f"# {line}") if isinstance(line, Setting) else line for line in lines]
        in_effect = in_effect or any(isinstance(line, Setting) for line in lines)
        blocks.append(lines)
    text = "\n\n".join("\n".join(_written(block)) for block in blocks if block) + "\n"
    return Settings(text, in_effect)


def _block(tool: str, group: Served, report: Report) -> Lines:
    address = group.setup.login.address if group.setup.login else ""
    who = wording.who(group.labels, report)
    yield f"Seen to work from {who}: {address}." if address else f"For {who}."
    if address and not (as_address(address) or nodesets.is_node_name(address)):
        yield "That is neither an address nor a host name."
        return
    for connection, nodes in group.untested.items():
        yield (
            f"This tool needs {connection.value}. They were NOT TESTED on {nodesets.fold(nodes)[:80]}. "
            f"To test them: `coordinator run --workload {tool}`"
        )
    yield from workload(tool).settings(group.setup)


def _way_block(tool: str, group: Served, report: Report, survey: Survey) -> Lines:
    setup, asked = group.setup, workload(tool)
    yield f"{WAY_STEPS[group.way]} Seen to work from {wording.who(group.labels, report)}."
    yield from other_ways(survey, group.way)
    if group.way == IN_JOB and asked.in_job:
        yield f"These settings go with a job script, to edit and submit:\n{job_script_command(survey)}"
        yield from asked.in_job.settings(setup)
    elif setup.tunnel and asked.by_tunnel:
        yield SITE_RULES
        if setup.tunnel.first:
            yield "\n".join(
                ["First, on the login node, whose home the nodes must share:", *setup.tunnel.first]
            )
        yield f"The manager must run on this login node ({survey.run.login.hostname})."
        yield from asked.by_tunnel(setup)
    else:
        yield from asked.settings(setup)


def _untested(states: dict[str, str], survey: Survey) -> list[str]:
    """A node may pass all its checks, and never have made the connections that this tool needs."""
    fit_of = survey.derived(assessment_of).fit
    dialled = {
        each.label
        for name, each in survey.nodes.items()
        if (fit := fit_of(name)) and (fit.blocked or fit.to_login or fit.between)
    }
    return [
        name
        for name, state in states.items()
        if state == UNTESTED or (state != FAILED and name not in dialled)
    ]


def _preface(report: Report, survey: Survey, solution: Solution, untested: Sequence[str]) -> Lines:
    groups, faults = solution.served, solution.faults
    served = {name for group in groups for name in group.labels}
    unserved = sorted((report.nodes or {}).keys() - served - set(untested) - faults.keys())
    given = (each for observed in survey.answered().values() for each in observed.derived(tried_by))
    if not groups and any(each.outcome.code == OK for each in given):
        yield (
            "No address is known to lead to the login node, so there is nothing to set. A pilot does not "
            "verify the addresses that it is given; with none, `probe-agent check --run` tests the run's."
        )
        return
    if not groups and untested and not unserved:
        what = "address of the login node" if survey.workload.manager else "network between the nodes"
        yield f"No {what} was tested, so there is nothing to set."
        return
    if not groups:
        command = " ".join(
            ["coordinator report", *["--workload", survey.workload_name] * bool(survey.workload_name)]
        )
        yield f"No setting was seen to work, so there is nothing to set. `{command}` says why."
        yield from filter(None, [worth_trying(survey)])
        return
    if len(groups) > 1 or unserved or faults.keys() - served:
        yield "No single setting serves all nodes."
    if len(groups) > 1:
        yield "The largest group's settings are in effect. For another group, uncomment its own instead."
    if unserved:
        yield f"No setting works well for {wording.who(unserved, report)}; `coordinator report` says why."
    if faults:
        codes = listing(sorted(set().union(*faults.values())))
        works = "some nodes connect" if survey.run.group_by else "the connection works"
        yield f"On {wording.who(list(faults), report)} {works}, but workers may fail: {codes}."
    if any(group.setup.login and is_loopback(group.setup.login.address) for group in groups if not group.way):
        yield "A loopback address serves only workers on the login node itself."
    if untested:
        yield f"Not tested, and so not excluded either: {wording.who(untested, report)}."
    if survey.run.sampled:
        yield "The run took a sample of the nodes. To test every one: `coordinator run --nodes all`"


def _written(lines: Sequence[str]) -> Iterator[str]:
    """A remark is a paragraph, and then perhaps lines to paste elsewhere, which are never wrapped."""
    for line in lines:
        if isinstance(line, Setting):
            yield line
        else:
            paragraph, *pasted = line.split("\n")
            yield from wrap(paragraph, WIDTH, "# ", "# ", whole_words=True)
            yield from (f"#   {printable(each)}" for each in pasted)
