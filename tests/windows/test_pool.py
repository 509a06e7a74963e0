"""A mixed HTCondor pool. Its Windows slots are Linux startds that run each job through wine's cmd."""

import re

import pytest

from tests.lab import Condor
from tests.lab.windows import Windows

ELSEWHERE = r"C:\Tools & more (x86)\python.exe"


@pytest.fixture(scope="module")
def pool(open_lab):
    """n1 runs Linux. n3 has its Python where no search would look, and broken counters."""
    with open_lab(Condor) as pool:
        healthy, odd = (Windows(node) for node in pool.nodes[1:])
        healthy.mend_counters()
        healthy.install_condor()
        odd.host.run("mv", odd.place(r"C:\Python311"), odd.place(ELSEWHERE).rpartition("/")[0], check=True)
        for windows in (healthy, odd):
            windows.join(pool)
        pool.login.write("job", "#!/bin/sh\n", mode=0o755)
        yield pool


def test_each_slot_gets_its_own_script(pool):
    report = pool.login.report("run", "--env=Mixed_Case=a é%b%&", "--transfer-size=3M")

    assert report.states == {"n1": "ok", "n2": "ok", "n3": "failed"}
    assert report.codes("error") | report.codes("warning") == {"node.no-python"}
    assert report.matching("procd.process-info") == []
    assert "--python 'C:" in report.finding("node.no-python", node="n3")["fix"]
    assert report.nodes["n2"]["via"][0] == "network"
    for probe in ("addresses", "inbound", "folders", "procd", "environment", "transfer"):
        assert set(report.checked(probe, "passed")) == {"n1", "n2"}, probe
    assert report.checked("shm", "skipped")["n2"] == "not available on Windows"


def test_a_named_python_serves_windows_alone_and_a_cut_off_node_reports_by_job_output(pool):
    pool.login.block(source=pool.nodes[2], ports=50000, how="reset")
    try:
        report = pool.login.report(
            "run", "--nodes=n1,n3", f"--python={ELSEWHERE}", "--port=50000", "--dial-timeout=2"
        )
    finally:
        pool.login.unblock()

    assert report.states == {"n1": "ok", "n3": "failed"}, report.text()
    assert report.outcome("n3", "10.1.0.1") == "net.refused"
    assert report.nodes["n3"]["via"] == ["output"]
    assert report.finding("procd.process-info", severity="warning")["nodes"] == ["n3"]


def test_links_between_linux_and_windows_are_tested_both_ways(pool):
    linux, windows, _ = pool.nodes
    linux.block(source=windows, address="10.1.0.11")
    try:
        report = pool.login.report("run", "--nodes=n1,n2", "--probes=peers", "--dial-timeout=3")
    finally:
        linux.unblock()

    assert "1 of 2 dials" in str(report.finding("net.peer-blocked")["evidence"])
    assert report.codes("warning") | report.codes("error") == {"net.peer-blocked"}
    assert report.json["remedy"]["node_interface"] == "ib0"


@pytest.mark.parametrize(
    ("options", "hosts"),
    [
        (["--like=linux.sub"], ["n1"]),
        (["--like=windows.sub"], ["n2", "n3"]),
        (["--wrap=env"], ["n1"]),
    ],
)
def test_the_users_job_decides_which_platform_is_probed(pool, options, hosts):
    pool.login.write("linux.sub", "executable = job\nqueue\n")
    pool.login.write("windows.sub", 'executable = job\nrequirements = OpSys == "WINDOWS"\nqueue\n')
    folder = options[0].partition("=")[2] + ".run"

    pool.login.coordinator("generate", "--dir", folder, *options, check=True)

    assert re.findall(r'Machine == "(\w+)"', pool.login.read(f"{folder}/private/job.sub")) == hosts
    assert pool.login.path(f"{folder}/private/job.bat").exists() == ("n2" in hosts)


@pytest.mark.parametrize(
    ("option", "words"), [("--wrap=env", "a Windows node cannot run"), (r"--python=C:\%a%.exe", "with no")]
)
def test_what_a_batch_file_cannot_hold_is_refused(pool, option, words):
    done = pool.login.coordinator("run", "--nodes=n2", option)

    assert done.returncode == 2
    assert words in done.stderr
