"""A failing prelude or wrap is quoted, compared across nodes, and corrected by the printed fix."""

import re
import shutil
import subprocess

import pytest

from coordinator.diagnosis.job.prelude_causes import missing_in
from coordinator.schedulers.job_spec import JobSpec
from coordinator.schedulers.script import Payload, render
from tests.support import evidence_of

SHELLS = ("bash", "dash")
# Where micromamba is not installed: its messages, and its way of sourcing an environment's scripts.
STAND_IN = r"""#!/bin/sh
[ "$1" = shell ] || { echo 'critical libmamba Shell not initialized' >&2; exit 1; }
cat <<'HOOK'
micromamba() {
    prefix=$MAMBA_ROOT_PREFIX/envs/$2
    [ -d "$prefix" ] && { . "$prefix/etc/conda/activate.d/a.sh"; return; }
    echo "critical libmamba Cannot activate, prefix does not exist at: '$MAMBA_ROOT_PREFIX/envs/$2'" >&2
    return 1
}
HOOK
"""
ROOT = "export MAMBA_ROOT_PREFIX=$HOME/mamba\n"
HOOK = ROOT + 'eval "$(micromamba shell hook -s posix)"\n'


@pytest.fixture(scope="module")
def probe(open_lab):
    with open_lab() as lab:
        login, *nodes = (
            lab.host(name, eth0=f"10.1.0.{n}/24") for n, name in enumerate(("login", "n1", "n2"), 1)
        )
        for node in nodes:
            node.write("/usr/local/bin/micromamba", STAND_IN, mode=0o755)
            if real := shutil.which("micromamba"):
                node.expose(real, "/usr/local/bin/micromamba")
            for name in ("all", "some") if node is nodes[0] else ("all",):
                node.write(f"mamba/envs/{name}/conda-meta/history", "")
                node.write(f"mamba/envs/{name}/etc/conda/activate.d/a.sh", "export OLD=$CFLAGS$LDFLAGS\n")
        nodes[0].write("site.sh", "")
        nodes[0].write("/usr/local/bin/tool", '#!/bin/sh\nexec "$@"\n', mode=0o755)

        def probed(prelude, *options, on=("n1", "n2")):
            login.write("prelude.sh", prelude)
            where = lab.shell_options([node for node in nodes if node.name in on])
            return login.report("run", *where, "--probes", "environment", "--prelude", "prelude.sh", *options)

        probed.login = login
        yield probed


@pytest.mark.parametrize(
    ("shell", "lines", "missing"),
    [
        *(
            (shell, "micromamba activate some", "Conda environment /home/alice/mamba/envs/some")
            for shell in SHELLS
        ),
        ("dash", ". ./site.sh", "./site.sh"),
        ("bash", "set -e; tool true", "the command tool"),
    ],
)
def test_what_only_some_nodes_lack_is_named_with_its_line(probe, shell, lines, missing):
    report = probe(f"#!/bin/{shell}\n{HOOK}\n{lines}\nexport A=1\n")

    finding = report.finding("env.prelude-failed")
    assert (finding["nodes"], finding["severity"]) == (["n2"], "error"), report
    assert finding["summary"].endswith(missing)
    assert re.search(rf"line 5 ends with status \d+: {re.escape(lines)}", evidence_of(finding))
    assert "works on n1" in evidence_of(finding)
    assert (finding["fix"].splitlines()[-1], report.json["remedy"]["exclude"]) == ("n2", ["n2"])


@pytest.mark.parametrize(
    ("shell", "before", "line", "replaces"),
    [
        *((shell, f"set -eu\n{HOOK}", "micromamba activate all", True) for shell in SHELLS),
        ("bash", "set -u\n", "export PYTHONPATH=$HOME/lib:$PYTHONPATH", False),
        ("bash", ROOT, "micromamba activate all", False),
    ],
)
def test_the_fix_works_as_pasted(probe, shell, before, line, replaces):
    broken = probe(f"#!/bin/{shell}\n{before}{line}\nexport A=1\n", on=["n1"])
    finding = broken.finding("env.prelude-failed")
    pasted = finding["fix"].partition("\n")[2]

    fixed = probe(f"#!/bin/{shell}\n{before}{pasted}\n{'' if replaces else line}\nexport A=1\n", on=["n1"])

    assert line in evidence_of(finding)
    assert (broken.verdict, broken.json["remedy"]["prelude"]) == ("failed", pasted), broken
    assert (fixed.verdict, fixed.matching("env.prelude-failed")) == ("ok", []), fixed


def test_the_line_comes_home_unexpanded_and_masked(probe):
    report = probe("#!/bin/bash\nK=s3cr3t\nLICENCE='s3cr3t s3cr3t' gone --token s3cr3t $K\n", on=["n1"])

    assert "gone --token [hidden] $K" in evidence_of(report.finding("env.prelude-failed"))
    stored = probe.login.run("sh", "-c", f"cat {report.dir}/*.json* {report.dir}/output/*").stdout
    assert "s3cr3t" not in report.stdout + stored


def test_under_dash_a_missing_command_is_named_even_if_its_error_is_lost(probe):
    report = probe("#!/bin/dash\nexec 2>job.log\ngone now\nexport A=1\n", on=["n1"])

    assert "status 127: gone now" in evidence_of(report.finding("env.prelude-failed", severity="error"))


def test_a_wrap_that_only_some_nodes_can_run(probe):
    finding = probe("true\n", "--wrap", "tool env").finding("job.cannot-exec")

    assert (finding["nodes"], finding["summary"]) == (["n2"], "--wrap cannot find the command tool")
    assert all(
        words in evidence_of(finding) for words in ("--wrap tool env", "tool: not found", "works on n1")
    )


@pytest.mark.parametrize(
    ("printed", "missing"),
    [
        ("EnvironmentNameNotFound: Could not find conda environment: ml", "the Conda environment ml"),
        (
            'Lmod has detected the following error: The following module(s) are unknown: "a/1"',
            "the module a/1",
        ),
        ("ERROR: Unable to locate a modulefile for 'gcc'", "the module gcc"),
        ("bash: /sw/env/bin/activate: No such file or directory", "/sw/env/bin/activate"),
        ("sh: can't cd to /scratch/a", "/scratch/a"),
        ("zsh: command not found: spack", "the command spack"),
        ("mkdir: Permission denied", ""),
    ],
)
def test_the_missing_thing_is_read_from_the_error(printed, missing):
    assert missing_in([printed]) == missing


@pytest.mark.parametrize("shell", SHELLS)
def test_a_prelude_that_is_run_by_commands_does_what_it_does_whole(shell):
    prelude = r"""set -- a b
false
echo "status $? of $#"
cat <<END
# kept

fi $1
END
f()
{
    echo 'two
lines' \
    `echo a` 'b\c%s' *.none
}
case $1 in
a) f ;;
esac
[ -f /nowhere ] &&
    echo never
for word in x y
do echo $word; done # it's the last
"""
    spec = JobSpec(python="/bin/false", prelude=prelude, prelude_shell=(shell,))

    def output(program, script):
        return subprocess.run([program], input=script, capture_output=True, text=True).stdout

    in_job = output("sh", render("job.sh.j2", Payload("run", "", spec)))

    assert re.sub(r"@dialback-.*\n", "", in_job).strip() == output(shell, prelude).strip()
    assert re.findall(r"@dialback-line (\d+)", in_job) == ["1", "2", "3", "4", "9", "15", "18", "20"]
