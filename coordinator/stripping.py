"""Makes the agent's source smaller. Lines keep their numbers, by which a crash is reported."""

import ast
import functools
import io
import itertools
import re
import tokenize
from collections import Counter
from collections.abc import Mapping

_WORDS = (tokenize.NAME, tokenize.NUMBER, tokenize.STRING, tokenize.OP)
# As ruff lays one out, between pairs of empty lines. A decorated one is left, as that may be its use.
_FUNCTION = re.compile(r"(?<=\n\n)def (\w+)\(.*?(?=\n\n\n\S|\Z)", re.DOTALL)


@functools.cache
def stripped(source: str) -> str:
    """Without comments, docstrings, functions' annotations, probes' descriptions, and most spaces."""
    lines = _without_unused_types(_without_annotations(source)).split("\n")
    tokens = list(tokenize.generate_tokens(io.StringIO("\n".join(lines)).readline))
    printed = [token for token in tokens if token.string.strip()]
    statement_ends = {token.start[0] for token in tokens if token.type == tokenize.NEWLINE}
    # From the end, so that earlier positions stay true.
    for token, previous in itertools.pairwise([*reversed(printed), None]):
        assert token is not None
        (first, column), (last, _) = token.start, token.end
        before, rest = lines[first - 1][:column], lines[first - 1][column:]
        starts_line = previous is None or previous.end[0] < first
        if token.type == tokenize.COMMENT:
            lines[first - 1] = before.rstrip()
        elif starts_line:
            if token.type == tokenize.STRING and token.string.startswith('"""'):
                rest, lines[first:last] = '""', [""] * (last - first)
            continues = (
                previous and previous.type != tokenize.COMMENT and previous.end[0] not in statement_ends
            )
            lines[first - 1] = ("" if continues else " " * (column // 4)) + rest
        elif previous and _may_touch(previous, token):
            lines[first - 1] = before.rstrip() + rest
    return "\n".join(lines)


def without_unused_functions(files: Mapping[str, str]) -> dict[str, str]:
    """Stripped files, less the modules' functions that nothing in them names."""
    uses = Counter(re.findall(r"\w+", " ".join(files.values())))

    def kept(function: re.Match[str]) -> str:
        return function[0] if uses[function[1]] > 1 else "\n" * function[0].count("\n")

    pruned = {name: _FUNCTION.sub(kept, text) for name, text in files.items()}
    return pruned if pruned == files else without_unused_functions(pruned)


def _may_touch(left: tokenize.TokenInfo, right: tokenize.TokenInfo) -> bool:
    if left.type == tokenize.OP:
        return right.type in _WORDS and left.string != "{"
    return left.type in _WORDS and right.type == tokenize.OP and right.string != "."


def _without_unused_types(source: str) -> str:
    def pruned(found: re.Match[str]) -> str:
        names = found[0].split(", ")
        return ", ".join([name for name in names if len(re.findall(rf"\b{name}\b", source)) > 1] or names[:1])

    return re.sub(r"(?m)(?<=^from typing import )[\w, ]+$", pruned, source)


def _end(node: ast.expr, line: int) -> int | None:
    return node.end_col_offset if line == node.end_lineno else None


def _without_annotations(source: str) -> str:
    """Those of records stay, as the codec reads them."""
    lines, cuts = source.encode().split(b"\n"), []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef):
            for each in (*node.args.args, *node.args.kwonlyargs):
                if each.lineno == each.end_lineno:
                    cuts.append((each.lineno, each.col_offset + len(each.arg), each.end_col_offset))
            if (result := node.returns) and result.lineno == result.end_lineno:
                arrow = lines[result.lineno - 1].rfind(b" -> ", 0, result.col_offset)
                cuts += [(result.lineno, arrow, result.end_col_offset)] * (arrow == result.col_offset - 4)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "Probe":
            for text in node.args[1:3]:  # one of several lines is a string on each
                for line in range(text.lineno, (text.end_lineno or 0) + 1):
                    cuts.append(
                        (line, text.col_offset + 1, lines[line - 1].rindex(b'"', 0, _end(text, line)))
                    )
    for line, start, end in sorted(cuts, reverse=True):
        lines[line - 1] = lines[line - 1][:start] + lines[line - 1][end:]
    return b"\n".join(lines).decode()
