"""Settings of the job that do not fit the node, each with the shell line that corrects it."""

import contextlib
import ipaddress
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from agent.findings.causes.environment import ENV_BAD_SETTING
from agent.findings.finding import CONFIRMED, LIKELY, WARNING, Finding, evidence
from coordinator.diagnosis.network.site import Site, cards_of
from coordinator.diagnosis.network.subnets import subnet_of
from coordinator.diagnosis.remedy.setups import chosen_ends
from coordinator.diagnosis.survey import Survey
from coordinator.runs.hosts import Host, within
from coordinator.schedulers import ADAPTERS, adapter, adapter_or_plain
from probes.job.job_settings import MEMORY, OPEN_MPI, Observation
from probes.network.local import is_loopback
from probes.network.records import TIMEOUT, LocalAddress
from probes.network.routing import BRIDGE
from probes.text import clip, listing

Locals = Sequence[LocalAddress]


class _Misfit(NamedTuple):
    variable: str
    summary: str  # follows the variable's name
    line: str
    certainty: str = CONFIRMED


def rule(survey: Survey) -> Iterator[Finding]:
    site = survey.derived(Site)
    for name, observed in survey.answered().items():
        seen = observed.get(Observation)
        if seen is None or not seen.values:
            continue
        host = site.node(name)
        for misfit in (*_interfaces(survey, host, seen), *_master(survey, seen), *_slurm(seen)):
            values = (f"{each}={clip(value, 120)}" for each, value in seen.values.items())
            related = [each for each in values if each.startswith(misfit.variable.rpartition("_")[0])]
            names = listing(list(dict.fromkeys(each.interface for each in host.local)))
            yield Finding(
                ENV_BAD_SETTING,
                WARNING,
                f"the job's {misfit.variable} {misfit.summary}",
                misfit.variable,
                misfit.certainty,
                evidence(*related, f"the node has {names}" if misfit.variable in _SELECTORS else ""),
                f"Put this in the job script, before your program:\n{misfit.line}"
                if misfit.line
                else f"Set {misfit.variable} to something that fits every node of the job, or unset it.",
                (name,),
                prelude=misfit.line,
            )


def _nccl(value: str, local: Locals) -> Locals:
    """Prefixes of names. A leading ^ excludes them, and then a = asks for whole names."""
    excludes, value = value.startswith("^"), value.removeprefix("^")
    exact, value = value.startswith("="), value.removeprefix("=")
    words = tuple(filter(None, (word.partition(":")[0] for word in value.split(","))))

    def matches(name: str) -> bool:
        return not words or (name in words if exact else name.startswith(words))

    return [each for each in local if matches(each.interface) != excludes]


def _gloo(value: str, local: Locals) -> Locals:
    """Whole names, every one of which must have an address."""
    names = set(value.removesuffix(",").split(","))
    found = [each for each in local if each.interface in names]
    return found if {each.interface for each in found} == names else []


def _tensorpipe(value: str, local: Locals) -> Locals:
    return [each for each in local if each.interface == value]


def _included(value: str, local: Locals) -> Locals:
    """Open MPI takes whole names, and IPv4 subnets."""
    words = value.split(",")
    subnets = []
    for word in words:
        with contextlib.suppress(ValueError):
            subnets += [ipaddress.IPv4Network(word, strict=False)] if "/" in word else []
    return [
        each
        for each in local
        if each.interface in words or any(_is_in(each.address, subnet) for subnet in subnets)
    ]


def _is_in(address: str, subnet: ipaddress.IPv4Network) -> bool:
    return within(address, str(subnet.network_address), subnet.prefixlen)


def _not_excluded(value: str, local: Locals) -> Locals:
    excluded = {each.interface for each in _included(value, local)}
    return [each for each in local if each.interface not in excluded]


_SELECTORS: dict[str, Callable[[str, Locals], Locals]] = {
    "NCCL_SOCKET_IFNAME": _nccl,
    "GLOO_SOCKET_IFNAME": _gloo,
    "TP_SOCKET_IFNAME": _tensorpipe,
    "OMPI_MCA_btl_tcp_if_include": _included,
    "OMPI_MCA_oob_tcp_if_include": _included,
    "OMPI_MCA_btl_tcp_if_exclude": _not_excluded,
    "OMPI_MCA_oob_tcp_if_exclude": _not_excluded,
}


def _interfaces(survey: Survey, host: Host, seen: Observation) -> Iterator[_Misfit]:
    for variable, select in _SELECTORS.items():
        value = seen.values.get(variable)
        if not value or not host.local:
            continue
        chosen = select(value, host.local)
        shared = [e for e in chosen if not is_loopback(e.address) and e.interface != "lo"]
        shared = [each for each in shared if host.interface(each.interface).kind != BRIDGE]
        opposite = variable.replace(
            *(("include", "exclude") if "include" in variable else ("exclude", "include"))
        )
        is_refused = variable in OPEN_MPI and opposite in (*seen.values, *seen.mpi_files)  # even if empty
        if not chosen:
            yield _Misfit(variable, "does not match the node's interfaces", _choosing(survey, variable))
        elif not shared and len(survey.nodes) > 1:
            summary = "selects no interface that other nodes can reach"
            yield _Misfit(variable, summary, _choosing(survey, variable), LIKELY)
        elif is_refused and not ("exclude" in variable and seen.values.get(opposite)):  # say it once
            where = "its configuration" if opposite in seen.mpi_files else "the job"
            summary = f"is refused by Open MPI, as {where} also sets {opposite.removeprefix('OMPI_MCA_')}"
            yield _Misfit(variable, summary, _choosing(survey, variable))


def _choosing(survey: Survey, variable: str) -> str:
    """One line for all nodes, for the network that the remedy chooses."""
    names, subnets, others, in_files = survey.derived(_interfaces_of)
    if not names:
        return f"unset {variable}"
    if variable in OPEN_MPI:
        stem = variable.rpartition("_")[0]
        if f"{stem}_exclude" in in_files:
            return f"unset {stem}_include; export {stem}_exclude={shlex.quote(','.join(others))}"
        return f"unset {stem}_exclude; export {stem}_include={','.join(subnets)}"
    if variable.startswith("NCCL"):
        return f"export {variable}={shlex.quote('=' + ','.join(names))}"
    if len(names) == 1:
        return f"export {variable}={shlex.quote(names[0])}"
    return f"unset {variable}"  # no one name fits, so each node goes by its own host name


class _Interfaces(NamedTuple):
    """Over all nodes."""

    working: list[str]
    subnets: list[str]
    others: list[str]
    mpi_files: set[str]


def _interfaces_of(survey: Survey) -> _Interfaces:
    cards, every, in_files = [], {"lo"}, set[str]()
    chosen = chosen_ends(survey)
    for name, observed in survey.answered().items():
        host = survey.derived(Site).node(name)
        if name in chosen or not chosen:
            cards += [chosen[name]] if chosen else list(cards_of(host))[:1]
        every.update(each.interface for each in host.local)
        in_files.update(seen.mpi_files if (seen := observed.get(Observation)) else ())
    working = {each.interface for each in cards}
    return _Interfaces(sorted(working), sorted(set(map(subnet_of, cards))), sorted(every - working), in_files)


def _master(survey: Survey, seen: Observation) -> Iterator[_Misfit]:
    master = seen.master
    if master is None or master.error == TIMEOUT:
        return
    # A pilot's run does not know its scheduler, but the job's variables may tell.
    told = [
        adapter(name) for name in ADAPTERS if seen.node_list and seen.node_list in adapter(name).first_node
    ]
    first_node = (told[0] if told else adapter_or_plain(survey.run.scheduler)).first_node
    line = first_node and f"export MASTER_ADDR={first_node}"
    if not master.addresses:
        yield _Misfit("MASTER_ADDR", "is a name that the node cannot resolve", line)
    elif len(survey.nodes) > 1 and all(map(is_loopback, master.addresses)):
        yield _Misfit("MASTER_ADDR", "leads to loopback, which suits a job on one node only", line, LIKELY)


def _slurm(seen: Observation) -> Iterator[_Misfit]:
    """What a job inherits when it is submitted from inside another."""
    values = seen.values
    if len(memory := [name for name in MEMORY if name in values]) > 1:
        yield _Misfit(
            memory[0], f"is set beside {memory[1]}, which srun refuses", "unset " + " ".join(memory)
        )
    per_task = re.search(r"\bcpu[:=](\d+)", values.get("SLURM_TRES_PER_TASK", ""))
    if per_task and values.get("SLURM_CPUS_PER_TASK", per_task[1]) != per_task[1]:
        summary = "differs from SLURM_CPUS_PER_TASK, which srun refuses"
        yield _Misfit("SLURM_TRES_PER_TASK", summary, "unset SLURM_TRES_PER_TASK")
    binding = values.get("SLURM_CPU_BIND", "").partition("mask_cpu:")[2]
    masks = [int(mask, 16) for mask in re.findall(r"0x([0-9a-fA-F]+)", binding)]
    allowed = int(seen.cpus, 16) if re.fullmatch("[0-9a-f]+", seen.cpus) else 0
    # A task of a step has one of the masks as its own.
    if allowed and allowed not in masks and any(mask & ~allowed for mask in masks):
        line = "unset SLURM_CPU_BIND SLURM_CPU_BIND_LIST SLURM_CPU_BIND_TYPE SLURM_CPU_BIND_VERBOSE"
        yield _Misfit("SLURM_CPU_BIND", "names CPUs that this job was not given", line, LIKELY)
