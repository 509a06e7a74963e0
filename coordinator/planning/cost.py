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
    boots = f" It boots {_booted(run)}." if _booted(run) else ""
    return (
        f"{jobs}, each limited to {duration(run.walltime)}: at most {node_hours(run):,.2f} node-hours.{boots}"
    )


def _booted(run: Run) -> str:
    sent_to = {name for job in run.jobs for name in job.nodes}
    asleep = sum(node.asleep and node.name in sent_to for node in run.nodes)
    return count(asleep, "powered-down node") if asleep else ""


def require_consent(run: Run) -> None:
    if run.approved or (node_hours(run) <= ASK_ABOVE and not _booted(run)):
        return
    cost = f"this run can cost up to {node_hours(run):,.1f} node-hours"
    why = f", which is over {ASK_ABOVE:.0f}"
    if node_hours(run) <= ASK_ABOVE:
        cost, why = f"this run would boot {_booted(run)}", ", for which the site may charge"
    if not sys.stdin.isatty():
        raise BadInput(f"{cost}{why}; pass --yes to accept, or choose fewer nodes")
    if not click.confirm("Submit?", err=True):
        raise BadInput(f"{cost}; nothing was submitted")
