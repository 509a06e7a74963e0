"""Generated job scripts: their directives, their quoting, and the faults that they must survive."""

import ast
import io
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.framing import unframe
from coordinator import packing
from coordinator.errors import BadInput
from coordinator.options import Options
from coordinator.planning.new_run import plan_run
from coordinator.schedulers.job_spec import JobSpec
from coordinator.schedulers.script import Payload, render
from probes.catalog import PROBES
from tests.lab.machine import skip_or_fail


@pytest.fixture
def generate(tmp_path, monkeypatch):
    """The files of private/, for a scheduler whose commands are not there."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def generated(scheduler, **options):
        options = {"nodes": "n[1-2]", "probes": "addresses", "address": ("127.0.0.1",), **options}
        asked = Options(scheduler=scheduler, dir=tmp_path / "run", dial_timeout=0.05, **options)
        return trio.run(lambda: plan_run(asked, print, to_submit=False, timeout=0)).private_files

    return generated


def directives(files):
    return [
        line.partition(" ")[2]
        for line in files["job.sh"].splitlines()
        if line.startswith(("#PBS", "#SBATCH"))
    ]


def test_a_directive_replaces_the_generated_one_of_its_kind(generate):
    files = generate("pbs", queue="a", directive=("#PBS -q b -l walltime=1:00:00,select=1:ncpus=4:model=x",))

    assert {"-q b", "-l walltime=1:00:00", "-l select=1:ncpus=4:model=x"} <= set(directives(files))
    assert sum(line.startswith(("-q", "-l")) for line in directives(files)) == 3
    assert "-l select=1:ncpus=4:model=x:host=n2" in files["submit.sh"]


def test_a_site_that_takes_no_select_gets_none(generate):
    files = generate("pbs", directive=("-l ncpus=1", "-P ab12", "-l storage=gdata/ab12+scratch/ab12"))

    assert "select" not in " ".join(directives(files)) + files["submit.sh"]


@pytest.mark.parametrize(
    ("scheduler", "script", "taken", "left"),
    [
        (
            "pbs",
            "#PBS -q big -A proj -N mine -m abe -M a@b\n#PBS -l select=40:ncpus=64:host=x+1:ncpus=1\n"
            "#PBS -l walltime=24:00:00,filesystems=home:eagle -J 1-9 -v A,B=2\nrm -rf x\n#PBS -P late",
            ["-q big", "-A proj", "-l select=1:ncpus=64", "-l filesystems=home:eagle", "-v A,B=2", "-m n"],
            ["mine", "a@b", "24:00", "-J", "late"],
        ),
        ("pbs", "#PBS -S /bin/bash", ["-S /bin/bash"], ["/bin/sh"]),
        ("pbs", "#PBS -l ncpus=960,mem=3800GB -P ab12", ["-l ncpus=1", "-P ab12"], ["mem", "select"]),
        ("torque", "#PBS -l nodes=4:ppn=8:ib", ["-l nodes=1:ppn=8:ib"], ["nodes=4"]),
        (
            "slurm",
            "#SBATCH -A p --partition gpu -N 8 -n 64 # why\n#SBATCH --gpus=a100:32 --mem=4G -t 1-0 -o x",
            ["--account=p", "--partition=gpu", "--nodes=1", "--gpus-per-node=a100:1", "--mem=4G"],
            ["ntasks", "1-0", "=x"],
        ),
    ],
)
def test_like_takes_the_shape_and_leaves_the_size(generate, tmp_path, scheduler, script, taken, left):
    (tmp_path / "mine").write_text(f"#!/bin/bash\n{script}\n")

    found = directives(generate(scheduler, like=tmp_path / "mine"))

    assert set(taken) <= set(found)
    assert [word for word in left if word in " ".join(found)] == []


def test_like_fills_in_htcondor_macros_and_leaves_the_program(generate, tmp_path):
    text = "MEM = 2GB\nexecutable = touch\nRequestMemory = $(mem)\nrequirements = A && \\\n B\n"
    (tmp_path / "mine").write_text(
        text + '+ProjectName = "p"\n+JobFlavour = "week"\nexecutable = x\nqueue 9\n'
    )

    lines = generate("condor", like=tmp_path / "mine")["job.sub"].splitlines()

    assert {"RequestMemory = 2GB", "requirements = $(place) && (A &&  B)", '+ProjectName = "p"'} <= set(lines)
    assert not [line for line in lines if "touch" in line or "request_memory" in line]
    assert '+JobFlavour = "week"' in lines


@pytest.mark.parametrize("scheduler", ["pbs", "torque", "slurm", "sge", "lsf", "condor", "shell"])
def test_scripts_are_short_and_pass_shellcheck(generate, tmp_path, scheduler):
    shellcheck = shutil.which("shellcheck", path=f"{Path(sys.executable).parent}:/usr/bin")
    if not shellcheck:
        skip_or_fail("shellcheck is not installed")
    (tmp_path / "prelude").write_text("X='it'\\''s'\nexport Y=$X\n")
    basic = {"launcher": "/bin/true {node}"} if scheduler == "shell" else {}
    full = {
        "one_job": scheduler not in ("condor", "shell"),
        "prelude": tmp_path / "prelude",
        "wrap": "env 'A=b c'",
    }
    scripts = []
    for number, options in enumerate(
        [basic | {"probes": "default"}, basic | full | {"python": "/a b/python"}]
    ):
        for name, text in generate(scheduler, **options).items():
            if name.endswith(".sh"):
                # shellcheck takes seconds over the packed agent, which is one quoted word.
                readable = text.partition("    echo '\n")[0] + '    echo\n}\nmain "$@"\n' * (name == "job.sh")
                assert len(readable.splitlines()) < (145 if "wrap" in options else 80)
                scripts.append(tmp_path / f"{number}-{name}")
                scripts[-1].write_text(readable)

    done = subprocess.run([shellcheck, *scripts], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("shell", ["/bin/sh", "/bin/bash"])
def test_the_script_survives_no_path_no_locale_and_a_leaked_pythonhome(generate, shell):
    script = generate("local", nodes=None, python=sys.executable)["job.sh"]
    hostile = {
        "PATH": "",
        "PYTHONHOME": "/nowhere",
        "PYTHONPATH": "/nowhere",
        "LC_ALL": "xx_XX",
        "TMPDIR": "/nowhere",
    }

    done = subprocess.run(
        [shell, "-s", "job-1", "n1"], input=script, env=hostile, cwd="/proc", capture_output=True, text=True
    )

    (result,) = unframe(done.stdout).results
    assert (done.returncode, result["job"], result["node"], result["failures"]) == (0, "job-1", "n1", [])


@settings(max_examples=30)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from("'\"\\$`\n%")))
def test_any_value_passes_through_a_real_shell_unchanged(tmp_path_factory, value):
    python = tmp_path_factory.getbasetemp() / "show"
    if not python.exists():
        python.write_text('#!/bin/sh\nprintf "<<%s>><<%s>>" "$EXPORTED" "$FROM_PRELUDE"\n')
        python.chmod(0o755)
    prelude = "FROM_PRELUDE='{}'; export FROM_PRELUDE".format(value.replace("'", "'\\''"))
    spec = JobSpec(python=str(python), carried={"export": {"EXPORTED": value}}, prelude=prelude)

    script = render("job.sh.j2", Payload("run", "", spec))

    done = subprocess.run(["/bin/sh", "-s"], input=script.encode(), capture_output=True)
    assert f"<<{value}>><<{value}>>".encode() in done.stdout


@pytest.mark.parametrize(("ending", "blamed"), [("kill -TERM $$", False), ("kill -SEGV $$", True)])
def test_a_python_that_is_killed_with_its_job_is_not_called_unusable(tmp_path, ending, blamed):
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\n{ending}\n")
    python.chmod(0o755)
    script = render("job.sh.j2", Payload("run", "", JobSpec(python=str(python))))

    done = subprocess.run(["/bin/sh", "-s"], input=script, cwd=tmp_path, capture_output=True, text=True)

    assert ("no-python" in dict(unframe(done.stdout).notes)) == blamed


def test_a_script_fits_torque_with_room_for_a_prelude_and_a_larger_one_is_refused(generate, tmp_path):
    prelude = tmp_path / "prelude"
    prelude.write_text("module load gcc\n" * 400)
    assert len(generate("torque", probes="default", prelude=prelude, one_job=True)["job.sh"]) <= 65536

    prelude.write_text("module load gcc\n" * 4000)
    with pytest.raises(BadInput, match="Torque takes 65,536"):
        generate("torque", prelude=prelude)


def test_the_packed_agent_is_the_source_but_for_comments_annotations_and_unused_functions():
    def code(source):
        tree = ast.parse(source)
        tree.body = [
            node for node in tree.body if not isinstance(node, ast.FunctionDef) or node.name in named
        ]
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = ""
            elif isinstance(node, ast.FunctionDef):
                node.returns = None
            elif isinstance(node, ast.arg):
                node.annotation = None
            elif isinstance(node, ast.Call) and ast.unparse(node.func) == "Probe":
                del node.args[1:3]
            elif isinstance(node, ast.ImportFrom) and node.module == "typing":
                node.names = []
        return ast.dump(tree), [node.lineno for node in ast.walk(tree) if isinstance(node, ast.stmt)]

    whole = zipfile.ZipFile(io.BytesIO(packing.zipapp()))
    text = packing.packed_with_plan("{}", PROBES)
    packed = packing.unpacked(text)
    named = set(re.findall(r"\w+", " ".join(packed.values())))

    assert "unframe" not in named  # only the coordinator calls it
    modules = set(packed) - {"plan.json", "dialback/__init__.py", "dialback/probes/masking.py"}
    assert "dialback/agent/job.py" in modules
    assert [name for name in modules if code(packed[name]) != code(whole.read(name))] == []
