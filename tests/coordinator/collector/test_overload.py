"""A collector with no room: agents wait for it, and no firewall is blamed or excused by mistake."""

import signal
import subprocess
import sys

import pytest

from coordinator.collector.retry_after import RetrySchedule
from probes.network import busy
from tests.lab import pythons, wait_until
from tests.support import alarms, events

PORT = 40000
FILES = 64
# It takes every place, with handshakes that never end, until its input does.
FLOOD = f"""
import select, socket, sys
held = []
for _ in range(900):
    held.append(socket.create_connection(("127.0.0.1", {PORT})))
    held[-1].sendall(b"\\x16")
    full = select.select(held[-1:], [], [], 0.05)[0]
    if full and len(held) - len(select.select(held, [], [], 0)[0]) >= {FILES // 2}:
        break
print(flush=True)
sys.stdin.read()
"""


def test_a_burst_is_spread_out_at_the_pace_at_which_it_is_served():
    def wait_after_a_burst(served_a_second):
        retries = RetrySchedule()
        for second in range(1, 9):
            for _ in range(served_a_second):
                retries.served()
            retries.reserve(second)
        for _ in range(1000):
            retries.reserve(8)
        return retries.wait(8)

    assert wait_after_a_burst(1000) == pytest.approx(1.2, abs=0.1)
    assert wait_after_a_burst(100) == pytest.approx(10.2, abs=0.1)
    assert wait_after_a_burst(0) == pytest.approx(busy.LONGEST_WAIT, abs=0.1)


def test_a_notice_counts_only_from_the_run_s_collector_and_for_a_bounded_time():
    busy.raise_if_notice(busy.notice(64 * "b", 1), 64 * "a")
    with pytest.raises(busy.Busy) as raised:
        busy.raise_if_notice(busy.notice(64 * "a", 86400), 64 * "a")
    assert raised.value.seconds == busy.LONGEST_WAIT


def serve(lab, login, nodes, *command):
    options = ("--port", PORT, "--probes", "hello,mtu", "--dir", "run")
    login.coordinator("generate", *lab.shell_options(nodes), *options, check=True)
    server = login.start(*command, "serve", "run")
    assert "Collecting" in server.stderr.readline()
    return server


def start_agent(login, node):
    node.write("job.sh", login.read("run/private/job.sh"))
    return node.start("sh", "job.sh", "by-hand", node.name)


def report_with_output_of(login, server, agents):
    for number, agent in enumerate(agents):
        login.write(f"run/output/by-hand-{number}.out", agent.communicate()[0])
    server.terminate()
    server.wait()
    return login.report("report", "run")


def test_an_agent_outwaits_a_flood_that_hides_no_firewall(lab, hosts):
    login, n1, n2, _ = hosts
    n1.use_python(pythons.oldest())
    login.block(source=n2)
    for_good = (
        "from coordinator.collector import admission, server; admission.PeerState.NO_TOKEN._value_ = 600"
    )
    lasting = f"{for_good}; server.HEAD_DEADLINE = 600; from coordinator.cli import main; main()"
    server = serve(lab, login, [n1, n2], "prlimit", f"--nofile={FILES}", sys.executable, "-c", lasting)

    flood = login.start("python3", "-c", FLOOD, stdin=subprocess.PIPE)
    flood.stdout.readline()
    agents = [start_agent(login, n1)]
    wait_until(lambda: len(events(login, "run", "Crowded")) >= 6, "overload for longer than a dial's timeout")
    agents.append(start_agent(login, n2))
    wait_until(lambda: agents[1].poll() == 0, "the firewalled agent")
    assert login.read("run/results.jsonl") == ""
    flood.communicate()
    report = report_with_output_of(login, server, agents)

    assert (report.states["n1"], report.nodes["n1"]["via"]) == ("ok", ["network", "output"]), report
    assert not any("n1" in report.checked(probe, "skipped") for probe in ("addresses", "hello"))
    assert report.outcome(n2, login.address) == "net.dropped"


def test_a_queue_that_overflows_is_not_taken_for_a_firewall(lab, hosts):
    login, n1, *_ = hosts
    login.sysctl("net.core.somaxconn", 2)
    server = serve(lab, login, [n1], "coordinator")
    server.send_signal(signal.SIGSTOP)
    wait_until(lambda: n1.dial(login.address, PORT) == "timeout", "a full queue")
    agent = start_agent(login, n1)
    agent.wait()
    server.send_signal(signal.SIGCONT)
    wait_until(lambda: events(login, "run", "Crowded"), "the collector to notice")

    report = report_with_output_of(login, server, [agent])

    assert report.outcome(n1, login.address) == "untested"
    assert alarms(report) == {"run.collector-down"}
