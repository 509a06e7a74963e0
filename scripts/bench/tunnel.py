"""`probe-agent exec --tunnel` against a bare `ssh HOST true`, as whole processes.

In the lab, a login host has a real sshd, and no other port open. The address is that host's loopback, as in
the printed settings, so there is no direct dial to wait for. On a node the commands run in turn, from start
to exit; the worker is `true`. `exec` also checks the node, as it always does. It runs as installed, and as
the single file, which compiles its source at each start. Each figure is a ratio of medians.
"""

import compileall
import sys

from coordinator.packing import zipapp
from scripts.bench.figures import METER, Figure, Usage
from tests.lab import Lab, machine, ssh

ROUNDS = 11
PORT = 50000
EXEC = ("exec", "--tunnel", "login", f"127.0.0.1:{PORT}", "--", "true")
COMMANDS = {
    "ssh": ("ssh", "login", "true"),
    "installed": ("probe-agent", *EXEC),
    "as one file": (sys.executable, "agent.pyz", *EXEC),
}


def measure() -> list[Figure]:
    for package in ("agent", "probes"):  # the hosts cannot write bytecode
        compileall.compile_dir(machine.CHECKOUT / package, quiet=2)
    usages: dict[str, list[Usage]] = {name: [] for name in COMMANDS}
    with Lab(shared_home=True) as lab:
        login, node = lab.host("login", eth0="10.1.0.1/24"), lab.host("n1", eth0="10.1.0.11/24")
        ssh.start_sshd(login)
        ssh.set_up_user(login)
        ssh.only_ssh_open(login, how="reset")
        login.listen(PORT)
        node.write("agent.pyz", zipapp())
        for _ in range(ROUNDS):
            for name, words in COMMANDS.items():
                done = node.run(*METER, *words, check=True)
                if name != "ssh" and "through an ssh tunnel" not in done.stderr:
                    raise RuntimeError(f"no tunnel was used: {done.stderr}")
                usages[name].append(Usage.printed_by(done.stderr))
    times = {name: Usage.median(each).wall for name, each in usages.items()}
    bare = times.pop("ssh")
    return [
        Figure(
            f"start of a worker through a tunnel, {name}",
            seconds / bare,
            2,
            "times `ssh HOST true`",
            f"{seconds * 1000:.0f} ms against {bare * 1000:.0f} ms",
        )
        for name, seconds in times.items()
    ]
