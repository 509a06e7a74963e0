"""`check` and `run` on real OpenPBS. The judge is what PBS does with the real job."""

import shutil

import pytest

from tests.coordinator.check.pbs_cases import CASES, CLOSED, REJECTED, SITE, named, script
from tests.lab import Pbs
from tests.lab.job_scripts import assert_agrees
from tests.support import QUICK, evidence_of


@pytest.fixture(scope="module")
def pbs(open_lab):
    with open_lab(Pbs, config=SITE) as cluster:
        yield cluster


@pytest.mark.parametrize(("options", "code", "quoted", "line"), CASES, ids=named)
def test_the_verdict_is_what_pbs_does_and_the_fix_works(pbs, options, code, quoted, line):
    assert_agrees(pbs, script(*options), code, quoted)


def test_windows_line_ends(pbs):
    assert_agrees(pbs, script("-l select=1").replace("\n", "\r\n"), "script.crlf")


@pytest.mark.skipif(not shutil.which("tcsh"), reason="no tcsh")
def test_export_in_a_script_that_tcsh_will_read(pbs):
    with_first_line = script("-S /usr/bin/tcsh")
    assert_agrees(pbs, with_first_line.partition("\n")[2], "env.prelude-failed", "export")


def test_a_routing_queue_is_fitted_and_has_the_nodes_of_its_destination(pbs):
    report = pbs.login.report("run", "--queue", "route@login", "--nodes", "all", *QUICK)

    assert report.states == {"n1": "ok", "n2": "ok"}, report


@pytest.mark.parametrize(
    ("options", "code", "quoted"),
    [
        (["--queue", "route", "--walltime", "1h"], REJECTED, "resources_max.walltime = 00:02:00"),
        (["--queue", "big"], REJECTED, "resources_min.nodect = 3"),
        (["--queue", "stopped"], CLOSED, "started = False"),
    ],
)
def test_a_limit_in_the_way_is_named_at_once_and_fails_no_node(pbs, options, code, quoted):
    report = pbs.login.report("run", "--nodes", "n1", *options, *QUICK)

    assert report.states == {"n1": "untested"}, report
    assert quoted in evidence_of(report.finding(code)), report
    assert "queues that you may use: workq, short, big, single, route" in evidence_of(report.finding(code))
