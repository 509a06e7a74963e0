"""What the jobs ask for, from --like, then --queue and its kin, then --directive: the later wins."""

import math

from coordinator.errors import BadInput
from coordinator.options import Options
from coordinator.schedulers.base import Scheduler
from coordinator.schedulers.job_spec import (
    ACCOUNT,
    QUEUE,
    WALLTIME,
    Borrowed,
    Dialect,
    Directive,
    JobSpec,
    merged,
)
from coordinator.text_files import read_text_file


def job_spec_of(options: Options, name: str, adapter: type[Scheduler]) -> JobSpec:
    _check_applicable(options, adapter)
    like = _like(options, adapter.dialect) if adapter.dialect else Borrowed()
    typed = typed_directives(options, adapter.dialect) if adapter.dialect else []
    for kind, problem in like.problems.items():
        if all(directive.kind != kind for directive in typed):
            raise BadInput(f"--like {options.like}: {problem}")
    around = adapter.surroundings()
    directives = merged([*like.directives, *around.directives, *typed])
    walltime = math.ceil(options.walltime or 0)
    for directive in directives:
        if directive.kind == WALLTIME and adapter.dialect:
            walltime = adapter.dialect.seconds(directive.value)
    spec = JobSpec(
        directives=directives,
        walltime=walltime,
        python=options.python,
        launcher=options.launcher,
        group_by=options.group_by,
        one_job=options.one_job,
        command_timeout=options.command_timeout,
        probes=like.probes,
        notes=like.notes,
        folders=like.folders,
        variables={**like.variables, **around.variables},
    )
    adapter.check(spec)
    return spec


def _check_applicable(options: Options, adapter: type[Scheduler]) -> None:
    has_queue = adapter.dialect is not None
    for option, value, applies in (
        ("--launcher", options.launcher, False),
        ("--group-by", options.group_by, False),
        ("--one-job", options.one_job, False),
        ("--queue", options.queue, has_queue),
        ("--account", options.account, has_queue),
        ("--directive", options.directive, has_queue),
        ("--like", options.like, has_queue),
    ):
        if value and not applies and option not in adapter.options:
            raise BadInput(f"{option} does not apply to --scheduler {adapter.name}")


def _like(options: Options, dialect: Dialect) -> Borrowed:
    if not options.like:
        return Borrowed()
    text = read_text_file(options.like, "--like file")
    try:
        return dialect.borrow(text)
    except BadInput as error:
        raise BadInput(f"--like {options.like}: {error}") from error


def typed_directives(options: Options, dialect: Dialect) -> list[Directive]:
    directives = []
    for kind, value in ((QUEUE, options.queue), (ACCOUNT, options.account)):
        if value:
            directives.append(dialect.standard(kind, _one_line(f"--{kind}", value)))
    for line in options.directive:
        directives += dialect.parse(_one_line("--directive", line))
    return directives


def _one_line(option: str, value: str) -> str:
    """A second line would be a command of the job script."""
    line = value.strip().replace("\t", " ")
    if not line.isprintable():
        raise BadInput(f"{option} {value!r} must be one line of text")
    return line
