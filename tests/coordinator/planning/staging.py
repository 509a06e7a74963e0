from pathlib import Path

from coordinator.options import Options
from coordinator.planning.facts import Facts
from coordinator.planning.job_spec import job_spec_of
from coordinator.planning.merge import plan_and_job
from coordinator.runs.folder import RunFolder
from coordinator.schedulers import adapter
from probes.plan import Address


async def planned(name="local", **given):
    options, scheduler = Options(**given), adapter(name)
    job = job_spec_of(options, name, scheduler)
    folder = RunFolder(Path("run").absolute())
    return await plan_and_job(Facts(options, scheduler, job, [Address("127.0.0.1")], folder, "r", "t", ""))
