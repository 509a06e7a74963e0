"""A PBS site and jobs for it. Real OpenPBS judges them, and CI replays what it printed of the site."""

from tests.lab.job_scripts import BODY

QUEUE = "create queue {} enabled=true,started=true,queue_type={}"
SITE = "\n".join(
    [
        "set server job_history_enable=true",
        QUEUE.format("short", "e,resources_max.walltime=00:02:00,resources_max.nodect=2"),
        QUEUE.format("big", "e,resources_min.nodect=3"),
        QUEUE.format("single", 'e,max_run_res.ncpus="[u:PBS_GENERIC=1]"'),
        QUEUE.format("private", "e,acl_user_enable=true,acl_users=bob"),
        QUEUE.format("route", "r,route_destinations=short"),
        "create queue stopped enabled=true,started=false,queue_type=e",
        "set node n3 queue=private",
    ]
)
NEVER, REJECTED, CLOSED = "sched.never-matches", "sched.rejected", "sched.queue-closed"

# Directives, the code of the finding, what it quotes, and the line that it gives.
CASES = [
    (["-l select=2:ncpus=2", "-l walltime=48:00:00"], None, "", ""),
    (["-l select=4:ncpus=1"], None, "", ""),
    (["-q route -l walltime=120"], None, "", ""),
    (["-l select=1:ncpus=1+1:ncpus=64"], NEVER, "2 CPUs", "-l select=1:ncpus=1+1:ncpus=2"),
    (["-l select=5:ncpus=2"], NEVER, "4 CPUs", "-l select=2:ncpus=2"),
    (["-l select=3:ncpus=1", "-l place=scatter"], NEVER, "room for 2", "-l select=2:ncpus=1"),
    (["-l select=1:host=n9"], NEVER, "n[1-2]", "-l select=1:host=n1"),
    (["-q short -l walltime=48:00:00,select=4"], NEVER, "nodect = 2", "-l walltime=00:02:00 -l select=2"),
    (["-q route", "-l walltime=1:00:00"], NEVER, "queue short has", "-l walltime=00:02:00"),
    (["-q big", "-l select=1:ncpus=1"], NEVER, "resources_min.nodect = 3", "-l select=3:ncpus=1"),
    (["-q single", "-l select=1:ncpus=2"], NEVER, "PBS_GENERIC=1", "-l select=1:ncpus=1"),
    (["-q private"], REJECTED, "acl_users = bob", "-q workq"),
    (["-q nope"], REJECTED, "you may use: workq, short, big, single, route", "-q workq"),
    (["-q stopped"], CLOSED, "started = False", "-q workq"),
    (["-l select=1:ncpus=1", "-l mem=1gb"], REJECTED, "-l mem=1gb", "Delete line 3."),
    (["-o logs/job.out"], "script.no-folder", "-o logs", "mkdir -p "),
]


def script(*options, body=BODY):
    return "#!/bin/bash\n" + "".join(f"#PBS {option}\n" for option in options) + body


def named(value):
    return " ".join(value) if isinstance(value, list) else ""
