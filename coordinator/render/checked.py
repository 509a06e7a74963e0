"""A report's `checked` in a few lines: probes that fared alike share one."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from agent.findings.checks import FAILED, NO_RESULT, PASSED, SKIPPED
from agent.findings.report import Report
from coordinator.render import wording
from probes.probe import NOT_ASKED
from probes.text import clip, count

LONGEST_REASON = 160
_BY_NAME = "--probes default,NAME"
_ORDER = (PASSED, FAILED, SKIPPED)


def rows_of(report: Report, longest_node_set: int, most_a_state: int) -> Iterator[tuple[str, str]]:
    """Each state, and what there is to say of it. What holds for every node that answered names none."""
    silent = {name for check in report.checked if check.reason == NO_RESULT for name in check.nodes}
    answered = len(report.nodes or ()) - len(silent)
    alike = defaultdict(list)
    unasked = defaultdict(list)
    for check in report.checked:
        if check.reason == NOT_ASKED and len(check.nodes) == answered:
            by_name = check.option == f"--probes default,{check.probe}"
            unasked[_BY_NAME if by_name else check.option].append(check.probe)
        elif check.reason != NO_RESULT:
            alike[check.state, check.nodes, check.reason, check.option].append(check.probe)
    ranked = sorted(alike.items(), key=lambda item: (_ORDER.index(item[0][0]), -len(item[0][1])))
    states = groupby(ranked, lambda item: item[0][0])
    shown = [item for _, items in states for item in list(items)[:most_a_state]]
    for (state, nodes, reason, option), probes in shown:
        where = f" on {wording.who(nodes, report, longest_node_set)}" if len(nodes) != answered else ""
        why = f": {clip(reason, LONGEST_REASON)}" if reason else ""
        yield state, ", ".join(probes) + where + why + f" (try `{option}`)" * bool(option)
    if len(ranked) > len(shown):
        yield "", f"and {count(len(ranked) - len(shown), 'more line')}; --full shows them"
    if silent:
        yield SKIPPED, f"every probe on {wording.who(list(silent), report, longest_node_set)}: {NO_RESULT}"
    if unasked:
        yield SKIPPED, f"{NOT_ASKED}: {', '.join(_with_option(*each) for each in unasked.items())}"


def _with_option(option: str | None, probes: list[str]) -> str:
    if option and len(probes) == 1:
        option = option.replace(_BY_NAME, f"--probes default,{probes[0]}")
    return ", ".join(probes) + f" (`{option}`)" * bool(option)
