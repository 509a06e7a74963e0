"""Faults of the environment, caused for real on hosts in the lab."""

import pytest

from tests.lab import pythons
from tests.support import alarms, evidence_of, route_table

ONLY = ("--probes", "environment")


@pytest.fixture
def hosts(lab):
    return [
        lab.host(name, eth0=f"10.1.0.{number}/24") for number, name in enumerate(("login", "n1", "n2"), 1)
    ]


@pytest.fixture
def probe(lab, hosts):
    def probed(*options, prelude=None, **keywords):
        if prelude is not None:
            hosts[0].write("prelude.sh", prelude)
            options = (*options, "--prelude", "prelude.sh")
        return hosts[0].report("run", *lab.shell_options(hosts[1:]), *ONLY, *options, **keywords)

    return probed


def test_a_variable_that_is_set_and_not_exported(probe):
    bare = probe(prelude="WORKER_LOGGING_ENABLED=true\r\nAPI_KEY=s3cr3t\r\n")
    named = probe("--env", "WORKER_LOGGING_ENABLED=true", prelude="WORKER_LOGGING_ENABLED=true\n")

    finding = bare.finding("env.not-exported", subject="WORKER_LOGGING_ENABLED")
    assert finding["fix"].endswith("\nexport WORKER_LOGGING_ENABLED=true")
    assert (finding["nodes"], bare.verdict) == (["n1", "n2"], "warning")
    assert "s3cr3t" not in bare.stdout
    assert named.finding("env.not-exported")["severity"] == "error"


def test_a_variable_that_programs_read_must_be_exported_even_if_it_is_echoed_or_added_to(probe):
    prelude = """PYTHONPATH=/opt/lib:$PYTHONPATH
OMP_NUM_THREADS=4; echo "threads: $OMP_NUM_THREADS"
https_proxy=proxy:3128
NCCL_HOME=/opt/nccl; export CPATH=$NCCL_HOME/include
BEGAN=now; echo $BEGAN
"""

    found = probe(prelude=prelude).matching("env.not-exported")

    assert {each["subject"] for each in found} == {"PYTHONPATH", "OMP_NUM_THREADS", "https_proxy"}


def test_under_dash_a_prelude_that_redirects_its_errors_is_said_to_be_untested(probe):
    def untested(prelude):
        return any(
            "--prelude line" in note for note in probe(prelude=f"#!/bin/dash\n{prelude}\n").json["notes"]
        )

    assert (untested("exec 2>job.log"), untested("true")) == (True, False)


def test_the_probes_fit_in_a_limit_on_address_space(lab, hosts):
    hosts[0].write("prelude.sh", "ulimit -v 150000\n")

    report = lab.probe(hosts[0], hosts[1:], "--prelude", "prelude.sh")

    assert report.codes("warning") | report.codes("error") == {"node.limit"}, report


def test_a_working_prelude_stays_quiet(probe):
    prelude = (
        "set -eu\nDIR=/tmp\ncd $DIR\nexport A=1\nB=2\nexport B\nC=3 true\nread line || "
        "true\n[ -f x ] && . ./x\n"
    )

    report = probe("--env", "A=1", "--env", "B", "--env", "ODD=a,'b' \"c\"\\\né", prelude=prelude)

    assert (report.verdict, alarms(report)) == ("ok", set()), report
    assert set(route_table(report)["export"].values()) == {"ok"}


@pytest.mark.parametrize(
    ("prelude", "seen", "fix"),
    [
        ("module load python\nexport A=1\n", "module: not found", "#!/bin/bash -l"),
        ("source /etc/profile\n", "source: not found", "#!/bin/bash"),
        ("echo no licence\nexit 3\n", "no licence", ""),
        ("set -e\nfalse\necho unreached\n", "status 1", ""),
        ("if true; then\n", "Syntax error", ""),
        ("exec true\n", "replaced", ""),
        ("cd /nowhere\nexport A=1\n", "can't cd", ""),
        ("python3 -c 'import nothing'\n", "ModuleNotFoundError", ""),
        ("#!/bin/bash\nulimit -n 99999999\nexport A=1\n", "cannot modify limit", ""),
        ("#!/bin/bash\ntrap 'echo bye' EXIT\nset -e\nfalse\n", "exits early", ""),
    ],
)
def test_a_failing_prelude_is_quoted_and_the_agent_still_runs(probe, prelude, seen, fix):
    report = probe(prelude=prelude)

    finding = report.finding("env.prelude-failed")
    assert seen in evidence_of(finding)
    assert finding["fix"].endswith(fix)
    assert report.outcome("n1", "10.1.0.1") == "ok"


@pytest.mark.parametrize("shell", ["/bin/sh", "/bin/bash"])
def test_a_prelude_may_use_traps_descriptors_and_alarming_words(probe, hosts, shell):
    prelude = f"""#!{shell}
mkdir own; trap 'rmdir own' EXIT
exec 9>lock
echo 'No GPU: nvidia-smi not found, using the CPU'
exec >job.log 2>&1
export A=1
"""
    hosts[0].block(source=hosts[2])

    report = probe("--env", "A=1", "--dial-timeout", "1", prelude=prelude)

    assert (report.states["n1"], report.codes("error", node="n2") - {"net.dropped"}) == (
        "ok",
        {"net.no-working-address"},
    ), report
    assert not hosts[1].path("own").exists()


@pytest.mark.parametrize(
    ("line", "severity"),
    [
        ("ls /nowhere 2>/dev/null || true", None),
        ("echo starting; mkdir /tmp; env | grep -q CUDA", "info"),
        ("export A=$(nvidia-smi)", "warning"),
        ("trap : ERR; python3 -c 'import nothing'", "warning"),
        ("exec >job.log 2>&1; source nowhere/activate", "warning"),
        ("exec >job.log 2>&1; module load gcc", "error"),
        ("set_up() { module load gcc; true; }; set_up", "error"),
        ("ls /nowhere", "error"),
    ],
)
def test_under_bash_a_command_s_status_and_its_output_are_judged_together(probe, line, severity):
    report = probe(prelude=f"#!/bin/bash\n{line}\nexport B=1\n")

    assert [each["severity"] for each in report.matching("env.prelude-failed")] == [severity] * bool(severity)


def test_a_prelude_that_stops_the_agent_is_not_called_a_wrap(probe, hosts):
    hosts[1].write("bin/python3", "#!/bin/sh\ncase $4 in *base64*) exit 1 ;; esac\n", mode=0o755)

    report = probe(prelude="export PATH=$HOME/bin:$PATH\n")

    assert (alarms(report), report.finding("env.prelude-failed")["nodes"]) == ({"env.prelude-failed"}, ["n1"])


def test_a_prelude_runs_in_the_shell_that_it_names(probe):
    assert alarms(probe("--env", "A=1", prelude="#!/bin/bash\nsource /dev/null\ndeclare -x A=1\n")) == set()


def test_a_prelude_that_never_ends(probe):
    report = probe("--walltime", "2", prelude="echo waiting for the lock\nsleep 100\n")

    assert "waiting for the lock" in evidence_of(report.finding("env.prelude-failed"))


def test_variables_that_are_missing_changed_or_leaked(probe, hosts):
    login, n1, n2 = hosts
    login.write("/tmp/data/x", "")
    n1.write("/tmp/data/x", "")
    n1.setenv(TOKEN="s3cr3t", NEEDED="1")
    n2.setenv(TOKEN="other-s3cr3t")

    report = probe("--env", "TOKEN", "--env", "NEEDED", "--env", "DATA=/tmp/data", env={"TOKEN": "s3cr3t"})

    assert report.states == {"n1": "ok", "n2": "failed"}, report
    found = {finding["code"]: finding["subject"] for finding in report.matching(severity="error")}
    assert found == {"env.mangled": "TOKEN", "env.missing": "NEEDED", "env.leaked": "DATA"}
    assert "s3cr3t" not in login.run("sh", "-c", f"cat {report.dir}/*.json* {report.dir}/output/*").stdout


def test_start_up_files_that_print_or_fail(lab, hosts):
    login, n1, n2 = hosts
    n1.write(".profile", "echo Welcome\n")
    n2.write(".profile", "module load gcc\n")
    ssh = lab.launcher.replace("{node}", '"$1"')
    login.write("via", f'#!/bin/sh\n{{ echo ". ./.profile"; cat; }} | {ssh} sh -s\n', mode=0o755)
    launcher = "./via {node}"

    report = login.report("run", "--launcher", launcher, "--nodes", "n[1-2]", *ONLY)

    assert report.states == {"n1": "ok", "n2": "warning"}, report
    assert "Welcome" in evidence_of(report.finding("env.startup-noise", node=n1))
    assert "module: not found" in evidence_of(report.finding("env.startup-noise", node=n2))


def test_modules_and_python_are_compared_after_the_prelude(probe, hosts):
    login, n1, n2 = hosts
    for host, version in ((login, "1.0"), (n1, "1.0"), (n2, "0.9")):
        host.write("lib/tasks.py", f"__version__ = {version!r}\n")
        if host is not n2:
            host.write("lib/extra.py", "")
    n1.use_python(pythons.oldest())
    options = ("--import", "tasks", "--import", "extra")

    report = probe(*options, prelude="export PYTHONPATH=$HOME/lib\n", env={"PYTHONPATH": "/home/alice/lib"})

    assert "0.9 on the node, 1.0" in evidence_of(
        report.finding("env.version-mismatch", subject="tasks", node=n2)
    )
    assert report.finding("env.version-mismatch", subject="extra")["nodes"] == ["n2"]
    assert "3.6." in evidence_of(report.finding("env.version-mismatch", subject="python", node=n1))
    assert report.states == {"n1": "warning", "n2": "failed"}


def test_a_wrap_that_scrubs_the_environment_or_fails(probe, hosts):
    hosts[1].write("/usr/local/bin/container", '#!/bin/sh\nexec env -i PATH="$PATH" "$@"\n', mode=0o755)

    report = probe("--wrap", "container", "--env", "A=1")
    harmless = probe("--wrap", "env B='x y'", "--env", "A=1")

    assert report.finding("env.missing", subject="A")["nodes"] == ["n1"]
    failed = report.finding("job.cannot-exec")
    assert (failed["nodes"], "container: not found" in evidence_of(failed)) == (["n2"], True)
    assert report.outcome("n2", "10.1.0.1") == "ok"
    assert alarms(harmless) == set()


def test_diff_calls_a_wrap_healed_only_if_it_was_tried_again(probe, hosts):
    failing, left_out, fixed = probe("--wrap", "false"), probe(), probe("--wrap", "env")

    def healed(later):
        return "healed" in hosts[0].coordinator("diff", failing.dir, later.dir).stdout.splitlines()[0]

    assert (healed(left_out), healed(fixed)) == (False, True)
