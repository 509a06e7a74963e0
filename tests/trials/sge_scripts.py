"""Trials of `check`: a seed draws a queue and a job script, and real Grid Engine is the judge."""

import random

from tests.lab import GridEngine
from tests.lab.job_scripts import BODY, judged
from tests.trials.job_scripts import account, draw

QUEUE = {
    "h_rt": ["00:02:00", "01:00:00"],
    "h_vmem": ["1G"],
    "slots": ["1", "4"],
    "hostlist": ["n1"],
    "pe_list": ["NONE", "mpi"],
    "user_lists": ["NONE", "NONE", "arusers"],
    "initial_state": ["enabled", "enabled", "disabled"],
    "shell": ["/bin/bash", "/bin/sh"],
    "shell_start_mode": ["unix_behavior"],
}
SCRIPT = {
    "-l h_rt": ["60", "00:30:00", "48:00:00", "2h"],
    "-l h_vmem": ["500M", "4G", "1GB"],
    "-l mem_free": ["10M", "9000G"],
    "-pe": ["smp 2", "smp 16", "mpi 4", "mpi 64", "openmp 2"],
    "-S": ["/bin/bash", "/bin/bash", "/bin/csh"],
    "-t": ["1", "0-1"],
    "-N": ["run", "2nd"],
    "-o": ["{name}/"],
}


def mistake(sge, seed):
    """What went against dialback, with an account of the trial; empty if nothing did."""
    choose, name = random.Random(seed), f"seed{seed}"
    queue = draw(choose, QUEUE, 0.3)
    drawn = (each if each.startswith("-l") else each.replace("=", " ") for each in draw(choose, SCRIPT, 0.3))
    text = (
        "#!/bin/bash\n" + "".join(f"#$ {each.format(name=name)}\n" for each in (f"-q {name}", *drawn)) + BODY
    )
    sge.add_queue(name, **dict(each.split("=") for each in queue))

    outcome = judged(sge, text)

    sge.admin("qconf", "-dq", name)
    return account(*outcome, f"queue {queue}\n{text}")


def try_seeds(seeds):
    with GridEngine() as sge:
        for seed in seeds:
            yield seed, mistake(sge, seed)
