"""Files, folders and standard input as streams of text, however they were packed or encoded."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import select
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import filetype

from coordinator.errors import BadInput
from coordinator.text_files import encoding_of
from probes.text import duration

CHUNK = 1 << 16
MOST_FILES = 5000  # in one folder: more means a home directory, not a job's files
MAX_MAIL = 8 << 20  # a saved mail is decoded in memory
# A file ends, so it has no limit. A pipe may not.
MAX_PIPED = 64 << 20
MAX_PIPED_LINES = 1_000_000  # short ones cost far more a byte
MAX_PIPE_WAIT = 60.0  # in all

# Not xopen, whose gzip reader loses the last lines of a log that is cut short.
_UNPACKERS: dict[str, Callable[[Any], Any]] = {
    "application/gzip": gzip.open,
    "application/x-bzip2": bz2.open,
    "application/x-xz": lzma.open,
}
_NOT_TEXT = {
    "application/x-executable": "a program or core file",
    "image/png": "a picture; paste the text instead",
    "image/jpeg": "a picture; paste the text instead",
    "application/pdf": "a PDF; paste the text instead",
    "application/zip": "a zip archive; unpack it and name the folder",
    "application/zstd": "packed with zstd; pipe it through zstdcat",
    "application/x-tar": "a tar archive; unpack it and name the folder",
}
_CONTROL = re.compile(r"[\x01-\x06\x0e-\x1a\x1c-\x1f]|\x00+")  # a run of NULs is one hole, as NFS leaves
_MAIL = re.compile(
    rb"From[ :]|(?:Return-Path|Received|Delivered-To|MIME-Version|Content-Type|Subject|Date|To): "
)
_ENCODED = re.compile(rb"\nContent-Transfer-Encoding: (?:base64|quoted-printable)", re.IGNORECASE)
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
            pipe = _Pipe(stream) if _may_never_end(stream) else None
            try:
                yield from _decoded(_unpacked(pipe or stream))
            except Damaged:
                if not (pipe and pipe.limit):
                    raise
            if pipe and pipe.limit:
                raise Damaged(
                    f"had not ended after {pipe.limit}, and was read up to there; save it as a file"
                )
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror or error}") from None


class _Pipe(io.RawIOBase):
    """Ends at the first limit."""

    def __init__(self, stream: BinaryIO) -> None:
        self.limit = ""  # the one that was reached
        self._descriptor, self._size, self._lines, self._waited = stream.fileno(), 0, 0, 0.0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        began, left = time.monotonic(), MAX_PIPE_WAIT - self._waited
        if self._size > MAX_PIPED:
            self.limit = f"{MAX_PIPED >> 20} MiB"
        elif self._lines > MAX_PIPED_LINES:
            self.limit = f"{MAX_PIPED_LINES:,} lines"
        # Windows cannot wait for a pipe with a time limit.
        elif left <= 0 or not (os.name == "nt" or select.select([self._descriptor], [], [], left)[0]):
            self.limit = duration(MAX_PIPE_WAIT)
        self._waited += time.monotonic() - began
        size = 0 if self.limit else io.FileIO(self._descriptor, closefd=False).readinto(buffer) or 0
        self._size += size
        self._lines += bytes(buffer[:size]).count(b"\n")
        return size


def _may_never_end(stream: BinaryIO) -> bool:
    """A terminal is left alone: whoever pastes there says when it ends."""
    try:
        status = os.fstat(stream.fileno())
    except io.UnsupportedOperation:  # it is in memory
        return False
    if stream.isatty() or stat.S_ISREG(status.st_mode) or os.path.samestat(status, os.stat(os.devnull)):
        return False
    if stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode):
        raise Unreadable("is not text: it is a device")
    return True


def _binary(path: Path) -> BinaryIO:
    # Opening a named pipe would otherwise wait for ever for a writer.
    extra = os.O_NONBLOCK if path.is_fifo() else 0
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | extra))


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


def _unpacked(stream: Any) -> Iterator[bytes]:
    buffered = io.BufferedReader(stream, CHUNK)
    unpack = _UNPACKERS.get(filetype.guess_mime(buffered.peek()))
    read = unpack(buffered).read1 if unpack else buffered.read  # `read` would drop what precedes a cut
    try:
        yield from iter(partial(read, CHUNK), b"")
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise Damaged(f"is cut short or damaged, and was read up to there ({error})") from None


def _decoded(pieces: Iterator[bytes]) -> Iterator[str]:
    head = next(pieces, b"")
    encoding = encoding_of(head, "utf-8")
    errors = "surrogateescape" if encoding.lower().startswith("utf-8") else "replace"
    if what := _NOT_TEXT.get(filetype.guess_mime(head)):
        raise Unreadable(f"is not text: it is {what}")
    if _is_binary(head.decode(encoding, errors)):
        raise Unreadable("is not text: it holds binary data")
    if _MAIL.match(head) and _ENCODED.search(head):
        head = b"".join([head, *islice(pieces, MAX_MAIL // CHUNK)])
        yield from _bodies(head)
        if next(pieces, b""):
            raise Damaged(f"is a mail of over {MAX_MAIL >> 20} MiB, and was read up to there")
    else:
        yield from codecs.iterdecode(chain([head], pieces), encoding, errors)


def _bodies(mail: bytes) -> Iterator[str]:
    """The text and the attached logs of a saved mail."""
    import email  # slow to load

    for part in email.message_from_bytes(mail).walk():
        data = part.get_payload(decode=True)
        if isinstance(data, bytes) and part.get_content_type() != "text/html" and not filetype.guess(data):
            yield data.decode(encoding_of(data, "utf-8"), "replace") + "\n"


def _is_binary(head: str) -> bool:
    return len(_CONTROL.findall(head)) * 40 > len(head) or (0 < len(head) == head.count("\0") < CHUNK)
