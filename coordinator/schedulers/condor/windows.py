"""The job for a pool's Windows slots: a batch file, which HTCondor picks when it matches the job."""

import re

from coordinator.errors import BadInput
from coordinator.schedulers.condor.keywords import REQUIREMENTS
from coordinator.schedulers.job_spec import EXPORT, JobSpec
from coordinator.schedulers.script import Payload, render
from probes.probe import WINDOWS, python_for

BATCH_FILE = "job.bat"
EXECUTABLE = 'job.$$([ifThenElse(TARGET.OpSys =?= "WINDOWS", "bat", "sh")])'
EITHER = '(TARGET.OpSys == "LINUX" || TARGET.OpSys == "WINDOWS")'


def is_named(spec: JobSpec) -> bool:
    """By the user's requirements, which is all that tells where the pool cannot be listed."""
    return "windows" in spec.value(REQUIREMENTS).lower()


def needs_sh(spec: JobSpec) -> bool:
    return bool(spec.prelude or spec.wrap)


def check(spec: JobSpec) -> None:
    if re.search(r'[^ -~]|["%^]', python_for(WINDOWS, spec.python)):
        raise BadInput(f'--python {spec.python!r}: a path for Windows must be ASCII, with no ", % or ^')


def batch_file(payload: Payload) -> str:
    spec = payload.spec
    text = render(
        "condor/condor.bat.j2",
        payload,
        python=python_for(WINDOWS, spec.python),
        variables={**spec.variables, **spec.carried.get(EXPORT, {})},
        packed_agent=payload.packed_for_windows(),
    )
    return text.replace("\n", "\r\n")  # cmd misses labels in a file with other line ends
