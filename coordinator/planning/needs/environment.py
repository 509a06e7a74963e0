"""What the environment probe needs: variables to send, and the user's set-up lines in the job script."""

import os
import re
import shlex
from collections.abc import Mapping
from typing import Any

from coordinator.errors import BadInput
from coordinator.planning.facts import Facts
from coordinator.planning.needs.base import Needs, Planner, Why
from coordinator.planning.prelude import Prelude, read_prelude
from coordinator.schedulers.base import Scheduler
from coordinator.schedulers.job_spec import EXPORT, JobSpec
from probes.job.environment import CANARIES, HARMLESS, Settings, Wanted, canary_name, digest
from probes.job.job_settings import VARIABLES
from probes.job.versions import versions

MOST_VARIABLES = 500
MOST_IMPORTS = 100
IMPORT_MEMORY = 896  # MiB, for a package the size of PyTorch
IMPORT_TIME = 60.0  # large packages on a shared filesystem
# Where the user's own job inherits these, its set-up lines and imports rely on them. None holds a secret.
_SOFTWARE = re.compile(
    r"PYTHON(PATH|HOME|USERBASE|NOUSERSITE)|VIRTUAL_ENV|CONDA_(PREFIX|EXE|DEFAULT_ENV|SHLVL|PYTHON_EXE)|SPACK_ROOT"
    r"|MODULE(PATH|SHOME|S_CMD)\w*|LOADEDMODULES|_LMFILES_|_*LMOD_\w+|_ModuleTable\w+|BASH_ENV"
    r"|BASH_FUNC_(_?module\w*|ml|switchml|_*conda\w*|_?spack\w*)(%%|\(\))"
)


async def _environment(facts: Facts, why: Why) -> Needs:
    options, scheduler, job = facts.options, facts.scheduler, facts.user_job
    prelude, wrap = read_prelude(options.prelude), _wrap(options.wrap)
    named = [_wanted(facts.token, name, typed, prelude) for name, typed in _named(options.env).items()]
    named, script = _routed(named, job, prelude, scheduler)
    known = {variable.name for variable in named}
    assigned = [name for name in prelude.unused_assignments(options.wrap) if name not in known]
    wanted = [*named, *(Wanted(name, named=False, line=prelude.harmless_line(name)) for name in assigned)]

    has_set_up = bool(prelude.text or options.wrap or options.imports)
    needed = [*filter(_SOFTWARE.fullmatch, os.environ), *prelude.reads(options.wrap)] if has_set_up else []
    script |= {
        "watched": [variable.name for variable in wanted],
        "prelude": prelude.text,
        "prelude_shell": prelude.shell,
        "wrap": wrap,
    }

    inherited = {name: os.getenv(name, "") for name in HARMLESS if scheduler.route_of(job, name)}
    inherited |= {variable.name: variable.typed or os.getenv(variable.name, "") for variable in named}
    imports = _modules(options.imports)
    settings = Settings(
        canaries=[name for sent in script["carried"].values() for name in sent if name not in known],
        wanted=wanted,
        login_paths=_login_paths(facts.token, inherited),
        prelude=bool(prelude.text),
        wrap=bool(wrap),
        imports=imports,
        python=options.python,
        # Of the Python on PATH, which is the user's; dialback may well be installed in another.
        login_versions=versions("", imports, IMPORT_TIME) if imports or prelude.text else None,
    )
    passed = [name for name in (*known, *needed) if scheduler.route_of(job, name)]
    return Needs(
        settings,
        seconds=IMPORT_TIME * bool(imports),
        memory=IMPORT_MEMORY * bool(imports),
        passed=passed,
        script=script,
    )


async def _job_settings(facts: Facts, why: Why) -> Needs:
    """The job inherits these wherever the user's real job would."""
    return Needs(passed=[name for name in VARIABLES if facts.scheduler.route_of(facts.user_job, name)])


PLANNERS = {
    "environment": Planner(_environment, options=["env", "prelude", "wrap", "imports"]),
    "job_settings": Planner(_job_settings),
}


def _wanted(token: str, name: str, typed: str | None, prelude: Prelude) -> Wanted:
    # A prelude that sets a variable has the last word on its value, unless the user typed one.
    value = typed if typed is not None or prelude.assigns(name) else os.getenv(name)
    expected = "" if value is None else digest(token, os.fsencode(value))
    return Wanted(name, expected, typed, line=prelude.harmless_line(name))


def _routed(
    named: list[Wanted], spec: JobSpec, prelude: Prelude, scheduler: type[Scheduler]
) -> tuple[list[Wanted], dict[str, Any]]:
    """A variable takes the route that the user's own job gives it; failing that, a typed value is sent."""
    carried = {route: _canaries(route, scheduler) for route in (EXPORT, *scheduler.routes(spec))}
    fallback: dict[str, dict[str, str]] = {}
    picked_up = {}
    routed = []
    for variable in named:
        name, typed = variable.name, variable.typed
        route = scheduler.route_of(spec, name)
        if prelude.assigns(name):
            route = "the prelude"
        elif typed is None:
            route = route if name in os.environ else ""
        elif route:
            picked_up[name] = typed
        else:
            route = scheduler.usual_route(spec, typed)
            carried[route] = {name: typed} | carried[route]
            if route != EXPORT:
                fallback.setdefault(canary_name(route, "space"), {})[name] = typed
        routed.append(variable._replace(route=route))
    return routed, {"carried": carried, "typed": picked_up, "fallback": fallback}


def _named(words: tuple[str, ...]) -> dict[str, str | None]:
    named: dict[str, str | None] = {}
    for word in words:
        name, has_value, value = word.partition("=")
        if not re.fullmatch(r"[A-Za-z_]\w*", name.strip(), re.ASCII):
            raise BadInput(f"--env {name!r} is not the name of a variable")
        named[name.strip()] = value if has_value else None
    if len(named) > MOST_VARIABLES:
        raise BadInput(f"--env was given {len(named):,} variables; a run takes at most {MOST_VARIABLES}")
    return named


def _canaries(route: str, scheduler: type[Scheduler]) -> dict[str, str]:
    withheld = () if route == EXPORT else scheduler.withheld_canaries
    return {canary_name(route, canary): value for canary, value in CANARIES.items() if canary not in withheld}


def _login_paths(token: str, values: Mapping[str, str]) -> dict[str, list[str]]:
    # A missing HOME or SHELL is the node's own fault, and has its own findings.
    paths = {
        name: [
            digest(token, os.fsencode(p)) for p in value.split(":") if p.startswith("/") and os.path.exists(p)
        ]
        for name, value in values.items()
        if name not in ("HOME", "SHELL")
    }
    return {name: digests for name, digests in paths.items() if digests}


def _modules(words: tuple[str, ...]) -> list[str]:
    modules = dict.fromkeys(module for word in words for module in re.split(r"[,\s]+", word.strip()))
    if len(modules) > MOST_IMPORTS:
        raise BadInput(f"--import was given {len(modules):,} modules; a run takes at most {MOST_IMPORTS}")
    for module in modules:
        if not all(part.isidentifier() for part in module.split(".")):
            raise BadInput(f"--import {module!r} is not the name of a module, as `import` takes it")
    return list(modules)


def _wrap(command: str) -> str:
    try:
        shlex.split(command)
    except ValueError as error:
        raise BadInput(f"--wrap {command!r}: {error}") from error
    return command.strip()
