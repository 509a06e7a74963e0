"""Which finding of a run is listed under which."""

from itertools import permutations

import pytest

from agent.findings.causes import BY_CODE
from agent.findings.explains import SYMPTOMS, TABLE, is_among, nest
from agent.findings.finding import Finding, walk


def finding(code, severity="error", nodes="ab", **more):
    return Finding(BY_CODE[code], severity, "summary", nodes=tuple(nodes), **more)


STRANDED = finding("transfer.stageout-failed")
UNSHARED = finding("fs.not-shared", "warning")
FULL = finding("fs.full", subject="/tmp")


def test_the_table_names_only_known_codes():
    names = " ".join([SYMPTOMS, *(f"{effects} {causes}" for effects, causes, _ in TABLE)]).split()
    assert [name for name in names if not any(is_among(cause, name) for cause in BY_CODE.values())] == []


@pytest.mark.parametrize(
    ("parent", "child"),
    [
        (UNSHARED, STRANDED),
        (finding("node.user-unknown", nodes="abc"), STRANDED),
        (FULL, finding("fs.not-writable", subject="/tmp")),
    ],
)
def test_an_error_goes_under_its_cause_which_is_then_an_error(parent, child):
    for findings in permutations([parent, child]):
        assert nest(findings) == [parent._replace(severity="error", children=(child,))]


@pytest.mark.parametrize(
    ("other", "effect"),
    [
        (UNSHARED._replace(nodes=("a",)), STRANDED),
        (UNSHARED._replace(nodes=("a", "b", "c")), STRANDED),
        (UNSHARED._replace(severity="info"), STRANDED),
        (UNSHARED._replace(certainty="possible"), STRANDED),
        (UNSHARED, STRANDED._replace(severity="warning", untested=True)),
        (FULL, finding("fs.not-writable", subject="/home")),
        (FULL, STRANDED),
    ],
)
def test_a_doubtful_parent_is_not_used(other, effect):
    assert nest([other, effect]) == [other, effect]


def test_a_finding_with_two_causes_is_listed_once():
    findings = [STRANDED, UNSHARED, finding("node.user-unknown")]
    for order in permutations(findings):
        assert sorted(each.cause for each in walk(nest(order))) == sorted(each.cause for each in findings)
