"""Takes off what mail, terminals, launchers and editors add to a text. Line numbers stay as they are."""

import html
import re

_TERMINAL = re.compile(
    r"(?:\x1b|\^\[|\\x1b|\\033|#033|\\u001b|\ufffd|\u241b)(?:\[[\d;?]{0,20}[A-Za-z]|\(B)"  # (B: tput
    r"|\x1b\][^\x07\n]{0,200}\x07|\x0f"
)
_QUOTING = re.compile(r"^ {0,4}(?:> ?){1,12}", re.MULTILINE)
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|nbsp|#39|#x27);")
_QUOTED_PRINTABLE = re.compile(r"=(3D|20|09)|=$", re.MULTILINE)
_RETURN_IN_MESSAGE = re.compile(r"\r(?=[:'\"])")
_ESCAPED_NEWLINE = re.compile(r"\\n(?=[A-Z][a-z]|  )")
_FOLDED = re.compile(r"(?<=\S)(?:\\\n\S(?:[^\n]{0,200}[^\s\\])?(?=\\?$)){1,12}", re.MULTILINE)
_PLAIN = {
    **{0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)},
    **dict.fromkeys((0xA0, 0xDCA0, 0x202F), " "),
    **dict.fromkeys((0x2018, 0x2019, 0xDC91, 0xDC92), "'"),
    **dict.fromkeys((0x201C, 0x201D, 0xDC93, 0xDC94), '"'),
    **dict.fromkeys((0xFEFF, 0x200B), ""),
}
_PREFIX = re.compile(
    r"(?:\d{4}-\d\d-\d\dT[\d:.]{8,18}Z(?: |$))?"  # a CI's clock
    r"(?:(?:[A-Z][a-z]{2} [ \d]\d [\d:]{8}|\d{4}-\d\d-\d\dT[\d:.+-]{13,21}) (?P<host>[\w.-]{1,80}) "
    r"(?:[\w./-]{1,60}\[\d{1,9}\]:(?: |$)|(?=[\w-]{1,30}: )))?"  # syslog and journalctl
    r"(?: {0,4}\d{1,5}:(?: |$))?"  # srun -l
    r"(?:\[(?:rank|default|trainer)\d{1,5}\]: ?|\[\d{1,9},\d{1,5}\] ?<std(?:out|err)>: ?"  # torch, mpirun
    r"|\(\w{1,60},? (?:pid|ip)=[^()\n]{1,40}\) "  # Ray
    r"|[a-z][\w-]{0,40}[_-]\d{1,3} {1,30}\| )?"  # docker compose
)
# pdsh and clush. A program's name stands in the same place, so all lines must have one.
_HOST = re.compile(r"(?!python|pip|perl|debug|bzip)(?P<host>[a-z][a-z-]{0,30}\d[a-z\d.-]{0,60}):(?: |$)")


def clean(text: str) -> str:
    if "\r" in text:
        text = _RETURN_IN_MESSAGE.sub("^M", text.replace("\r\n", "\n"))
        text = text.replace("\r", " " if "\n" in text else "\n")
    if not text.isascii():
        text = text.translate(_PLAIN)
    text = _ENTITY.sub(lambda match: html.unescape(match[0]), text.replace("\0", ""))
    if "=3D" in text:
        text = _QUOTED_PRINTABLE.sub(lambda match: chr(int(match[1], 16)) if match[1] else "", text)
    if any(mark in text for mark in ("\x1b", "^[", "33[", "1b[", "\ufffd", "\u241b")):
        text = _TERMINAL.sub("", text)
    if text.lstrip(" ").startswith(">") or "\n>" in text or " > " in text:
        text = _QUOTING.sub("", text)
    if "\\\n" in text:
        text = _FOLDED.sub(lambda fold: fold[0].replace("\\\n", "") + "\n" * fold[0].count("\n"), text)
    return _ESCAPED_NEWLINE.sub(" ", text)


def without_prefixes(text: str) -> tuple[str, dict[int, tuple[str, str]]]:
    """The text as the programs wrote it; and by line, the prefix that was taken off and the host in it."""
    lines, prefixes = text.split("\n"), {}
    written = [index for index, line in enumerate(lines) if line]
    by_host = bool(written) and all(_HOST.match(lines[index]) for index in written)
    for index in written:
        match = (_HOST if by_host else _PREFIX).match(lines[index])
        if match and match[0]:
            prefixes[index] = match[0], match["host"] or ""
            lines[index] = lines[index][match.end() :]
    return "\n".join(lines) if prefixes else text, prefixes
