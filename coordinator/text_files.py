"""Files that people type, whichever editor saved them."""

import codecs
from pathlib import Path

from coordinator.errors import BadInput

MAX_BYTES = 8 * 1024 * 1024


def read_text_file(path: Path, what: str) -> str:
    """The text of a small file, with no byte-order mark and with Unix line ends."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"cannot read {what} {path}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise BadInput(f"{what} {path} is larger than {MAX_BYTES >> 20} MiB")
    text = _decode(data)
    if "\0" in text:
        raise BadInput(f"{what} {path} is not text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
