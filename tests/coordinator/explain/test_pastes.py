"""Short reports as people post them, each under the first finding that it must get (model-labelled)."""

import re
import textwrap
from pathlib import Path

import pytest

from agent.findings.explains import is_among
from agent.findings.finding import walk
from coordinator.cli.running import run
from coordinator.explain.next_step import NOT_SETTLED_BY_A_RUN, scheduler_in
from tests.coordinator.explain.texts import explain_text

PASTES = [
    pytest.param(text, heading.split(), id=f"{path.stem}-{number}-{heading.split()[0]}")
    for path in sorted(Path(__file__).with_name("pastes").iterdir())
    for number, paste in enumerate(re.split(r"(?m)^=== ", path.read_text())[1:])
    for heading, text in [paste.split("\n", 1)]
]


def first(text):
    findings = [finding for finding in explain_text(text, "paste") if finding.cause.code != "log.harmless"]
    return [findings[0].cause.code, findings[0].certainty] if findings else ["nothing"]


def each_line(change):
    return lambda text: "\n".join(change(line) for line in text.splitlines()) + "\n"


DISGUISES = {
    "quoted": each_line(lambda line: f"> > {line}"),
    "indented": each_line(lambda line: f"    {line}"),
    "padded": each_line(lambda line: f"{line}  "),
    "coloured": each_line(lambda line: f"\x1b[1;31m{line}\x1b[0m"),
    "wrapped": each_line(
        lambda line: textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False)
    ),
    "srun -l": each_line(lambda line: f" 3: {line}"),
    "pdsh": each_line(lambda line: f"c07: {line}"),
    "torchrun": each_line(lambda line: f"[rank0]: {line}"),
    "docker compose": each_line(lambda line: f"worker_1  | {line}"),
    "journalctl": each_line(lambda line: f"Mar  3 09:14:02 c07 job.sh[411]: {line}"),
    "CI": each_line(lambda line: f"2026-03-03T09:14:02.1234567Z {line}"),
    "in a letter": lambda text: f"\ufeffHello,\n\nI am stuck.\n\n{text}\nBest wishes\n".replace("\n", "\r\n"),
}


@pytest.mark.parametrize(("text", "expected"), PASTES)
def test_the_first_finding_however_it_is_pasted(text, expected):
    assert first(text)[: len(expected)] == expected
    assert {name: first(change(text))[0] for name, change in DISGUISES.items()} == dict.fromkeys(
        DISGUISES, expected[0]
    )
    for finding in walk(explain_text(text, "paste")):
        settled = finding.certainty != "possible" or "`coordinator run" in finding.advice
        assert settled or is_among(finding.cause, NOT_SETTLED_BY_A_RUN) or not scheduler_in(text).tested
        assert all(1 <= item.line <= text.count("\n") for item in finding.evidence if item.file)


def test_single_lines():
    """Each line under a heading is a paste of its own, tried only as it is."""
    for block in re.split(r"(?m)^=== ", Path(__file__).with_name("lines.txt").read_text())[1:]:
        code, *lines = block.splitlines()
        assert {line: first(line)[0] for line in lines} == dict.fromkeys(lines, code)


def test_every_suggested_option_is_one_that_run_takes():
    known = {option for parameter in run.params for option in parameter.opts}
    advice = " ".join(f.advice for paste in PASTES for f in walk(explain_text(paste.values[0], "paste")))
    suggested = set(re.findall(r"--[\w-]+", " ".join(re.findall(r"`coordinator run[^`]*`", advice))))
    assert {"--target", "--idle-hold"} <= suggested <= known


def test_a_person_is_believed_less_than_a_program():
    assert first("cp: No space left on device") == ["fs.full", "confirmed"]
    assert first('I get "No space left on device" from the job.') == ["fs.full", "likely"]
    assert first("By noon there was no space left on device and we went home.") == ["fs.full", "possible"]


def test_a_terminal_may_wrap_in_the_middle_of_a_word():
    line = "/home/li/projects/simulation/build/bin/solver: error while loading shared libraries: libx.so"
    assert first(f"{line[:80]}\n{line[80:]}")[0] == "job.cannot-exec"


def test_a_plain_symptom_lists_what_may_lie_behind_it_until_a_cause_is_seen():
    symptom = "ModuleNotFoundError: No module named 'dask'\n"
    (alone,) = explain_text(symptom, "paste")
    assert {child.certainty for child in alone.children} == {"possible"}
    assert "coordinator run --import dask" in alone.advice
    (cause,) = explain_text(f"job.sh: line 3: module: command not found\n{symptom}", "paste")
    assert [(child.cause.code, child.children) for child in cause.children] == [("env.version-mismatch", ())]


def test_what_a_program_only_warns_of_is_no_failure():
    message = "libnvjpeg.so: cannot open shared object file"
    assert explain_text(f"UserWarning: no image extension: {message}", "paste")[0].severity == "info"
    assert explain_text(f"OSError: {message}", "paste")[0].severity == "error"


def test_only_a_later_connection_to_the_same_place_excuses_a_failed_one():
    failed = "[W socket.cpp:601] client socket has failed to connect to [g1]:2950 (Connection refused).\n"
    worked = "[I socket.cpp:648] client socket has connected to [g1]:2950 on [g2]:4122.\n"
    assert first(failed + worked) == ["nothing"]
    assert first(worked + failed)[0] == first(failed + worked.replace("g1", "g3"))[0] == "net.refused"


def test_a_late_directive_explains_only_the_failure_that_it_would_cause():
    script = "#!/bin/bash\ncd /scratch\n#SBATCH --mem=64G\n./solver\n\n"
    assert first(f"{script}slurmstepd: error: Detected 1 oom-kill event(s)")[0] == "script.late-directive"
    assert first(f"{script}slurmstepd: error: JOB 4 CANCELLED DUE TO TIME LIMIT")[0] == "job.killed"
    assert first(f"{script}Exit_status = -27")[0] == "script.late-directive"
    assert first(f"{script}Exit_status = -29")[0] == "job.killed"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("environment = A=1 B=2", "env.mangled"),
        ("environment = A=1;B=2", "nothing"),
        ('environment = "A=$(HOME)"', "env.mangled"),
        ('HOME = /data\nenvironment = "A=$(HOME)"', "nothing"),
        ('environment = "A=$ENV(HOME) B=$(DOLLAR)(HOME)"', "nothing"),
        ('environment = "A=1"\nenvironment = "B=2"', "script.late-directive"),
        ("environment = dict(A=1, B=2)", "nothing"),
    ],
)
def test_environment_lines_without_their_submit_file(lines, expected):
    assert first(lines)[0] == expected


def test_a_topic_is_named_only_when_nothing_else_shows_a_failure():
    vague = "ERROR: worker 3 could not establish a connection with the master\n"
    (alone,) = explain_text(vague, "paste")
    assert {finding.certainty for finding in walk([alone])} == {"possible"}
    assert "net.refused" in {child.cause.code for child in alone.children}
    known = explain_text(f"{vague}\ncp: No space left on device\n", "paste")
    assert [finding.cause.code for finding in walk(known)] == ["fs.full"]


def test_the_earliest_unknown_error_names_the_topic():
    topic = "ERROR: no DNS record for wn8\n"
    assert first(topic) == ["dns.unresolved", "possible"]
    findings = explain_text(f"{topic}\nError submitting job\n", "paste")
    assert [finding.cause.code for finding in findings] == ["dns.unresolved"]
