"""The ways through at a site with no open port. The trials run Parsl and Dask with the printed text."""

import json
import re

import pytest

from tests.lab import ssh

TUNNEL = ("--probes", "addresses,tunnel")
PROXY = """
import shutil, socket, socketserver, threading

class Connect(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        target = list(iter(self.rfile.readline, b"\\r\\n"))[0].split()[1].decode()
        with socket.create_connection(tuple(target.split(":"))) as far:
            self.wfile.write(b"HTTP/1.1 200 OK\\r\\n\\r\\n")
            stream = far.makefile("rwb", 0)
            threading.Thread(target=shutil.copyfileobj, args=(self.rfile, stream), daemon=True).start()
            shutil.copyfileobj(stream, self.wfile)

server = socketserver.ThreadingTCPServer(("", 3128), Connect)
print(flush=True)
server.serve_forever()
"""


def closed_site(lab, size=2):
    login = lab.host("login", eth0="10.1.0.1/24", shared_home=True)
    nodes = [lab.host(f"n{n}", eth0=f"10.1.0.1{n}/24", shared_home=True) for n in range(1, size + 1)]
    ssh.start_sshd(login)
    ssh.set_up_user(login)
    ssh.only_ssh_open(login, *nodes, how="reset")
    return login, nodes


def connections(host):
    return len(re.findall("from 10|by 10", host.read("/var/log/sshd.log")))


def settings(report, tool, *options):
    return report.host.coordinator("report", report.dir, "--for", tool, *options)


def test_a_tunnel_is_suggested_and_tried_only_on_request(lab):
    login, nodes = closed_site(lab)

    first = lab.probe(login, nodes)
    assert (first.json["remedy"]["way"], connections(login)) == (None, 0)
    (options,) = re.findall("run it again with `(.*?)`", first.findings[0]["fix"])
    second = lab.probe(login, nodes, *options.split())

    assert second.verdict == "failed"
    assert second.finding("net.tunnel-works")["nodes"] == ["n1", "n2"]
    assert (second.json["remedy"]["way"], connections(login)) == ("tunnel", 2)
    assert "keep the workload's own authentication on" in " ".join(second.text().split())
    assert "--workload dask" in settings(second, "dask").stdout, "it needs more than was tested"
    assert [line for host in (login, *nodes) for line in host.processes().values()] == []


def test_the_settings_are_whole(lab):
    login, nodes = closed_site(lab)
    for node in nodes:
        node.setenv(TMPDIR="/nowhere")

    report = lab.probe(login, nodes, "--probes", "default,tunnel", "--workload", "dask")

    prelude = report.json["remedy"]["prelude"]
    assert "TMPDIR" in prelude
    for tool in ("parsl", "dask", "swift", "env"):
        text = settings(report, tool).stdout
        assert "exec --tunnel login" in text
        assert all(line in text or repr(line)[1:-1] in text for line in prelude.splitlines()), text
    assert not re.search(
        r"login\b(?! node)|\.venv", json.dumps(json.loads(report.text("--format=json", "--redact"))["remedy"])
    )


def test_each_node_gets_its_own_reason_and_forwarding_that_is_off_is_not_got_round(lab):
    login, nodes = closed_site(lab, 4)
    _, n2, n3, n4 = nodes
    ssh.start_sshd(login, f"Match Address {n2.address}\nAllowTcpForwarding no")
    ssh.start_sshd(n2)
    ssh.set_up_user(login, n2)
    n3.root("rm", "/usr/bin/ssh")
    n4.forgets(login)

    report = lab.probe(login, nodes, *TUNNEL)

    def reasons(node):
        return " ".join(each["summary"] for each in report.matching("net.tunnel-failed", node=node))

    assert report.finding("net.tunnel-works")["nodes"] == ["n1"]
    assert "forwarding is turned off" in reasons(n2)
    assert connections(n2) == 0
    assert "there is no ssh" in reasons(n3)
    assert "cannot resolve that name" in reasons(n4)
    assert report.json["remedy"]["exclude"] == ["n2", "n3", "n4"]
    assert "net.tunnel-works" in lab.probe(login, [n4], *TUNNEL, "--tunnel-host", login.address).codes()


def test_a_tunnel_to_another_login_node_proves_nothing(lab):
    login, nodes = closed_site(lab, 1)
    other = lab.host("login2", eth0="10.1.0.2/24", shared_home=True)
    ssh.start_sshd(other)
    ssh.set_up_user(other)
    other.listen(50000, "hello")

    report = lab.probe(login, nodes, *TUNNEL, "--port", "50000", "--tunnel-host", "login2")

    assert "net.tunnel-works" not in report.codes()
    assert any("does not find the service" in each["summary"] for each in report.findings), report
    assert report.json["remedy"]["way"] is None
    assert settings(report, "env", "--way", "tunnel").returncode == 2


def test_the_other_way_is_tried_where_only_that_is_allowed(lab):
    login, nodes = closed_site(lab, 1)
    ssh.stop_sshd(login)
    ssh.start_sshd(*nodes)
    ssh.set_up_user(*nodes)

    report = lab.probe(login, nodes, *TUNNEL)

    assert "from the login node to the node" in report.finding("net.tunnel-works")["summary"]
    assert report.json["remedy"]["way"] == "reverse-tunnel"
    assert "coordinator tunnels" in settings(report, "parsl").stdout
    assert (login.processes(), list(login.path(report.dir).glob("**/tunnels-*"))) == ({}, [])


@pytest.mark.parametrize("has_sshd", [True, False])
def test_an_open_port_is_preferred_and_then_ssh_does_not_matter(lab, has_sshd):
    login, nodes = closed_site(lab, 1)
    login.unblock()
    if not has_sshd:
        ssh.stop_sshd(login)

    report = lab.probe(login, nodes, *TUNNEL)

    assert (report.verdict, report.json["remedy"]["way"]) == ("ok", None), report
    assert report.codes() == {"net.tunnel-works" if has_sshd else "net.tunnel-failed"}


def test_no_tunnel_is_offered_where_large_packets_vanish(lab):
    login, nodes = closed_site(lab, 1)
    login.unblock()
    for host in (login, *nodes):
        host.ip("link set dev eth0 mtu 9000")
    lab.narrow_switch_port(login, "eth0", 4000)
    lab.narrow_switch_port(*nodes, "eth0", 9000)

    report = lab.probe(login, nodes, "--probes", "mtu,tunnel")

    assert {"net.mtu-blackhole", "net.tunnel-works"} <= report.codes()
    assert report.json["remedy"]["way"] is None


def test_a_host_that_reads_as_an_option_is_refused(lab):
    login = lab.host("login", eth0="10.1.0.1/24")

    done = login.coordinator("run", "--scheduler", "local", "--tunnel-host=-oProxyCommand=true")

    assert done.returncode == 2
    assert "--tunnel-host '-oProxyCommand=true' is not HOST" in done.stderr


def test_the_jobs_proxy_comes_before_a_tunnel(lab):
    login, (n1, n2) = closed_site(lab)
    proxy = lab.host("proxy", eth0="10.1.0.3/24")
    proxy.start("python3", "-c", PROXY).stdout.readline()
    login.unblock()
    login.block(source=[n1, n2], ports=range(23, 65536), how="reset")
    for node in (n1, n2):
        node.setenv(https_proxy="http://proxy:3128")

    (options,) = re.findall("run it again with `(.*?)`", lab.probe(login, [n1]).findings[0]["fix"])
    report = lab.probe(login, [n1, n2], *options.split())
    remedy = report.json["remedy"]

    assert (remedy["way"], report.finding("net.proxy-only")["nodes"]) == ("proxy", ["n1", "n2"])
    assert "exec --tunnel" in settings(report, "parsl").stdout, "Parsl cannot use a proxy"
    login.listen(remedy["port_range"][0], "hello")
    # Not http.client, which drops a greeting that comes in one piece with the proxy's reply.
    worker = r"""python3 -c 'import itertools, socket, sys
s = socket.create_connection(("proxy", 3128))
s.sendall(f"CONNECT {sys.argv[1]} HTTP/1.0\r\n\r\n".encode()); reply = s.makefile("rb")
[*itertools.takewhile(bytes.strip, reply)]; print(reply.read(5))' $DIALBACK_ADDRESS:$DIALBACK_PORT"""
    assert n1.run("sh", "-c", settings(report, "env").stdout + worker).stdout == "b'hello'\n"


MANAGER = """#!/usr/bin/env python3
import socket, sys
server = socket.create_server(("", int(sys.argv[1])))
print(*sorted(server.accept()[0].makefile().read().strip() for _ in range(2)))
"""
WORKER = '#!/bin/bash\necho "$(hostname):$SET_UP" >"/dev/tcp/$1/$2"\n'


def test_slurm_runs_the_job_that_holds_manager_and_workers(slurm):
    login = slurm.login
    login.block(ports=range(1024, 6817), how="reset")  # all but slurmctld's port
    login.block(ports=range(6818, 65536), how="reset")
    login.block(address="10.1.0.1", how="reset")
    slurm.nodes[0].block(source=slurm.nodes[1:], ports=range(7000, 65536), address="10.1.0.11", how="reset")
    login.write("my_manager", MANAGER, mode=0o755)
    login.write("my_worker", WORKER, mode=0o755)

    report = login.report("run", "--nodes", "all", "--dial-timeout", "1")
    (command,) = re.findall("^coordinator .*--job-script.*", report.text(), re.MULTILINE)
    login.run("sh", "-c", command.replace("report", f"report {report.dir}"), check=True)
    login.write("job.sh", re.sub("# Add the set-up.*", "export SET_UP=$(hostname)", login.read("job.sh")))
    login.run("sbatch", "--wait", "-o", "job.out", "job.sh", timeout=60)

    assert report.json["remedy"]["way"] == "in-job"
    assert "n1:n1 n2:n2\n" in login.read("job.out")


def test_the_manager_is_not_moved_to_nodes_that_lose_large_packets(lab):
    login, (n1, n2) = closed_site(lab)
    for node in (n1, n2):
        node.unblock()
    sound = lab.probe(login, [n1, n2], "--probes", "peers")
    lab.narrow_switch_port(n1, "eth0", 1400)

    faulty = lab.probe(login, [n1, n2], "--workload", "parsl")

    assert (sound.json["remedy"]["way"], faulty.json["remedy"]["way"]) == ("in-job", None), faulty
