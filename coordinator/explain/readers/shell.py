"""Job scripts, found in a page and cut into commands. Nothing in them is ever run or expanded."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from coordinator.explain.pages import Page
from coordinator.explain.records import PROMPT, STAMP, is_prose

_SHEBANG = re.compile(r"\s{0,16}#! ?/\S{1,200}")
_SHELL = re.compile(r"[/ ](?:ba|da|k|z|t?c)?sh\b")
_OUTPUT = re.compile(
    rf"\s{{0,16}}(?:{STAMP}|{PROMPT}|```|~~~|-{{2,}}\s*$|[-=_*]{{3}}|Traceback|\[?[\w./-]{{1,200}}\]?: "
    r"|=>>|\w+ = |<)"
)
_HIDDEN = re.compile(r"""\\.|'[^']*+'|"(?>(?:[^"\\]|\\.)*)"|`[^`]*+`|(?<!\S)#.*""", re.DOTALL)
_PARENTHESES = re.compile(r"[$=<]\((?>(?:[^()]|\([^()]{0,400}+\)){0,400})\)")
_OPERATOR = re.compile(r"(;;?|&&|\|\||\|&?|(?<![<>])&(?!>))")
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-? ?\\?['\"]?([A-Za-z_]\w{0,40})")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_OPENERS = {"if", "for", "while", "until", "case", "foreach", "{"}
_CLOSERS = {"fi", "done", "esac", "endif", "end", "}"}
_LEADERS = {"then", "do", "else", "elif", "!", "time", "nohup", "(", *_OPENERS} - {"for", "case", "foreach"}
MAX_LINES = 5000


class Command(NamedTuple):
    line: int  # index into the page's lines
    assigns: tuple[str, ...]  # the variables set in front of it, or alone
    words: tuple[str, ...]  # with quoted text blanked out
    then: str  # the operator that follows, if any
    nested: bool  # in a loop, branch or function

    @property
    def program(self) -> str:
        return self.words[0].rsplit("/", 1)[-1] if self.words else ""


class Script(NamedTuple):
    lines: range
    text: str
    commands: list[Command]
    quoted: set[int]  # lines that continue an earlier one: here-documents and long strings
    alone: bool  # nothing else is in its file
    cut: bool  # it goes on past `lines`


def is_directive(line: str, *prefixes: str) -> bool:
    words = line[:200].split(None, 2)
    return len(words) > 1 and words[0] in prefixes and words[1].startswith("-")


def find(page: Page, prefixes: Sequence[str]) -> Iterator[Script]:
    if not page.mentions("#!", *map(str.lower, prefixes)):
        return
    index = 0
    while index < len(page.lines):
        line = page.lines[index]
        if _SHEBANG.match(line) and not _SHELL.search(line) and index == 0:
            return  # Python or Perl, whose directives are followed by no shell commands
        if is_directive(line, *prefixes) or (_SHEBANG.match(line) and _SHELL.search(line)):
            script = _script(page, index)
            yield script
            index = script.lines.stop
        else:
            index += 1


def _script(page: Page, start: int) -> Script:
    commands: list[Command] = []
    quoted: set[int] = set()
    depth, index = 0, start
    opens_file = page.first == 1 and start < 20 and not "".join(page.lines[:start]).strip()
    while index < min(len(page.lines), start + MAX_LINES):
        line = page.lines[index]
        if index > start and _is_past_end(line, bool(commands)):
            break
        masked, end = _logical_line(page.lines, index)
        pieces = _OPERATOR.split(masked)
        for text, then in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
            words = text.split()
            depth += bool(words) and (words[0] in _OPENERS or "{" in words)
            depth -= bool(words) and words[0] in _CLOSERS
            if words:
                commands.append(_command(index, words, then, depth > 0))
        quoted.update(range(index + 1, end))
        index = end
    goes_on = any(page.lines[later].strip() for later in range(index, len(page.lines)))
    cut = index >= start + MAX_LINES if goes_on else page.continues
    alone = opens_file and not goes_on and not cut
    return Script(range(start, index), "\n".join(page.lines[start:index]), commands, quoted, alone, cut)


def _is_past_end(line: str, has_commands: bool) -> bool:
    if line.lstrip().startswith("#"):
        return has_commands and bool(_SHEBANG.match(line))
    bare = _HIDDEN.sub("", line[:2000]).strip()
    if _OUTPUT.match(line[:400]):
        return True
    if re.search(r"[=$|<>;]|^(?:echo|printf)\b", bare):
        return False
    return is_prose(bare) or bool(re.fullmatch(r"[A-Z][a-z]+(?:[ ,].*|[!.:])?|[a-z ]+:", bare))


def _logical_line(lines: list[str], index: int) -> tuple[str, int]:
    """A command line with quotes and comments blanked out, and the index of the line after it."""
    text, end = "", index
    while True:
        text += lines[end][:2000]
        end += 1
        masked = _HIDDEN.sub(lambda match: "" if match[0][0] == "#" else "_", text)
        continued = masked.endswith("\\")
        if (
            end == len(lines)
            or end - index > 40
            or len(text) > 4000
            or not (continued or re.search("['\"]", masked))
        ):
            break
        text = text[:-1] if continued else text + " "
    if "<<" in masked and (here := _HERE_DOCUMENT.search(text)):
        while end < len(lines) and lines[end - 1].strip() != here[1]:
            end += 1
    return _PARENTHESES.sub(lambda match: "=_" if match[0][0] == "=" else "_", masked), end


def _command(line: int, words: list[str], then: str, nested: bool) -> Command:
    position = 0
    while position < len(words) and words[position] in _LEADERS:
        position += 1
    assigns = []
    while position < len(words) and _ASSIGNMENT.match(words[position]):
        assigns.append(words[position].partition("=")[0].rstrip("+"))
        position += 1
    return Command(line, tuple(assigns), tuple(words[position:]), then, nested)
