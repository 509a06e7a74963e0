"""Job scripts and submit files, before they are submitted."""

import subprocess

import pytest

from tests.coordinator.explain.texts import explain_texts

HEAD = "#!/bin/bash\n#PBS -l walltime=1:00:00\n"


def codes(text):
    return [finding.cause.code for finding in explain_texts({"job": text}).findings]


@pytest.mark.parametrize(
    ("body", "lost"),
    [
        ("LEVEL=2\nworker", True),
        ("LEVEL=2; worker", True),
        ("LEVEL='a b'  # verbose\nworker", True),
        ("export LEVEL=2\nworker", False),
        ("LEVEL=2\nexport LEVEL\nworker", False),
        ("LEVEL=2 worker", False),
        ("LEVEL=2 \\\n  worker", False),
        ("set -a\nLEVEL=2\nworker", False),
        ("declare -x LEVEL\nLEVEL=2\nworker", False),
    ],
)
def test_not_exported_agrees_with_a_real_shell(body, lost):
    done = subprocess.run(
        ["bash", "-c", body.replace("worker", "env")],
        env={"PATH": "/usr/bin:/bin"},
        capture_output=True,
        text=True,
    )
    assert ("\nLEVEL=" not in f"\n{done.stdout}") == lost
    assert codes(HEAD + body) == ["env.not-exported"] * lost


@pytest.mark.parametrize(
    ("body", "masked"),
    [
        ("worker", False),
        ("worker\necho done", True),
        ("worker; echo $? >/dev/null", True),
        ("worker\nexit 0", True),
        ("worker\necho done\nexit $?", True),
        ("worker | tee /dev/null", True),
        ("worker &", True),
        ("set -e\nworker\necho done", False),
        ("set -o pipefail\nworker | tee /dev/null", False),
        ("worker && echo done", False),
        ("worker || exit 1\necho done", False),
        ("worker\nstatus=$?\necho done\nexit $status", False),
        ("worker\nif [ $? -ne 0 ]; then\n  exit 1\nfi\necho done", False),
        ("worker &\nwait $!", False),
        ("worker <<END\necho in a here-document\nEND", False),
        ("worker 'two\necho lines'", False),
        ("worker\n# the end", False),
    ],
)
def test_exit_masked_agrees_with_a_real_shell(body, masked):
    assert (subprocess.run(["bash", "-c", body.replace("worker", "/bin/false")]).returncode == 0) == masked
    assert codes(HEAD + body) == ["script.exit-masked"] * masked


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (HEAD + 'N=4\nworker -n "$N"', None),
        (HEAD + "N=4\nM=$((N + 1))\nworker ${M}", None),
        (HEAD + "PATH=/opt/bin:$PATH\nworker", None),
        (HEAD + "#PBS -v LEVEL\nLEVEL=2\nworker", None),
        (HEAD + "PREFIX=/opt\n. ./setup.sh\nworker", None),
        (HEAD + "LD_LIBRARY_PATH=/opt:$LD_LIBRARY_PATH\nworker", "env.not-exported"),
        (HEAD + "cd /tmp\n#PBS -q long\nworker", "script.late-directive"),
        (HEAD + "#PBS -l walltime=2:00:00\nworker", "script.late-directive"),
        (HEAD + "#PBS -l mem=2gb\nworker", None),
        ("#!/bin/sh\n#SBATCH -t 5\n#SBATCH --time=9\nworker", "script.late-directive"),
        (HEAD + "qsub <<END\n#PBS -q long\nworker\nEND", None),
        (HEAD + "#PBS -v A=1,B=2,HOME\nworker", None),
        (HEAD + "#PBS -v A=$HOME\nworker", "env.mangled"),
        (HEAD + "conda activate e\nworker", "env.prelude-failed"),
        (HEAD + ". /opt/conda/etc/profile.d/conda.sh\nconda activate e\nworker", None),
        ("#!/bin/tcsh\nexport A=1\nworker", "env.prelude-failed"),
        ((HEAD + "worker\n").replace("\n", "\r\n"), "script.crlf"),
        ('executable = a\nenvironment = "A=1 B=2"\nqueue', None),
        ("executable = a\nenvironment = A=1 B=2\nqueue", "env.mangled"),
        ('executable = a\nenvironment = "A=1;B=2"\nqueue', "env.mangled"),
        ('executable = a\nenvironment = "A=$HOME"\nqueue', "env.mangled"),
        ('executable = a\nenvironment = "A=$ENV(HOME)"\nqueue', None),
        (
            'Executable = a\r\nEnvironment = "A=1"\r\nENVIRONMENT = "B=2"\r\nQueue 2\r\n',
            "script.late-directive",
        ),
        ("executable = a\narguments = 1\nqueue\narguments = 2\nqueue", None),
        ("executable = a\nqueue\nrequest_memory = 2G", "script.late-directive"),
        (
            "executable = a\nLOG_LEVEL_X = 2\nWORKER_DEBUG = 1\narguments = $(LOG_LEVEL_X)\nqueue",
            "env.not-exported",
        ),
    ],
)
def test_traps(text, expected):
    assert codes(text) == ([expected] if expected else [])
    assert expected or explain_texts({"job": text}).verdict == "ok"


def test_a_mails_line_ends_are_not_the_scripts():
    assert codes(f"Here is the script:\n\n{HEAD}worker\n".replace("\n", "\r\n")) == []


def test_a_clean_script_beside_an_unknown_error_is_not_ok():
    assert (
        explain_texts({"job": HEAD + "worker\n", "err": "the flux is out of phase\n"}).verdict == "incomplete"
    )


def test_a_later_setting_closes_an_open_one():
    assert codes("ALLOW_CONFIG = *\n") == ["config.unsafe"]
    assert codes("ALLOW_CONFIG = *\nALLOW_CONFIG = root@*.example.org\n") == []


def test_a_trailing_echo_is_an_aside_unless_the_status_is_in_question():
    def severity(text):
        return explain_texts({"mail": text}).findings[0].severity

    script = f"{HEAD}worker\necho done\n"
    assert severity(script) == severity(f"{script}\n    Exit_status = 0\n") == "warning"
    assert severity(f"Why is my job so slow?\n\n{script}") == "info"
