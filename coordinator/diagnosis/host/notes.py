"""What the probes of the node covered."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from agent.diagnosis.observed import Observed
from coordinator import nodesets
from coordinator.diagnosis.survey import Survey
from coordinator.schedulers import adapter_or_plain
from probes.host import folders, procd, system, vm
from probes.text import clip, count, listing

MOST_SHOWN = 4


def procd_coverage(survey: Survey) -> Iterator[str]:
    nodes = defaultdict(list)
    for name, observed in survey.answered().items():
        seen = observed.get(procd.Observation)
        if seen is None or seen.checks is None:
            continue
        if seen.checks.trial == procd.STARTED:
            nodes["A test copy of condor_procd started and was stopped again on {}."].append(name)
        elif seen.unread:
            nodes["HTCondor's ProcD settings are untested on {}: " + seen.unread + "."].append(name)
        elif (
            not (seen.in_job or seen.execute_node or any(seen.checks))
            and not adapter_or_plain(survey.run.scheduler).is_local
        ):
            for sentence in _about_glideins(observed):
                nodes[sentence].append(name)
    for sentence, names in sorted(nodes.items(), key=lambda pair: -len(pair[1]))[:MOST_SHOWN]:
        yield sentence.replace("{}", _some(names), 1)


def _about_glideins(observed: Observed) -> Iterator[str]:
    """A glidein unpacks its ProcD into scratch, and runs it from there."""
    seen = observed.get(folders.Observation)
    scratch = next((each for each in seen.folders if each.role == folders.SCRATCH), None) if seen else None
    if scratch is None:
        yield "A glidein's ProcD would have what it needs on {}, if it may be executed from scratch."
    elif not (scratch.noexec or scratch.error or scratch.write_error):
        yield "A glidein's ProcD would have what it needs on {}."


def vm_coverage(survey: Survey) -> Iterator[str]:
    checked = {
        name: seen
        for name, observed in survey.answered().items()
        if (seen := observed.get(vm.Observation)) and seen.checks
    }
    if checked:
        yield f"What VM jobs need was checked on {_some(list(checked))}; no VM was started."
    if adless := [name for name, seen in checked.items() if seen.slot is None and seen.configured]:
        yield f"What the slots advertise is untested on {_some(adless)}: only an HTCondor job sees their ads."


def hardware(survey: Survey) -> Iterator[str]:
    every = (observed.get(system.Observation) for observed in survey.answered().values())
    models = Counter(seen.platform.cpu for seen in every if seen and seen.platform.cpu)
    if len(models) > 1:
        shown = [f"{model} ({number:,})" for model, number in models.most_common(MOST_SHOWN)]
        shown += ["others"] * (len(models) > MOST_SHOWN)
        yield f"Nodes were compared only within each of {count(len(models), 'CPU model')}: {listing(shown)}."


def _some(names: list[str]) -> str:
    return clip(nodesets.fold(names), 60) if len(names) <= 64 else count(len(names), "node")
