"""Files, folders and standard input as streams of text, however they were packed or encoded."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from coordinator.errors import BadInput

CHUNK = 1 << 16
MOST_FILES = 5000  # in one folder: more means a home directory, not a job's files

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_FORMATS = (
    (0, b"\x7fELF", "a program or core file"),
    (0, b"\x89PNG", "a picture; paste the text instead"),
    (0, b"\xff\xd8\xff", "a picture; paste the text instead"),
    (0, b"%PDF-", "a PDF; paste the text instead"),
    (0, b"PK\x03\x04", "a zip archive; unpack it and name the folder"),
    (0, b"\x28\xb5\x2f\xfd", "packed with zstd; pipe it through zstdcat"),
    (257, b"ustar\x00", "a tar archive; unpack it and name the folder"),
    (257, b"ustar  \x00", "a tar archive; unpack it and name the folder"),
)
_CONTROL = re.compile(rb"[\x01-\x06\x0e-\x1a\x1c-\x1f]|\x00+")  # a run of NULs is one hole, as NFS leaves
_ROTATION = re.compile(r"(.*?)(?:\.(old|\d{1,3}|\d{8}T\d{6}))?(?:\.(?:gz|bz2|xz))?", re.DOTALL)


class Unreadable(Exception):
    """The message says why, and reads on after the source's name."""


class Damaged(Unreadable):
    """The source broke off, and what came before is good."""


class Source(NamedTuple):
    name: str
    open: Callable[[], BinaryIO]
    named: bool = False  # by the user, for whom failing to read it is an error rather than a note
    shared: bool = False  # a daemon's log of everybody's jobs


def from_arguments(arguments: Iterable[str]) -> list[Source]:
    sources = []
    for argument in dict.fromkeys(arguments):
        if argument == "-":
            sources.append(Source("standard input", _standard_input, named=True))
        elif os.path.isdir(argument):
            sources += [from_file(path) for path in _files_under(argument)]
        else:
            sources.append(from_file(Path(argument))._replace(named=True))
    return sources


def from_file(path: Path) -> Source:
    return Source(str(path), partial(_binary, path))


def chunks(source: Source) -> Iterator[str]:
    """The text, a piece at a time. Bytes that are not UTF-8 come as surrogates."""
    try:
        with source.open() as stream:
            yield from _decoded(stream)
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror or error}") from None


def _binary(path: Path) -> BinaryIO:
    return path.open("rb")


def _standard_input() -> BinaryIO:
    if sys.stdin is None:
        raise Unreadable("is closed")
    return sys.stdin.buffer


def _files_under(folder: str) -> list[Path]:
    def refuse(error: OSError) -> None:
        if error.filename == folder:
            raise BadInput(f"{folder} cannot be read: {error.strerror}")

    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "private"]
        found += [Path(parent, name) for name in names if os.path.isfile(os.path.join(parent, name))]
        if len(found) > MOST_FILES:
            raise BadInput(f"{folder} holds more than {MOST_FILES:,} files; name those of the job")
    return sorted(found, key=_oldest_rotation_first)


def _oldest_rotation_first(path: Path) -> tuple[str, bool, int, str]:
    parts = _ROTATION.fullmatch(str(path))
    assert parts
    suffix = parts[2] or ""
    return parts[1], not suffix, -int(suffix) if suffix.isdigit() else 0, suffix


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def read(self, size: int = -1) -> bytes:
        return self._head.read(size) or self._rest.read(size)


def _decoded(stream: Any) -> Iterator[str]:
    data = stream.read(CHUNK)
    read = stream.read
    try:
        for magic, unpack in _UNPACKERS.items():
            if data.startswith(magic):
                read = unpack(_Rewound(data, stream)).read1  # `read` would drop what precedes a cut
                data = read(CHUNK)
                break
        encoding = _encoding(data)
        errors = "surrogateescape" if encoding == "utf-8" else "replace"
        decoder = codecs.getincrementaldecoder(encoding)(errors)
        while data:
            yield decoder.decode(data)
            data = read(CHUNK)
        yield decoder.decode(b"", final=True)
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise Damaged(f"is cut short or damaged, and was read up to there ({error})") from None


def _encoding(head: bytes) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    for offset, magic, what in _FORMATS:
        if head.startswith(magic, offset):
            raise Unreadable(f"is not text: it is {what}")
    for encoding, high, low in (("utf-16-le", head[1::2], head[::2]), ("utf-16-be", head[::2], head[1::2])):
        if high.count(0) > 0.9 * len(high) and not low.count(0) and not _is_binary(low):
            return encoding
    if _is_binary(head):
        raise Unreadable("is not text: it holds binary data")
    return "utf-8"


def _is_binary(head: bytes) -> bool:
    return len(_CONTROL.findall(head)) * 40 > len(head) or (0 < len(head) == head.count(0) < CHUNK)
