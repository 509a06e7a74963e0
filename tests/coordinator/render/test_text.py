import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.findings.causes.addresses import NET_DROPPED
from agent.findings.finding import ERROR, Evidence, Finding
from agent.findings.report import AddressOutcome, NodeReport, Report, Table
from coordinator import nodesets
from coordinator.diagnosis.reporting import report_of
from coordinator.diagnosis.survey import Survey
from coordinator.render import View, text
from coordinator.render.wrapping import some_nodes, wrap
from coordinator.runs.contents import read_contents
from coordinator.runs.folder import RunFolder
from tests.coordinator.render.command import HOSTILE, command
from tests.coordinator.render.samples import filled_with
from tests.synthetic import build, nodes


def lines_of(report, **options):
    return text.render(View(report, **options)).splitlines()


def failing(**fields):
    return Report("failed", [Finding(NET_DROPPED, ERROR, "it fails", **fields)])


def thousandfold(report):
    """Reading a thousand results would take this file's whole time."""
    names = tuple(f"n{number}" for number in range(1, 1001))

    def widened(finding):
        return finding._replace(nodes=names, children=tuple(map(widened, finding.children)))

    return report._replace(
        findings=list(map(widened, report.findings)),
        nodes=dict.fromkeys(names, report.nodes["n1"]),
        checked=[check._replace(nodes=names) for check in report.checked],
        recommended=[group._replace(nodes=names) for group in report.recommended],
    )


@pytest.mark.parametrize(
    ("kind", "verdict"),
    [("healthy", "OK"), ("ib_only", "WARNING"), ("cut_off", "FAILED"), ("queued", "INCOMPLETE")],
)
def test_a_thousand_similar_nodes_fit_one_screen_and_a_fault_adds_little(
    tmp_path, monkeypatch, kind, verdict
):
    monkeypatch.chdir(tmp_path)
    survey = Survey(read_contents(RunFolder(build("run", nodes(**{kind: 3})))))

    lines = lines_of(report := thousandfold(report_of(survey)), survey=survey)

    assert lines[0].startswith(f"{verdict}: ")
    assert "1,000 nodes" in lines[0] + lines[1]
    assert len(lines) <= (24 if kind in ("healthy", "queued") else 46)
    message = (report.remedy.ask_site or "").splitlines()
    assert all(len(line) <= 80 or line[4:] in message for line in lines)


def test_causes_come_in_order_and_then_the_table(tmp_path):
    done = command("report", build(tmp_path / "run", nodes(healthy=3, ib_only=3, cut_off=3, no_python=1)))

    parts = [
        r"FAILED: n10: has no usable Python \(10 nodes, 4 failed, 3 with a warning, 3 ok\)\n",
        r"✗ n10: .* node.no-python\n",
        r"✗ n\[7-9\] \(3 of 10\): cannot reach",
        "Fix: Ask the site",
        r"! n\[4-6\]",
        r"Remedy:\n  address +10.2.0.1 \(ib0\) works from n\[1-6\] \(6 of 10\)",
        r"\nn\[7-10\]\n  Send this to the site:",
        r"n\[4-6\] +warning +dropped +ok +no-route +dropped +network\n",
        r"failed +addresses on n\[4-9\]",
    ]
    assert done.exit == 1
    assert re.match(".*".join(parts), done.text, re.DOTALL), done.text


def test_the_headline_is_the_first_findings_own_and_keeps_its_certainty():
    report = Report("failed", [Finding(NET_DROPPED, ERROR, "it fails " * 40, certainty="likely")])

    headline = " ".join(text.render(View(report)).partition("\n\n")[0].split())

    assert headline.startswith("FAILED: it fails")
    assert headline.endswith("... (likely)")


def test_hostile_text_cannot_steer_a_terminal_or_forge_a_line():
    for full in (False, True):
        lines = lines_of(filled_with(HOSTILE), full=full)

        assert all(line.isprintable() for line in lines)
        assert not any(line.startswith("OK") for line in lines)
        assert "\\x1b[2J" in "".join(lines)


def test_colour_adds_no_words(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    plain, coloured = lines_of(failing()), lines_of(failing(), terminal=True)
    monkeypatch.setenv("NO_COLOR", "1")

    assert coloured != plain
    assert [re.sub(r"\x1b\[\d+m", "", line) for line in coloured] == plain
    assert lines_of(failing(), terminal=True) == plain


def test_what_is_to_be_pasted_is_never_wrapped():
    long_command = "`condor_q " + "-constraint  x " * 8 + "`"
    line = "#PBS -l select=1:ncpus=1 " + "-l a=b " * 15 + "-V"

    lines = lines_of(failing(fix=f"{'word ' * 12}`ip -brief address` or {long_command}.\n{line}"))

    assert any("`ip -brief address`" in each for each in lines)
    assert any(long_command in each for each in lines)
    assert line in map(str.strip, lines)


@settings(max_examples=40)
@given(st.text("ab` -", max_size=300))
def test_wrapping_keeps_every_character_within_the_width(words):
    lines = wrap(words, 20, "> ", "  ")

    assert max(map(len, lines)) <= 20
    assert "".join(line[2:] for line in lines).replace(" ", "") == words.replace(" ", "")


def test_a_long_node_set_is_cut_between_names():
    names = [f"n{number}" for number in range(1000, 2000, 2)]

    shown = some_nodes(names, 30)

    assert len(shown) <= 31
    assert set(nodesets.expand(shown.replace(",...", ""))) < set(names)


def test_many_addresses_and_groups_stay_within_the_width_and_keep_the_failed_node():
    hosts = [f"2001:db8:aaaa:bbbb:cccc:dddd:eeee:{number:04}" for number in range(30)]

    def node(state, working):
        outcomes = ["ok" if host == working else "net.no-route" for host in hosts]
        return NodeReport(
            state,
            ("network",),
            tuple(AddressOutcome(h, 1, o, 0.1) for h, o in zip(hosts, outcomes, strict=True)),
        )

    many = {f"n{number}": node("ok", hosts[number % 30]) for number in range(60)} | {
        "bad": node("failed", "")
    }
    report = Report("failed", [], many)
    lines, full = lines_of(report), lines_of(report, full=True)

    assert max(map(len, lines + full)) <= 80
    assert any(re.match("A: +bad +failed", line) for line in lines)
    assert "and 38 nodes in smaller groups; --full shows them" in lines
    assert any(line.startswith("AE:") for line in full)
    assert len(lines_of(Report("ok", [], {"n1": node("ok", hosts[0])}))) < 10


def test_a_table_that_overflows_the_screen_waits_for_full():
    table = Table("Measured:", ["key", "a", "b"], [[f"row{n}", "x" * 50, "y" * 50] for n in range(30)])
    report = Report("ok", [], {"n1": NodeReport("ok")}, tables=[table])

    assert lines_of(report)[-1] == "--full adds 1 table."
    assert "row29" in "".join(lines_of(report, full=True))
    assert max(map(len, lines_of(report, full=True))) <= 80


def test_a_folder_is_shown_only_where_it_tells_files_apart():
    quotes = [Evidence("said", file, 7) for file in ("/a/StartLog", "/b/StartLog", "/a/job.err")]

    lines = lines_of(failing(evidence=tuple(quotes)))

    assert lines[3:6] == ["    /a/StartLog:7: said", "    /b/StartLog:7: said", "    job.err:7: said"]


def test_a_long_node_set_breaks_between_numbers():
    assert wrap("n[101,103,105,107,109,111]: down", 16) == ["n[101,103,105,", "107,109,111]:", "down"]
