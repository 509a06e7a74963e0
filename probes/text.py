"""Text from users, nodes and logs, made safe to show."""

from typing import Iterable

from probes.masking import masked


def printable(text: str) -> str:
    """One line without secrets. Control characters, and bytes that were not UTF-8, are visible escapes."""
    text = masked(text)
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else _escape(character) for character in text)


def _escape(character: str) -> str:
    point = ord(character)
    if 0xDC80 <= point <= 0xDCFF:  # how `surrogateescape` carries an undecodable byte
        return f"\\x{point - 0xDC00:02x}"
    return character.encode("unicode_escape").decode("ascii")


def clip(text: str, limit: int) -> str:
    if len(text) > limit:
        text = masked(text)  # now, as the cut may take away what marks a secret
    return text if len(text) <= limit else text[: limit - 3] + "..."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def duration(seconds: float) -> str:
    for limit, unit, name in ((1, 1e-3, "ms"), (120, 1, "s"), (7200, 60, "min"), (172800, 3600, "h")):
        if abs(seconds) < limit:
            return f"{_figure(seconds / unit)} {name}"
    return f"{_figure(seconds / 86400)} days"


def _figure(value: float) -> str:
    return f"{value:.2g}" if abs(value) < 10 else f"{value:,.0f}"


def listing(items: Iterable[object]) -> str:
    """Such as "1, 2 and 3"."""
    words = [str(item) for item in items]
    return ", ".join(words[:-1]) + " and " + words[-1] if len(words) > 1 else "".join(words)
