"""Each script, called as its system calls it: on a healthy node, a broken one, and one with no Python."""

from xml.etree import ElementTree

import pytest

from tests.scripts.staging import NONE_WORKS, edited, install, prepare_home

ADDRESSES = "gone:50000,login:50000"

# The parts of NHC and glideinWMS that the scripts rely on, with their hazards: an eval, and no escaping.
NHC = """
log() { echo "log: $*"; }
die() { shift; eval echo offline: "'$*'"; }
set -f
. "$0"
check_dialback "$@"
"""
ERROR_GEN = "#!/bin/sh\necho \"<r status='$1' kind='$3'>$4</r>\" >otrb_output.xml\n"


@pytest.fixture(scope="module")
def nodes(open_lab):
    with open_lab() as lab:
        lab.host("login", eth0="10.1.0.1/24").listen(50000)
        healthy, broken, agentless = (lab.host(f"n{n}", eth0=f"10.1.0.1{n}/24") for n in (1, 2, 3))
        broken.forgets("login")
        agentless.write("/usr/local/bin/python3", "#!/bin/sh\nexit 1\n", mode=0o755)
        agentless.root("ln", "-sf", "/usr/local/bin/python3", "/usr/bin/python3")
        yield healthy, broken, agentless


@pytest.fixture
def cases(nodes):
    """Only the first may have any effect on the node or the job."""
    healthy, broken, agentless = nodes
    return [
        (broken, NONE_WORKS),
        (broken, ""),
        (healthy, f"{NONE_WORKS},dns.unresolved"),
        (agentless, NONE_WORKS),
    ]


def run_as_root(script, node, fail_on, *arguments):
    return node.root(install(node, script, addresses=ADDRESSES, fail_on=fail_on), *arguments, check=False)


def test_the_prologue_requeues_and_never_aborts(cases):
    done = [run_as_root("pbs/prologue.sh", *case, "7.login", "alice", "alice") for case in cases]
    assert [(each.returncode, each.stdout) for each in done] == [(2, ""), (0, ""), (0, ""), (0, "")]
    assert NONE_WORKS in done[1].stderr
    assert done[1].stderr.count("as root") == 1
    assert done[2].stderr == ""


def test_the_torque_health_check_starts_with_error(cases):
    lines = [run_as_root("pbs/torque-health.sh", *case).stdout for case in cases]
    assert [line.partition(" ")[0] for line in lines] == ["ERROR", "WARNING", "", "UNKNOWN"]


def test_the_nhc_check_dies(cases):
    done = [
        node.root(
            "bash", "-c", NHC, install(node, "nhc/dialback.nhc"), ADDRESSES, "--fail-on", codes, check=False
        )
        for node, codes in cases
    ]
    assert [each.returncode for each in done] == [1, 0, 0, 0]
    assert [each.stdout.partition(":")[0] for each in done] == ["offline", "log", "", "log"]
    assert NONE_WORKS in done[0].stdout


def test_the_nagios_plugin_gives_one_line_and_its_status(cases):
    done = [
        node.run(install(node, "nagios/check_dialback.sh"), ADDRESSES, "--fail-on", codes)
        for node, codes in cases
    ]
    assert [each.returncode for each in done] == [2, 1, 0, 3]
    assert [each.stdout.split()[1] for each in done] == ["CRITICAL", "WARNING", "OK", "UNKNOWN"]
    assert all(each.stdout.count("\n") == 1 for each in done)
    assert done[2].stdout.endswith("| working=1;;;0;2\n")


def test_the_startd_cron_job_always_publishes(cases):
    ads = [
        node.run(install(node, "condor/startd-cron.sh"), ADDRESSES, f"--fail-on={codes}").stdout.splitlines()
        for node, codes in cases
    ]
    assert [ad[0].split(" = ")[1] for ad in ads] == ["false", "true", "true", "undefined"]
    assert len({tuple(line.split()[0] for line in ad) for ad in ads}) == 1
    assert {ad[-1] for ad in ads} == {"- update:true"}


def test_a_bad_setting_is_named_and_is_neither_health_nor_a_fault(nodes):
    healthy = nodes[0]
    cron = install(healthy, "condor/startd-cron.sh")
    ad = healthy.run(cron, ADDRESSES, "--fail-on=fs.ful").stdout.splitlines()
    assert ad[:2] == ["DialbackHealthy = undefined", 'DialbackVerdict = "misconfigured"']
    assert "did you mean fs.full" in ad[3]
    line = run_as_root("pbs/torque-health.sh", healthy, "fs.ful").stdout
    assert line.startswith("UNKNOWN")
    assert "did you mean fs.full" in line
    assert healthy.run(cron, "", "--fail-on=").stdout.startswith("DialbackHealthy = true")


def test_the_glidein_status_agrees_with_its_report(cases):
    told = []
    for node, codes in cases:
        script = install(node, "glideinwms/validate.sh")
        settings = {
            "ERROR_GEN_PATH": node.write("error_gen.sh", ERROR_GEN, mode=0o755),
            "DIALBACK_ADDRESSES": ADDRESSES,
            "DIALBACK_FAIL_ON": codes,
        }
        lines = ["DIALBACK_ADDRESSES replaced:1", *(" ".join(pair) for pair in settings.items())]
        node.write("glidein_config", "\n".join(lines) + "\n")
        status = node.run(script, "glidein_config", "main").returncode
        report = ElementTree.fromstring(node.read("otrb_output.xml"))
        told.append((status, report.get("status"), report.get("kind"), report.text.split()[0]))
    assert told == [
        (1, "-error", "Network", "ERROR"),
        (0, "-ok", "result", "WARNING"),
        (0, "-ok", "result", "OK"),
        (0, "-ok", "result", "UNKNOWN"),
    ]


def test_the_pbs_pilot_starts_its_worker_even_with_no_agent(nodes):
    done = []
    for node in nodes:
        prepare_home(node)
        node.write("pilot.sh", edited("pbs/pilot.sh", addresses=ADDRESSES))
        done.append(node.run("sh", "/home/alice/pilot.sh", cwd="/", env={"PBS_O_WORKDIR": "/home/alice"}))
    assert [(each.returncode, each.stdout) for each in done] == [
        (7, "n1 login:50000 true\n"),
        (125, ""),
        (7, "n3 gone:50000 true\n"),
    ]
