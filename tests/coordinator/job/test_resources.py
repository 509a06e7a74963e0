"""Which of a job's needs are probed, and the faults that no lab causes."""

import time
from types import SimpleNamespace

import pytest
import trio

from agent.diagnosis.observed import Observed
from agent.diagnosis.rules import diagnose_node
from coordinator.options import Options
from coordinator.planning.job_spec import job_spec_of
from coordinator.planning.needs.base import Why
from coordinator.planning.needs.resources import PLANNERS
from coordinator.schedulers import adapter
from probes.codec import encode
from probes.context import Context
from probes.job import container, credentials, environment, gpu, memory
from probes.job.credentials import KERBEROS, PROXY, TOKEN, Wanted
from probes.job.versions import Versions
from probes.plan import Plan, probe_of
from probes.result import Result

SLURM = "#!/bin/sh\n#SBATCH -p short\n"


@pytest.fixture
def planned(tmp_path):
    def plan(script, scheduler="slurm", **given):
        (tmp_path / "job").write_text(script)
        options, kind = Options(scheduler, like=tmp_path / "job", **given), adapter(scheduler)
        facts = SimpleNamespace(
            options=options, scheduler=kind, user_job=job_spec_of(options, scheduler, kind)
        )
        needs = {name: trio.run(planner.needs, facts, Why.DEFAULT) for name, planner in PLANNERS.items()}
        return {name: need.settings for name, need in needs.items() if need and name != "shm"}

    return plan


@pytest.mark.parametrize(
    "lines",
    [
        "module load cuda apptainer\n./run-on-gpu --gpus 2",
        "##SBATCH --gres=gpu:1\n# apptainer exec a.sif true\necho apptainer exec is next",
        "#SBATCH --gres=gpu:0 --constraint=nogpu --mem=100M",
        "export KRB5CCNAME=/tmp/mine\nkinit -k -t my.keytab me\naklog",
        "export X509_USER_PROXY=/tmp/p\ncp ~/proxy $X509_USER_PROXY",
        "export BEARER_TOKEN_FILE=$SCRATCH/token",
        "export BEARER_TOKEN_FILE=pasted.the.token",
    ],
)
def test_what_the_job_does_not_use_or_makes_itself_is_not_probed(planned, lines):
    assert planned(SLURM + lines) == {}


@pytest.mark.parametrize(
    ("lines", "settings"),
    [
        ("#SBATCH --gres=gpu:a100:2\ntorchrun --nproc_per_node=4 a.py", gpu.Settings(4)),
        ("#SBATCH --gpus=4\ntorchrun --nproc-per-node 4 a.py", gpu.Settings(0)),
        ("#SBATCH --gres=gpu:1 --ntasks-per-node=8\nsrun ./a", gpu.Settings(0)),
        (
            "srun /opt/bin/singularity -q exec \\\n a.sif ./a",
            container.Settings("/opt/bin/singularity", True),
        ),
        ("apptainer run folder/", container.Settings("apptainer", False)),
        ("#SBATCH -t 2:00:00\naklog", credentials.Settings([Wanted(KERBEROS, "", True)], 7200)),
        (
            'export X509_USER_PROXY="/tmp/x509up_u$(id -u)" # mine',
            credentials.Settings([Wanted(PROXY, "/tmp/x509up_u${UID}")]),
        ),
        ("./fetch --token-file ${BEARER_TOKEN_FILE}", credentials.Settings([Wanted(TOKEN)])),
    ],
)
def test_what_it_uses_is(planned, lines, settings):
    assert planned(SLURM + lines) == {probe_of(type(settings)): settings}


def test_other_schedulers_requests(planned):
    assert set(planned("#PBS -l select=1:ncpus=2:ngpus=1\n", "pbs")) == {"gpu"}
    submit = "executable = a\nrequest_GPUs = {}\nuse_x509userproxy = {}\nqueue\n"
    assert set(planned(submit.format(1, "true"), "condor")) == {"gpu", "credentials"}
    assert planned(submit.format(0, "False"), "condor") == {}


def test_a_memory_limit_counts_only_if_the_user_chose_it(planned):
    assert planned(SLURM, workload="dask") == {}
    assert planned(SLURM + "#SBATCH --mem=100", imports=("torch",)) == {"memory": memory.Settings("torch")}


def plan_with(settings):
    name = probe_of(type(settings))
    return Plan("run", [], [], "", [name], 1, 20, settings={name: encode(settings)})


def findings(settings, *seen):
    observations = {probe_of(type(each)): each for each in seen}
    result = Result("run", "id", "job", "n1", "n1", 0, 0, observations, [], [])
    return [(each.severity, each.summary) for each in diagnose_node(Observed(plan_with(settings), result))]


@pytest.mark.parametrize(
    ("membership", "file"), [("0::", "job/memory.max"), ("4:memory:", "memory/job/memory.limit_in_bytes")]
)
def test_the_limit_is_that_of_a_group_above_the_task(tmp_path, membership, file):
    (tmp_path / file).parent.joinpath("task").mkdir(parents=True)
    (tmp_path / file).parent.joinpath("task", (tmp_path / file).name).write_text("max\n")

    def judged(limit):
        (tmp_path / file).write_text(f"{limit}\n")
        seen = memory.Observation(memory.lowest_limit(str(tmp_path), f"1:cpu:/\n{membership}/job/task\n"))
        return findings(memory.Settings("torch"), seen)

    assert judged(100 << 20) == [("warning", "the job's memory limit is too low for torch")]
    assert judged(2 << 30) == judged("max") == []


@pytest.mark.parametrize(
    ("version", "fails"), [("2.5.1+cu124", True), ("2.5.1+cu118", False), ("2.5.1+cpu", False)]
)
def test_a_driver_too_old_for_an_imported_build(version, fails):
    imported = environment.Observation({}, {}, {}, versions=Versions("3.11.0", modules={"torch": version}))

    found = findings(gpu.Settings(), gpu.Observation(gpu.Driver(True, 0, 11040, 1)), imported)

    assert found == [("error", "the NVIDIA driver is too old for torch, which is built for CUDA 12")] * fails


@pytest.mark.parametrize("form", ["%m/%d/%y %H:%M:%S", "%b %e %H:%M:%S %Y"], ids=["MIT", "Heimdal"])
@pytest.mark.parametrize(
    ("hours", "expected"),
    [
        (None, [("error", "the job's Kerberos ticket is missing")]),
        (-1, [("error", "the job's Kerberos ticket has expired")]),
        (1, [("warning", "the job's Kerberos ticket ends before the job's time limit of 2 h")]),
        (3, []),
    ],
)
def test_a_ticket_by_a_stand_in_for_klist(tmp_path, monkeypatch, form, hours, expected):
    start, end = (time.strftime(form, time.gmtime(time.time() + 3600 * each)) for each in (-9, hours or 0))
    answer = f"echo '{start}  {end}  krbtgt/EXAMPLE.ORG@EXAMPLE.ORG'" if hours else "exit 1"
    (tmp_path / "klist").write_text(f"#!/bin/sh\n{answer}\n")
    (tmp_path / "klist").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    settings = credentials.Settings([Wanted(KERBEROS, is_used=True)], 7200)

    seen = credentials.observe(Context(plan_with(settings), print, "n1", {}))

    assert (findings(settings, seen), seen.skipped) == (expected, "")
