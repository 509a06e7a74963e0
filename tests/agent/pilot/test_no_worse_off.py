"""Where a worker would have run without the agent, it runs with it, and as soon."""

import re
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from coordinator.packing import zipapp
from tests.agent.pilot.test_lab import PORT, RUN, agent, check, generate, serve
from tests.lab import pythons, wait_until
from tests.probes.host.staging import fuse

OPEN, BLOCKED = f"10.1.0.1:{PORT}", f"10.1.0.1:{PORT + 1}"
ECHO = ("--dial-timeout", "1", "--", "echo", "{address}")
PROXY = """
import socket
server = socket.create_server(("10.1.0.1", 3128))
print(flush=True)
while True:
    with server.accept()[0] as client, client.makefile() as stream, open("asked", "a") as log:
        request = list(iter(stream.readline, "\\n"))
        target = request[0].split()[1]
        print(target, file=log, flush=True)
        try:
            socket.create_connection(tuple(target.split(":"))).close()
            status = 200 if any("dTpzM2NyM3Q=" in line for line in request) else 403
        except OSError:
            status = 503
        client.sendall(b"HTTP/1.1 %d -\\r\\n\\r\\n" % status)
"""
SILENT_DNS = """
import socket, time
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("10.1.0.1", 53))
print(flush=True)
time.sleep(600)
"""


@pytest.fixture(scope="module")
def site(open_lab):
    with open_lab() as lab:
        login = lab.host("login", eth0="10.1.0.1/24")
        nodes = {f"n{n}": lab.host(f"n{n}", eth0=f"10.1.0.1{n}/24", dialback=False) for n in range(1, 5)}
        for node in nodes.values():
            node.write("agent.pyz", zipapp())
            login.block(source=node, ports=PORT + 1)
        nodes["n1"].use_python(pythons.oldest())
        login.listen(PORT)
        login.listen(PORT + 1)
        yield SimpleNamespace(login=login, **nodes)


def test_a_name_that_is_still_being_looked_up_is_untested_and_beats_a_dead_address(site):
    site.login.start("python3", "-c", SILENT_DNS, root=True).stdout.readline()
    site.n2.uses_dns("10.1.0.1")

    done = agent(site.n2, "exec", f"{BLOCKED},slow:{PORT}", *ECHO)
    report = check(site.n2, f"slow:{PORT}")

    assert (done.returncode, done.stdout, "untested" in done.stderr) == (0, f"slow:{PORT}\n", True)
    assert (report.states, report.codes("error")) == ({"n2": "untested"}, set())
    assert report.finding("dns.slow")


def test_a_job_that_is_suspended_across_the_timeout_goes_on(site):
    node = site.n1
    words = f"exec {BLOCKED} --dial-timeout 2 -- echo {{address}}"
    # The agent leads a process group of its own, which is stopped once its dial is under way.
    script = f"""setsid python3 agent.pyz {words} & pilot=$!
for _ in $(seq 3000); do ss -Htn state syn-sent | grep -q . && break; sleep 0.01; done
kill -STOP -$pilot; sleep 3.5; kill -CONT -$pilot; wait $pilot"""

    done = node.run("sh", "-c", script)

    assert (done.returncode, done.stdout, "suspended" in done.stderr) == (0, f"{BLOCKED}\n", True), done
    assert agent(node, "exec", BLOCKED, *ECHO).returncode == 125


def test_the_jobs_proxy_is_asked_only_for_the_given_addresses_that_fail(site):
    site.login.start("python3", "-c", PROXY).stdout.readline()
    proxied = {"http_proxy": "http://u:s3cr3t@10.1.0.1:3128"}

    def status(addresses, **env):
        return agent(site.n1, "exec", addresses, *ECHO, env=proxied | env).returncode

    done = agent(site.n1, "exec", f"127.0.0.1:9,10.1.0.1:9,http://{BLOCKED}", *ECHO, env=proxied)
    assert done.stdout == f"http://{BLOCKED}\n"
    assert ("net.proxy-only" in done.stderr, "s3cr3t" in done.stderr) == (True, False)
    assert (status(OPEN), status(BLOCKED, no_proxy="10.1.0.1")) == (0, 125)
    assert sorted(site.login.read("asked").split()) == [BLOCKED, "10.1.0.1:9"]
    assert status("10.1.0.1:9") == 125
    # A proxy that refuses CONNECT may still forward plain HTTP.
    assert [status(each, http_proxy="10.1.0.1:3128") for each in (BLOCKED, f"http://{BLOCKED}")] == [125, 0]


def test_the_documented_lines_survive_a_foreign_python_home(site):
    page = (Path(__file__).parents[3] / "docs/pilots.md").read_text()
    starts = set(re.findall(r"python3 .*?agent\.pyz", page))

    assert starts
    for start in starts:
        assert site.n1.run(*start.split(), "pick", OPEN, env={"PYTHONHOME": "/gone"}).stdout == f"{OPEN}\n"


def test_a_frozen_mount_costs_a_worker_nothing_and_a_hook_one_process(site):
    node = site.n3
    server = fuse(node, "/mnt/frozen", swallows=True)

    def held():
        return node.run("sh", "-c", "cat /proc/[0-9]*/comm").stdout.count("dialback-")

    done = agent(node, "exec", OPEN, *ECHO)
    assert (done.stdout, "fs.hung" in done.stderr, held()) == (f"{OPEN}\n", False, 0)
    for _ in range(3):
        assert check(node, OPEN).finding("fs.hung")
    assert held() == 1
    call = "import sys; sys.path[:0] = ['agent.pyz']; import dialback\n"
    call += f"print(dialback.pick('{OPEN}', run='/mnt/frozen/p'))"
    assert [node.run("python3", "-c", call).stdout for _ in range(2)] == [f"{OPEN}\n"] * 2
    assert held() == 2
    server.send_signal(signal.SIGKILL)
    wait_until(lambda: not held(), "the mount to let them go")


def test_pick_and_exec_do_not_hide_what_a_check_found(site):
    login, node = site.login, site.n4
    generate(login, [node], "--pilots")
    serve(login)

    def codes_after(*words, **env):
        agent(node, words[0], OPEN, *RUN, *words[1:], env=env)
        return login.report("report", "run").codes() & {"env.missing", "fs.full"}

    node.tmpfs("/mnt/tight", "size=4k,mode=1777")
    assert codes_after("check", "--env", "A", TMPDIR="/mnt/tight") == {"env.missing", "fs.full"}
    assert codes_after("pick") == {"env.missing", "fs.full"}
    assert codes_after("exec", "--", "true") == {"env.missing"}
    assert codes_after("exec", "--env", "A", "--", "true", A="1") == set()
