"""The findings that dialback's own agent prints into a job's log."""

import re
from collections.abc import Iterator

from agent.findings.causes import BY_CODE
from agent.findings.finding import CONFIRMED, ERROR, WARNING
from coordinator.explain.clues import Clue
from coordinator.explain.pages import Page, safe

_CODE = r"(?P<code>[a-z]{2,9}\.[a-z-]{2,30})"
_MARGIN = r"(?:dialback: )?"
_WRAPPED = rf"[^\n]{{1,200}}?(?:\n{_MARGIN}  [^\n]{{0,200}}?){{0,3}}?"
_FINDING = re.compile(
    rf"^{_MARGIN}(?P<mark>[x!]) (?P<summary>{_WRAPPED})"
    rf"(?:\((?P<doubt>likely|possible)\)\s{{1,3}})?\[{_CODE}\]$",
    re.MULTILINE,
)
_HOOK = re.compile(rf"(?P<mark>ERROR|WARNING|CRITICAL) (?:dialback:|-) {_CODE}: (?P<summary>[^;\n]{{1,300}})")
_FIX = re.compile(rf"^{_MARGIN}  Fix: (.{{1,200}}(?:\n{_MARGIN}  .{{1,200}}){{0,8}})", re.MULTILINE)


def read(page: Page) -> Iterator[Clue]:
    if not page.mentions("dialback", "  fix: "):
        return
    for index, match in (*page.find(_FINDING), *page.find(_HOOK)):
        if cause := BY_CODE.get(match["code"]):
            fix = _FIX.search(page.text, match.end(), match.end() + 4000)
            yield Clue(
                cause,
                match.groupdict().get("doubt") or CONFIRMED,
                _plain(match["summary"]).rstrip("."),
                (page.quote(index),),
                severity=WARNING if match["mark"] in ("!", "WARNING") else ERROR,
                fix=_plain(fix[1]) if fix else "",
            )


def _plain(wrapped: str) -> str:
    return safe(wrapped.replace("\ndialback: ", " "), 600)
