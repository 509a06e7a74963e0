"""Compiles the phrase language of docs/messages.md to regular expressions.

Every repeat is bounded and no gap is tried twice, so no phrase can take more than linear time.
A repeated group is made atomic, never possessive: early releases of Python 3.11 match those wrongly.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import product

_CHOICE = re.compile(r"\{([^{}|]*\|[^{}]*)\}")
_FIELD = re.compile(r"\{[#*]?\w+\}")
_PART = re.compile(r"(\{[#*]?\w+\}|[a-z0-9]+)")
_DIGITS = b"0123456789"
_NO_DIGITS = dict.fromkeys(_DIGITS)
_LOWER_OR_SPACE = bytes(byte if bytes([byte]).isalpha() else 32 for byte in range(256)).lower()

_FENCE = r"""\s;,'"`()<>\[\]=|"""  # never part of a field
_FIELDS = {
    "#": r"\d{1,20}+(?>(?:[.,:]\d{1,20}){0,3})[a-z]{0,3}+",
    "*": r".{1,200}",
    "": rf"[^{_FENCE}]{{1,300}}(?:\[\d[\d,-]{{0,100}}\])?",
}


def spellings(phrase: str) -> Iterator[str]:
    """The phrase with each combination of its choices made."""
    pieces = _CHOICE.split(phrase.lower())
    options = [piece.split("|") if position % 2 else [piece] for position, piece in enumerate(pieces)]
    return ("".join(chosen).strip() for chosen in product(*options))


def shape(text: str) -> str:
    """What is left of a line without its numbers. Logs repeat a few shapes endlessly."""
    return text.translate(_NO_DIGITS)


def words(text: str) -> frozenset[str]:
    return frozenset(text.encode("ascii", "replace").translate(_LOWER_OR_SPACE, _DIGITS).decode().split())


def required_words(spelling: str) -> frozenset[str]:
    return words(_FIELD.sub(" ", spelling))


def fixed_length(spelling: str) -> int:
    """How many letters and digits the phrase spells out."""
    return sum(map(str.isalnum, _FIELD.sub("", spelling)))


@cache
def compiled(spelling: str) -> re.Pattern[str]:
    first, *later = (_stretch(stretch.strip()) for stretch in spelling.split("..."))
    return re.compile(first + "".join(f"(?>.{{0,240}}?{stretch})" for stretch in later), re.IGNORECASE)


def _stretch(text: str) -> str:
    pieces = _PART.split(text)
    parts, separators = pieces[1::2], pieces[2::2]
    pattern = rf"(?<![^{_FENCE}])" if parts[0].startswith("{") else "(?<![a-z0-9])"
    for part, separator, following in zip(parts, separators, [*parts[1:], ""], strict=True):
        pattern += _field(part) if part.startswith("{") else part
        if following:
            pattern += _separator(separator, before_field=following.startswith("{"))
        elif separator.strip():
            pattern += _separator(separator, before_field=True)
        elif not part.startswith("{"):
            pattern += "(?![a-z0-9])" if part[-1].isdigit() else "(?![a-z])"
    return f"(?>{pattern})"


def _field(part: str) -> str:
    kind = part[1] if part[1] in "#*" else ""
    name = part.strip("{#*}")
    return _FIELDS[kind] if name == "_" else f"(?P<{name}>{_FIELDS[kind]})"


def _separator(written: str, before_field: bool) -> str:
    if "~" in written:
        return r"\W{1,6}+(?:\S{0,80}[^\s.,;] {1,4}+){0,3}?\W{0,3}+"
    filler = rf"(?:[{_FENCE}:]|[.!](?= ))" if before_field else r"[\W_]"
    if ":" in written or "=" in written:
        mark = ":" if ":" in written else '(?:=|":)'  # JSON has a colon for the equals sign
        return rf"(?>[\s'\"`()\]>]{{0,4}}?{mark})(?>{filler}{{0,40}})"
    spaced = "" if written.strip() or before_field else "(?![-_+][a-z0-9])"  # not a_name or a-link
    return f"{spaced}(?>{filler}{{1,40}})"
