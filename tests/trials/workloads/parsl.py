"""Parsl's HighThroughputExecutor on the login node, with one worker on each node."""

import os

from tests.trials.workloads import (
    MESSAGE,
    Needs,
    as_my_workflow,
    node_names,
    printed_settings,
    program,
    queued_job,
    submit,
    timeout,
)

SHARE = 17
PATIENCE = 10
NEEDS = Needs(to_login=True, takes_ipv6=True)
SETTINGS_ARE_PYTHON = True
JOB_FILES = as_my_workflow(__name__)


def commands(login, nodes):
    return [(login, program(__name__)), *((node, queued_job(1)) for node in nodes)]


def echo_once_all_run(message, nodes):
    """Holds its worker, so that every node has to take a task."""
    import pathlib
    import socket
    import time

    pathlib.Path(f"running-{socket.gethostname()}").touch()
    while not all(pathlib.Path(f"running-{node}").exists() for node in nodes):
        time.sleep(0.1)
    return message


def main():
    import parsl
    from parsl.jobs.states import JobState, JobStatus
    from parsl.providers import LocalProvider

    class Provider(LocalProvider):
        def submit(self, command, tasks_per_node, job_name=""):
            submit(1, command)
            return "1"

        def status(self, job_ids):
            return [JobStatus(JobState.RUNNING) for _ in job_ids]

    # It would ask a service on the internet for this host's address.
    parsl.addresses.address_by_query = parsl.addresses.address_by_hostname
    settings = {"provider": Provider(), **printed_settings()}
    executor = parsl.HighThroughputExecutor(
        max_workers_per_node=1, address_probe_timeout=timeout(), **settings
    )
    parsl.load(parsl.Config(executors=[executor], strategy="none", strategy_period=0.2, usage_tracking=0))
    tasks = [parsl.python_app(echo_once_all_run)(MESSAGE, node_names()) for _ in node_names()]
    assert all(task.result() == MESSAGE for task in tasks)
    os._exit(0)  # A tidy end takes seconds.


if __name__ == "__main__":
    main()
