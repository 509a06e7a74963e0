"""Typed files and logs, as editors and programs really write them."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator.cli import coordinator
from coordinator.errors import BadInput
from coordinator.explain.sources import CHUNK, Damaged, Source, Unreadable, chunks, from_file
from coordinator.text_files import read_text_file

SHORT = [
    "",
    "n1",
    "é",
    "n1 # café",
    "# Jürgen\nn1\n",
    'account = "señal"\n',
    "#PBS -A größe\n",
    "n1\xa0n2\n",
    "export A=+AGE- B=~{b~}\n",  # as UTF-7 and HZ would write
    "echo '\x1b[31mred\x1b(B\x1b[m'\n",
    "# -*- coding: latin-1 -*-\ncd /home/josé\n",
]
LINE = "mkdir: cannot create directory '/srv/données': Permission denied\n"
PACKERS = [gzip.compress, lzma.compress, bz2.compress, lambda data: bz2.compress(data, 1)]


def text_of(data):
    return "".join(chunks(Source("log", lambda: io.BytesIO(data))))


@pytest.mark.parametrize("text", [*SHORT, "#\n" * 150_000 + "é"], ids=range(len(SHORT) + 1))
def test_a_typed_file_reads_the_same_however_it_was_saved(tmp_path, text):
    saved = [text.encode(name) for name in ("utf-8", "utf-8-sig", "cp1252")]
    saved += [f"\ufeff{text}".encode(name) for name in ("utf-16-le", "utf-16-be")]
    for data in saved:
        (tmp_path / "file").write_bytes(data)
        assert read_text_file(tmp_path / "file", "file") == text, data[:40]


def test_a_config_file_may_have_no_break_spaces(tmp_path):
    (tmp_path / "site.toml").write_text('queue\xa0=\xa0"debug"\n', encoding="utf-8")

    context = coordinator.get_command(None, "run").make_context("run", ["--config", f"{tmp_path}/site.toml"])

    assert context.params["queue"] == "debug"


def test_a_typed_file_that_is_binary_is_refused(tmp_path):
    (tmp_path / "nodes").write_bytes(gzip.compress(b"n1\n", mtime=0))

    with pytest.raises(BadInput, match="is not text: line 1 has a NUL byte"):
        read_text_file(tmp_path / "nodes", "node file")


@pytest.mark.parametrize(
    "around",
    [
        b"\xff\x81",
        b"\xc3",
        b"caf\xe9\0",
        b"\0" * 60,
        b"\0" * 2 * CHUNK,
        b"\x1b[1m\b" * 9,
        b"x" * (CHUNK - 42),
    ],
    ids=range(7),
)
def test_stray_bytes_spoil_no_other_line(around):
    assert LINE in text_of(around + LINE.encode() * 2 + around)


@given(st.text(st.characters(min_codepoint=32, max_codepoint=253), max_size=40))
def test_a_log_in_latin_1_is_never_taken_for_utf_16(text):
    data = f"x{text}".encode("latin-1")

    assert text_of(data).encode(errors="surrogateescape") == data


@pytest.mark.parametrize("pack", PACKERS)
def test_compression_is_known_by_content(pack):
    assert text_of(pack(LINE.encode()) * 2) == LINE * 2
    assert text_of(pack(b"")) == ""


@pytest.mark.parametrize("pack", PACKERS)
def test_a_cut_file_gives_what_precedes_the_cut(pack):
    data = pack(LINE.encode())[:-4]
    read = []

    with pytest.raises(Damaged):
        read.extend(chunks(Source("log", lambda: io.BytesIO(data))))

    assert "".join(read) == LINE


def test_an_archive_is_named(tmp_path):
    (tmp_path / "log").write_text(LINE)
    with tarfile.open(tmp_path / "tar", "w:gz") as tar, zipfile.ZipFile(tmp_path / "zip", "w") as zipped:
        tar.add(tmp_path / "log", "log")
        zipped.write(tmp_path / "log", "log")

    for kind in ("tar", "zip"):
        with pytest.raises(Unreadable, match=f"{kind} archive"):
            list(chunks(from_file(tmp_path / kind)))
