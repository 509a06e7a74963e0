"""Dask as dask-jobqueue starts it: the scheduler on the login node, and one worker on each node."""

import itertools
import os
from pathlib import Path

from tests.trials.workloads import (
    MESSAGE,
    Needs,
    as_my_workflow,
    node_names,
    printed_settings,
    program,
    queued_job,
    submit,
)

SHARE = 17
PATIENCE = 10
NEEDS = Needs(to_login=True, from_login=True, between_nodes=True)
SETTINGS_ARE_PYTHON = True
JOB_FILES = as_my_workflow(__name__)


def commands(login, nodes):
    brief = "export DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT=${TIMEOUT}s"
    jobs = [(node, queued_job(number)) for number, node in enumerate(nodes, 1)]
    return [(host, f"{brief}; {command}") for host, command in [(login, program(__name__)), *jobs]]


def main():
    from dask_jobqueue.slurm import SLURMCluster, SLURMJob
    from distributed import Client

    numbers = itertools.count(1)

    class Job(SLURMJob):
        async def _submit_job(self, script_filename):
            submit(number := next(numbers), Path(script_filename).read_text())
            return str(number)

    settings = printed_settings()
    if "address" in settings:  # the job script has started Dask
        client = Client(**settings)
    else:
        cluster = SLURMCluster(job_cls=Job, cores=1, memory="1GB", silence_logs="info", **settings)
        cluster.scale(len(node_names()))
        client = Client(cluster)
    client.wait_for_workers(len(node_names()))
    workers = list(client.nthreads())
    parts = [client.submit(bytes, len(MESSAGE), workers=[each], pure=False) for each in workers]
    joined = [client.submit(b"".join, parts, workers=[each], pure=False) for each in workers]
    assert client.gather(joined) == [MESSAGE * len(workers)] * len(workers)
    os._exit(0)  # A tidy end takes seconds.


if __name__ == "__main__":
    main()
