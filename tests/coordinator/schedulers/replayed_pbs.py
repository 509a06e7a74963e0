#!/usr/bin/env -S python3 -S
"""Stands in for PBS's commands where there is no PBS: replays recorded output, and runs the job script here.

It is linked to under each command's name, beside a scenario.json that holds:
  flavour   "openpbs" or "torque"
  nodes     by name, what befalls a job there: {} runs it; anything else is shown as its attributes instead
  history   whether finished jobs are remembered
  hang      how many of the first calls of qstat -f never answer
"""

import itertools
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

HOME = Path(sys.argv[0]).parent
FIXTURES = Path(__file__).resolve().with_name("fixtures")
SCENARIO = json.loads((HOME / "scenario.json").read_text())
IS_TORQUE = SCENARIO["flavour"] == "torque"


def recorded(name):
    return (FIXTURES / f"{SCENARIO['flavour']}-{name}.txt").read_text()


def jobs():
    return {path.stem: json.loads(path.read_text()) for path in sorted(HOME.glob("*.job"))}


def pbsnodes(_):
    free, *others = re.split(r"\n(?=pbn\d)", recorded("pbsnodes"))
    print(*(free.replace("pbn1", name) for name in SCENARIO["nodes"]), *others, sep="\n")


def qsub(words):
    options = dict(itertools.pairwise(words))
    node = re.search(r"(?:host|nodes)=(\w+)", " ".join(words))[1]
    number = len(jobs()) + 1
    outcome = SCENARIO["nodes"][node]
    (HOME / f"{number}.job").write_text(
        json.dumps({"Job_Name": options["-N"], "exec_host": f"{node}/0", **outcome})
    )
    if not outcome:
        (HOME / "nodefile").write_text(f"{node}.cluster\n")
        env = {
            "PATH": os.environ["PATH"],
            "PBS_JOBNAME": options["-N"],
            "PBS_NODEFILE": str(HOME / "nodefile"),
        }
        with open(options["-o"], "w") as out, open(options["-e"], "w") as err:
            subprocess.run(["/bin/sh", words[-1]], env=env, stdout=out, stderr=err)
    print(f"{number}.pbhead")


def qstat(words):
    if words == ["--version"]:
        return (
            print("Version: 6.1.3\nCommit: 0", file=sys.stderr)
            if IS_TORQUE
            else print("pbs_version = 23.06.06")
        )
    if words == ["-Bf"]:
        return print("Server: pbhead\n    server_state = Active")
    if (HOME / "calls").read_text().count("qstat -f") <= SCENARIO.get("hang", 0) and words[0].startswith(
        "-f"
    ):
        time.sleep(60)
    ids = [word for word in words if word[0].isdigit()]
    if IS_TORQUE and ("-x" in words or "-fw" in words):
        sys.exit("qstat: invalid option")
    if "-x" in words and not SCENARIO.get("history"):
        return print(f"qstat: PBS is not configured to maintain job history {ids[0]}", file=sys.stderr)
    for identifier in ids:
        job = jobs().get(identifier.partition(".")[0])
        if job is None or not ("job_state" in job or IS_TORQUE or "-x" in words):
            print(f"qstat: Unknown Job Id {'Error ' * IS_TORQUE}{identifier}", file=sys.stderr)
            continue
        text = recorded("qstat-finished").replace("61.pbhead", identifier)
        for name, value in job.items():
            text = re.sub(rf"(?m)^    {name} = .*\n", "", text).rstrip() + f"\n    {name} = {value}\n"
        print(text)
    return None


def qselect(_):
    print(*(f"{number}.pbhead" for number, job in jobs().items() if "job_state" in job), sep="\n")


def qdel(words):
    for identifier in words:
        (HOME / f"{identifier.partition('.')[0]}.job").rename(HOME / f"{identifier}.deleted")


if __name__ == "__main__":
    command = Path(sys.argv[0]).name
    with (HOME / "calls").open("a") as calls:
        print(command, json.dumps(sys.argv[1:]).strip('["]').replace('", "', " "), file=calls)
    globals()[command](sys.argv[1:])
