"""The part of a plan, and of a job's shape, that concerns the environment."""

import os
import re
import shlex
from collections.abc import Mapping

from coordinator.errors import BadInput
from coordinator.options import Options
from coordinator.planning.prelude import Prelude, read_prelude
from coordinator.schedulers.base import Scheduler
from coordinator.schedulers.shape import EXPORT, Shape
from probes.codec import encode
from probes.job.environment import CANARIES, HARMLESS, Settings, Wanted, canary_name, digest
from probes.job.versions import Versions, versions
from probes.plan import Plan

PROBE = "environment"
IMPORT_TIME = 60.0  # large packages on a shared filesystem


def is_asked_for(options: Options) -> bool:
    return bool(options.env or options.prelude or options.wrap or options.imports)


def amend(plan: Plan, shape: Shape, options: Options, kind: type[Scheduler]) -> tuple[Plan, Shape]:
    if PROBE not in plan.probes:
        return plan, shape
    prelude = read_prelude(options.prelude)
    named = _named(options.env)
    typed = {name: value for name, value in named.items() if value is not None and not prelude.assigns(name)}

    # Where the user's directives choose a route, their variables take that one and no other.
    chosen = kind.chosen_route(shape)
    routes = (EXPORT, *kind.routes(shape))
    carried = {route: _canaries(route, kind) for route in routes}
    usual = "" if chosen else next(iter(routes[1:]), EXPORT)
    if usual:
        carried[usual] = typed | carried[usual]
    lets_through = bool(chosen) or kind.inherits_by_default
    shape = shape._replace(
        carried=carried,
        passed=[name for name in named if lets_through],
        typed=typed if chosen else {},
        prelude=prelude.text,
        prelude_shell=prelude.shell,
        wrap=_wrap(options.wrap),
    )

    def route_of(name: str) -> str:
        if prelude.assigns(name):
            return "the prelude"
        if name in typed:
            return chosen or usual
        return chosen or "inheritance" if lets_through and name in os.environ else ""

    wanted = [
        Wanted(
            name,
            _expected(plan, name, value, prelude),
            value,
            route_of(name),
            True,
            prelude.harmless_line(name),
        )
        for name, value in named.items()
    ] + [
        Wanted(name, named=False, line=prelude.harmless_line(name))
        for name in prelude.unused_assignments(options.wrap)
        if name not in named
    ]
    inherited = [*(HARMLESS if lets_through else ()), *named]
    settings = Settings(
        canaries=[name for sent in carried.values() for name in sent if name not in typed],
        wanted=wanted,
        login_paths=_login_paths(plan, {name: typed.get(name) or os.getenv(name, "") for name in inherited}),
        prelude=bool(prelude.text),
        imports=_modules(options.imports),
        python=options.python,
    )
    if settings.imports or settings.prelude:
        settings = settings._replace(login_versions=_login_versions(settings))
    time_limit = plan.time_limit + IMPORT_TIME * bool(settings.imports)
    plan = plan._replace(settings={**plan.settings, PROBE: encode(settings)}, time_limit=time_limit)
    return plan, shape._replace(watched=[variable.name for variable in wanted])


def _named(words: tuple[str, ...]) -> dict[str, str | None]:
    named: dict[str, str | None] = {}
    for word in words:
        name, has_value, value = word.partition("=")
        if not re.fullmatch(r"[A-Za-z_]\w*", name.strip(), re.ASCII):
            raise BadInput(f"--env {name!r} is not the name of a variable")
        named[name.strip()] = value if has_value else None
    return named


def _expected(plan: Plan, name: str, typed: str | None, prelude: Prelude) -> str:
    """A prelude that sets a variable has the last word on its value, unless the user typed one."""
    value = typed if typed is not None or prelude.assigns(name) else os.getenv(name)
    return "" if value is None else digest(plan.token, os.fsencode(value))


def _canaries(route: str, kind: type[Scheduler]) -> dict[str, str]:
    withheld = () if route == EXPORT else kind.withheld_canaries
    return {canary_name(route, canary): value for canary, value in CANARIES.items() if canary not in withheld}


def _login_paths(plan: Plan, values: Mapping[str, str]) -> dict[str, list[str]]:
    # A missing HOME or SHELL is the node's own fault, and has its own findings.
    paths = {
        name: [
            digest(plan.token, os.fsencode(p))
            for p in value.split(":")
            if p.startswith("/") and os.path.exists(p)
        ]
        for name, value in values.items()
        if name not in ("HOME", "SHELL")
    }
    return {name: digests for name, digests in paths.items() if digests}


def _modules(words: tuple[str, ...]) -> list[str]:
    modules = [module for word in words for module in re.split(r"[,\s]+", word.strip())]
    for module in modules:
        if not all(part.isidentifier() for part in module.split(".")):
            raise BadInput(f"--import {module!r} is not the name of a module, as `import` takes it")
    return list(dict.fromkeys(modules))


def _wrap(command: str) -> str:
    try:
        shlex.split(command)
    except ValueError as error:
        raise BadInput(f"--wrap {command!r}: {error}") from error
    return command.strip()


def _login_versions(settings: Settings) -> Versions:
    """Of the Python on PATH, which is the user's; dialback may well be installed in another."""
    return versions("", settings.imports, IMPORT_TIME)
