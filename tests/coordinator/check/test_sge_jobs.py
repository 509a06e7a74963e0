"""`check` on Grid Engine. The judge is what Grid Engine does with the real job."""

import pytest

from tests.lab import GridEngine
from tests.lab.job_scripts import BODY, assert_agrees
from tests.trials.sge_scripts import mistake

BASH = "#!/bin/bash\n#$ -S /bin/bash\n"


@pytest.fixture(scope="module")
def sge(open_lab):
    with open_lab(GridEngine, nodes=2) as cluster:
        cluster.add_queue("short.q", h_rt="00:10:00")
        cluster.add_queue("closed.q", initial_state="disabled")
        yield cluster


@pytest.mark.parametrize(
    ("text", "code", "quoted"),
    [
        (f"{BASH}{BODY}#$ -l mem_free=1M\n", None, ""),
        (f"#!/bin/bash\n#$ -cwd\n{BODY}", "job.cannot-exec", "shell /bin/csh"),
        (f"{BASH}#$ -q short.q -l h_rt=2:00:00 -pe smp 8\n{BODY}", "sched.never-matches", "h_rt=7200"),
        (f"{BASH}#$ -q closed.q\n{BODY}", "sched.queue-closed", "state d"),
    ],
)
def test_check_agrees_with_the_real_job(sge, text, code, quoted):
    assert_agrees(sge, text, code, quoted)


def test_a_seed_of_the_trials(sge):
    assert mistake(sge, 12) == ""
