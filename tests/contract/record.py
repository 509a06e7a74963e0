"""Records a release's interface and run folders. Run it as root, in that release's checkout and environment:

    PYTHONPATH=. python PATH/TO/record.py DESTINATION [PART...]

Everything is written inside the labs, so it holds their names and paths alone. Keys are not kept:
tests/contract/support.py makes new ones.
"""

import json
import shutil
import sys
from pathlib import Path

import click
from rewriting import rewrite

from coordinator import cli
from coordinator.packing import zipapp
from tests.lab import Condor, Lab, Pbs, Slurm

OUT = Path(sys.argv[1])
REPLAY = Path("tests/coordinator/schedulers")
QUICK = ("--dial-timeout", "3")
GENERATE = ("generate", "--port", "23456", "--account", "physics", *QUICK)
BRIEF = ("--nodes", "n1", "--probes", "addresses")


def keep_run(login, name):
    shutil.copytree(login.path(name), OUT / "runs" / name, ignore=shutil.ignore_patterns("private"))
    report = login.report("report", name)
    print(name, report.states, report.codes())


def keep_generated(login, name, *options, **how):
    login.coordinator(*GENERATE, "--dir", "run", *options, check=True, **how)
    keep_without_keys(login.path("run"), OUT / "generated" / name)
    shutil.rmtree(login.path("run"))


def keep_without_keys(source, folder):
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("collector.pem"))
    keys = json.loads((folder / "private/keys.json").read_text())
    rewrite(folder, {key: f"example-{name}" for name, key in keys.items()})


def options():
    def described(parameter):
        takes = "flag" if getattr(parameter, "is_flag", False) else "value"
        return {
            "takes": "values" if parameter.multiple or parameter.nargs < 0 else takes,
            "required": parameter.required,
            "choices": list(getattr(parameter.type, "choices", ())),
        }

    commands = {}
    for name in cli.COMMANDS:
        parameters = cli.coordinator.get_command(None, name).params
        commands[name] = {
            "arguments": [described(p) for p in parameters if isinstance(p, click.Argument)],
            "options": {o: described(p) for p in parameters if isinstance(p, click.Option) for o in p.opts},
        }
    lines = [f" {json.dumps(name)}: {json.dumps(command)}" for name, command in commands.items()]
    (OUT / "commands.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    rows = [line for line in Path("docs/findings.md").read_text().splitlines() if line.startswith("| `")]
    codes = [code for row in rows if "." in (code := row.split("`")[1])]
    (OUT / "codes.txt").write_text("\n".join(sorted(codes)) + "\n")
    (OUT / "agent.pyz").write_bytes(zipapp())


def condor():
    with Condor(nodes=2) as pool:
        pool.login.block(source=pool.nodes[1], address="10.1.0.1")
        pool.login.coordinator("run", "--nodes", "all", "--dir", "condor", *QUICK)
        keep_run(pool.login, "condor")
        keep_generated(pool.login, "condor", *BRIEF)


def slurm():
    with Slurm(nodes=3) as cluster:
        login = cluster.login
        login.block(source=cluster.nodes[1], ports=23456)
        login.root("scontrol", "update", "nodename=n3", "state=drain", "reason=bad DIMM")
        login.coordinator("run", "--nodes", "all", "--port", "23456", "--dir", "slurm", *QUICK)
        keep_run(login, "slurm")
        keep_generated(login, "slurm", "--nodes", "n1,n2", "--idle-hold", "1")


def openpbs():
    with Pbs(nodes=2) as cluster:
        cluster.login.block(source=cluster.nodes[1], ports=23456)
        cluster.login.coordinator("run", "--nodes", "n1,n2", "--port", "23456", "--dir", "openpbs", *QUICK)
        keep_run(cluster.login, "openpbs")


def replayed():
    """PBS and Torque, whose commands are replayed. The job script really runs."""
    held = {"job_state": "H", "Exit_status": -10, "run_count": 21}
    for name, flavour, fault in (("pbs", "openpbs", held), ("torque", "torque", {"exit_status": -10})):
        with Lab() as lab:
            login = lab.host("login", eth0="10.1.0.1/24")
            for path in (REPLAY / "fixtures").glob("*.txt"):
                login.write(f"bin/fixtures/{path.name}", path.read_bytes())
            for command in ("qsub", "qstat", "qdel", "qselect", "pbsnodes"):
                login.write(f"bin/{command}", (REPLAY / "replayed_pbs.py").read_bytes(), 0o755)
            scenario = {"flavour": flavour, "history": True, "nodes": {"n1": {}, "n2": fault}}
            login.write("bin/scenario.json", json.dumps(scenario))
            env = {"PATH": "/home/alice/bin:" + login.environment["PATH"]}
            words = ("--nodes", "n1,n2,pbn2", "--probes", "addresses", "--address", "127.0.0.1", *QUICK)
            login.coordinator("run", *words, "--timeout", "20", "--dir", name, env=env)
            keep_run(login, name)
            if name == "pbs":
                keep_generated(login, name, *BRIEF, "--address", "127.0.0.1", env=env)


def pilots():
    with Lab() as lab:
        login = lab.host("login", eth0="10.1.0.1/24")
        nodes = [lab.host(f"n{n}", eth0=f"10.1.0.1{n}/24", dialback=False) for n in (1, 2)]
        login.listen(50000)
        login.block(source=nodes[1], ports=50000, how="prohibit")
        login.coordinator("generate", "--pilots", "--dir", "pilots", check=True)
        server = login.start("coordinator", "serve", "pilots")
        server.stderr.readline()
        for node in nodes:
            node.write("agent.pyz", zipapp())
            node.write("pilot.json", login.read("pilots/private/pilot.json"))
            node.run("python3", "agent.pyz", "check", "10.1.0.1:50000", "--run", "pilot.json", *QUICK)
        server.terminate()
        server.wait()
        keep_run(login, "pilots")
        words = ("--pilots", "--address", "127.0.0.1", "--port", "23456", "--dir", "run")
        login.coordinator("generate", *words, check=True)
        keep_without_keys(login.path("run"), OUT / "generated/pilots")


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    for part in (options, condor, slurm, openpbs, replayed, pilots):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part()
