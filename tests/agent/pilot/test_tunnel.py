"""`exec --tunnel` with a real sshd, on a login host that has no other port open."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from agent.pilot.request import parse_addresses
from agent.pilot.tunnel import through_tunnel
from coordinator.packing import zipapp
from tests.lab import pythons, ssh, wait_until

PORT = 50000
SERVICE = f"10.1.0.1:{PORT}"
AGENT = ("python3", "agent.pyz")
GREET = ("bash", "-c", 'cat <"/dev/tcp/$0/$1"', "{host}", "{port}")
STAY = ("sh", "-c", 'echo "$0"; exec sleep 100', "{port}")
WITHOUT_SSH = {"PATH": "/home/alice/bin"}


@pytest.fixture(scope="module")
def hosts(open_lab):
    with open_lab(shared_home=True) as lab:
        login = lab.host("login", eth0="10.1.0.1/24")
        node = lab.host("n1", eth0="10.1.0.11/24", dialback=False)
        node.write("agent.pyz", zipapp())
        node.write("bin/python3", '#!/bin/sh\nexec /usr/bin/python3 "$@"\n', mode=0o755)
        yield login, node


@pytest.fixture
def site(hosts):
    login, _ = hosts
    ssh.start_sshd(login)
    ssh.set_up_user(login)
    ssh.only_ssh_open(login, how="reset")
    login.listen(PORT, "hello")
    yield hosts
    for host in hosts:
        host.end_processes()
        host.unblock()


def words(*worker, how=("--tunnel", "login"), service=SERVICE):
    return *AGENT, "exec", *how, service, "--dial-timeout", "0.3", "--", *worker


def started(node, **options):
    """A worker that stays, and the port that it was given."""
    worker = node.start(*words(*STAY, **options))
    port = worker.stdout.readline()
    assert port, worker.stderr.read()
    return worker, int(port)


def greeting(node, port):
    return node.run(*GREET[:3], "127.0.0.1", port).stdout


def logins(host):
    return host.read("/var/log/sshd.log").count("Accepted publickey")


def ssh_files(host):
    return {path.name: path.read_bytes() for path in host.path(".ssh").iterdir()}


def test_the_worker_goes_through_the_tunnel_only_if_no_port_is_open(site):
    login, node = site
    before = ssh_files(node)

    without = node.run(*words(*GREET, how=()))
    tunnelled = node.run(*words(*GREET))
    login.unblock()
    direct = node.run(*words("echo", "{address}"))

    assert (without.returncode, without.stdout) == (125, "")
    assert (tunnelled.returncode, tunnelled.stdout) == (0, "hello"), tunnelled.stderr
    assert "other users of this node can reach" in tunnelled.stderr
    assert not re.search("warning|error", tunnelled.stderr)
    assert (direct.stdout, logins(login)) == (f"{SERVICE}\n", 1)
    assert ssh_files(node) == before


def test_the_oldest_python_opens_one(open_lab):
    with open_lab(shared_home=True) as lab:
        login, node = lab.host("login", eth0="10.1.0.1/24"), lab.host("n1", eth0="10.1.0.11/24")
        ssh.start_sshd(login)
        ssh.set_up_user(login)
        login.listen(PORT, "hello")
        node.use_python(pythons.oldest())
        node.write("agent.pyz", zipapp())

        done = node.run(*words(*GREET, service=f"127.0.0.1:{PORT}"))

    assert done.stdout == "hello", done.stderr


def test_workers_on_one_node_have_a_loopback_port_each_and_outlive_one_another(site):
    _, node = site
    (first, _), *others = workers = [started(node) for _ in range(3)]
    listening = node.run("ss", "-Hltn").stdout.split()[3::5]

    first.kill()
    wait_until(lambda: len(node.run("ss", "-Hltn").stdout.splitlines()) == 2, "its tunnel to close")

    assert sorted(listening) == sorted(f"127.0.0.1:{port}" for _, port in workers)
    assert [greeting(node, port) for _, port in others] == ["hello", "hello"]


def test_a_dropped_tunnel_is_reopened_on_the_same_port(site):
    login, node = site
    worker, port = started(node)

    ssh.stop_sshd(login)
    next(line for line in worker.stderr if "is being reopened" in line)
    assert greeting(node, port) == ""
    ssh.start_sshd(login)

    wait_until(lambda: greeting(node, port) == "hello", "the tunnel to be back")


def test_a_login_that_is_refused_is_not_tried_again(site):
    login, node = site
    worker, _ = started(node)

    login.write(".ssh/authorized_keys", "")
    ssh.start_sshd(login)

    assert "Permission denied" in next(line for line in worker.stderr if "cannot be reopened" in line)
    wait_until(lambda: list(node.processes().values()) == ["sleep 100"], "only the worker to be left")


@pytest.mark.parametrize("victims", ["sleep", "sleep|agent.pyz"])
@pytest.mark.parametrize("name", ["TERM", "KILL"])
def test_no_ssh_outlives_a_killed_worker(site, victims, name):
    _, node = site
    node.write(".ssh/config", "Host login\nProxyJump 10.1.0.1\nControlMaster auto\nControlPersist 100\n")
    started(node)
    wait_until(lambda: "sleep 100" in node.processes().values(), "the worker")
    running = node.processes()
    assert sum(line.startswith("ssh ") for line in running.values()) == 2

    chosen = [pid for pid, line in running.items() if re.search(victims, line)]
    node.run("sh", "-c", f'kill -s {name} "$@"', "sh", *chosen)

    wait_until(lambda: not node.processes(), "every process to end")


def test_a_worker_that_is_told_to_end_still_has_its_tunnel_and_its_exit_status(site):
    _, node = site
    script = """trap 'sleep 0.5; cat <"/dev/tcp/$0/$1"; exit 7' TERM; sleep 100 & echo; wait"""
    worker = node.start(*words("bash", "-c", script, "{host}", "{port}"))
    worker.stdout.readline()

    node.run(
        "sh",
        "-c",
        'kill -s TERM "$@"',
        "sh",
        *[p for p, line in node.processes().items() if "-oB" not in line],
    )

    assert (worker.stdout.read(), worker.wait()) == ("hello", 7)


@pytest.mark.parametrize("ranked", [False, True])
def test_many_workers_get_past_max_startups(site, ranked):
    """Those that a launcher has numbered take turns. The others give way when sshd says so."""
    login, node = site
    ssh.start_sshd(login, "MaxStartups 2")
    ranks = [{"SLURM_PROCID": 10 * number} if ranked else {} for number in range(4 if ranked else 10)]

    workers = [node.start(*words(*GREET), env=rank) for rank in ranks]

    assert [worker.communicate()[0] for worker in workers] == ["hello"] * len(workers)
    assert ("past MaxStartups" in login.read("/var/log/sshd.log")) != ranked


def configured(text):
    return lambda login: ssh.start_sshd(login, text)


def written(path, text, mode=0o644):
    return lambda login: login.write(path, text, mode)


def restricted_key(login):
    login.write(".ssh/authorized_keys", "restrict " + login.read(".ssh/authorized_keys"))


def changed_key(login):
    ssh.new_host_key(login)
    ssh.start_sshd(login)


def lax_about_keys(login):
    login.write(".ssh/known_hosts", "")
    login.write(".ssh/config", "StrictHostKeyChecking no\n")


def passphrase(login):
    login.run("ssh-keygen", "-q", "-p", "-N", "secret", "-f", ".ssh/id_ed25519", check=True)


def password_only(login):
    ssh.start_sshd(login, "PubkeyAuthentication no")


FAULTS = {
    "unknown key": (written(".ssh/known_hosts", ""), "does not know that host's key", "ssh login true"),
    "checks turned off": (lax_about_keys, "does not know that host's key", "fingerprint"),
    "changed key": (changed_key, "another host key", "ssh-keygen -R login"),
    "no key": (written(".ssh/authorized_keys", ""), "cannot log in without a prompt", "authorized_keys"),
    "passphrase": (passphrase, "cannot log in without a prompt", "no passphrase"),
    "password": (password_only, "cannot log in without a prompt", "allows no tunnel"),
    "forwarding off": (configured("AllowTcpForwarding no"), "forwarding is turned off", "site's rule"),
    "other ports only": (configured("PermitOpen login:80"), "forwarding is turned off", "site's rule"),
    "restricted key": (restricted_key, "forwarding is turned off", "`restrict`"),
    "bad option": (written(".ssh/config", "Nonsense 1\n"), "refuses your own ssh set-up", "Correct"),
    "open config": (written(".ssh/config", "", 0o666), "refuses your own ssh set-up", "chmod"),
    "unknown name": (written(".ssh/config", "HostName gone\n"), "cannot resolve", "--tunnel"),
    "no sshd": (ssh.stop_sshd, "cannot connect", "--tunnel"),
    "no manager": (lambda login: login.reap(), "does not find the service", "manager is running"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_way_that_ssh_fails_is_named_with_its_fix(site, fault):
    login, node = site
    cause, summary, fix = FAULTS[fault]
    cause(login)
    before = ssh_files(node)

    done = node.run(*words(*GREET))

    assert (done.returncode, done.stdout) == (125, ""), done.stderr
    said, advised = done.stderr.splitlines()[:2]
    assert "net.tunnel-failed" in said
    assert summary in said
    assert fix in advised
    assert ssh_files(node) == before


def test_a_node_without_ssh_is_told_so(site):
    done = site[1].run(*words(*GREET), env=WITHOUT_SSH)

    assert done.returncode == 125
    assert "there is no ssh" in done.stderr


def test_the_fix_for_a_changed_key_works(site):
    login, node = site
    changed_key(login)

    for command in re.findall("`(.*?)`", node.run(*words(*GREET)).stderr.splitlines()[1]):
        # The option stands for the user, who types "yes".
        node.run("sh", "-c", command.replace("ssh ", "ssh -oStrictHostKeyChecking=accept-new "), check=True)

    assert node.run(*words(*GREET)).stdout == "hello"


def test_a_jump_host_cannot_prompt(site):
    _, node = site
    node.write(".ssh/config", "Host login\nProxyJump 10.1.0.1\n")
    node.write(".ssh/known_hosts", "")
    asker = node.write("ask", "#!/bin/sh\ntouch ~/asked\n", mode=0o755)

    done = node.run(*words(*GREET), env={"SSH_ASKPASS": asker, "SSH_ASKPASS_REQUIRE": "force"})

    assert done.returncode == 125
    assert "does not know that host's key" in done.stderr
    assert not node.path("asked").exists()


CONTACT = ("--tunnel", "login", "--contact-ports", "20000-20001")
ANSWER = """
import socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print(sys.argv[2], flush=True)
while True:
    with server.accept()[0] as peer:
        peer.sendall(sys.argv[2].encode())
"""


def test_each_worker_is_reached_at_its_contact_port_from_the_login_node_and_from_nodes(site):
    login, node = site
    command = words("python3", "-c", ANSWER, "{listen_port}", "{contact_port}", how=CONTACT)
    workers = {int(each.stdout.readline()): each for each in [node.start(*command) for _ in range(2)]}

    assert sorted(workers) == [20000, 20001]
    assert [greeting(login, port) for port in workers] == list(map(str, workers))
    while workers:  # whichever of them leads to the others, the last one takes over
        wait_until(lambda: all(greeting(node, port) == str(port) for port in workers), "the contact ports")
        workers.popitem()[1].kill()


@pytest.mark.parametrize(
    ("config", "summary"),
    [("GatewayPorts yes", "to the whole network"), ("AllowTcpForwarding local", "forwarding is turned off")],
)
def test_a_contact_port_that_is_refused_or_not_on_loopback_starts_no_worker(site, config, summary):
    login, node = site
    ssh.start_sshd(login, config)

    done = node.run(*words("true", how=CONTACT))

    assert done.returncode == 125
    assert summary in done.stderr
    wait_until(lambda: ":2000" not in login.run("ss", "-Hltn").stdout, "the port to close")


def test_contact_ports_that_are_all_taken_are_named(site):
    login, node = site
    for port in (20000, 20001):
        login.listen(port)

    done = node.run(*words("true", how=CONTACT))

    assert done.returncode == 125
    assert "finds no port on which it may listen" in done.stderr


def test_a_reverse_tunnel_needs_the_command_on_the_login_node(site):
    done = site[1].run(*words("true", how=("--reverse-tunnel", "absent")))

    assert done.returncode == 125
    assert "`coordinator tunnels FOLDER` must be running" in done.stderr


def reverse_site(site, config=""):
    login, node = site
    ssh.start_sshd(node, config)
    ssh.set_up_user(node)
    helper = login.start("coordinator", "tunnels", "asking")
    assert "Waiting" in helper.stderr.readline()
    return helper


def test_the_login_node_opens_the_tunnel_where_only_it_may_ssh(site):
    login, node = site
    helper = reverse_site(site)
    (first, port), (_, other_port) = (started(node, how=("--reverse-tunnel", "asking")) for _ in range(2))

    def tunnels():
        return sum(line.startswith("ssh ") for line in login.processes().values())

    ssh.start_sshd(node)
    wait_until(lambda: greeting(node, port) == greeting(node, other_port) == "hello", "both to be reopened")
    first.kill()
    first.wait()
    wait_until(lambda: tunnels() == 1, "the ssh of the killed worker to end")
    helper.send_signal(signal.SIGKILL)
    wait_until(lambda: tunnels() == 0, "the other to end with the command")


@pytest.mark.parametrize(
    ("config", "summary"),
    [("GatewayPorts yes", "to the whole network"), ("AllowTcpForwarding no", "forwarding is turned off")],
)
def test_a_reverse_tunnel_that_is_refused_or_not_on_loopback_starts_no_worker(site, config, summary):
    login, node = site
    reverse_site(site, config)

    done = node.run(*words("true", how=("--reverse-tunnel", "asking")))

    assert done.returncode == 125
    assert re.search(f"ssh from the login node to the node .*{summary}", done.stderr), done.stderr
    wait_until(lambda: len(login.processes()) == 1, "ssh to end")


def test_tunnels_refuses_a_folder_that_others_can_write(site):
    login, _ = site
    login.run("mkdir", "-m", "777", "open", check=True)

    done = login.coordinator("tunnels", "open")

    assert done.returncode == 2
    assert "chmod 700 open" in done.stderr


@pytest.mark.parametrize(
    "host",
    ["-oProxyCommand=true", "-v", "a@-v", "-a@b", "a b", "a;b", "$(a)", "`a`", "a\n", "ssh://a", "%h", ""],
)
def test_a_host_name_is_never_an_option_or_a_command(host, tmp_path):
    """With no ssh on the PATH, so nothing could be dialled."""
    agent = Path(sys.executable).with_name("probe-agent")
    command = [agent, "exec", f"--tunnel={host}", "127.0.0.1:1", "--", "true"]

    done = subprocess.run(command, capture_output=True, text=True, env={"PATH": str(tmp_path)})

    assert done.returncode == 2
    assert "is not HOST or USER@HOST" in done.stderr


@pytest.mark.parametrize(
    ("typed", "given"),
    [
        ("login:1", "127.0.0.1:7"),
        ("[fd00::1]:1", "127.0.0.1:7"),
        ("http://fd00::1:1", "http://127.0.0.1:7"),
        ("<10.1.0.1:1?sock=a>", "<127.0.0.1:7?sock=a>"),
    ],
)
def test_an_address_keeps_its_form(typed, given):
    assert through_tunnel(*parse_addresses(typed), 7).text == given
