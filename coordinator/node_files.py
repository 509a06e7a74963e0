"""Node files as people have them: lists, MPI host files, /etc/hosts, and tables with a header."""

import csv
import re
from collections.abc import Iterator

from coordinator import nodesets
from coordinator.errors import BadInput
from probes.network.local import as_address
from probes.text import clip

# Headings of the column of names, the surest first: sinfo's NODES is a count, and NODELIST the names.
_HEADINGS = (
    *("nodelist", "hostnames", "hostname", "nodename", "vnode", "machine"),
    *("node", "host", "name", "hosts", "nodes"),
)
_TITLE_LINES = 3  # that may stand above a header, as the date does in `sinfo -l`
_RULE = re.compile(r"[-=+|:,;\s]*")  # also a spreadsheet's empty row
_SETTING = re.compile(r"(?<!\S)[A-Za-z][\w.-]*\s*=\s*\S*")
_ATTRIBUTE = re.compile(r"\s+[A-Za-z][\w.]* = ")  # under a node's name in `pbsnodes -a`
_STATE = re.compile(
    r"(idle|alloc(ated)?|mix(ed)?|drain(ed|ing)?|drng|down|offline|free|busy|job-\w+|state-unknown)[*~#]?",
    re.IGNORECASE,
)
_NO_NODE = re.compile(r"127\.|::1$|f[ef]0\w::")  # addresses that every /etc/hosts has
_VNODE = re.compile(r"\[\d+\]$")

Line = tuple[int, str]


def node_names(text: str) -> list[str]:
    """Raises BadInput, naming the line, where a word may or may not be a node."""
    numbered = enumerate((line.partition("#")[0].rstrip() for line in text.split("\n")), 1)
    lines = [(number, line) for number, line in numbered if not _RULE.fullmatch(line)]
    names: dict[str, None] = {}
    for number, node_set in _table(lines) or _list(lines):
        try:
            names.update(dict.fromkeys(nodesets.expand(node_set, already=len(names))))
        except BadInput as error:
            raise BadInput(f"line {number}: {error}") from error
    return list(names)


def _table(lines: list[Line]) -> Iterator[Line] | None:
    for position, (_, line) in enumerate(lines[: _TITLE_LINES + 1]):
        delimiter = next((mark for mark in "\t|;," if mark in line), "")
        headings = [re.sub(r"[ _]", "", cell.lower()) for cell in _cells(line, delimiter)]
        column = next((headings.index(each) for each in _HEADINGS if each in headings), None)
        # `host` further down a list, or beside `n1`, is the name of a node.
        is_list = (position and len(headings) == 1) or any(re.fullmatch(r"[\w.-]*\d", h) for h in headings)
        if column is not None and not is_list:
            return _column(lines[position + 1 :], delimiter, headings, column)
    return None


def _cells(line: str, delimiter: str) -> list[str]:
    if not delimiter:
        return [cell.strip('"') for cell in line.split()]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:  # a cell of over 128 KiB
        return line.split(delimiter)


def _column(rows: list[Line], delimiter: str, headings: list[str], column: int) -> Iterator[Line]:
    is_last = column == len(headings) - 1
    for number, row in rows:
        cells = _cells(row, delimiter)
        if len(headings) == 1:
            cell = row.strip().strip('"')
        elif is_last and headings[column] == "nodelist" and len(cells) < len(headings):
            continue  # as for an empty partition in `sinfo`
        elif is_last and not delimiter and len(cells) >= len(headings):
            cell = cells[-1]  # those before it may hold spaces
        elif column < len(cells) and (delimiter or column == 0 or len(cells) >= len(headings)):
            cell = cells[column]
        else:
            raise _unclear(number, row, f"has fewer columns than the header's {len(headings)}")
        if cell.lower() not in (headings[column], "total"):
            host = cell.rpartition("@")[2]  # of an HTCondor slot
            yield number, _VNODE.sub("", host) if headings[column] == "vnode" else host


def _list(lines: list[Line]) -> Iterator[Line]:
    is_pbsnodes = any(line.lstrip().startswith("Mom = ") for _, line in lines)
    first_words: dict[str, str] = {}  # by a later word, the first of its line
    for position, (number, line) in enumerate(lines):
        if _ATTRIBUTE.match(line):
            continue
        words = _words(number, _VNODE.sub("", line) if is_pbsnodes else line)
        if position == 0 and len(words) > 1 and len(lines) > 1 and _has_digits_only_below(words, lines[1][1]):
            raise _unclear(number, line, "looks like a heading, but has no column such as NODELIST or host")
        for word in words[1:]:
            if first_words.setdefault(word, words[0]) != words[0]:
                raise _unclear(number, line, f"repeats {clip(word, 40)!r}, which looks like a column")
        yield number, " ".join(words)


def _has_digits_only_below(words: list[str], below: str) -> bool:
    return not re.search(r"\d", "".join(words)) and bool(re.search(r"\d", below))


def _words(number: int, line: str) -> list[str]:
    """Those that name nodes."""
    first, *others = line.split()
    if others and as_address(first) and re.match(r"[A-Za-z][^=]*$", others[0]) and "=" not in line:
        return [] if _NO_NODE.match(first) else others[:1]  # /etc/hosts: an address, a name, and aliases
    *with_settings, rest = _SETTING.split(re.sub(r"[;\"']", " ", line))
    if with_settings and rest.strip(" \t,"):
        if not re.search(r"\bnp\s*=", line):  # in Torque's nodes file they are the node's properties
            raise _unclear(number, line, "has a word after its settings")
        with_settings, rest = with_settings[:1], ""
    words = re.findall(r"(?:\[[^\[\]]*\]|[^\s,])+", " ".join((*with_settings, rest)))
    words = [re.sub(r"^([^:]+):\d+(:\w*)?$", r"\1", word) for word in words]  # Hydra's n1:4
    if any(map(_STATE.fullmatch, words[1:])):
        if not re.search(r"\d", words[0]):  # `sinfo -h` starts with the partition
            raise _unclear(number, line, "looks like a row of a table that has no header")
        return words[:1]
    # Beside a name, a number is its count of slots and an address is its own.
    words = [word for word in words if not word.isdigit()] or words
    return words[:1] if len(words) == 2 and as_address(words[1]) and not as_address(words[0]) else words


def _unclear(number: int, line: str, why: str) -> BadInput:
    return BadInput(
        f"line {number}: {clip(line.strip(), 80)!r} {why}; give one node a line, or start the line with #"
    )
