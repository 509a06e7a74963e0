"""python -m tests.trials --seeds A-B: see docs/testing.md."""

import compileall
import os
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

import click
from ClusterShell.RangeSet import RangeSet, RangeSetParseError

from tests.lab import Unavailable
from tests.lab.machine import CHECKOUT, require_namespaces
from tests.trials import job_scripts as of_slurm
from tests.trials import sge_scripts as of_sge
from tests.trials import submit_files as of_condor
from tests.trials.judge import REQUIREMENTS
from tests.trials.trial import run_trial


def parse_seeds(context, parameter, text):
    try:
        return list(RangeSet(text).intiter())
    except RangeSetParseError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@click.option(
    "--seeds", required=True, callback=parse_seeds, help="Such as 1-300 or 4,17. One is told in full."
)
@click.option("--jobs", type=click.IntRange(1), default=4 * os.cpu_count(), help="How many sites at once.")
@click.option("--keep", type=click.Path(file_okay=False), help="Leave each trial's logs and run folder here.")
@click.option(
    "--checkout",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Try the dialback in this checkout's .venv instead.",
)
@click.option("--job-scripts", is_flag=True, help="Judge `check` by real Slurm instead, on one cluster.")
@click.option("--submit-files", is_flag=True, help="The same by real HTCondor, on one pool.")
@click.option("--sge-scripts", is_flag=True, help="The same by real Grid Engine.")
def main(seeds, jobs, job_scripts, submit_files, sge_scripts, **options):
    """Judge dialback by real workloads on lab sites. Exits 1 if any trial goes against it."""
    try:
        require_namespaces()
    except Unavailable as reason:
        raise click.ClickException(str(reason)) from None
    # The hosts cannot write bytecode, and would compile everything at every start.
    for package in ("agent", "coordinator", "probes", "tests/trials"):
        compileall.compile_dir(CHECKOUT / package, quiet=2)

    if job_scripts or submit_files or sge_scripts:
        try_seeds = (of_slurm if job_scripts else of_sge if sge_scripts else of_condor).try_seeds
        wrong = [seed for seed, mistake in try_seeds(seeds) if told(seed, mistake)]
        print(f"\nTrials: {len(seeds)}. Mistakes: {len(wrong)}  {','.join(map(str, wrong))}")
        sys.exit(bool(wrong))
    trials, crashed = [], []
    with ProcessPoolExecutor(jobs) as pool:
        futures = {pool.submit(run_trial, seed, **options): seed for seed in seeds}
        for future in as_completed(futures):
            if error := future.exception():
                crashed.append(futures[future])
                print(f"seed {futures[future]} crashed:", *traceback.format_exception(error), flush=True)
            else:
                trials.append(trial := future.result())
                print(trial.account if len(seeds) == 1 else one_line(trial), flush=True)
    print(summary(trials, crashed))
    sys.exit(bool(crashed or any(trial.broken for trial in trials)))


def told(seed, mistake):
    print(f"seed {seed}: {mistake or 'the scheduler agrees'}", flush=True)
    return mistake


def one_line(trial):
    facts = trial.facts
    faults = ", ".join(fault.name for fault in facts.faults) or "no fault"
    outcome = f"{'ran' if facts.ran else 'did not run'}, verdict {facts.report['verdict']}"
    broken = (f"\n    {name}: {how}" for name, how in trial.broken.items())
    return f"seed {trial.seed}: {trial.workload}, {faults}: {outcome}{''.join(broken)}"


def summary(trials, crashed):
    total = len(trials) + len(crashed)
    rows = {name: [trial.seed for trial in trials if name in trial.broken] for name in REQUIREMENTS}
    lines = [f"\nTrials: {total}. The workload ran with its defaults in {sum(t.facts.ran for t in trials)}."]
    for name, seeds in (rows | {"crashed trials": crashed}).items():
        lines.append(f"{name:22}{len(seeds):4}{len(seeds) / total:8.1%}  {','.join(map(str, sorted(seeds)))}")
    used = {}
    for trial in trials:
        for attempt in trial.attempts.values():
            if attempt.ran:
                used[trial.workload] = max(used.get(trial.workload, 0), attempt.patience_used)
    shares = ", ".join(f"{name} {share:.0%}" for name, share in sorted(used.items()))
    return "\n".join([*lines, f"Most of its wait that a workload needed to run: {shares or 'none ran'}"])


if __name__ == "__main__":
    main()
