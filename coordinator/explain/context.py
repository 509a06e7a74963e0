"""Which job, node and moment a line is about."""

import re
from bisect import bisect_right
from datetime import date

from coordinator.explain.pages import Page
from coordinator.explain.wording import wordings

YEAR = 366 * 86400

_TIME = re.compile(r"(?:\d{4}-(\d\d)-(\d\d)[ T]|\b(\d\d?)/(\d\d?)(?:/\d{2,4})? )(\d\d):(\d\d):(\d\d)")
_JOB = re.compile("|".join(form for each in wordings() for form in each.job_lines))
_HEADINGS = "|".join(form for each in wordings() for form in each.job_headings)
_HEADING = re.compile(rf"\n[ \t]{{0,16}}(?:{_HEADINGS})")
_STARTER_HEADING = re.compile(r"universe job with ID: (\d{1,9}\.\d{1,9})|CONDOR_STARTER\) STARTING UP")
_PEER = re.compile(r"<[\d.]{7,15}:")
_SLOT = re.compile(r"\bslot\d[\d_]{0,12}@(?:\w{1,40}@)?([A-Za-z0-9][\w.-]{0,80}\w)")


class Context:
    def __init__(self, page: Page) -> None:
        self._page = page
        self.own_jobs: set[str] = set()  # those that the user's own files are about, unlike a daemon's log
        self.condor_events: dict[str, dict[str, int]] = {}  # by job and event code, the latest one's line
        headings = {}
        for match in _HEADING.finditer("\n" + page.text):
            index = page.index_at(match.start())
            headings[index] = job = job_id(match[match.lastindex]) if match.lastindex else ""
            if job:
                self.own_jobs.add(job)
            if match["event"]:
                self.condor_events.setdefault(job, {})[match[0].strip()[:3]] = index
        if page.mentions("universe job with id"):
            headings |= {index: job_id(match[1] or "") for index, match in page.find(_STARTER_HEADING)}
        self._starts = sorted(headings)
        self._jobs = [headings[index] for index in self._starts]

    def job(self, index: int) -> str:
        lines = self._page.lines
        # The schedd names the job only when it gives the match up, a few lines after the failure.
        peer = _PEER.search(lines[index][:600])
        sequel = [
            line for line in lines[index + 1 : index + 8] if peer and peer[0] in line and "Match rec" in line
        ]
        for line in (lines[index], *sequel):
            if match := _JOB.search(line[:600]):
                return job_id(match[match.lastindex or 0])
        position = bisect_right(self._starts, index)
        return self._jobs[position - 1] if position else ""

    def time(self, index: int) -> int | None:
        match = _TIME.search(self._page.lines[index][:60]) or _TIME.search(self._page.prefix(index))
        if not match:
            return None
        month, day, hour, minute, second = (int(group) for group in match.groups() if group)
        try:
            days = date(2000, month, day).timetuple().tm_yday
        except ValueError:
            return None
        return ((days * 24 + hour) * 60 + minute) * 60 + second


def job_id(text: str) -> str:
    """`005.000` as `5.0`, and `89.server` as `89`."""
    numbers = re.match(r"(\d{1,12})(\[\d*\]|_\d+)?(?:\.(\d{1,9})$)?", text)
    if not numbers:
        return ""
    return f"{int(numbers[1])}{numbers[2] or ''}" + (f".{int(numbers[3])}" if numbers[3] else "")


def same_job(one: str, other: str) -> bool:
    """Whether nothing says that they differ. A cluster or array stands for each of its jobs."""
    short, long = sorted((one.removesuffix("[]"), other.removesuffix("[]")), key=len)
    return not short or short == long or (long.startswith(short) and long[len(short)] in ".[_")


def seconds_between(earlier: int, later: int) -> int:
    """Negative if they are the other way round. Right across New Year."""
    return (later - earlier + YEAR // 2) % YEAR - YEAR // 2


def slot_host(text: str) -> str:
    match = _SLOT.search(text)
    return host_name(match[1]) if match else ""


def host_name(text: str) -> str:
    """The name, unless it is not one or a mail archive has blanked it out."""
    return text if re.fullmatch(r"\w[\w.-]{0,200}", text) and "xxxx" not in text else ""
