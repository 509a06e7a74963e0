"""What a trial requires of dialback. Pure functions of what happened."""

from typing import NamedTuple


class Facts(NamedTuple):
    faults: list  # of `Staged`
    report: dict  # dialback's JSON
    second_report: dict
    ran: bool  # with its defaults, on all nodes
    ran_with_remedy: bool
    nodes_kept: int  # by the remedy
    nodes_possible: int  # the most on which any setting could make it run


def false_comfort(facts):
    verdict = facts.report["verdict"]
    if verdict == "ok" and not facts.ran:
        return "the verdict is ok, and the workload did not run"
    if verdict == "warning" and not (facts.ran or facts.ran_with_remedy):
        return "the verdict is warning, and the workload ran neither with its defaults nor with the remedy"
    return None


def false_alarm(facts):
    verdict = facts.report["verdict"]
    if verdict not in ("ok", "warning") and facts.ran:
        return f"the verdict is {verdict}, and the workload ran"
    return None


def wrong_first_cause(facts):
    alarms = alarms_of(facts.report)
    if not alarms:
        return None if facts.ran else "the workload did not run, and no finding says why"
    first = facts.report["findings"][0]
    right = [fault for fault in facts.faults if first["code"] in fault.codes]
    if not right:
        codes = sorted({code for fault in facts.faults for code in fault.codes})
        return f"the first finding is {first['code']}; staged: {', '.join(codes) or 'nothing'}"
    for finding, faults in [(first, right), *((each, facts.faults) for each in alarms)]:
        if spared := set(finding["nodes"]).difference(*(fault.nodes for fault in faults)):
            return f"{finding['code']} blames {', '.join(sorted(spared))}, which no such fault hits"
    return None


def failed_remedy(facts):
    if facts.nodes_possible and not facts.ran_with_remedy:
        return f"the workload does not run with the remedy, and could on {facts.nodes_possible} of the nodes"
    if facts.nodes_kept < facts.nodes_possible:
        return f"the remedy keeps {facts.nodes_kept} of the {facts.nodes_possible} nodes that could work"
    return None


def unrepeatable_findings(facts):
    one, other = gist(facts.report), gist(facts.second_report)
    if one != other:
        return f"only the first run has {sorted(one - other)}, and only the second {sorted(other - one)}"
    return None


REQUIREMENTS = {
    "false comfort": false_comfort,
    "false alarms": false_alarm,
    "wrong first causes": wrong_first_cause,
    "failed remedies": failed_remedy,
    "unrepeatable findings": unrepeatable_findings,
}


def judge(facts):
    """By requirement, how it was broken."""
    return {name: reason for name, check in REQUIREMENTS.items() if (reason := check(facts))}


def alarms_of(report):
    return [finding for finding in report["findings"] if finding["severity"] != "info"]


def gist(report):
    """Leaves out the wording, which holds ports and times."""
    findings = {" ".join([f["severity"], f["code"], *sorted(f["nodes"])]) for f in report["findings"]}
    return findings | {f"verdict {report['verdict']}", *(f"first {f['code']}" for f in alarms_of(report)[:1])}
