import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab import LabError, pythons, wait_until
from tests.lab.machine import CHECKOUT

PATIENT = 30


@pytest.fixture
def login(lab):
    return lab.host("login", eth0=["10.1.0.1/24", "fd01::1/64"], ib0="10.2.0.1/24")


@pytest.fixture
def n1(lab, login):
    return lab.host("n1", ens1=["10.1.0.11/24", "fd01::11/64"], ens2="10.2.0.11/24", dialback=False)


def test_each_kind_of_block_gives_its_own_error_and_spares_the_rest(lab, login, n1):
    n2 = lab.host("n2", eth0="10.1.0.12/24")
    login.listen(5000)
    login.block(source=n1, address="10.1.0.1", ports=range(5000, 5002))
    for port, how in {6001: "reset", 6002: "reject", 6003: "prohibit"}.items():
        login.listen(port)
        login.block(ports=[port], how=how)

    assert n1.dial("login", 5000, timeout=0.5) == "timeout"
    assert n1.dial("login", 5002, PATIENT) == "ECONNREFUSED"
    assert [n1.dial(address, 5000, PATIENT) for address in ("10.2.0.1", "fd01::1")] == ["ok", "ok"]
    assert n2.dial("login", 5000, PATIENT) == "ok"
    assert [n2.dial("login", port, PATIENT) for port in (6001, 6002, 6003)] == [
        "ECONNREFUSED",
        "ECONNREFUSED",
        "EHOSTUNREACH",
    ]
    login.unblock()
    assert n1.dial("login", 5000, PATIENT) == "ok"
    n1.block_outbound(login)
    assert n1.dial("fd01::1", 5000, timeout=0.5) == "timeout"


def test_a_host_has_only_the_links_and_routes_that_it_was_given(login):
    login.isolated_interface("docker0", "172.17.0.1/16")
    assert login.run("ls", "/sys/class/net").stdout.split() == ["docker0", "eth0", "ib0", "lo"]
    routes = login.root("sh", "-c", "ip -4 route; ip -6 route").stdout.splitlines()
    assert {line.split()[0] for line in routes} == {
        "10.1.0.0/24",
        "10.2.0.0/24",
        "172.17.0.0/16",
        "fd01::/64",
    }


def test_a_router_with_nat_needs_no_route_back(lab, login):
    router = lab.router(outside="10.1.0.254/24", inside="10.3.0.254/24", nat="outside")
    pilot = lab.host("pilot", eth0="10.3.0.5/24")
    login.listen(5000)
    assert pilot.dial("login", 5000) == "ENETUNREACH"
    pilot.route("default", via=router)
    assert pilot.dial("login", 5000, PATIENT) == "ok"
    router.block_forwarded(pilot, how="prohibit")
    assert pilot.dial("login", 5000, PATIENT) == "EHOSTUNREACH"


def test_names_change_on_one_host_alone(login, n1):
    n1.resolves("login", "127.0.1.1")
    assert n1.run("getent", "hosts", "login").stdout.split() == ["127.0.1.1", "login"]
    assert login.run("getent", "hosts", "login").stdout.split() == ["10.1.0.1", "login"]
    n1.forgets("login")
    assert n1.dial("login", 5000) == "unresolved"


def test_alice_is_ordinary_and_sees_no_scheduler(login, n1):
    assert login.run("sh", "-c", "id -un; pwd > /dev/stdout").stdout == "alice\n/home/alice\n"
    assert login.run("sh", "-c", "for c in sbatch qsub condor_submit; do command -v $c; done").stdout == ""
    assert login.run(sys.executable, "-c", "import coordinator, trio").stderr == ""
    assert not n1.path(CHECKOUT / "pyproject.toml").exists()


def test_files_stay_on_their_host(lab, login, n1, tmp_path):
    login.root("ln", "-s", tmp_path, "/tmp/link")
    login.write("/tmp/link/file", "text")
    assert login.run("cat", tmp_path / "file").stdout == "text"
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(LabError, match="Read-only"):
        login.root("sh", "-c", ": >> /proc/sys/kernel/hostname")

    a, b = lab.host("a", shared_home=True), lab.host("b", shared_home=True)
    a.write("notes/today", "shared")
    assert b.run("sh", "-c", "cat notes/today && rm notes/today", check=True).stdout == "shared"
    assert not n1.path("notes").exists()


def test_filesystem_faults(n1):
    n1.tmpfs("/scratch", "size=4k")
    assert "No space left" in n1.run("dd", "if=/dev/zero", "of=/scratch/big", "count=100").stderr
    n1.hide("/usr/bin/python3")
    assert n1.run("python3", "-V").returncode == 126


def test_a_host_can_have_the_oldest_python(login, n1):
    n1.use_python(pythons.oldest())
    assert login.run("lab-ssh", "n1", "python3 -V").stdout.startswith("Python 3.6.")


def test_the_launcher_behaves_like_ssh(login, n1):
    n1.setenv(SITE="north")
    done = login.run("lab-ssh", "n1", "sh", "-s", input="hostname; echo $SITE $(id -un) >&2; exit 7")
    assert (done.returncode, done.stdout, done.stderr) == (7, "n1\n", "north alice\n")

    unknown = login.run("lab-ssh", "n9", "true")
    assert unknown.returncode == 255
    assert "n9" in unknown.stderr

    launcher = login.start("lab-ssh", "n1", "trap '' HUP; sleep 600")
    wait_until(lambda: "sleep 600" in n1.processes().values())
    launcher.kill()
    wait_until(lambda: not n1.processes())


def test_signals_reach_the_command(login):
    command = login.start("sh", "-c", "trap 'exit 42' INT; echo; sleep 600 & wait")
    command.stdout.readline()
    command.send_signal(signal.SIGINT)
    assert command.wait(PATIENT) == 42


@pytest.mark.usefixtures("lab")
def test_nothing_outlives_a_killed_test_process():
    script = """
from tests.lab import Lab
host = Lab().host("n1", eth0="10.1.0.1/24")
print(host.pid, host.start("sleep", "600").pid, flush=True)
input()
"""
    mounts = Path("/proc/mounts").read_text()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=CHECKOUT, **pipes) as owner:
        init, command = map(int, owner.stdout.readline().split())
        assert Path("/proc/mounts").read_text() == mounts
        owner.kill()
    wait_until(lambda: not any(os.path.exists(f"/proc/{pid}/ns/net") for pid in (init, command)))
