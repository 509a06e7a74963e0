"""What `check` adds to the scheduler's own commands.

In the lab, on Slurm with accounting, it checks a script that asks for too much time and too many tasks. A
wrapper before each of Slurm's commands notes when that starts and ends. The figure is the median, over the
rounds, of the whole process's time less that of those commands.
"""

import compileall
import statistics

from scripts.bench.figures import METER, Figure, Usage
from tests.lab import AccountedSlurm
from tests.lab.machine import CHECKOUT

ROUNDS = 5
SCRIPT = "#!/bin/bash\n#SBATCH --time=48:00:00\n#SBATCH --nodes=1 --ntasks=16\n./solve\n"
WRAPPER = """#!/bin/bash
began=$EPOCHREALTIME
"/usr/bin/${0##*/}" "$@"
status=$?
echo "$began $EPOCHREALTIME" >>/home/alice/times
exit $status
"""


def measure() -> list[Figure]:
    for package in ("agent", "coordinator", "probes"):  # a host of the lab cannot write bytecode
        compileall.compile_dir(CHECKOUT / package, quiet=2)
    rounds = []
    with AccountedSlurm() as slurm:
        login = slurm.login
        login.write("job.sh", SCRIPT)
        for command in ("sbatch", "scontrol", "sacctmgr", "sinfo"):
            login.write(f"/opt/lab/bin/{command}", WRAPPER, mode=0o755)
        for _ in range(ROUNDS):
            login.write("times", "")
            done = login.run(*METER, "coordinator", "check", "job.sh")
            if done.returncode != 1:
                raise RuntimeError(f"check said {done.stdout}{done.stderr}")
            spans = [line.split() for line in login.read("times").splitlines()]
            commands = sum(float(end) - float(start) for start, end in spans)
            usage = Usage.printed_by(done.stderr)
            rounds.append((usage.wall - commands, commands, usage.cpu))
    added, commands, cpu = map(statistics.median, zip(*rounds, strict=True))
    detail = f"{len(spans)} commands took {commands:.2f} s; {cpu:.2f} s of CPU in all"
    return [Figure("time that check adds", added, 1.0, "s", detail)]
