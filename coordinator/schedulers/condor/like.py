"""What --like takes from the jobs of a submit file."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from coordinator.errors import BadInput
from coordinator.schedulers.condor.keywords import FALSE, REQUIREMENTS, TRUE, kind_of
from coordinator.schedulers.condor.macros import Unreadable
from coordinator.schedulers.condor.submitfile import Queued, SubmitFile
from coordinator.schedulers.job_spec import Borrowed, Directive

MOST_JOBS = 500  # that are compared with the first

_BORROWED = re.compile(
    r"requirements|request_\w+|require_\w+|gpus_\w+|cuda_version|environment|getenv|my\.\w+"
    r"|account|accounting_group_user|project_name|nice_user|concurrency_limits(_expr)?"
    r"|container_image|docker_(image|network_type)|(use_)?x509userproxy|encrypt_execute_directory"
)
# These can bear on matching, but would delay the probe, or need the job's own files or credentials.
_LEFT = re.compile(
    r"deferral_time|cron_\w+|use_oauth_services|use_scitokens?|image_size|disk_usage|checkpoint_exit_code"
    r"|(dont_)?encrypt_(in|out)put_files|tool_daemon_cmd|transfer_plugins|retry_request_\w+"
)
_PATHS = ("container_image", "x509userproxy")
_ENVIRONMENT = ("environment", "getenv")
_TRANSFERRED = ("transfer_input_files", "transferinputfiles", "output_destination", "transfer_output_remaps")
_URL = re.compile(r"(?<![A-Za-z0-9])([A-Za-z][A-Za-z0-9.-]{0,30})://")
_SHARES_FILES = "TARGET.FileSystemDomain == MY.FileSystemDomain"
_UNIVERSES = {"": "vanilla", "5": "vanilla", "10": "java", "13": "vm"}


def borrow(text: str) -> Borrowed:
    file = SubmitFile(text)
    jobs = file.jobs()
    first = _Job(next(jobs))
    if "executable" not in first.keys and not any(map(_BORROWED.fullmatch, first.keys)):
        raise BadInput("it has no HTCondor submit commands")
    taken, problems, notes = first.directives(), first.problems, first.notes
    for job in map(_Job, islice(jobs, MOST_JOBS)):
        other = job.directives()
        notes += job.notes
        for kind in sorted({*taken, *other, *job.problems} - {*_ENVIRONMENT, *problems}):
            ours, theirs = (found[kind].value if kind in found else "" for found in (taken, other))
            if ours == theirs and kind not in job.problems:
                continue
            if kind.startswith("my.") and not _bears_on_matching(kind, taken):
                notes.append(f"--like took {kind} from the file's first job; others differ.")
            else:
                whose = job if kind in job.keys else first
                problems[kind] = whose.problem(kind, "the file's jobs differ in this")
    if next(jobs, None):
        notes.append(f"--like took the file's first job, and compared it with only {MOST_JOBS} others.")
    notes += [f"--like found no file to include at {line.place}." for line in file.absent]
    usable = [directive for kind, directive in taken.items() if kind not in problems]
    return Borrowed(usable, problems, list(dict.fromkeys(notes)), first.probes, first.left_out)


def _bears_on_matching(attribute: str, taken: Mapping[str, Directive]) -> bool:
    """As far as the job's own side shows. Most attributes that vary from job to job are labels."""
    named = {word.lower() for directive in taken.values() for word in directive.variables}
    return attribute.startswith("my.request") or attribute.removeprefix("my.") in named


class _Job:
    def __init__(self, queued: Queued) -> None:
        self._settings, self._macros = queued
        # Of two names for one thing, condor_submit prefers these.
        preferred = sorted(self._settings, key=lambda key: key.startswith(("request_", "my.", "environment")))
        self.keys = {kind_of(key): key for key in preferred}
        self.notes: list[str] = []
        self.probes: list[str] = []
        self.left_out: list[str] = []
        self.problems: dict[str, str] = {}

    def directives(self) -> dict[str, Directive]:
        taken = {}
        for kind in self.keys:
            if _BORROWED.fullmatch(kind) and (directive := self._directive(kind, kind)):
                taken[kind] = directive
        # Any requirements at all make condor_submit demand the submit host's Arch, as it does of this job.
        taken.setdefault(REQUIREMENTS, Directive(REQUIREMENTS, REQUIREMENTS, "true"))
        named = " ".join(directive.value for directive in taken.values()).lower()
        left = [kind for kind in self.keys if _LEFT.fullmatch(kind)]
        self.left_out = [self._settings[self.keys[kind]].name for kind in left]
        for kind, implied in (
            ("universe", self._universe()),
            ("should_transfer_files", self._transfer(named)),
        ):
            try:
                taken = {directive.kind: directive for directive in implied} | taken
            except Unreadable as why:
                self.problems[kind] = self.problem(kind, str(why))
        self.problems = {kind: why for kind, why in self.problems.items() if kind not in left}
        return {kind: directive for kind, directive in taken.items() if kind not in left}

    def problem(self, kind: str, why: str) -> str:
        key = self.keys.get(kind) or next((self.keys[k] for k in _TRANSFERRED if k in self.keys), "")
        line = self._settings[key].line if key else kind
        name = self._settings[key].name if kind in self.keys else kind
        value = "vanilla" if kind == "universe" else "..."
        return f"{line}: {why}; use --directive '{name} = {value}'"

    def _raw(self, kind: str) -> str:
        return str(self._macros.values.get(self.keys.get(kind, ""), ""))

    def _value(self, kind: str, final: bool = True) -> str:
        macros = replace(self._macros, strict=kind not in _ENVIRONMENT, final=final)
        return macros.fill(f"$({self.keys[kind]})").strip() if kind in self.keys else ""

    def _directive(self, source: str, kind: str) -> Directive | None:
        try:
            value = self._value(source, final=False)
            if value.endswith("\\"):
                raise Unreadable("its value ends in a backslash")
            if kind in _PATHS and value and not value.startswith(("/", "$")) and "://" not in value:
                # The probe is submitted from the run folder.
                value = os.path.join(os.path.abspath(self._value("initialdir")), value)
        except Unreadable as why:
            self.problems[kind] = self.problem(source, str(why))
            return None
        name = self._settings[self.keys[source]].name if source == kind != REQUIREMENTS else kind
        return Directive(kind, name, value) if value else None

    def _universe(self) -> Iterator[Directive]:
        universe = self._value("universe").lower()
        universe = _UNIVERSES.get(universe, universe)
        if universe in ("container", "docker"):
            yield Directive("universe", "universe", universe)
        elif universe == "java":
            yield Directive("universe", REQUIREMENTS, "TARGET.HasJava")
            self.notes.append("The java universe itself was not used: a vanilla job asked for HasJava.")
        elif universe == "vm":
            yield from self._vm()
            self.notes.append("The vm universe itself was not used: a vanilla job ran the vm probe.")
        elif universe != "vanilla":
            raise Unreadable("a probe cannot stand for a job of this universe")

    def _vm(self) -> Iterator[Directive]:
        self.probes.append("vm")
        for source, kind in (("vm_memory", "request_memory"), ("vm_vcpus", "request_cpus")):
            if source in self.keys and not self._raw(kind) and (directive := self._directive(source, kind)):
                yield directive
        needs = []
        if (kind := self._value("vm_type").lower()).isalnum():
            needs.append(f'TARGET.VM_Type == "{kind}"')
        if (memory := self._value("vm_memory")).isdecimal():
            needs.append(f"TARGET.VM_Memory >= {memory}")
        if self._value("vm_networking").lower() in TRUE:
            needs.append("TARGET.VM_Networking")
            if (network := self._value("vm_networking_type")).isalnum():
                needs.append(f'stringListIMember("{network}", TARGET.VM_Networking_Types)')
        # A slot that offers no VMs lacks these attributes, and must take the probe, which says why.
        if needs:
            yield Directive("universe", REQUIREMENTS, " && ".join(f"({need}) =!= false" for need in needs))

    def _transfer(self, named: str) -> Iterator[Directive]:
        """The clauses that condor_submit would add, and does not for the probe, which always transfers."""
        if self._value_or("universe").lower() == "vm" or self.keys.get(REQUIREMENTS) == "my.requirements":
            return
        mode = self._value("should_transfer_files").lower()
        if not mode and "when_to_transfer_output" in self.keys:
            mode = "yes"
        names_domain = "filesystemdomain" in named
        if mode in FALSE:
            clause = "" if names_domain else _SHARES_FILES
            self.notes.append("Your job transfers no files. The probe did, so shared folders are untested.")
        else:
            methods = () if "hasfiletransfer" in named else self._methods()
            clause = " && ".join(
                f'stringListIMember("{m}", TARGET.HasFileTransferPluginMethods)' for m in methods
            )
            if clause and mode not in TRUE and not names_domain:
                clause = f"{_SHARES_FILES} || {clause}"
        if clause:
            yield Directive("should_transfer_files", REQUIREMENTS, clause)

    def _methods(self) -> list[str]:
        """The schemes of the job's URLs, other than those for which it brings a plug-in."""
        urls = " ".join(map(self._value_or, _TRANSFERRED)).lower()
        brought = re.findall(r"[\w.-]+", re.sub(r"=[^;]*", "", self._value_or("transfer_plugins").lower()))
        # S3 addresses are signed and turned into https ones before the match.
        return sorted({"https" if m in ("s3", "gs") else m for m in _URL.findall(urls)} - set(brought))

    def _value_or(self, kind: str) -> str:
        """As far as it can be read: most lists of files have no URL, and so no bearing on matching."""
        try:
            return (
                replace(self._macros, final=False).fill(f"$({self.keys[kind]})") if kind in self.keys else ""
            )
        except Unreadable:
            self.notes.append(f"--like could not read {kind} in full, and may have missed a URL in it.")
            return self._raw(kind)
