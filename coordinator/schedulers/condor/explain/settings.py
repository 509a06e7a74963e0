"""HTCondor's submit files and configuration, which are both lines of `name = value`."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from agent.findings.causes.environment import ENV_MANGLED, ENV_NOT_EXPORTED
from agent.findings.causes.jobs import SCRIPT_LATE_DIRECTIVE
from agent.findings.causes.logs import CONFIG_UNSAFE
from agent.findings.finding import CONFIRMED, LIKELY, WARNING, Evidence
from coordinator.errors import BadInput
from coordinator.explain.clues import Clue
from coordinator.explain.pages import Page, safe
from coordinator.schedulers.condor.ads import Ad
from coordinator.schedulers.condor.macros import Budget, Macros, key_of

_SETTING = re.compile(r"\s{0,16}(\+?[A-Za-z_][\w.]{0,100})\s{0,40}=(?!=)(.*)")
_QUEUE = re.compile(
    r"\s{0,16}queue(?:\s+(?:\d+|\$\(\w+\)))?(?:\s.{0,200}\b(?:from|in|matching)\b.*)?\s*", re.IGNORECASE
)
_OPEN_TO_ALL = re.compile(r"(?:^|[\s,])\*(?:@\*)?(?:/\*)?(?:$|[\s,])")
_POWERS = re.compile(r"(?:\w+\.)?(?:HOST)?ALLOW_(?:ADMINISTRATOR|CONFIG)")
_COMMANDS = re.compile(
    r"executable|arguments|universe|requirements|environment|getenv|output|error|log|request_\w+|transfer_\w+"
    r"|should_transfer_files|when_to_transfer_output|\w+_image"
)
_SINGLE = (
    "environment",
    "requirements",
    "transfer_input_files",
    "transfer_output_files",
    "arguments",
    "getenv",
)
_VARIABLE = re.compile(r"[A-Z][A-Z\d]*_[A-Z\d_]+|PATH|HOME|PYTHONPATH|PYTHONHOME")
_CAPITAL_COMMANDS = re.compile(
    r"(?:request|transfer|should|when|vm|on_exit|periodic|accounting|notify|stream|max|job|batch|use|want"
    r"|require|docker|container|initial|log|x509|grid|machine|concurrency)_"
)
_SHELL_MACRO = re.compile(r"(?<![$)])\$\((HOME|USER|PWD|(?:LD_LIBRARY_|PYTHON)?PATH)\)")
_GPU_BOUNDS = {
    "gpus_minimum_capability": "Capability >= GPUsMinCapability",
    "gpus_maximum_capability": "Capability <= GPUsMaxCapability",
    "gpus_minimum_memory": "GlobalMemoryMb >= GPUsMinMemory",
}
_SIZE = re.compile(r"(\d{1,12}(?:\.\d{1,6})?) ?(?:([KMGT])i?B?)?", re.IGNORECASE)


class Setting(NamedTuple):
    name: str  # as written
    value: str
    evidence: Evidence

    @property
    def key(self) -> str:
        return self.name.lower()


class SubmitFile(NamedTuple):
    batches: list[list[Setting]]  # what precedes each `queue`
    late: list[Setting]  # what follows the last
    alone: bool = False  # nothing else is in its file

    @property
    def settings(self) -> dict[str, Setting]:
        """As they stand for the first job."""
        return {setting.key: setting for setting in self.batches[0]}


def read(page: Page) -> tuple[list[Setting], list[SubmitFile]]:
    """Every setting on the page, and those that make up submit files."""
    if not page.mentions("queue", "allow_", "vm_", "environment"):
        return [], []
    every: list[Setting] = []
    files: list[SubmitFile] = []
    current, alone = SubmitFile([], []), page.first == 1
    for index, line in _joined([*page.lines, "the end"]):
        if match := _SETTING.fullmatch(line):
            current.late.append(Setting(match[1], match[2].strip(), page.quote(index)))
            every.append(current.late[-1])
        elif _QUEUE.fullmatch(line):
            current = SubmitFile([*current.batches[:50], current.late], [])
        elif line.strip() and not line.lstrip().startswith("#"):
            if current.batches and any(_COMMANDS.fullmatch(setting.key) for setting in current.batches[0]):
                files.append(current._replace(alone=alone and index == len(page.lines)))
            alone = False
            current = SubmitFile([], [])
    return every, files


def _joined(lines: list[str]) -> Iterator[tuple[int, str]]:
    held: list[str] = []
    for index, line in enumerate(lines):
        held.append(line.rstrip().removesuffix("\\"))
        if not line.rstrip().endswith("\\"):
            yield index - len(held) + 1, "".join(held)
            held = []


def unsafe(settings: list[Setting]) -> Iterator[Clue]:
    standing: dict[str, Setting] = {}
    for setting in settings:
        name = setting.name.upper()
        if _POWERS.fullmatch(name) and _OPEN_TO_ALL.search(setting.value):
            standing[name] = setting
        elif f"$({name})" not in setting.value.upper():
            standing.pop(name, None)
    if standing:
        summary = f"as an aside, {' and '.join(f'`{name} = *`' for name in list(standing)[:4])} "
        summary += f"{'is' if len(standing) == 1 else 'are'} unsafe: anybody who can connect gets that right"
        evidence = tuple(setting.evidence for setting in standing.values())
        yield Clue(CONFIG_UNSAFE, CONFIRMED, summary, evidence, severity=WARNING)


def mistakes(submit: SubmitFile) -> Iterator[Clue]:
    every = [setting for batch in submit.batches for setting in batch]
    used = {name.lower() for setting in every for name in re.findall(r"\$\w{0,12}\((\w+)", setting.value)}
    for batch in submit.batches:
        yield from _overridden(batch)
    for setting in every:
        if _is_stray_variable(setting, every) and setting.key not in used:
            summary = (
                f"the submit file sets {setting.name}, which only defines a macro: the job does not get it"
            )
            fix = f'Write `environment = "{setting.name}=VALUE"`.'
            yield Clue(ENV_NOT_EXPORTED, LIKELY, summary, (setting.evidence,), setting.name, WARNING, fix)
    late = [setting for setting in submit.late if _COMMANDS.fullmatch(setting.key)]
    if late and not any(setting.key in ("executable", "universe") for setting in late):
        summary = f"`{late[0].name}` comes after the last `queue`, so no job gets it"
        evidence = tuple(setting.evidence for setting in late[:4])
        yield Clue(
            SCRIPT_LATE_DIRECTIVE,
            CONFIRMED,
            summary,
            evidence,
            late[0].key,
            WARNING,
            "Move it above `queue`.",
        )


def _is_stray_variable(setting: Setting, every: list[Setting]) -> bool:
    """Written like an environment variable, and neither a command in capitals nor pasted configuration."""
    if not _VARIABLE.fullmatch(setting.name) or _CAPITAL_COMMANDS.match(setting.key):
        return False
    return not any(
        other.name.startswith(("ALLOW_", "DAEMON_LIST", "CONDOR_HOST", "SEC_")) for other in every[:200]
    )


def _overridden(batch: list[Setting]) -> Iterator[Clue]:
    seen: dict[str, Setting] = {}
    for setting in batch:
        earlier = seen.get(setting.key)
        extends = f"$({setting.key})" in setting.value.lower()
        if setting.key in _SINGLE and earlier and earlier.value != setting.value and not extends:
            summary = f"a second `{setting.key}` line replaces the first"
            evidence = (earlier.evidence, setting.evidence)
            yield Clue(
                SCRIPT_LATE_DIRECTIVE,
                CONFIRMED,
                summary,
                evidence,
                setting.key,
                WARNING,
                "Join them into one.",
            )
        seen[setting.key] = setting


def environments(every: list[Setting], files: list[SubmitFile]) -> Iterator[Clue]:
    """These lines are mostly pasted without the rest of their file. A job ad writes `Environment`."""
    defined = {setting.key for setting in every}
    lines = [s for s in every if s.key == "environment" and (files or s.name != "Environment")]
    lines = [line for line in lines if re.match(r'"? ?[A-Za-z_]\w{0,80}=', line.value)]
    for line in lines:
        yield from _environment(line, defined)
    for first, second in pairwise(() if files else lines):
        if (first.evidence.line or 0) + 1 == second.evidence.line:
            yield from _overridden([first, second])


def _environment(setting: Setting, defined: set[str]) -> Iterator[Clue]:
    quoted = setting.value.startswith('"')
    value = re.sub(r"'[^']*'", "", setting.value)
    if re.search(r";[A-Z_]\w{0,80}=" if quoted else r"[^;\s] {1,8}[A-Z_]\w{0,80}=", value):
        summary = "`environment` runs several variables into one: they are separated by "
        summary += (
            "spaces inside double quotes" if quoted else "semicolons unless the list is in double quotes"
        )
        yield Clue(
            ENV_MANGLED,
            LIKELY,
            summary,
            (setting.evidence,),
            "environment",
            WARNING,
            'Write `environment = "A=1 B=2"`.',
        )
    elif literal := re.search(r"(?<!\$)\$\{?([A-Z_]\w{0,80}+)(?!\()", value):
        summary = f"`environment` passes ${safe(literal[1])} as literal text: HTCondor does not expand it"
        fix = (
            f"Write $ENV({literal[1]}) for its value on the submit host, "
            "or set the variable in the job script."
        )
        yield Clue(ENV_MANGLED, LIKELY, summary, (setting.evidence,), safe(literal[1]), WARNING, fix)
    elif (macro := _SHELL_MACRO.search(value)) and macro[1].lower() not in defined:
        summary = f"$({macro[1]}) is a macro of the submit file, which does not set it, so it becomes empty"
        fix = f"Write $ENV({macro[1]}) for its value on the submit host."
        yield Clue(ENV_MANGLED, LIKELY, summary, (setting.evidence,), macro[1], WARNING, fix)


def as_job(submit: SubmitFile) -> Ad | None:
    """The ad that condor_submit would make, as far as matching goes. None if a macro hides part of it."""
    settings = submit.settings
    macros = Macros({key_of(key): each.value for key, each in settings.items()}, Budget(500), strict=True)
    values = {key: _expanded(setting.value, macros) for key, setting in settings.items()}
    job = {
        key.removeprefix("+").removeprefix("my."): value
        for key, value in values.items()
        if key.startswith(("+", "my."))
    }
    job |= {"jobstatus": "1", "requestcpus": "1", "requestmemory": "1", "requestdisk": "1"}
    wanted = [f"({values['requirements']})"] if values.get("requirements") else []
    for resource, unit in (("Cpus", ""), ("Memory", "M"), ("Disk", "K"), ("GPUs", "")):
        request = values.get(f"request_{resource.lower()}") or values.get(f"request{resource.lower()}")
        if request and request != "0":
            job[f"request{resource.lower()}"] = _amount(request, unit)
            wanted.append(f"TARGET.{resource} >= Request{resource}")
    bounds = {bound: values[key] for key, bound in _GPU_BOUNDS.items() if values.get(key)}
    job |= {
        bound.split()[-1].lower(): _amount(value, "M" * ("Memory" in bound))
        for bound, value in bounds.items()
    }
    if of_gpus := [*(f"({value})" for key, value in values.items() if key == "require_gpus"), *bounds]:
        job["requiregpus"] = " && ".join(of_gpus)
    wanted += _of_universe(values)
    job["requirements"] = " && ".join(wanted) or "true"
    if any("$(" in value for key, value in job.items() if key.startswith("req")):
        return None
    return Ad(job, {"requirements": settings.get("requirements", submit.batches[0][0]).evidence}, True)


def _of_universe(values: dict[str, str]) -> list[str]:
    universe = values.get("universe", "").lower()
    if universe != "vm":
        return {"docker": ["TARGET.HasDocker"], "java": ["TARGET.HasJava"]}.get(universe, [])
    wanted = [
        "TARGET.HasVM is true",
        f'TARGET.VM_Type == "{values.get("vm_type", "")}"',
        "TARGET.VM_AvailNum > 0",
    ]
    wanted.append(f"TARGET.VM_Memory >= {_amount(values.get('vm_memory', '0'), 'M')}")
    return wanted + ["TARGET.VM_Networking"] * (values.get("vm_networking", "").lower() == "true")


def _expanded(value: str, macros: Macros) -> str:
    try:
        return macros.fill(value)
    except BadInput:
        return value


def _amount(request: str, unit: str) -> str:
    size = _SIZE.fullmatch(request)
    if not size or not unit:
        return request
    steps = "KMGT".index((size[2] or unit).upper()) - "KMGT".index(unit)
    return str(math.ceil(float(size[1]) * 1024.0**steps))
