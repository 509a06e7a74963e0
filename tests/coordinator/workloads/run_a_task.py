"""Runs inside the lab: `run_a_task.py TOOL SETTINGS_FILE DIRECTIVE` starts a worker through Slurm.

Prints the host on which a task ran, or exits 1 once the worker has given up.
"""

import runpy
import socket
import subprocess
import sys
import time

PATIENCE = 150


def where():
    import socket

    return socket.gethostname()


def await_task(future):
    """Ends with the task, or with the worker's job."""
    deadline, submitted = time.monotonic() + PATIENCE, False
    while not future.done() and time.monotonic() < deadline:
        queued = bool(subprocess.run(["squeue", "-h"], capture_output=True, check=True).stdout)
        if submitted and not queued:
            sys.exit("the worker's job ended, and no task ran")
        submitted = submitted or queued
        time.sleep(0.2)
    print(future.result(timeout=1))


def with_parsl(settings, directive):
    import parsl
    from parsl.launchers import SimpleLauncher
    from parsl.providers import SlurmProvider

    # Its defaults also ask hosts on the internet for this one's address.
    parsl.addresses.address_by_query = parsl.addresses.address_by_route = parsl.addresses.address_by_hostname
    provider = SlurmProvider(launcher=SimpleLauncher(), scheduler_options=directive)
    # Giving up sooner only shortens the failing case.
    executor = parsl.HighThroughputExecutor(
        provider=provider, max_workers_per_node=1, **settings or {"address_probe_timeout": 2}
    )
    with parsl.load(parsl.Config(executors=[executor], strategy="none", strategy_period=0.2)):
        await_task(parsl.python_app(where)())


def with_dask(settings, directive):
    import distributed
    from dask_jobqueue import SLURMCluster

    # By default it takes the address that leads to a host on the internet. Here that is eth0's.
    distributed.utils.get_ip.__defaults__ = (socket.gethostbyname("n1"), 80)
    options = {"cores": 1, "memory": "1GB", "nanny": False}
    options["job_extra_directives"] = [directive.removeprefix("#SBATCH ")]
    with SLURMCluster(**options, **settings or {"death_timeout": 3}) as cluster:
        cluster.scale(1)
        with distributed.Client(cluster) as client:
            await_task(client.submit(where))


if __name__ == "__main__":
    tool, settings_file, directive = sys.argv[1:]
    {"parsl": with_parsl, "dask": with_dask}[tool](runpy.run_path(settings_file)["settings"], directive)
