import json
import re

import pytest

from coordinator.redaction import Redactor
from coordinator.redaction.aliases import Aliases
from coordinator.render import FORMATS, View, write
from tests.coordinator.render.command import command
from tests.coordinator.render.samples import filled_with
from tests.synthetic import build

PRIVATE = re.compile(r"alice|gpu-rack|10\.[12]\.\d+\.\d|172\.17|/home|/opt/lab|pytest")
KINDS = ["healthy", "healthy", "ib_only", "cut_off", "cut_off", "no_python"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return build(tmp_path_factory.mktemp("run"), {f"gpu-rack{n}": kind for n, kind in enumerate(KINDS, 8)})


@pytest.mark.parametrize("format_name", FORMATS)
def test_nothing_of_the_site_remains_in_any_format(run, format_name):
    plain = command("report", run, "--format", format_name)
    redacted = command("report", run, "--format", format_name, "--redact")

    assert PRIVATE.search(plain.text)
    assert not PRIVATE.findall(redacted.text)
    assert "net.no-working-address" in redacted.text
    assert redacted.exit == plain.exit


@pytest.mark.parametrize(
    "secret", ["hunter2", "EHUNTER2", "hunter2:80", "/hunter2/x", "ib0hunter2", "[hunter2]:1"]
)
def test_no_field_lets_unknown_text_through(tmp_path, secret):
    report = filled_with(secret)
    for format_name in ("json", "text"):
        write(View(Redactor([report]).report(report), full=True), format_name, tmp_path / "out")

        assert "hunter" not in (tmp_path / "out").read_text().lower()


def test_aliases_agree_across_the_report_and_keep_it_useful(run):
    report = json.loads(command("report", run, "--format", "json", "--redact").text)
    text = command("report", run, "--redact", "--full").text

    (group,) = report["recommended"]
    outcomes = {dial["host"]: dial["outcome"] for dial in report["nodes"]["node3"]["addresses"]}
    assert (group["nodes"], group["login_interface"]) == (["node1", "node2", "node3"], "ib0")
    assert [host for host, outcome in outcomes.items() if outcome == "ok"] == [group["address"]]
    assert report["tables"][0]["rows"][0][:2] == ["export", "ok"]
    for kept in (
        "node[4-5]",
        "(private-ip1, eth0)",
        "ENETUNREACH",
        "Which values reach a worker",
        "Scheduler: shell",
    ):
        assert kept in text


@pytest.mark.parametrize(
    ("value", "alias"),
    [
        ("10.0.0.1", "private-ip1"),
        ("169.254.1.1", "link-local-ip1"),
        ("[fe80::1]:9618", "link-local-v6-ip1:9618"),
        ("db.example.org:5432", "host1:5432"),
        ("/scratch/alice", "path1"),
        ("MY_TOKEN", "name1"),
        ("/tmp", "/tmp"),
        ("PATH", "PATH"),
    ],
)
def test_an_alias_tells_the_kind(value, alias):
    assert Aliases().word(value) == alias


def test_an_interface_that_holds_a_mac_address_is_replaced():
    assert list(map(Aliases().interface, ["enp59s0f1", "enx001122334455"])) == ["enp59s0f1", "interface1"]


def test_explain_and_diff_are_redacted_too(run, tmp_path):
    (tmp_path / "alice.err").write_text("/home/alice/x.py: OSError: AF_UNIX path too long\n")
    healthy = build(tmp_path / "before", {f"gpu-rack{n}": "healthy" for n in range(8, 14)})

    explained = command("explain", tmp_path / "alice.err", "--redact").text
    compared = [command("diff", healthy, run, "--redact", "--format", each).text for each in ("text", "json")]

    assert not PRIVATE.findall("".join([explained, *compared]))
    assert "file1:1" in explained
    assert "node[4-5]: new error" in compared[0]
