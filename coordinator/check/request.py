"""A script's directives with their lines, and the edits that would make the job run."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from agent.findings.causes.jobs import SCHED_HELD, SCHED_WAITING
from agent.findings.finding import INFO, WARNING, Evidence
from coordinator.check.submission import Submission
from coordinator.schedulers.job_spec import Directive
from coordinator.schedulers.queues import Limit, Usage
from probes.text import printable

Directives = Mapping[str, Directive]  # by kind
Edits = Mapping[str, Directive | None]  # None removes


class Knob(NamedTuple):
    """The numbers in one kind of directive that raise or lower what a limit counts."""

    kind: str
    pattern: str = r"^.+$"
    read: Callable[[str], int | None] = lambda text: int(text) if text.isdecimal() else None
    write: Callable[[int], str] = str
    may_go: bool = False  # the job is whole without this directive

    def clamped(self, directive: Directive, bound: int, is_minimum: bool) -> Directive:
        def clamp(found: re.Match[str]) -> str:
            number = self.read(found[0])
            is_out = number is not None and (number < bound if is_minimum else number > bound)
            return self.write(bound) if is_out else found[0]

        return directive._replace(value=re.sub(self.pattern, clamp, directive.value))


class Request:
    def __init__(
        self,
        job: Submission,
        lines: Iterable[tuple[int, Directive]],
        write: Callable[[Sequence[Directive]], str],
        variables: Mapping[str, Directive] | None = None,
    ) -> None:
        """`write` makes one line of a script. `variables` are of the environment, and outrank the script."""
        self._job, self._write, self._lines = job, write, list(lines)
        self._variables = {directive.kind: name for name, directive in (variables or {}).items()}
        every = [*job.given, *(directive for _, directive in self._lines), *(variables or {}).values()]
        self.original: Directives = {directive.kind: directive for directive in every}
        self._edits: dict[str, Directive | None] = {}
        self._advised: list[tuple[int, Edits]] = []

    @property
    def current(self) -> Directives:
        """With the edits so far, so that each fault is judged as if the earlier ones were mended."""
        return {kind: each for kind, each in {**self.original, **self._edits}.items() if each}

    def value(self, kind: str) -> str:
        return found.value if (found := self.current.get(kind)) else ""

    def cite(self, *kinds: str) -> list[Evidence]:
        cited = [self._job.quote(line) for kind in kinds if (line := self._line_of(kind))]
        names = [(self._variables[kind], kind) for kind in kinds if kind in self._variables]
        cited += [Evidence(f"your shell sets {name}={self.original[kind].value}") for name, kind in names]
        return list(dict.fromkeys(cited))

    def note_hold(self, kind: str, release: str) -> None:
        """If the job has this directive, which holds it until the command `release` is run."""
        if kind in self.current:
            summary, fix = "the job will be held until you release it", f"Release it with `{release} JOB`."
            self._job.add(SCHED_HELD, summary, *self.cite(kind), severity=WARNING, fix=fix)

    def note_wait(self, kind: str, until: str = "its start time") -> None:
        if kind in self.current:
            self._job.add(SCHED_WAITING, f"the job will wait for {until}", *self.cite(kind), severity=INFO)

    def advise(self, edits: Edits) -> None:
        """They mend the fault that was last added to the job."""
        self._edits |= edits
        self._advised.append((len(self._job.findings) - 1, edits))

    def fitted(self, limit: Limit, knobs: Sequence[Knob], usage_of: Callable[[Directives], Usage]) -> Edits:
        """The least change that meets the limit, turning the first knob first. Empty if none does."""
        if not limit.amount:
            return {knob.kind: None for knob in knobs if knob.may_go and knob.kind in self.current}
        edits: dict[str, Directive] = {}
        for knob in knobs:
            before = {**self.current, **edits}
            if knob.kind not in before:
                continue
            bounds = range(1, limit.amount + 1) if limit.is_minimum else range(limit.amount, 0, -1)

            def meets(bound: int, before: Directives = before, knob: Knob = knob) -> bool:
                changed = knob.clamped(before[knob.kind], bound, limit.is_minimum)
                return not limit.stops(usage_of({**before, knob.kind: changed}))

            at = bisect_left(bounds, True, key=meets)
            changed = knob.clamped(before[knob.kind], bounds[min(at, len(bounds) - 1)], limit.is_minimum)
            edits |= {knob.kind: changed} if changed != before[knob.kind] else {}
            if at < len(bounds):
                return edits
        return {}

    def script(self, more: Edits) -> str:
        """With these edits and those so far."""
        edits = {**self._edits, **more}
        lines = self._job.text.split("\n")
        for number in {number for number, directive in self._lines if directive.kind in edits}:
            lines[number - 1] = self._rewritten(number, edits) or "#"
        written = {directive.kind for _, directive in self._lines}
        added = {directive.kind: directive for directive in self._job.given} | edits
        lines[1:1] = [self._write([each]) for kind, each in added.items() if each and kind not in written]
        return "\n".join(lines)

    def unset(self, more: Edits) -> list[str]:
        """The variables that would undo these edits and those so far."""
        return [name for kind, name in self._variables.items() if kind in more or kind in self._edits]

    def finish(self) -> None:
        """Puts the lines to paste in the findings. Two faults on one line give the same new line."""
        for index, edits in self._advised:
            finding = self._job.findings[index]
            steps = dict.fromkeys(step for kind in edits for step in self._steps(kind))
            self._job.findings[index] = finding._replace(fix="\n".join(filter(None, [finding.fix, *steps])))

    def _line_of(self, kind: str) -> int:
        lines = [number for number, directive in self._lines if directive.kind == kind]
        return lines[-1] if lines and kind not in self._variables else 0

    def _rewritten(self, number: int, edits: Edits) -> str:
        kept = [edits.get(each.kind, each) for line, each in self._lines if line == number]
        return self._write([*filter(None, kept)]) if any(kept) else ""

    def _steps(self, kind: str) -> Iterator[str]:
        if kind in self._variables:
            yield f"Run `unset {self._variables[kind]}`: it outranks the script."
        numbers = [number for number, directive in self._lines if directive.kind == kind]
        new = self._edits[kind]
        for number in numbers[-1:] if new else numbers:
            line = printable(self._rewritten(number, self._edits))
            yield f"Change line {number} to:\n{line}" if line else f"Delete line {number}."
        if new and not numbers:
            yield f"Add this above the other directives:\n{printable(self._write([new]))}"
