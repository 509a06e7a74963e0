"""Files as they come: packed, encoded, damaged, hostile or not text at all."""

import bz2
import gzip
import json
import lzma
import os
import random

import pytest
from click.testing import CliRunner

from coordinator.cli.explain import explain
from coordinator.errors import BadInput
from coordinator.explain import pages
from tests.coordinator.explain.texts import explain_text

TEXT = "déjà vu\nmkdir: cannot create directory '/srv/données': Permission denied\n"


def run(*arguments, stdin=None):
    arguments = [*map(str, arguments), "--format", "json"]
    done = CliRunner().invoke(explain, arguments, input=stdin, standalone_mode=False, catch_exceptions=False)
    return done.return_value, json.loads(done.stdout)


@pytest.mark.parametrize(
    "data",
    [
        *(
            TEXT.encode(name)
            for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1")
        ),
        *(pack(TEXT.encode()) for pack in (gzip.compress, bz2.compress, lzma.compress)),
        gzip.compress(TEXT.encode("utf-16")),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        b"\0" * 4096 + TEXT.encode(),
    ],
    ids=range(14),
)
def test_every_encoding_gives_the_same(tmp_path, data):
    (tmp_path / "log").write_bytes(data)
    for code, report in (run(tmp_path / "log"), run(tmp_path), run("-", stdin=data)):
        (finding,) = report["findings"]
        assert (code, finding["subject"], finding["evidence"][0]["line"]) == (1, "/srv/données", 2)


@pytest.mark.parametrize(
    "data", [b"\x7fELF\2\1", b"\x89PNG\r\n", random.Random(0).randbytes(4000), b"\0" * 99], ids=range(4)
)
def test_binary_input_is_refused_and_skipped_in_a_folder(tmp_path, data):
    (tmp_path / "core").write_bytes(data)
    (tmp_path / "err").write_text(TEXT)
    with pytest.raises(BadInput, match="core is not text"):
        run(tmp_path / "core")
    code, report = run(tmp_path)
    assert code == 1
    assert "core is not text" in report["notes"][0]


def test_a_cut_gzip_gives_what_it_holds(tmp_path):
    noise = random.Random(0).randbytes(9000).hex()
    (tmp_path / "log.gz").write_bytes(gzip.compress(f"{TEXT}{noise}".encode())[:-2000])
    code, report = run(tmp_path / "log.gz")
    assert code == 1
    assert "cut short" in report["notes"][0]


def test_rotated_logs_are_read_oldest_first(tmp_path):
    for name in ("Log", "Log.1", "Log.10", "Log.2"):
        (tmp_path / name).write_text(f"{name}: No space left on device\n")
    files = [os.path.basename(item["file"]) for item in run(tmp_path)[1]["findings"][0]["evidence"]]
    assert files == ["Log.10", "Log.2", "Log.1", "Log"]


def test_a_folders_pipes_and_links_to_itself_are_passed_over(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert run(tmp_path)[0] == 3


@pytest.mark.parametrize("text", ["", "all quiet\n"])
def test_nothing_recognised_is_said(text):
    code, report = run("-", stdin=text)
    assert (code, report["verdict"], report["findings"]) == (3, "incomplete", [])
    assert "Nothing was recognised" in report["notes"][0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a file"),
        (["absent.log"], "absent.log cannot be read"),
        (["--job", "-all"], "not a job id"),
        (["--job", "1; id"], "not a job id"),
        (["log", "-o", "./log"], "would overwrite"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(BadInput, match=message):
        run(*arguments)


def test_a_job_that_no_scheduler_knows(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadInput, match="no scheduler here knows job 12"):
        run("--job", "12")


def test_line_numbers_hold_across_pages_and_long_lines(monkeypatch):
    monkeypatch.setattr(pages, "PAGE", 4000)
    text = "fine\r\n" * 5000 + "word " * 5000 + "No space left on device " + "word " * 900
    assert explain_text(text, "log")[0].evidence[0].line == 5001


def test_nothing_that_is_read_is_run(tmp_path):
    mark = tmp_path / "mark"
    assert explain_text(f"#!/bin/sh\nA=$(touch {mark})\nworker `touch {mark}`\necho\n", "job")
    assert not mark.exists()


@pytest.mark.parametrize(
    "text",
    [
        "#!/bin/sh\nAPI_TOKEN=hunter2\nworker\n",
        "#!/bin/sh\nDB_PASS='a hunter2'\nworker\n",
        "ProxyError: http://li:hunter2@proxy:3128",
        "claim <10.0.0.1:9618>#1#2#[Encryption=YES;]hunter2 failed: Connection refused",
        "Authorization: Bearer hunter2: Connection refused",
    ],
)
def test_secrets_stay_out_of_the_report(text):
    report = run("-", stdin=text)[1]
    assert report["findings"]
    assert "hunter2" not in json.dumps(report)
