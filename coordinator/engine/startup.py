"""The steps between a command line and a running coordinator."""

import functools
from pathlib import Path

import trio

from agent.findings.finding import ERROR
from coordinator.check import check_script
from coordinator.engine.progress import say
from coordinator.errors import BadInput
from coordinator.options import Options
from coordinator.planning import cost
from coordinator.planning.new_run import plan_run
from coordinator.runs.contents import read_history
from coordinator.runs.folder import RunFolder
from coordinator.runs.owner import check_unowned


def prepare(options: Options, *, to_submit: bool, timeout: float) -> RunFolder:
    new_run = trio.run(functools.partial(plan_run, options, say, to_submit=to_submit, timeout=timeout))
    if options.like:
        script = trio.run(check_script, options, say, new_run.run.scheduler)
        new_run = new_run._replace(run=new_run.run._replace(script=script))
        for fault in (each.fault for each in script.findings if each.fault.severity == ERROR):
            say(f"{script.path}: {fault.summary}.")
    if not options.pilots:
        say(cost.statement(new_run.run))
    if to_submit:
        cost.require_consent(new_run.run)
    new_run.write()
    return new_run.folder


def reopen(path: Path, yes: bool, *, must_be_new: bool) -> RunFolder:
    folder = RunFolder(path)
    run = folder.read_run()
    check_unowned(folder)
    history = read_history(folder, run)
    if history.began and must_be_new:
        raise BadInput(
            f"{folder} has been submitted already; use `coordinator resume` or `coordinator report`"
        )
    if not history.began and not yes:
        say(cost.statement(run))
        cost.require_consent(run)
    return folder
