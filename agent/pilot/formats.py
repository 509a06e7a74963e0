"""A report, in its public JSON form, as each pilot system expects it: a text and an exit status."""

import json
import textwrap
from typing import AbstractSet, Any, Callable, Dict, Iterator, List, Optional, Tuple

from agent.findings.causes.own import PROBE_FAILED
from agent.findings.finding import CONFIRMED, ERROR, INFO, WARNING, Finding, evidence
from agent.findings.report import EXIT_CODES, FAILED, INCOMPLETE, OK, Report, to_json
from agent.pilot.handler import Response
from agent.pilot.hook_output import LONGEST_LINE, classad, sanitise
from probes.text import listing, printable

Json = Dict[str, Any]
Codes = Optional[AbstractSet[str]]  # those of --fail-on; None when it was not given

WIDTH = 100
_MARKS = {ERROR: "x", WARNING: "!"}
_NAGIOS = ("OK", "WARNING", "CRITICAL", "UNKNOWN")


def report_of(response: Response) -> Json:
    """The response's report, or one that says why there is none."""
    summary = "the agent itself failed, so the node is untested"
    fault = Finding(PROBE_FAILED, WARNING, summary, "agent", evidence=evidence(response.fault), untested=True)
    report = response.report or to_json(Report(INCOMPLETE, [fault], {}))
    problem = response.unreported or (response.fault if response.report else "")
    notes = [f"Could not report to the coordinator: {problem}."] if problem else []
    return {**report, "notes": report["notes"] + notes}


def finding_lines(report: Json, faults_only: bool = False) -> Iterator[str]:
    for finding in _children_of(report, None):
        if finding["severity"] != INFO:
            yield from _tree(report, finding, _MARKS[finding["severity"]], "")
            yield from _wrap(f"Fix: {finding['fix']}", "  ")
        elif not faults_only:
            yield from _tree(report, finding, "- harmless:", "")


def _tree(report: Json, finding: Json, mark: str, indent: str) -> Iterator[str]:
    doubt = "" if finding["certainty"] == CONFIRMED else f" ({finding['certainty']})"
    yield from _wrap(f"{mark} {finding['summary']}{doubt} [{finding['code']}]", indent)
    for item in finding["evidence"]:
        yield from _wrap(item["text"], indent + "    ")
    for child in _children_of(report, finding["id"]):
        yield from _tree(report, child, "-", indent + "    ")


def _children_of(report: Json, parent: Optional[str]) -> List[Json]:
    return [finding for finding in report["findings"] if finding["parent"] == parent]


def _wrap(text: str, indent: str) -> List[str]:
    wrapper = textwrap.TextWrapper(WIDTH, indent, indent + "  ", break_on_hyphens=False)
    return [wrapped for line in text.split("\n") for wrapped in wrapper.wrap(printable(line))]


def _text(report: Json, fail_on: Codes) -> Tuple[str, int]:
    lines = [printable(" ".join([report["verdict"].upper() + ":", *report["nodes"]]))]
    lines += finding_lines(report)
    lines += _address_lines(report)
    lines += _checked_lines(report)
    lines += [line for note in report["notes"] for line in _wrap(note, "")]
    return "\n".join(lines), _status(report, fail_on)


def _json(report: Json, fail_on: Codes) -> Tuple[str, int]:
    return json.dumps(report, indent=1), _status(report, fail_on)


def _health(report: Json, fail_on: Codes) -> Tuple[str, int]:
    """Torque's format, which the other hook scripts read too: only a first word of ERROR has an effect."""
    fatal = _named(report, fail_on)
    word = "ERROR" if fatal else {OK: "OK", INCOMPLETE: "UNKNOWN"}.get(report["verdict"], "WARNING")
    return f"{word} dialback: {_one_line(report, fatal)}", int(bool(fatal))


def _nagios(report: Json, fail_on: Codes) -> Tuple[str, int]:
    fatal = _named(report, fail_on)
    by_verdict = {OK: 0, WARNING: 1, FAILED: 2 if fail_on is None else 1, INCOMPLETE: 3}
    untested = report["verdict"] == WARNING and any(n["state"] != WARNING for n in report["nodes"].values())
    status = 2 if fatal else 3 if untested else by_verdict[report["verdict"]]
    outcomes = [each["outcome"] for each in _addresses(report)]
    figures = f" | working={outcomes.count(OK)};;;0;{len(outcomes)}" if outcomes else ""
    return f"DIALBACK {_NAGIOS[status]} - {_one_line(report, fatal)}{figures}", status


def _classad(report: Json, fail_on: Codes) -> Tuple[str, int]:
    fatal = _named(report, fail_on)
    codes = dict.fromkeys(finding["code"] for finding in _faults(report))
    return classad(not fatal, report["verdict"], list(codes), _one_line(report, fatal)), 0


def _status(report: Json, fail_on: Codes) -> int:
    return EXIT_CODES[report["verdict"]] if fail_on is None else int(bool(_named(report, fail_on)))


def _faults(report: Json) -> List[Json]:
    return [finding for finding in report["findings"] if finding["severity"] != INFO]


def _named(report: Json, fail_on: Codes) -> List[Json]:
    return [finding for finding in _faults(report) if finding["code"] in (fail_on or ())]


def _addresses(report: Json) -> List[Json]:
    return [address for node in report["nodes"].values() for address in node["addresses"]]


def _address_lines(report: Json) -> List[str]:
    ports: Dict[Tuple[str, str], List[int]] = {}
    for address in _addresses(report):
        ports.setdefault((printable(address["host"]), address["outcome"]), []).append(address["port"])
    return [
        f"{host}, port{'s' * (len(tried) > 1)} {listing(tried)}: {outcome}"
        for (host, outcome), tried in ports.items()
    ]


def _checked_lines(report: Json) -> List[str]:
    alike: Dict[str, List[str]] = {}
    for check in report["checked"]:
        reason = f" ({check['reason']})" if check["reason"] else ""
        alike.setdefault(check["state"].capitalize() + reason, []).append(check["probe"])
    return [line for key in sorted(alike) for line in _wrap(f"{key}: {', '.join(alike[key])}", "")]


def _one_line(report: Json, fatal: List[Json]) -> str:
    findings = fatal + [finding for finding in _faults(report) if finding not in fatal]
    said = "; ".join(f"{finding['code']}: {finding['summary']}" for finding in findings) or "no fault found"
    notes = " ".join(report["notes"])
    return sanitise(f"{textwrap.shorten(said, LONGEST_LINE // 2, placeholder=' (and more)')}. {notes}")


FORMATS: Dict[str, Callable[[Json, Codes], Tuple[str, int]]] = {
    "text": _text,
    "json": _json,
    "health": _health,
    "nagios": _nagios,
    "classad": _classad,
}
