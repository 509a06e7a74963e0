"""Parses `condor_q -analyze` and `-better-analyze`, in the layouts of HTCondor 6 to 25."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from coordinator.schedulers.condor.expressions import implied, references

_STEP = re.compile(r"\s{0,12}(?P<number>\[\d{1,4}\])\s+(?P<matched>\d{1,9})\s+(?P<clause>\S.*)")
_OLD_STEP = re.compile(
    r"\s{0,12}\d{1,3}\s+(?P<clause>\(.*\)|[A-Za-z]\S*)\s*(?P<matched>\d{1,9})"
    r"(?:\s+(?P<advice>REMOVE|MODIFY TO .*))?\s*"
)
_TOTAL = re.compile(r"Of (\d{1,9}) (?:slots|machines|resource)")
_COUNTS = {
    "rejected": re.compile(r"(\d{1,9}) (?:slots )?are rejected by your job's"),
    "refusing": re.compile(r"(\d{1,9}) (?:slots )?(?:reject your job because|do not meet the request)"),
    "busy": re.compile(
        r"(\d{1,9}) (?:slots )?(?:match,? (?:but (?:are serving|will not|current|prefer)|and are already)"
        r"|would match if drained)"
    ),
    "unknown": re.compile(r"(\d{1,9}) match,? but reject the job for unknown reasons"),
    "offline": re.compile(r"(\d{1,9}) (?:slots )?match but are currently offline"),
    "willing": re.compile(r"(\d{1,9}) (?:slots )?(?:are (?:able|available) to run|match and are willing)"),
}
_NO_MATCH = re.compile(r"No (?:machines|resources|slots) matched (?:the |request's)")
_SLOT_ATTRIBUTE = re.compile(r"\s{0,12}TARGET\.(\w{1,80}) = (.{1,200})")


class Step(NamedTuple):
    clause: str
    matched: int  # slots
    advice: str
    line: int


class Analysis(NamedTuple):
    steps: list[Step]
    counts: dict[str, int]  # of slots
    lines: dict[str, int]  # where each count is
    slot: dict[str, str]  # the one slot's attributes, which newer versions list


def parse(lines: Sequence[str], start: int = 0, end: int | None = None, *, whole: bool = False) -> Analysis:
    """Unless the text is `whole`, it may be anything, and a step must look like one."""
    analysis, text = Analysis([], {}, {}, {}), "\n".join(lines[start:end])
    has_heading, old_layout = whole or "Matched" in text, "Machines Matched" in text
    numbered: dict[str, str] = {}
    for index in range(start, len(lines) if end is None else end):
        line = lines[index][:400]
        if step := _STEP.fullmatch(line) or (old_layout and _old_step(lines, index)):
            clause, advice = step["clause"].strip(), step.groupdict().get("advice") or ""
            # A step that only combines earlier ones, such as `[0] || [1]`, adds nothing.
            is_clause = references(clause) or (whole and "[" not in clause)
            clause = re.sub(r"(?<!\w)\[\d+\]", lambda n: f"({numbered.get(n[0], '...')})", clause)[:1000]
            numbered[step.groupdict().get("number", "")] = clause
            if is_clause and (has_heading or re.search("TARGET|target", clause)):
                analysis.steps.append(Step(clause, int(step["matched"]), advice, index))
        elif attribute := _SLOT_ATTRIBUTE.fullmatch(line):
            analysis.slot[attribute[1].lower()] = attribute[2].strip()
        elif "match" in line or "job" in line or "Of " in line:
            for name, pattern in (*_COUNTS.items(), ("total", _TOTAL)):
                if number := pattern.search(line):
                    analysis.counts[name] = max(analysis.counts.get(name, 0), int(number[1]))
                    analysis.lines[name] = index
            if _NO_MATCH.search(line):
                analysis.lines["none"] = index
    return analysis


def unmet_by_all(clause: str) -> str:
    meaning = implied(clause)
    return meaning.says if meaning else f"no slot there meets {clause}"


def condensed(text: str) -> str:
    """Only its steps and counts, to keep in a run folder."""
    lines = text.splitlines()
    found = parse(lines, whole=True)
    kept = sorted({*(step.line for step in found.steps), *found.lines.values()})
    return "\n".join(" ".join(lines[index].split()) for index in kept)


def _old_step(lines: Sequence[str], index: int) -> re.Match[str] | None:
    """A long condition has its count on the next line."""
    line, following = (text[:400] for text in (*lines[index : index + 2], "")[:2])
    tries = (" ".join(text.split()) for text in (line, f"{line} {following}"))
    return next(filter(None, map(_OLD_STEP.fullmatch, tries)), None)
