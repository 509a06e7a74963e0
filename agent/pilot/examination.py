"""Runs the light probes, diagnoses the node, and tells the run."""

import json
import os
from typing import Any, Dict, Iterator, List, Optional, Sequence

from agent.diagnosis.causes.own import RUN_COLLECTOR_DOWN
from agent.diagnosis.finding import Finding
from agent.diagnosis.network.reach import reaches_of
from agent.diagnosis.observed import Observed
from agent.diagnosis.pilot import addresses, collector
from agent.diagnosis.pilot.notes import notes_on
from agent.diagnosis.ranking import rank
from agent.diagnosis.report import (
    INCOMPLETE,
    UNTESTED,
    AddressOutcome,
    NodeReport,
    Report,
    state_of,
    to_json,
    verdict_of,
)
from agent.diagnosis.rules import diagnose_node
from agent.pilot import reporting
from agent.pilot.guard import News
from agent.pilot.request import CHECK, EXEC, PICK, Request
from agent.runner import Runner
from probes.catalog import PROBES
from probes.codec import encode
from probes.pilot import inheritance, service
from probes.plan import Plan, probe_of
from probes.result import Result

PROBE_PATIENCE = {CHECK: 5.0, EXEC: 3.0, PICK: 0.0}
SEARCH_PATIENCE = {CHECK: 3.0, EXEC: 1.5, PICK: 1.5}  # all that an absent collector can cost
COLLECTOR_PROBE = "addresses"
NO_RUN = Plan(run="", addresses=(), ports=(), certificate="", probes=(), dial_timeout=0.0, time_limit=0.0)


def examine(request: Request, seen: Optional[service.Observation]) -> Iterator[News]:
    run = NO_RUN
    if request.run_file:
        try:
            run = reporting.read_run(request.run_file)
        except ValueError as error:
            yield {"unreported": str(error), "unusable_run": str(error)}
    plan = _plan_for(request, run)
    runner = Runner(plan, {"node": os.environ.get("SLURMD_NODENAME", "")})
    home = runner.context.home
    if COLLECTOR_PROBE not in plan.probes:
        reporting.find_collector(plan, home, SEARCH_PATIENCE[request.command])
    result = _with(runner.run(), inheritance.inspect(request.variables), seen)
    observed = Observed(plan, result)
    if collector.may_be_absent(observed):
        observed = Observed(plan, result, unheard=frozenset(plan.ports))
    report = _report(request, observed)
    outcomes = {each.outcome for each in addresses.outcomes(observed)}
    yield {"all_fail": UNTESTED not in outcomes, "report": _public(report)}
    if run is not NO_RUN:
        via, unreported = reporting.deliver(result, plan, home)
        nodes = {name: node._replace(via=via) for name, node in (report.nodes or {}).items()}
        yield {"unreported": unreported, "report": _public(report._replace(nodes=nodes))}


def _plan_for(request: Request, run: Plan) -> Plan:
    wanted = run.probes if run is not NO_RUN else [name for name in PROBES if PROBES[name].default]
    light = [name for name in PROBES if name in wanted and PROBES[name].light and request.command != PICK]
    patience = PROBE_PATIENCE[request.command]
    if request.addresses or run is NO_RUN:
        # The collector is then only a way home, and the path to it says nothing about the worker's.
        probes = [name for name in light if name != COLLECTOR_PROBE]
        return run._replace(probes=probes, dial_timeout=max(1.0, patience / 2), time_limit=patience)
    timeout = min(run.dial_timeout, request.dial_timeout)
    return run._replace(probes=light, dial_timeout=timeout, time_limit=timeout + patience)


def _with(result: Result, *observations: object) -> Result:
    more = {probe_of(type(each)): encode(each) for each in observations if each is not None}
    return result._replace(observations={**result.observations, **more})


def _report(request: Request, observed: Observed) -> Report:
    node = observed.result.node
    findings = rank(_on(node, finding) for finding in diagnose_node(observed))
    if not (request.addresses or request.variables or observed.plan.probes):
        return Report(INCOMPLETE, findings, {node: NodeReport(UNTESTED)}, notes=["Nothing was checked."])
    # An absent collector leaves the node untested, but must not change the exit status that a pilot sees.
    weighed = [
        each._replace(untested=False) if each.cause == RUN_COLLECTOR_DOWN else each for each in findings
    ]
    nodes = {node: NodeReport(state_of(findings), (), tuple(_outcomes(observed)))}
    return Report(verdict_of(weighed), findings, nodes, notes=list(notes_on(observed)))


def _on(node: str, finding: Finding) -> Finding:
    return finding._replace(nodes=(node,), children=tuple(_on(node, child) for child in finding.children))


def _outcomes(observed: Observed) -> Sequence[AddressOutcome]:
    found: List[AddressOutcome] = addresses.outcomes(observed)
    for reach in observed.derived(reaches_of):
        for port in observed.plan.ports:
            fate = reach.path.ports.get(port, reach.fate) if reach.path and reach.works else reach.fate
            found.append(AddressOutcome(reach.address.host, port, fate.outcome, fate.seconds))
    return found


def _public(report: Report) -> Dict[str, Any]:
    document: Dict[str, Any] = json.loads(json.dumps(to_json(report)))  # plain lists and dicts throughout
    return document
