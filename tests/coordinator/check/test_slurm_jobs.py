"""`check` and `run` on Slurm with accounting. The judge is what Slurm does with the real job."""

import contextlib
import shlex

import pytest

from tests.lab import AccountedSlurm, Slurm, wait_until
from tests.lab.job_scripts import BODY, assert_agrees, judged, really_runs
from tests.support import QUICK, alarms, evidence_of
from tests.trials.job_scripts import mistake

PARTITIONS = """
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
PartitionName=two Nodes=n[1-3] MaxNodes=2 MaxTime=60
PartitionName=tiny Nodes=n[1-2] MaxTime=2
PartitionName=large Nodes=n[1-3] MinNodes=3
PartitionName=stopped Nodes=n[1-3] State=DOWN
PartitionName=closed Nodes=n[1-3] State=DRAIN
"""
WITH_ACCOUNTS = """
PartitionName=staff Nodes=n[1-3] AllowAccounts=staff
PartitionName=family Nodes=n[1-3] AllowAccounts=limited
PartitionName=capped Nodes=n[1-3] MaxMemPerNode=1000
GresTypes=gpu
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
NodeName=cloud[1-2] CPUs=2 RealMemory=4096 State=CLOUD Features=cloud
PartitionName=burst Nodes=n1,cloud[1-2]
SuspendProgram=/bin/true
ResumeProgram=/bin/true
SuspendTime=3600
"""
ACCOUNTS = (
    "add qos brief MaxWall=3",
    "add qos small MaxTRESPerJob=cpu=2",
    "add qos single MaxTRESPerUser=cpu=1",
    "add qos strict MaxWall=10 Flags=DenyOnLimit",
    "add qos long Flags=PartitionTimeLimit",
    "add qos vip",
    "add account staff",
    "add account limited MaxWall=20 GrpTRES=node=1",
    "add account child parent=limited",
    "add user alice account=limited,child",
    "modify user alice set qos=normal,brief,small,single,strict,long",
)
NEVER, REJECTED, CLOSED = "sched.never-matches", "sched.rejected", "sched.queue-closed"


@pytest.fixture(scope="module")
def slurm(open_lab):
    with open_lab(AccountedSlurm, config=PARTITIONS + WITH_ACCOUNTS) as cluster:
        cluster.sacctmgr(*ACCOUNTS)
        cluster.login.root("scontrol", "update", "partition=short", "nodes=n[1-3]")
        cluster.login.root("scontrol", "update", "partition=capped", "qos=brief")
        yield cluster


def script(*options, body=BODY):
    return "#!/bin/bash\n" + "".join(f"#SBATCH {option}\n" for option in options) + body


@pytest.mark.parametrize(
    ("options", "code", "quoted"),
    [
        (["-p two -t 1:00:00 -N 2 -n 4"], None, ""),
        (["-p two -t 48:00:00 -N 4"], NEVER, "MaxTime=01:00:00"),
        (["-p two", "--time=2-0"], NEVER, "MaxTime=01:00:00"),
        (["-p two", "-t 2-0", "--time-min=10"], None, ""),
        (["-p two", "-t 2-0", "--qos=long"], None, ""),
        (["-p tiny,two", "-t 30"], None, ""),
        (["-N 1", "-n 16"], NEVER, "2 CPUs"),
        (["-p two", "-n 6"], NEVER, "MaxNodes=2"),
        (["--mem=64G"], NEVER, "4,096 MiB"),
        (["-p large", "-N 1"], NEVER, "MinNodes=3"),
        (["-p large"], None, ""),
        (["-p capped", "-t 10", "--mem=2G"], NEVER, "QOS brief has MaxWall=00:03:00"),
        (["-q small", "-n 4"], NEVER, "cpu=2"),
        (["-q single", "-c 2"], NEVER, "cpu=1"),
        (["-q strict", "-t 20"], NEVER, "MaxWall=00:10:00"),
        (["-A limited", "-t 30"], NEVER, "account limited has MaxWall=20"),
        (["-A child", "-N 2"], NEVER, "account limited has GrpTRES node=1"),
        (["-A child", "-p family", "-t 20"], None, ""),
        (["-p staff"], REJECTED, "AllowAccounts=staff"),
        (["-p closed"], REJECTED, "State=DRAIN"),
        (["-p nope"], REJECTED, "you may use: short, two"),
        (["-p stopped"], CLOSED, "State=DOWN"),
        (["-t 5", "-A staff"], REJECTED, "Invalid account"),
        (["-t 5", "-q vip"], REJECTED, "Invalid qos"),
        (["-t 5", "--clusters=other"], REJECTED, "No cluster 'other'"),
        (["-n 1", "--gpus-per-task=1"], NEVER, "more than 0 GPUs"),
        (["-t 5 --memory=1G"], REJECTED, "unrecognized option"),
        (["-o made/by/slurm/%j.out"], None, ""),
        (["-D nowhere", "-o /home/alice/%j.out"], "script.no-folder", "-D nowhere"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_the_verdict_is_what_slurm_does_and_the_fix_works(slurm, options, code, quoted):
    assert_agrees(slurm, script(*options), code, quoted)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (script("-t 5").replace("\n", "\r\n"), "script.crlf"),
        ("\ufeff" + script("-t 5"), "job.cannot-exec"),
        (script("-t 5").partition("\n")[2], REJECTED),
        (script("-t 5").replace("bash", "tcsh"), "env.prelude-failed"),
    ],
    ids=["crlf", "bom", "no first line", "tcsh"],
)
def test_a_script_that_cannot_be_run_as_it_was_saved(slurm, text, code):
    assert_agrees(slurm, text, code)


@pytest.mark.parametrize("seed", range(1, 5))
def test_a_drawn_policy_and_script(slurm, seed):
    assert mistake(slurm, seed) == ""


@pytest.mark.parametrize(
    ("option", "codes"),
    [
        ("-i job.sh", set()),
        ("-i none", set()),
        ("-i nosuch", {"transfer.input-missing"}),
        ("-o %x/%j.out", {"script.no-folder"}),  # the job's name is that of the script, which is no folder
    ],
)
def test_a_file_that_the_job_cannot_open(slurm, option, codes):
    report, runs, _ = judged(slurm, script(option))

    assert (runs, alarms(report)) == (not codes, codes), report


def test_login_scripts_that_fail_stop_only_a_job_that_has_export(open_lab):
    strict = "SchedulerParameters=batch_sched_delay=0,sched_interval=1,no_env_cache"  # as Slurm 26 always is
    with open_lab(AccountedSlurm, nodes=1, config=strict) as slurm:
        slurm.login.write(".bash_profile", "exit 1\n")
        plain = slurm.login.report("run")
        exporting = slurm.login.report("run", "--directive=--export=NONE", *QUICK)

    assert plain.verdict == "ok", plain
    assert "remove it" in exporting.finding("sched.start-failed")["fix"]


@pytest.mark.parametrize(
    ("version", "options", "fixes"),
    [
        ("26.05.4", "-n 4", ["Add this above the other directives:\n#SBATCH --nodes=1-2"]),
        ("26.05.4", "-n 2", []),
        ("26.05.4", "-n 4 -N 2", []),
        ("24.11.5", "-n 4", []),
    ],
)
def test_slurm_26_takes_tasks_as_nodes(slurm, version, options, fixes):
    """As Slurm 26.05 did with these jobs. Here sbatch only claims the version."""
    wrapper = f'#!/bin/sh\n[ "$1" != --version ] || exec echo slurm {version}\nexec /usr/bin/sbatch "$@"\n'
    slurm.login.write("claims/sbatch", wrapper, mode=0o755)
    slurm.login.write("job.sh", script(f"-p two {options}"))

    path = slurm.login.run("printenv", "PATH").stdout.strip()

    report = slurm.login.report("check", "job.sh", env={"PATH": f"/home/alice/claims:{path}"})

    assert [finding["fix"] for finding in report.findings] == fixes


def test_the_environment_outranks_the_script(slurm):
    assert_agrees(slurm, script("-t 5"), NEVER, "SBATCH_TIMELIMIT=2-0", env={"SBATCH_TIMELIMIT": "2-0"})


def test_slurm_22_makes_no_output_folder(open_lab):
    with open_lab(Slurm, config=PARTITIONS) as old:
        assert_agrees(old, script("-o logs/%j.out"), "script.no-folder", "-o logs")
        assert_agrees(old, script("-e errors/%j.err"), "script.no-folder", "-e errors")
        assert_agrees(old, script("-o %j/out"), "script.no-folder", "-o %j/out")
        assert_agrees(old, script("-p two -t 48:00:00 -N 4"), NEVER, "MaxNodes=2")
        assert_agrees(old, script("-p two -t 60 -N 2"), None)


@contextlib.contextmanager
def maintenance(slurm, start, nodes, user="root"):
    settings = (f"start={start}", "duration=60", "flags=maint,ignore_jobs", f"nodes={nodes}", f"users={user}")
    slurm.login.root("scontrol", "create", "reservation", "reservationname=works", *settings)
    try:
        yield
    finally:
        wait_until(lambda: not slurm.jobs(), "the jobs to end")
        slurm.login.root("scontrol", "delete", "reservation=works")


def test_coming_maintenance(slurm):
    with maintenance(slurm, "now+5minutes", "n[1-3]"):
        assert_agrees(slurm, script("-t 30"), CLOSED, "reservation works")
        fitted = slurm.login.report("run", "--nodes", "n1", *QUICK)
        too_long = slurm.login.report("run", "--nodes", "n1", "--walltime", "30m", "--timeout", "100", *QUICK)

    assert fitted.verdict == "ok", fitted
    assert (too_long.states, too_long.exit) == ({"n1": "untested"}, 3), too_long
    assert too_long.finding("sched.busy")["parent"] == too_long.finding(CLOSED)["id"]


def test_nodes_in_the_users_own_maintenance_are_tested(slurm):
    with maintenance(slurm, "now", "n3", user="alice"):
        wait_until(lambda: "maint" in slurm.login.run("sinfo", "-n", "n3").stdout, "the reservation")
        report = slurm.login.report("run", "--directive=--reservation=works", *QUICK)

    assert report.states == {"n3": "ok"}, report


def test_drained_nodes_are_not_called_too_small(slurm):
    slurm.login.root("scontrol", "update", "nodename=n2", "state=drain", "reason=fan")
    report, runs, _ = judged(slurm, script("-p tiny", "-N 2"))
    slurm.login.root("scontrol", "update", "nodename=n2", "state=resume")

    assert (runs, report.verdict, alarms(report)) == (False, "incomplete", {"sched.node-offline"}), report


@pytest.mark.parametrize(
    "options",
    [
        ["--queue", "tiny"],
        ["--nodes", "n1", "--directive=--qos=brief"],
        ["--queue", "large", "--one-job", "--count", "2"],
        ["--queue", "two", "--one-job"],
    ],
    ids=" ".join,
)
def test_the_test_job_fits_the_sites_limits(slurm, options):
    report = slurm.login.report("run", *options, *QUICK)

    assert (report.verdict, set(report.states.values())) == ("ok", {"ok"}), report


@pytest.mark.parametrize(
    ("options", "code", "quoted", "fix"),
    [
        (["--queue", "large"], NEVER, "MinNodes=3", "--one-job"),
        (["--queue", "tiny", "--walltime", "1h"], NEVER, "MaxTime=00:02:00", "--walltime 120"),
        (["--queue", "stopped"], CLOSED, "State=DOWN", "--queue"),
        (["--queue", "staff"], NEVER, "AllowAccounts=staff", "--queue"),
    ],
)
def test_a_limit_in_the_way_is_named_at_once_and_fails_no_node(slurm, options, code, quoted, fix):
    report = slurm.login.report("run", "--nodes", "n1", *options, *QUICK)  # or the ten minutes would pass

    finding = report.finding(code)
    assert report.states == {"n1": "untested"}, report
    assert quoted in evidence_of(finding), report
    assert fix in finding["fix"], report
    assert "queues that you may use: short, two, tiny, large, capped, burst" in evidence_of(finding)


def test_powered_down_nodes_are_left_asleep(slurm):
    sampled = slurm.login.report("run", "--queue", "burst", *QUICK)
    every = slurm.login.coordinator("run", "--queue", "burst", "--nodes", "all", *QUICK)

    assert sampled.states == {"n1": "ok"}, sampled
    assert "2 powered-down nodes" in " ".join(sampled.json["notes"])
    assert every.returncode == 2
    assert "boot 2 powered-down nodes" in every.stderr
    assert slurm.login.run("sinfo", "-h", "-n", "cloud[1-2]", "-p", "burst", "-o", "%T").stdout == "idle~\n"


def like(slurm, text, *options, env=None):
    slurm.login.write("job.sh", text)
    return slurm.login.report("run", "--like", "job.sh", "--dial-timeout", "2", *options, env=env)


def test_like_includes_the_check_and_lists_what_it_left_out(slurm):
    slurm.login.write("prelude", 'set -u\ntest "$SLURM_ARRAY_TASK_ID" = 3\n')
    text = script("-p two -t 48:00:00 --array=3-9", "--clusters=lab --mail-type=END")

    report = like(slurm, text, "--nodes", "n1", "--prelude", "prelude", "--probes", "environment")

    assert (report.verdict, report.states, alarms(report)) == ("failed", {"n1": "ok"}, {NEVER}), report
    assert report.checked("like", "skipped") == {"n1": "the test job leaves out --time, --array"}


@pytest.mark.parametrize("option", ["--clusters=other", "-n 1 --gpus-per-task=1"])
def test_like_tests_no_node_that_the_job_would_not_get(slurm, option):
    report = like(slurm, script(option), "--nodes", "n1", "--timeout", "5", *QUICK)

    assert (report.verdict, report.nodes["n1"]["via"]) == ("failed", []), report


def test_of_all_nodes_those_that_the_job_cannot_use_are_no_fault(slurm):
    slurm.login.root("scontrol", "update", "nodename=n2", "AvailableFeatures=big", "ActiveFeatures=big")

    report = like(slurm, script("-p tiny -C big"), "--nodes", "all", *QUICK)

    assert (report.verdict, report.states) == ("ok", {"n1": "untested", "n2": "ok"}), report


def test_a_folder_that_one_node_lacks_fails_that_node(slurm):
    login, (_, n2, _) = slurm.login, slurm.nodes
    login.write("project/logs/keep", "")
    n2.hide("project")
    options = ("-o project/logs/%j.out", "-p tiny")

    report = like(slurm, script(*options), "--probes", "folders")
    login.write("one.sh", script(*options, "-w n1"))
    login.write("two.sh", script(*options, "-w n2"))

    assert report.states == {"n1": "ok", "n2": "failed"}, report
    assert report.finding("fs.not-shared", severity="error")["subject"] == "/home/alice/project/logs"
    assert (really_runs(slurm, "one.sh"), really_runs(slurm, "two.sh")) == (True, False)


def test_sbatch_variables_shape_the_test_job_as_they_do_the_real_one(slurm):
    env = {"SBATCH_EXPORT": "NONE", "WANTED": "here"}
    slurm.login.write("real.sh", script("-t 5", body='echo "${WANTED:+ran} /"\n'))
    options = ("--nodes", "n1", "--probes", "environment", "--env", "WANTED")

    report = slurm.login.report("run", *options, env=env)

    assert (really_runs(slurm, "real.sh", env), really_runs(slurm, "real.sh", {"WANTED": "x"})) == (
        False,
        True,
    )
    assert report.finding("env.missing", severity="error")["subject"] == "WANTED", report


def test_a_tcsh_prelude_is_given_a_way_that_works(slurm):
    slurm.login.write("setup.csh", "#!/bin/tcsh\nsetenv FROM_CSH yes\n")
    options = ("run", "--nodes", "n1", "--probes", "environment", "--env", "FROM_CSH")

    refusal = slurm.login.coordinator(*options, "--prelude", "setup.csh").stderr
    report = slurm.login.report(*options, *shlex.split(refusal.partition("use instead: ")[2]))

    assert report.verdict == "ok", report


def test_a_controller_that_does_not_answer_is_never_ok(slurm):
    slurm.login.write("job.sh", script("-t 5"))
    slurm.stop(slurm.login)

    report = slurm.login.report("check", "job.sh", "--command-timeout", "2")
    slurm.start(slurm.login)

    assert (report.verdict, report.exit, alarms(report)) == ("incomplete", 3, {"sched.unreachable"}), report
