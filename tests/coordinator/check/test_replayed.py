"""`check` in this process, against what OpenPBS printed of the site in pbs_cases.py."""

import json
import os
from pathlib import Path

import pytest
import trio
from click.testing import CliRunner

from coordinator.cli import coordinator
from coordinator.errors import BadInput
from coordinator.runs.events import ENDED, RUNNING
from coordinator.runs.folder import RunFolder
from coordinator.runs.history import JobHistory
from coordinator.runs.records import Job
from coordinator.schedulers import adapter
from coordinator.schedulers.codes import codes_of
from coordinator.schedulers.job_spec import JobSpec
from tests.coordinator.check.pbs_cases import CASES, named, script

FIXTURES = Path(__file__).with_name("fixtures")
REPLAY = f"""#!/bin/sh
echo "${{0##*/}} $* ${{PBS_DEFAULT:-}}" >>calls
case $1 in
--version) echo pbs_version = 23.06.06 ;;
-Qf | -Bf | -av) cat "{FIXTURES}/openpbs-${{0##*/}}$1.txt" ;;
-fw) cat "$3" ;;
*) exit 1 ;;
esac
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def install(text, *names):
        for name in names:
            Path(name).write_text(text)
            Path(name).chmod(0o755)

    install(REPLAY, "qsub", "qstat", "pbsnodes")
    return install


def check(text):
    Path("job.sh").write_bytes(text if isinstance(text, bytes) else text.encode())
    done = CliRunner().invoke(coordinator, ["check", "job.sh", "--format", "json"], catch_exceptions=False)
    return json.loads(done.stdout)


@pytest.mark.parametrize(("options", "code", "quoted", "line"), CASES, ids=named)
def test_the_limit_is_quoted_and_the_line_given(install, options, code, quoted, line):
    report = check(script(*options))

    assert {finding["code"] for finding in report["findings"]} == {code} - {None}
    assert (report["verdict"] == "ok") == (code is None)
    assert quoted in " ".join(item["text"] for each in report["findings"] for item in each["evidence"])
    assert all(line in finding["fix"] for finding in report["findings"])
    assert "qsub" not in Path("calls").read_text()


@pytest.mark.parametrize("answer", ["", "echo garbled", "echo 'qstat: cannot connect to server' >&2; exit 1"])
def test_a_server_with_no_usable_answer_is_never_ok(install, answer):
    install(f'#!/bin/sh\n[ "$1" != --version ] || exec echo pbs_version = 23\n{answer}\n', "qstat")

    assert check(script("-l select=1"))["verdict"] == "incomplete"


@pytest.mark.parametrize(("data", "words"), [(b"", "is empty"), (b"\x7fELF\0\0\1\2\3", "is not text")])
def test_what_is_no_script_is_refused(install, data, words):
    with pytest.raises(BadInput, match=words):
        check(data)


def test_an_error_that_a_script_only_prints_is_no_finding(install):
    body = 'test -d in || echo "in: No such file or directory" >&2\n./solve\n'

    assert check(script("-l select=1", body=body))["verdict"] == "ok"


def test_an_sbatch_that_ignores_the_dry_run_leaves_no_job(install):
    install("#!/bin/sh\necho Submitted batch job 7\n", "sbatch")
    install('#!/bin/sh\necho "$@" >cancelled\n', "scancel")

    assert check("#!/bin/sh\n#SBATCH -t 5\n./solve\n")["verdict"] == "incomplete"
    assert Path("cancelled").read_text() == "7\n"


def made(name, *directives):
    kind = adapter(name)
    return kind(
        JobSpec([each for line in directives for each in kind.dialect.parse(line)]), RunFolder(Path()), ""
    )


def test_a_queue_at_another_server_has_that_servers_nodes(install):
    trio.run(made("pbs", "-q short@other").list_nodes)

    assert "pbsnodes -av other\n" in Path("calls").read_text()


@pytest.mark.parametrize(
    ("substate", "there", "phase"), [(42, "R", RUNNING), (42, "F", ENDED), (92, "", ENDED)]
)
def test_a_moved_job_is_followed_to_its_new_server(install, substate, there, phase):
    Path("7.a").write_text(
        f"Job Id: 7.a\n    job_state = M\n    queue = workq@b\n    substate = {substate}\n"
    )
    Path("7.a@b").write_text(f"Job Id: 7.a\n    job_state = {there}\n")

    assert trio.run(made("pbs").poll, [JobHistory(Job("job"), "7.a")])["job"].phase == phase


def test_only_sbatch_is_given_slurms_token(install, monkeypatch):
    monkeypatch.setenv("SLURM_JWT", "token")
    install('#!/bin/sh\necho "${SLURM_JWT:-none}" >>seen; echo 7\n', "sbatch", "qsub")

    for name in ("slurm", "pbs"):
        scheduler = made(name, "-V") if name == "pbs" else made(name)
        trio.run(scheduler.submit, [Job("job")], {})

    assert Path("seen").read_text() == "token\nnone\n"


def test_a_site_that_asks_for_a_project_gets_no_advice_about_accounts():
    assert codes_of("pbs").refusal("qsub: Specify a project with -P").options == "--directive '-P PROJECT'"


@pytest.mark.parametrize(
    ("name", "text", "left_out"),
    [
        ("pbs", "#PBS -l select=1:ncpus=2 -N x -m abe", []),
        ("pbs", "#PBS -l select=1:ncpus=1+1:ncpus=64 -J 1-4", ["all of -l select but 1:ncpus=1", "-J"]),
        ("slurm", "#SBATCH -N 1 -p a -J x", []),
        (
            "slurm",
            "#SBATCH -N 4 -L matlab -M a,b",
            ["--nodes", "--licenses", "all but the first of --clusters"],
        ),
        ("slurm", "#SBATCH -p a\n#SBATCH hetjob\n#SBATCH -p b", ["what follows hetjob"]),
    ],
)
def test_like_says_what_it_leaves_out(name, text, left_out):
    assert adapter(name).dialect.borrow(text).left_out == left_out
