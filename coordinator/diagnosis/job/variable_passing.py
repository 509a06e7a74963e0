"""What each way of passing environment variables to a job (a `route`, in records) does to special values."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from agent.diagnosis.job.variables import method_name
from agent.findings.causes.environment import ENV_MANGLED, ENV_MISSING
from agent.findings.finding import INFO, Finding, evidence
from agent.findings.report import Table
from coordinator.diagnosis.survey import Survey
from coordinator.schedulers import adapter_or_plain
from coordinator.schedulers.job_spec import EXPORT, JobSpec
from probes.job.environment import CANARIES, Observation, Settings, canary_name
from probes.text import clip, listing

TITLE = "Which values reach a worker, for each way of passing variables:"

Damaged = tuple[tuple[str, str | None], ...]


def table(survey: Survey) -> Iterator[Table]:
    groups = survey.derived(_nodes_by_outcome)
    rows = [
        [route, *(_cell(survey, groups, route, canary) for canary in CANARIES)] for route in _routes(survey)
    ]
    if groups and rows:
        settings = survey.run.plan.settings_of(Settings)
        is_asked = settings.wanted or settings.wrap or settings.prelude
        yield Table(TITLE, ["route", *CANARIES], rows, background=not is_asked)


def rule(survey: Survey) -> Iterator[Finding]:
    routes = [route for route in _routes(survey) if route not in survey.history.refused_routes]
    sent = _sent(survey)
    for spoiled, nodes in survey.derived(_nodes_by_outcome).items():
        arrived = dict(spoiled)
        for route in routes:
            names = {canary: name for canary in CANARIES if (name := canary_name(route, canary)) in sent}
            faults = {canary: arrived[name] for canary, name in names.items() if name in arrived}
            if faults:
                yield _finding(route, faults, len(faults) == len(names))._replace(nodes=tuple(nodes))


def notes(survey: Survey) -> Iterator[str]:
    for route, words in survey.history.refused_routes.items():
        yield f"The scheduler refused {method_name(route)}, so the job went without it ({clip(words, 160)})."


def _finding(route: str, faults: Mapping[str, str | None], all_of_them: bool) -> Finding:
    method, lost = method_name(route), all(value is None for value in faults.values())
    if lost and all_of_them:
        where = "to the worker" if route == EXPORT else "on this cluster"
        summary = f"{method} passes no variables {where}"
    else:
        summary = f"{method} {'loses' if lost else 'changes'} these kinds of value: {listing(faults)}"
    texts = (
        f"{CANARIES[canary]!r} " + ("is lost" if value is None else f"arrives as {value!r}")
        for canary, value in faults.items()
    )
    fix = "Check whether --wrap or --prelude clears or changes the environment." if route == EXPORT else ""
    return Finding(
        ENV_MISSING if lost else ENV_MANGLED, INFO, summary, route, evidence=evidence(*texts), fix=fix
    )


def _sent(survey: Survey) -> set[str]:
    return set(survey.run.plan.settings_of(Settings).canaries)


def _routes(survey: Survey) -> list[str]:
    """A job that was submitted by hand passes variables only by its script."""
    sent = _sent(survey)
    scheduler = adapter_or_plain(survey.run.scheduler)
    every = (*scheduler.routes(JobSpec()), *scheduler.former_routes)
    own = every if survey.history.began and scheduler.sends_variables else ()
    has_sh = not all(observed.on_windows for observed in survey.answered().values())
    return [route for route in (*[EXPORT] * has_sh, *own) if canary_name(route, "space") in sent]


def _nodes_by_outcome(survey: Survey) -> dict[Damaged, list[str]]:
    groups = defaultdict(list)
    for name, observed in survey.answered().items():
        if observed.result.job and (observation := observed.get(Observation)):
            groups[tuple(observation.spoiled.items())].append(name)
    return groups


def _cell(survey: Survey, groups: Mapping[Damaged, list[str]], route: str, canary: str) -> str:
    name = canary_name(route, canary)
    if route in survey.history.refused_routes:
        return "refused"
    if name not in _sent(survey):
        return "not sent"
    outcomes = {
        "ok" if name not in found else "lost" if found[name] is None else "changed"
        for found in map(dict, groups)
    }
    return outcomes.pop() if len(outcomes) == 1 else "varies"
