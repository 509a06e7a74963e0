"""A killed collector, a disk that fills, a clock that is years off, and secrets that must stay put."""

import json
import time
from pathlib import Path

import pytest

from tests.coordinator.collector.killing import acknowledged_and_lost
from tests.coordinator.collector.serving import Served
from tests.lab import wait_until
from tests.lab.machine import skip_or_fail
from tests.support import alarms

FILLER = "disk/filler"


def test_a_killed_collector_loses_nothing_that_it_acknowledged(tmp_path):
    with Served(tmp_path) as served:
        acknowledged, lost = acknowledged_and_lost(served, kills=10, longest_life=0.05)
    assert len(acknowledged) >= 10
    assert not lost


def fill(login):
    assert "No space left" in login.run("dd", "if=/dev/zero", f"of={FILLER}", "bs=4k", "count=4k").stderr


def test_a_full_disk_under_serve_acknowledges_nothing_until_there_is_room(lab, hosts):
    login, *nodes = hosts
    login.tmpfs("disk", "size=4m,mode=1777")
    login.coordinator("generate", *lab.shell_options(nodes), "--dir", "disk/run", check=True)
    server = login.start("coordinator", "serve", "disk/run")
    assert "Collecting" in server.stderr.readline()

    def delivery(node):
        printed = node.run("sh", "-s", input=login.read("disk/run/private/job.sh")).stdout
        return printed.partition("delivery network: ")[2].splitlines()[0]

    assert delivery(nodes[0]).startswith("acknowledged")
    fill(login)
    assert "507, the result could not be stored" in delivery(nodes[1])
    assert "No space left on device; the result was not acknowledged" in server.stderr.readline()
    login.path(FILLER).unlink()
    assert delivery(nodes[2]).startswith("acknowledged")
    server.terminate()

    assert server.wait() == 0
    report = login.report("report", "disk/run")
    assert {name: node["via"] for name, node in report.nodes.items()} == {
        "n1": ["network"],
        "n2": [],
        "n3": ["network"],
    }


def test_a_full_disk_under_run_is_reported_and_leaves_no_job(lab, hosts):
    login, n1, n2, _ = hosts
    login.tmpfs("disk", "size=4m,mode=1777")
    login.write("wait.sh", "touch waiting; until [ -e go ]; do sleep 0.1; done\n")
    options = (*lab.shell_options([n1, n2]), "--prelude", "wait.sh", "--dir", "disk/run")
    run = login.start("coordinator", "run", *options)
    wait_until(lambda: all(node.path("waiting").exists() for node in (n1, n2)), "both jobs")

    fill(login)
    n1.write("go", "")  # n2's job would wait for ever
    _, said = run.communicate(timeout=120)

    assert (run.returncode, "No space left on device" in said, "Traceback" in said) == (2, True, False), said
    wait_until(lambda: not any(host.processes() for host in hosts), "every job to end")
    assert '"via":"network"' not in login.read("disk/run/results.jsonl")
    assert not [out for out in login.path("disk/run/output").iterdir() if "acknowledged" in out.read_text()]
    assert login.report("report", "disk/run").verdict != "ok"


@pytest.mark.parametrize("offset", ["+7y", "-7y"])
def test_a_clock_that_is_years_off(lab, hosts, offset):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if library is None:
        skip_or_fail("Debian's libfaketime is not installed", needed_in_ci=True)
    login, by_network, by_output, punctual = hosts
    for node in (by_network, by_output):
        node.setenv(LD_PRELOAD=library, FAKETIME=offset, FAKETIME_DONT_FAKE_MONOTONIC=1)
    login.block(source=by_output)

    report = lab.probe(login, hosts[1:], "--probes", "hello")

    assert [report.nodes[node.name]["via"] for node in (by_network, by_output)] == [
        ["network", "output"],
        ["output"],
    ], report
    assert report.finding("clock.skew")["nodes"] == ["n1"]
    assert [report.outcome(node, login.address) for node in hosts[1:]] == ["ok", "net.dropped", "ok"]
    assert report.states[punctual.name] == "ok"
    assert "run.collector-down" not in alarms(report)


def test_no_secret_shows_in_a_result_a_report_or_a_process_list(lab, hosts):
    login, n1, n2, _ = hosts
    secret = "planted-7f3a9c1e"
    for host in hosts:
        host.setenv(API_KEY=secret, UNNAMED=secret, https_proxy=f"http://alice:{secret}@proxy:3128")
    n2.setenv(API_KEY=secret + "-changed")
    login.write("setup.sh", 'export COPY="$API_KEY"; sleep 0.3\n')
    options = ("--env", "API_KEY", "--prelude", "setup.sh", "--wrap", "env", "--dir", "run")
    run = login.start("coordinator", "run", *lab.shell_options([n1, n2]), *options)
    commands = {host: set() for host in (login, n1, n2)}
    while run.poll() is None:
        for host, seen in commands.items():
            seen.update(host.processes().values())  # what `ps` shows to every user
        time.sleep(0.005)

    assert all(any("from_memory" in command for command in commands[node]) for node in (n1, n2))
    texts = [*run.communicate(), *(command for seen in commands.values() for command in seen)]
    for kind in ("text", "json", "html", "junit"):
        texts.append(login.coordinator("report", "run", "--full", "--format", kind).stdout)
        assert "API_KEY" in texts[-1]
    files = [path for path in login.path("run").rglob("*") if path.is_file()]
    texts += [path.read_text() for path in files if path.parent.name != "private"]
    keys = json.loads(login.read("run/private/keys.json"))
    for hidden in (secret, keys["token"], keys["control"]):
        assert not [text for text in texts if hidden in text]
    assert not [path for path in files if secret in path.read_text()]
    assert login.path("run/private").stat().st_mode & 0o077 == 0
