"""Messages as their programs wrote them: wrapped lines put together, and told apart from people's prose."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import Enum
from itertools import accumulate, compress, islice
from typing import NamedTuple

from coordinator.explain.pages import Page

WINDOW = 2000  # a longer line is read in overlapping windows
_OVERLAP = 400
_NARROWEST_WRAP = 38
_MOST_PARTS = 12
_RULES = ("###", "===", "---", "***")  # a banner is never the first half of a line

STAMP = (
    r"\[?(?:\d{1,4}[/-]\d\d?(?:[/-]\d{2,4})?[ T]\d\d:\d\d|\d{9,10}\.\d{3}"
    r"|[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d|\d{3} \(\d{1,9}\.\d{1,9}\.\d+\) )"
)
PROMPT = (
    r"(?:\(\S{1,40}\) )?(?:\[[^\]\n]{1,80}\]|[\w.@:~/-]{0,80}) ?[$%](?: |$)|\[?\w{1,32}@[^#\n]{1,80}#(?: |$)"
)
STAMPED = re.compile(rf"\s{{0,16}}{STAMP}")
_STARTS = re.compile(
    rf"\s{{0,16}}(?:{STAMP}|{PROMPT}|\"?[\w.+]{{1,60}}\"?(?: = |:\t|\": )|[#{{}}]|[-=*.`]{{3}}|File \""
    r"|Traceback|\[[IWE]\d{0,4} "
    r"|\[[\w.-]{1,64}(?::\d+)?\]|(?:\S{0,200}sh|\S{1,200}(?:Error|Exception)|qsub|sbatch|srun"
    r"|slurm\w*|ERROR|WARNING|Error|ssh):\s|\S{1,200}: line \d|distributed\.|raise "
    r"|\d{1,5}: slurm|[a-z_][\w.]{1,200}\.[A-Z]\w{1,60}: )"
)
_PERSONAL = re.compile(
    r"(?<![\w/.=-])(?:I(?:'?m|'ve|'d)?(?![/.])|(?i:we|we've|we're|my(?![._])|our|me|us|you|your"
    r"|anyone|anybody|someone|somebody|thanks|he|she|they|colleague|admins?|folks|people))(?![\w/=@-])"
)
_COMMON = re.compile(
    r"(?<![\w/.=-])(?:the|an?|is|are|was|were|it|this|that|but|and|when|then|with|of|to|be|have|has|for|so|"
    r"there|what|why|how|does|which|after|any)(?![\w/=-])",
    re.IGNORECASE,
)
_GUESS = re.compile(
    r"\b(?:maybe|perhaps|might|may be|could (?:it|this|that|be)|would|should|whether|if|unless|in case"
    r"|suspect\w*|guess\w*|wonder\w*|think|thought|assum\w+|expect\w*|suggest\w*|probably|possibly"
    r"|for example|e\.g|such as|something like|used to|no longer|ruled? out|look(?:ed|ing)? for"
    r"|grep\w*|search\w*|googl\w*|avoid|prevent|may|will|fix(?:e[sd])?|retries|better|handles?|typically"
    r"|usually|(?:manual|docs|documentation|faq|wiki) (?:says?|mentions?|lists?)|last (?:year|month)"
    r"|(?:not|n't|never) (?:an?|the|see|seen|seeing|get|getting|got|find|had|hit|show|due|because|about)"
    r"|no|without|neither|nor)\b[^:;]*$"
    r"|\b(?:that|which) are $",
    re.IGNORECASE,
)
_REPORT = re.compile(
    r"\b(?:get|gets|got|getting|see|seeing|says?|gives?|shows?|prints?|has|contains|with|error|message)\b",
    re.IGNORECASE,
)
_OVER = re.compile(r"\b(?:(?:is|are|was) (?:now )?(?:gone|fixed|solved|ruled out)|went away|any ?more)\b")
# A doubt or a condition earlier in the sentence does not reach past these.
_FRESH_START = re.compile(
    r", but\b"
    r"|(?<![Ii]f )\b(?=(?:I|[Ww]e) (?:always |still |just |only |then )?(?:get|got|see|receive|keep)\b)"
)
_SENTENCE_END = re.compile(r"[.?!](?=\s|$)")
_MARKS = re.compile(r"[:\[(]")  # programs put one before their complaint; people run on
_CODE = re.compile(
    r"\s{0,40}(?:#(?!\d)|//|(?:raise|except|elif|assert|echo|printf|e?grep|return)\s|print\("
    r"|(?:self\.[\w.]{0,40})?log\w*\.\w+\(|f\""
    r"|if .{0,200}(?::|then)\s*$"
    rf"|(?:{PROMPT}).{{0,200}}\b(?:e?grep|echo)\b"
    r"|\"?(?i:\w{0,20}(?:periodic|on_?exit|want_hold|last(?:hold|vacate))\w{0,30}|arg(?:ument)?s|environment"
    r"|variable_list|submit_arguments|job_name)\"?\s*(?:=|:\t|: \"))"
)


class Voice(Enum):
    PROGRAM = "a program's own output"
    REPORTED = "a person quoting what they saw"
    MENTIONED = "a person's own words, which only resemble a message"
    NONE = "a question, a guess, a denial or source code"


class Record(NamedTuple):
    line: int  # index into the page's lines
    parts: tuple[str, ...]
    joint: str = " "

    @property
    def text(self) -> str:
        return self.joint.join(self.parts)

    def span_of(self, part: int) -> tuple[int, int]:
        start = sum(len(earlier) + len(self.joint) for earlier in self.parts[:part])
        return start, start + len(self.parts[part])

    def part_at(self, offset: int) -> int:
        ends = list(accumulate(len(part) + len(self.joint) for part in self.parts))
        return min(bisect_right(ends, offset), len(self.parts) - 1)


def records(page: Page, first: int = 0) -> Iterator[Record]:
    parts: list[str] = []
    start = last_width = 0
    for index in compress(range(first, len(page.lines)), islice(page.lines, first, None)):
        line = page.lines[index]
        joins = index == start + len(parts) and not (parts and parts[-1].endswith(_RULES))
        if parts and not (joins and _continues(line, last_width, len(parts))):
            yield Record(start, tuple(parts))
            parts = []
        last_width = len(line)
        if last_width > WINDOW:
            for offset in range(0, last_width - _OVERLAP, WINDOW - _OVERLAP):
                yield Record(index, (line[offset : offset + WINDOW],))
        elif stripped := line.strip():
            start = start if parts else index
            parts.append(stripped)
    if parts:
        yield Record(start, tuple(parts))


def _continues(line: str, last_width: int, parts: int) -> bool:
    """Whether a mailer or terminal may have broken this line off the one before."""
    if last_width > 200 or parts >= _MOST_PARTS or len(line) > 400 or _STARTS.match(line):
        return False
    first_word = line.split(None, 1)[:1]
    return bool(first_word) and last_width + len(first_word[0]) >= _NARROWEST_WRAP


def is_prose(text: str) -> bool:
    if _STARTS.match(text):
        return False
    common = len(_COMMON.findall(text))
    return common >= 3 or (common >= 1 and text.endswith("?")) or bool(_PERSONAL.search(text))


def voice(record: Record, start: int, end: int) -> Voice:
    """Who is speaking in this stretch of a record."""
    text, part = record.text, record.part_at(start)
    if _CODE.match(record.parts[part]) or _CODE.match(text):
        return Voice.NONE
    if _STARTS.match(text) and part == 0:
        return Voice.PROGRAM
    before = _FRESH_START.split(_SENTENCE_END.split(text[max(start - 300, 0) : start])[-1])[-1].lstrip()
    stop = _SENTENCE_END.search(text, end)
    after = text[end : stop.end() if stop else None][:300]
    line_start, line_end = record.span_of(part)[0], record.span_of(record.part_at(end - 1))[1]
    if after.startswith("?"):
        before = before.replace(":", "")  # the whole sentence is the question, whatever it introduces
    elif _is_output(text[line_start:start], text[end:line_end]):
        return Voice.PROGRAM
    if _GUESS.search(before) or _OVER.search(after):
        return Voice.NONE if is_prose(f"{before} {after}") or not _MARKS.search(before) else Voice.PROGRAM
    if _REPORT.search(before) or not before.strip("\"'`"):
        return Voice.REPORTED
    return Voice.NONE if after.endswith("?") else Voice.MENTIONED


def _is_output(before: str, after: str) -> bool:
    """Whether the rest of a message's own line is as a program would have written it."""
    if _PERSONAL.search(before) or len(_COMMON.findall(before)) >= 3:
        return False
    if _MARKS.search(before):
        return not _GUESS.search(before) or not _COMMON.search(before)
    if not before:
        return not _OVER.search(after) and not after.startswith(('"', "'", "?"))
    return not (
        _GUESS.search(before) or is_prose(before + after) or after.endswith("?") or before[-1] in "\"'`"
    )
