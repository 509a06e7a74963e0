"""Two LSF sites and jobs for them. volclava judges them, and CI replays what it printed."""

from tests.lab import wait_until
from tests.lab.job_scripts import BODY
from tests.lab.lsf import queue

NEVER, REJECTED, CLOSED = "sched.never-matches", "sched.rejected", "sched.queue-closed"
QUEUES = (
    queue("short", "RUNLIMIT = 1 10", "PROCLIMIT = 2", "MEMLIMIT = 500", "HOSTS = odd")
    + queue("big", "PROCLIMIT = 3 6")
    + queue("single", "UJOB_LIMIT = 1")
    + queue("whole", "EXCLUSIVE = Y")
    + queue("private", "USERS = root")
    + queue("stopped")
    + queue("closed")
)

# Directives, the code of check's finding, what it quotes, and the line that it gives.
SCRIPTS = [
    (["-n 4 -W 48:00", '-R "span[ptile=2] rusage[mem=10]"'], None, "", ""),
    (["-q short -W 10 -M 500 -m odd"], None, "", ""),
    (["-q big -n 2,4"], None, "", ""),
    (["-q big"], None, "", ""),
    (["-q whole -x", '-R "select[big && mem>1]"'], None, "", ""),
    (["-R big"], None, "", ""),
    (["-q short -W 2:00 -n 3"], NEVER, "RUNLIMIT 10.0 min", "-q short -W 0:10 -n 2"),
    (["-q short", "-M 4000"], NEVER, "MEMLIMIT 512000 K", "-M 500"),
    (["-q big", "-n 2"], NEVER, "PROCLIMIT 3 3 6", "-n 3"),
    (["-q single", "-n 2"], NEVER, "JL/U 1", "-n 1"),
    (["-n 7"], NEVER, "room for 6", "-n 6"),
    (["-n 3", '-R "span[hosts=1]"'], NEVER, "2 job slots", "-n 2"),
    (["-n 4", '-R "span[ptile=1]"'], NEVER, "room for 3", "-n 3"),
    (["-n 4", '-R "select[big]"'], NEVER, "1 fitting node", "-n 2"),
    (["-q short", '-R "select[big] span[hosts=1]"'], NEVER, "select[big]", '-R "span[hosts=1]"'),
    (['-R "rusage[mem=64000000]"'], NEVER, "the largest has", "rusage[mem="),
    (['-R "select[bgi]"'], REJECTED, "Unknown resource", "Delete line 2."),
    (["-q short", "-m n2"], REJECTED, "n[1,3]", "Delete line 3."),
    (["-W 1:30:00"], REJECTED, "-W 1:30:00", "-W 1:30"),
    (["-x"], REJECTED, "-x", "Delete line 2."),
    (["-q private"], REJECTED, "USERS: root", "-q normal"),
    (["-q closed"], REJECTED, "Closed:Active", "-q normal"),
    (["-q nope"], REJECTED, "you may use: normal, short, big, single, whole", "-q normal"),
    (["-q stopped"], CLOSED, "Open:Inact", "-q normal"),
    (["-e logs/job.err"], "script.no-folder", "-e logs", "mkdir -p "),
]

# A job's options and command, the sign that it has settled, and explain's first finding with words of it.
JOBS = {
    "healthy": ("-o out.%J", "true", "Done succ", None, ""),
    "failing": ("-e err.%J", "python3 -c 'import absent_solver'", "Exited", "env.", "absent_solver"),
    "slow": ("-W 1", "sleep 100", "Exited", "job.killed", "#BSUB -W"),
    "unmatched": ("-q short -R big", "true", "resource requirements", NEVER, "select"),
    "hungry": ("-R rusage[mem=64000000]", "true", "(mem)", "sched.busy", "rusage"),
    "held": ("-H", "true", "suspended by", "sched.held", "bresume"),
    "stopped": ("-q stopped", "true", "inactivated", CLOSED, "bqueues"),
    "returned": ("-m n3 -E false", "true", "Pending: ", "sched.start-failed", "-E"),
}

# What `run` should find on each node once `break_nodes` has run.
CAUSES = {
    "n1": set(),
    "n2": {"sched.busy"},
    "n3": {"sched.node-offline"},
    "n4": {"node.user-unknown"},
    "n5": {"sched.start-failed"},
    "n6": {"sched.node-offline"},
    "n7": {"sched.never-matches"},
}
PICKY = '-R "select[hname!=n7]"'
PRE_EXEC = queue("checked", "PRE_EXEC = test ! -e /etc/broken")


def script(*options, body=BODY):
    return "#!/bin/bash\n" + "".join(f"#BSUB {option}\n" for option in (*options, "-o job.%J.out")) + body


def close_queues(lsf):
    lsf.login.root("badmin", "qinact", "stopped")
    lsf.login.root("badmin", "qclose", "closed")


def submit_jobs(lsf):
    """Returns their ids, by name, once all have settled."""
    ids = {name: lsf.submit(job[1], "-J", name, *job[0].split()) for name, job in JOBS.items()}
    for name, job in ids.items():
        wait_until(lambda name=name, job=job: JOBS[name][2] in lsf.story(job), name, timeout=120)
    return ids


def break_nodes(lsf):
    """Returns the id of the job that fills n2."""
    busy, closed, no_user, unfit, stopped = lsf.nodes[1:6]
    hog = lsf.submit("sleep 300\n", "-n", "2", "-m", busy.name)
    lsf.login.root("badmin", "hclose", closed.name)
    no_user.root("sed", "-i", "/alice/d", "/etc/passwd")
    unfit.write("/etc/broken", "")
    lsf.stop(stopped)

    def is_staged():
        states = dict(line.split()[:2] for line in lsf.login.run("bhosts", "-w").stdout.splitlines())
        return states[busy.name] == "closed_Full" and states[stopped.name] != "ok"

    wait_until(is_staged, "LSF to see the faults", timeout=120)
    return hog
