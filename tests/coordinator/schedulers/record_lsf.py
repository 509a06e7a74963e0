"""Records what volclava prints of the sites in lsf_cases.py, and replays it.

As root:  python -m tests.coordinator.schedulers.record_lsf
In a recording, `$` starts a command, `!` a line of its standard error, and `?` its exit status.
"""

import re
import shlex
from pathlib import Path

from coordinator.schedulers.lsf import dialect
from coordinator.schedulers.lsf.replies import JOB_FORMAT
from tests.coordinator.schedulers import lsf_cases as cases
from tests.lab import Lsf, wait_until

FIXTURES = Path(__file__).with_name("fixtures")
SITE = ["bhosts -w -X", "bhosts -w", "lshosts -w", "bqueues -l", "bqueues -w -u alice", "bmgroup -w -r"]
OF_A_JOB = [f"bjobs -a -o '{JOB_FORMAT}'", "bjobs -UF", "bjobs -UF -p", "bhist -n 10 -l", "bhist -l"]

# A command that names several jobs gets their answers in a row. bsub runs the script of n1 here.
STAND_IN = """#!/bin/sh
echo "${0##*/} $*" >>"${0%/*}/calls"
answer() {
    case $1 in
CASES
    *) echo "not recorded: $1" >&2; return 99 ;;
    esac
}
case "${0##*/} $*" in
bkill*) : >"${0%/*}/killed"; exit ;;
bjobs*-J*) answer "bjobs -J absent"; exit ;;
bsub*)
    cat >"${0%/*}/script"
    [ "$4" != n1 ] || LSB_JOBNAME=$2 LSB_MCPU_HOSTS="n1 1" sh "${0%/*}/script"
    answer "bsub -J probe -q checked -m $4"; exit ;;
esac
command=${0##*/}
while [ $# -gt 0 ] && case $command:$1 in *-n:* | *:[!0-9]*) ;; *) false ;; esac; do
    command="$command $1"; shift
done
[ $# -gt 0 ] || { answer "$command"; exit; }
for job; do
    if [ -e "${0%/*}/killed" ]; then echo "Job <$job> is not found" >&2; else answer "$command $job"; fi
done
"""


def recorded(name):
    """By command, without its quotes: output, error and status."""
    parts = re.split(r"(?m)^\$ (.*)\n", (FIXTURES / f"volclava-{name}.txt").read_text())
    return {
        " ".join(shlex.split(command)): (
            re.sub(r"(?m)^[!?] .*\n", "", text),
            "".join(re.findall(r"(?m)^! (.*\n)", text)),
            "".join(re.findall(r"(?m)^\? (\d+)", text)) or "0",
        )
        for command, text in zip(parts[1::2], parts[2::2], strict=True)
    }


def install(folder, answers):
    """Puts commands in `folder` that give these answers."""
    lines = (
        "{}) printf %s {}; printf %s {} >&2; return {} ;;".format(*map(shlex.quote, (command, *answer)))
        for command, answer in answers.items()
    )
    (folder / "bsub").write_text(STAND_IN.replace("CASES", "\n".join(lines)))
    (folder / "bsub").chmod(0o755)
    for name in ("bjobs", "bhist", "bhosts", "bkill", "bmgroup", "bqueues", "lshosts"):
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to("bsub")


def entry(command, done):
    errors = "".join(f"! {line}\n" for line in done.stderr.splitlines())
    return f"$ {command}\n{done.stdout}{errors}" + f"? {done.returncode}\n" * bool(done.returncode)


def record(lsf, name, commands, before=""):
    entries = (entry(command, lsf.login.run(*shlex.split(command))) for command in commands)
    (FIXTURES / f"volclava-{name}.txt").write_text(before + "".join(entries))


def record_queues():
    with Lsf(config=cases.QUEUES) as lsf:
        cases.close_queues(lsf)
        array = lsf.submit("test $(hostname) != n2\n", "-J", "part[1-24]")
        wait_until(lambda: not lsf.jobs(), timeout=200)
        ids = cases.submit_jobs(lsf)
        commands = [*SITE, *(f"lshosts -w -R select[{name}]" for name in ("big", "bgi")), "bjobs -a -w"]
        commands += [f"{command} {job}" for job in (*ids.values(), "999") for command in OF_A_JOB[:4]]
        commands += [f"cat err.{ids['failing']}", f"cat out.{ids['healthy']}", "bjobs -p", "bhosts -w n3"]
        record(lsf, "queues", [*commands, f"bjobs -UF {array}"])


def record_faults():
    with Lsf(nodes=7, config=cases.PRE_EXEC) as lsf:
        cases.break_nodes(lsf)
        script = "".join(f"#BSUB {each}\n" for each in dialect.options(dialect.parse(cases.PICKY))) + "true\n"
        submissions = [f"bsub -J probe -q checked -m {node}" for node in lsf.nodes]
        before = "".join(entry(each, lsf.login.run(*each.split(), input=script)) for each in submissions)
        ids = re.findall(r"Job <(\d+)>", before)
        for job in ids[3:5]:
            wait_until(lambda job=job: "Pending: " in lsf.story(job))
        commands = [f"{command} {job}" for job in ids for command in (*OF_A_JOB[:3], OF_A_JOB[4])]
        record(lsf, "faults", [*SITE, "bjobs -J absent", *commands], before)


if __name__ == "__main__":
    record_queues()
    record_faults()
