"""Trials of `check`: a seed draws a site's policy and a job script, and real Slurm is the judge."""

import random

from tests.lab import AccountedSlurm, wait_until
from tests.lab.job_scripts import BODY, judged

CONFIG = "SelectTypeParameters=CR_CPU_Memory\nDefMemPerCPU=100"
PARTITION = {
    "MaxTime": ["2", "60"],
    "MaxNodes": ["2"],
    "MinNodes": ["2"],
    "MaxMemPerNode": ["1000"],
    "State": ["UP", "UP", "DOWN", "DRAIN"],
    "AllowAccounts": ["lab", "lab", "root,lab", "staff"],
}
QOS = {
    "MaxWall": ["10"],
    "MaxTRESPerJob": ["cpu=4", "node=2"],
    "MaxTRESPerUser": ["cpu=5"],
    "Flags": ["DenyOnLimit"],
}
SCRIPT = {
    "--time": ["1", "30", "48:00:00"],
    "--nodes": ["1", "2", "4"],
    "--ntasks": ["2", "4", "16"],
    "--cpus-per-task": ["1", "2", "8"],
    "--mem": ["200M", "2G", "64G"],
    "--array": ["1"],
    "--output": ["{name}/%j.out"],
}


def draw(choose, table, share):
    return [f"{key}={choose.choice(values)}" for key, values in table.items() if choose.random() < share]


def mistake(slurm, seed):
    """What went against dialback, with an account of the trial; empty if nothing did."""
    choose, name = random.Random(seed), f"seed{seed}"
    partition, qos = draw(choose, PARTITION, 0.3), draw(choose, QOS, 0.3)
    options = [f"--partition={name}", f"--qos={name}", *draw(choose, SCRIPT, 0.35)]
    text = "#!/bin/bash\n" + "".join(f"#SBATCH {each.format(name=name)}\n" for each in options) + BODY
    slurm.sacctmgr(" ".join(["add qos", name, *qos]), f"modify user alice set qos+={name}")
    slurm.login.root("scontrol", "create", f"PartitionName={name}", "Nodes=n[1-3]", *partition)
    known = ("scontrol", "show", "assoc_mgr", "flags=qos")
    wait_until(
        lambda: f"QOS={name}(" in slurm.login.root(*known).stdout, "the controller to learn of the QOS"
    )

    report, runs, runs_once_mended = judged(slurm, text)

    wait_until(lambda: not slurm.jobs(), "the jobs to end")
    slurm.login.root("scontrol", "delete", f"PartitionName={name}")
    return account(report, runs, runs_once_mended, f"partition {partition}, QOS {qos}\n{text}")


def account(report, runs, runs_once_mended, trial):
    mistakes = {
        "false comfort": not runs and report.exit == 0,
        "false alarm": runs and report.exit != 0,
        "failed remedy": not runs_once_mended,
    }
    first = next((kind for kind, is_made in mistakes.items() if is_made), "")
    fixes = "\n".join(f"{each['code']}: {each['summary']}\n{each['fix']}" for each in report.findings)
    return first and f"{first}: {trial}{fixes}"


def try_seeds(seeds):
    with AccountedSlurm(config=CONFIG) as slurm:
        slurm.sacctmgr("add account staff")
        for seed in seeds:
            yield seed, mistake(slurm, seed)
