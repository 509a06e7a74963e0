"""Each problem in docs/troubleshooting.md is staged on real Slurm, and must give the output shown there."""

import doctest
import re
from pathlib import Path

import pytest

from tests.lab import Slurm
from tests.lab.machine import wait_until

ROOT = Path(__file__).parents[1]


def workers_never_connect(cluster):
    cluster.login.block(address="10.1.0.1")


def a_job_stays_idle_or_held(cluster):
    script = "#!/bin/bash\n#SBATCH --partition=short\n#SBATCH --time=48:00:00\nsrun ./simulate\n"
    cluster.login.write("job.sh", script)
    cluster.submit(script)
    wait_until(lambda: "PartitionTimeLimit" in cluster.login.run("squeue").stdout, "the job's reason")


def a_parallel_job_hangs(cluster):
    racks = cluster.nodes[:2], cluster.nodes[2:]
    for own, other in (racks, racks[::-1]):
        for node in own:
            node.block(other, node.address)


def jobs_fail_on_some_nodes(cluster):
    for host in cluster.members:
        if host.name != "n3":
            host.write("/opt/solver/env.sh", "export SOLVER_HOME=/opt/solver\n")
    cluster.login.write("setup.sh", "#!/bin/bash\nsource /opt/solver/env.sh\n")


def i_have_a_log(cluster):
    folder = "/tmp/" + "x" * 90
    cluster.login.run("mkdir", folder)
    failure = cluster.login.run(
        "python3", "-c", "import multiprocessing; multiprocessing.Manager()", env={"TMPDIR": folder}
    )
    cluster.login.write("job.err", failure.stderr)


def i_look_after_a_cluster(cluster):
    cluster.login.coordinator("run", "--nodes", "all", check=True)
    cluster.nodes[1].tmpfs("/tmp", "mode=1777,nr_inodes=1")


def sections():
    _, *parts = re.split(r"^## ", (ROOT / "docs/troubleshooting.md").read_text(), flags=re.M)
    return {part.split("\n")[0].lower().replace(" ", "_"): part for part in parts}


def commands_in(text):
    for block in re.findall(r"```console\n(.*?)```", text, flags=re.S):
        yield from re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, flags=re.M)


def without_chance(text):
    """Ports are drawn at random, and a traceback's length depends on the Python."""
    return re.sub(r'(?<="port": )\d+|(?<=job\.err:)\d+', "N", text)


@pytest.mark.parametrize("problem", sections())
def test_the_page_shows_what_the_commands_print(open_lab, problem):
    page = sections()[problem]
    readme = dict(commands_in((ROOT / "README.md").read_text()))
    commands = list(commands_in(page))
    assert commands
    with open_lab(Slurm, nodes=4) as cluster:
        globals()[problem](cluster)
        for command, shown in commands:
            printed = without_chance(cluster.login.run("sh", "-c", command).stdout)
            for excerpt in (shown, readme.get(command, shown)):
                flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
                assert doctest.OutputChecker().check_output(without_chance(excerpt), printed, flags), printed


def test_the_readme_shows_only_commands_that_are_run_here():
    in_readme = dict(commands_in((ROOT / "README.md").read_text()))

    assert in_readme
    assert set(in_readme) <= {command for page in sections().values() for command, _ in commands_in(page)}
