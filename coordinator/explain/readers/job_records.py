"""Listings of many jobs: tables with a heading, and records that each begin with a line of their own."""

import re
from collections.abc import Iterator
from itertools import pairwise

from coordinator.explain.pages import Page

_RULE = re.compile(r"[- ]*-[- ]*")


def sections(page: Page, head: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str], str]]:
    """Each head's line and match, and the text from there to the next."""
    for found, following in pairwise([*page.find(head), None]):
        assert found
        index, match = found
        yield index, match, page.text[match.end() : following[1].start() if following else None]


def rows_under(page: Page, *columns: str) -> Iterator[tuple[int, list[str]]]:
    """These columns of each row, from tables that are cut by `|`, by a rule of dashes, or by spaces."""
    heading: list[str] = []
    spans: list[tuple[int, int]] = []
    for index, line in enumerate(page.lines):
        if heading and _RULE.fullmatch(line):
            spans = [dashes.span() for dashes in re.finditer("-+", line)]
            continue
        cells = line.strip().split("|") if "|" in line else line.split()
        if columns[0] in cells and all(column in cells for column in columns):
            heading, spans = cells, []
            continue
        cells = [line[start:end].strip() for start, end in spans] or cells
        if heading and len(cells) == len(heading):
            yield index, [cells[heading.index(column)] for column in columns]
