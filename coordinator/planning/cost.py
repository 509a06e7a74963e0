"""What a run can cost at worst, and the user's consent to it."""

import sys

import click

from coordinator.errors import BadInput
from coordinator.runs.records import Run
from coordinator.schedulers import adapter
from probes.text import count, duration

ASK_ABOVE = 10.0  # node-hours


def node_hours(run: Run) -> float:
    if not adapter(run.scheduler).client:
        return 0.0  # nothing is charged without a queue
    return sum(job.size for job in run.jobs) * run.walltime / 3600


def statement(run: Run) -> str:
    jobs = f"{count(len(run.jobs), 'job')} for {adapter(run.scheduler).title}"
    if not node_hours(run):
        return f"{jobs}."
    return f"{jobs}, each limited to {duration(run.walltime)}: at most {node_hours(run):,.2f} node-hours."


def require_consent(run: Run) -> None:
    if run.approved or node_hours(run) <= ASK_ABOVE:
        return
    cost = f"this run can cost up to {node_hours(run):,.1f} node-hours"
    if not sys.stdin.isatty():
        raise BadInput(f"{cost}, which is over {ASK_ABOVE:.0f}; pass --yes to accept, or choose fewer nodes")
    if not click.confirm("Submit?", err=True):
        raise BadInput(f"{cost}; nothing was submitted")
