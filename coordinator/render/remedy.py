"""The report's one remedy, as the steps that every format shows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent.diagnosis.network.ssh import SITE_RULES
from agent.findings.report import OK, UNTESTED, Report
from coordinator import nodesets
from coordinator.diagnosis.remedy.fixes import WAY_STEPS, settings_pointer, worth_trying
from coordinator.diagnosis.remedy.ways import ways_of
from coordinator.diagnosis.survey import Survey
from coordinator.render import View, wording
from coordinator.render.excluding import exclusion
from coordinator.workloads import IN_JOB, PLAIN
from probes.text import count


class Value(NamedTuple):
    name: str
    value: str
    remark: str = ""


class Step(NamedTuple):
    sentence: str
    lines: Sequence[str] = ()  # to paste
    is_message: bool = False  # the lines are for a person, not a shell


class Advice(NamedTuple):
    title: str  # empty if there is nothing to show
    values: Sequence[Value]
    steps: Sequence[Step]


def advice_of(view: View, longest_node_set: int) -> Advice:
    values, steps = list(_values(view.report, longest_node_set)), list(_steps(view, longest_node_set))
    needs_change = view.report.verdict != OK and any(view.report.remedy)
    return Advice("" if not (values or steps) else "Remedy" if needs_change else "What works", values, steps)


def _values(report: Report, limit: int) -> Iterator[Value]:
    remedy = report.remedy
    group = next((each for each in report.recommended if each.address == remedy.address), None)
    if remedy.address:
        interface = f"({group.login_interface}) " if group and group.login_interface else ""
        where = f"works from {wording.who(group.nodes, report, limit)}" if group else ""
        yield Value("address", remedy.address, interface + where)
    if remedy.port_range:
        low, high = remedy.port_range
        if low < high:
            yield Value("ports", f"{low}-{high}")
        else:
            others = [port for port in group.ports_tested if port != low] if group else []
            yield Value("port", str(low), f"({wording.ports(others)} passed too)" if others else "")
    if remedy.node_port_range and remedy.node_port_range != remedy.port_range:
        yield Value("ports", "{}-{}".format(*remedy.node_port_range), "for the workers' own listeners")
    if remedy.node_interface and remedy.node_interface != "lo":
        yield Value("interface", remedy.node_interface, "on the nodes")


def _steps(view: View, limit: int) -> Iterator[Step]:
    report, remedy = view.report, view.report.remedy
    is_of_use = view.survey is None or (view.survey.workload.manager and not view.survey.service_is_elsewhere)
    if remedy.way:
        yield from _way(view, remedy.way)
    for group in report.recommended if is_of_use and not remedy.way else ():
        if group.address != remedy.address:
            yield Step(f"Works from {wording.who(group.nodes, report, limit)}: {wording.what_works(group)}.")
    if remedy.prelude:
        yield Step("Add to the job script, before the worker starts:", remedy.prelude.splitlines())
    if remedy.exclude:
        yield from _exclusion(view)
    if remedy.ask_site:
        yield Step(
            "Or send this to the site:" if remedy.way else "Send this to the site:",
            remedy.ask_site.splitlines(),
            is_message=True,
        )


def _way(view: View, way: str) -> Iterator[Step]:
    survey, remedy = view.survey, view.report.remedy
    if survey is None:
        yield Step(WAY_STEPS[way])
        return
    sentence = f"{WAY_STEPS[way]} {settings_pointer(survey)}"
    if remedy.job_script:
        yield Step(f"{sentence} This writes the job script:", [job_script_command(survey)])
    else:
        yield Step(sentence)
    if remedy.wrapper:
        yield Step(SITE_RULES)
    yield from map(Step, other_ways(survey, way))


def job_script_command(survey: Survey) -> str:
    return f"coordinator report --for {survey.workload_name or PLAIN} --job-script -o job.sh"


def other_ways(survey: Survey, chosen: str) -> Iterator[str]:
    for way in survey.derived(ways_of):
        if way.name != chosen:
            command = f"coordinator report --for {survey.workload_name or PLAIN} --way {way.name}"
            yield f"Another way was seen to work, from {count(len(way.nodes), 'node')}: `{command}`"
    if chosen == IN_JOB and (hint := worth_trying(survey)):
        yield f"Must the manager stay on the login node? {hint}"


def _exclusion(view: View) -> list[Step]:
    excluded, nodes = set(view.report.remedy.exclude), view.report.nodes or {}
    served = {name for name, node in nodes.items() if node.state != UNTESTED} - excluded
    if view.survey is None:
        return [Step("Keep jobs off these nodes:", [nodesets.fold(excluded)])]
    items = (item.split("\n") for item in exclusion(view.survey, excluded, served))
    return [Step(sentence, lines) for sentence, *lines in items]
