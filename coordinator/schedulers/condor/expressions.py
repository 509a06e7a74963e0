"""The little that must be known of ClassAd syntax, since `classad2` shows no syntax tree."""

import re

NAMED_MACHINE = re.compile(
    r"[( ]{0,8}(?:TARGET\.)?(?:Machine|Name) ?(?:==|=\?=|is) ?\"(?:slot[\d_]+@)?([^\"]{1,200})\"[) ]{0,8}",
    re.IGNORECASE,
)
VM_ATTRIBUTE = re.compile(r"(?<![\w])VM_\w+", re.IGNORECASE)

_STRING = r'"(?>(?:[^"\\]|\\.)*)(?:"|$)'
_REFERENCE = re.compile(rf"{_STRING}|(?<![\w.])(?:(my|target)\.)?([a-z_]\w*+)(?!\s{{0,4}}\()", re.IGNORECASE)
_STRUCTURE = re.compile(rf"{_STRING}|=\?=|&&|\|\||[()\[\]{{}}?]")
_KEYWORDS = {"true", "false", "undefined", "error", "is", "isnt"}
_DEEPEST = 20


def references(expression: str) -> list[tuple[str, str]]:
    """The attributes that it names, as (scope, name); the scope is "my", "target" or empty."""
    found = _REFERENCE.findall(expression)
    return [(scope.lower(), name) for scope, name in found if name and name.lower() not in _KEYWORDS]


def clauses(expression: str, depth: int = 0) -> list[str]:
    """The parts that must all be true."""
    expression = expression.strip()
    cuts, level, first_close = [], 0, None
    for token in _STRUCTURE.finditer(expression):
        if token[0] in ("(", "[", "{"):
            level += 1
        elif token[0] in (")", "]", "}"):
            level -= 1
            if level == 0 and first_close is None:
                first_close = token.end()
        elif level == 0 and token[0] in ("||", "?"):  # these bind more loosely than &&
            return [expression]
        elif level == 0 and token[0] == "&&":
            cuts.append(token.start())
    if cuts:
        parts = [expression[a + 2 : b] for a, b in zip([-2, *cuts], [*cuts, len(expression)], strict=True)]
    elif expression.startswith("(") and first_close == len(expression):
        parts = [expression[1:-1]]
    else:
        return [expression]
    if depth >= _DEEPEST:
        return [expression]
    return [clause for part in parts for clause in clauses(part, depth + 1)]
