"""Bytes to text, whichever editor or program wrote them."""

from pathlib import Path

import chardet

from coordinator.errors import BadInput

MAX_BYTES = 8 * 1024 * 1024

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


def encoding_of(data: bytes, default: str) -> str:
    """A form of Unicode, or else `default`. A free guess would misread a short file with one accent."""
    found = chardet.detect(
        data, max_bytes=MAX_BYTES, include_encodings=(*_UNICODE, default), no_match_encoding=default
    )["encoding"]
    # ASCII may be just the start of a log. Text with many colour codes gets None, like binary data.
    return default if found is None or found == "ascii" else found


def read_text_file(path: Path, what: str) -> str:
    """The text of a small file, with no byte-order mark and with Unix line ends."""
    return decoded(read_small_file(path, what), path, what)


def read_small_file(path: Path, what: str) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"cannot read {what} {path}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise BadInput(f"{what} {path} is larger than {MAX_BYTES >> 20} MiB")
    return data


def decoded(data: bytes, path: Path, what: str) -> str:
    text = data.decode(encoding_of(data, "cp1252"), "replace")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BadInput(f"{what} {path} is not text: line {line} has a NUL byte")
    return text.replace("\r\n", "\n").replace("\r", "\n")
