"""The shape of the jobs, from --like, then --queue and its kin, then --directive: the later wins."""

import math
import re
from dataclasses import replace

from coordinator.errors import BadInput
from coordinator.options import Options
from coordinator.schedulers.base import Scheduler
from coordinator.schedulers.job_spec import (
    ACCOUNT,
    NOTE,
    PROBE,
    QUEUE,
    WALLTIME,
    Dialect,
    Directive,
    JobSpec,
    merged,
)
from coordinator.schedulers.shell import launcher_words
from coordinator.text_files import read_text_file

SPARE_WALLTIME = 240  # beyond the probes' own limit: for start-up files, and for delivery to a busy collector


def job_spec_of(options: Options, name: str, adapter: type[Scheduler]) -> JobSpec:
    _check_applicable(options, name, adapter)
    given = _directives(options, adapter.dialect) if adapter.dialect else []
    directives = merged(directive for directive in given if directive.kind not in (NOTE, PROBE))
    walltime = math.ceil(options.walltime or 0)
    for directive in directives:
        if directive.problem:
            raise BadInput(f"--like {options.like}: {directive.problem}")
        if directive.kind == WALLTIME and adapter.dialect:
            walltime = adapter.dialect.seconds(directive.value)
    return JobSpec(
        directives=directives,
        walltime=walltime,
        python=options.python,
        launcher=options.launcher,
        group_by=options.group_by,
        one_job=options.one_job,
        command_timeout=options.command_timeout,
        probes=[directive.value for directive in given if directive.kind == PROBE],
        notes=[directive.value for directive in given if directive.kind == NOTE],
    )


def with_probes(options: Options, spec: JobSpec) -> Options:
    """As if the user had named the probes that their job calls for."""
    return (
        replace(options, probes=",".join([*options.named_probes, *spec.probes])) if spec.probes else options
    )


def with_walltime(spec: JobSpec, time_limit: float) -> JobSpec:
    return spec._replace(walltime=spec.walltime or 60 * math.ceil((time_limit + SPARE_WALLTIME) / 60))


def _check_applicable(options: Options, name: str, adapter: type[Scheduler]) -> None:
    if name == "shell":
        if not options.launcher:
            raise BadInput("--scheduler shell needs a launcher, such as --launcher 'ssh {node}'")
        launcher_words(options.launcher)
    has_queue = adapter.dialect is not None
    for option, value, applies in (
        ("--launcher", options.launcher, name == "shell"),
        ("--group-by", options.group_by, name == "condor"),
        ("--one-job", options.one_job, has_queue and name != "condor"),
        ("--queue", options.queue, has_queue),
        ("--account", options.account, has_queue),
        ("--directive", options.directive, has_queue),
        ("--like", options.like, has_queue),
    ):
        if value and not applies:
            raise BadInput(f"{option} does not apply to --scheduler {name}")
    if options.group_by and not re.fullmatch(r"[A-Za-z_]\w*", options.group_by, re.ASCII):
        raise BadInput(f"--group-by {options.group_by!r} is not the name of a ClassAd attribute")


def _directives(options: Options, dialect: Dialect) -> list[Directive]:
    directives = []
    if options.like:
        text = read_text_file(options.like, "--like file")
        try:
            directives += dialect.borrow(text)
        except BadInput as error:
            raise BadInput(f"--like {options.like}: {error}") from error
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
