"""Runs the light probes, diagnoses the node, and reports to the run."""

import json
import os
import time
from typing import Any, Dict, Iterator, List, Optional

from agent.diagnosis.checked import checks_of
from agent.diagnosis.observed import Observed
from agent.diagnosis.outcomes import outcomes_of
from agent.diagnosis.pilot import addresses, collector
from agent.diagnosis.pilot.inheritance import notes_on
from agent.diagnosis.rules import diagnose_node
from agent.findings.causes.own import RUN_COLLECTOR_DOWN
from agent.findings.finding import Finding
from agent.findings.ranking import rank
from agent.findings.report import (
    NodeReport,
    Report,
    state_of,
    to_json,
    verdict_of,
)
from agent.pilot import reporting
from agent.pilot.isolation import Updates
from agent.pilot.request import CHECK, EXEC, PICK, Request
from agent.runner import Runner
from probes.catalog import PROBES, load
from probes.codec import encode
from probes.network import proxy
from probes.pilot import inheritance, service
from probes.plan import Plan, probe_of
from probes.result import Result

SEARCH_TIMEOUT = {CHECK: 3.0, EXEC: 1.5, PICK: 1.5}  # all that an absent collector can cost
PROBE_TIMEOUT = 8.0  # beyond the dial timeout, before a probe counts as hung
WRAP_UP = 2.0  # between a probe's last dial and its time limit
COLLECTOR_PROBE = "addresses"
# A dropped target or a frozen mount that the worker never uses would keep it waiting.
NOT_BEFORE_A_WORKER = {"targets", "mounts"}
NO_RUN = Plan(run="", addresses=(), ports=(), certificate="", probes=(), dial_timeout=0.0, time_limit=0.0)


def check_node(request: Request, seen: Optional[service.Observation], deadline: float) -> Iterator[Updates]:
    if seen:
        yield {"failing": [each.typed.text for each in addresses.tried_in(seen) if each.fails]}
    run = NO_RUN
    if request.run_file:
        try:
            run = reporting.read_run(request.run_file)
        except ValueError as error:
            yield {"unreported": str(error), "unusable_run": str(error)}
    runner = _runner(request, run, deadline - reporting.LONGEST_DELIVERY)
    plan = runner.context.plan
    result = _with(runner.run(), inheritance.inspect(request.variables, request.command != CHECK), seen)
    observed = Observed(plan, result)
    if collector.may_be_absent(observed):
        observed = Observed(plan, result, ports_down=frozenset(plan.ports))
    report = _report(observed)
    yield {"report": _public(report)}
    if run is not NO_RUN:
        via, unreported = reporting.deliver(result, plan, runner.context.collector)
        nodes = {name: node._replace(via=via) for name, node in (report.nodes or {}).items()}
        yield {"unreported": unreported, "report": _public(report._replace(nodes=nodes))}


def load_probes() -> None:
    """Those that `exec` will run."""
    for name in _light_probes(Request(EXEC, ()), NO_RUN):
        load(name)


def _runner(request: Request, run: Plan, deadline: float) -> Runner:
    probes = _light_probes(request, run)
    searches = COLLECTOR_PROBE not in probes
    found = reporting.find_collector(run, SEARCH_TIMEOUT[request.command]) if searches else None
    timeout = min(request.dial_timeout, run.dial_timeout or request.dial_timeout)
    limit = max(2 * WRAP_UP, min(timeout + PROBE_TIMEOUT, deadline - time.monotonic()))
    plan = run._replace(probes=probes, dial_timeout=min(timeout, limit - WRAP_UP), time_limit=limit)
    typed = proxy.Settings([each.host for each in request.addresses])
    plan = plan._replace(settings={**plan.settings, probe_of(proxy.Settings): encode(typed)})
    arguments = {"node": os.environ.get("SLURMD_NODENAME", "")}
    if request.command == EXEC:
        arguments["scratch_only"] = "yes"
    runner = Runner(plan, arguments)
    if found:
        runner.context.collector.add(found)
    if searches:
        runner.context.collector.close()
    return runner


def _light_probes(request: Request, run: Plan) -> List[str]:
    if request.command == PICK:
        return []
    # A run only adds probes: a hook's --fail-on counts on the default ones.
    wanted = {name for name in PROBES if PROBES[name].default}.union(run.probes)
    if request.command == EXEC:
        wanted -= NOT_BEFORE_A_WORKER
    if request.addresses or run is NO_RUN:
        # The collector then only receives the result, and the path to it says nothing about the worker's.
        wanted.discard(COLLECTOR_PROBE)
    return [name for name, probe in PROBES.items() if name in wanted and probe.light]


def _with(result: Result, *observations: object) -> Result:
    more = {probe_of(type(each)): encode(each) for each in observations if each is not None}
    return result._replace(observations={**result.observations, **more})


def _report(observed: Observed) -> Report:
    node = observed.result.node
    findings = rank(_on(node, finding) for finding in diagnose_node(observed))
    # An absent collector leaves the node untested, but must not change the exit status that a pilot sees.
    weighed = [
        each._replace(untested=False) if each.cause == RUN_COLLECTOR_DOWN else each for each in findings
    ]
    outcomes, notes = outcomes_of(observed), list(notes_on(observed))
    if not outcomes:
        notes.append("No address was given, so no connection was tested.")
    nodes = {node: NodeReport(state_of(findings), (), outcomes)}
    # The options are the coordinator's, and mean nothing on a pilot's command line.
    checks = [check._replace(option=None) for check in checks_of({node: observed}, findings)]
    return Report(verdict_of(weighed), findings, nodes, notes=notes, checked=checks)


def _on(node: str, finding: Finding) -> Finding:
    return finding._replace(nodes=(node,), children=tuple(_on(node, child) for child in finding.children))


def _public(report: Report) -> Dict[str, Any]:
    document: Dict[str, Any] = json.loads(json.dumps(to_json(report)))  # plain lists and dicts throughout
    return document
