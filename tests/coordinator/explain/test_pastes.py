"""Short reports as people post them, each under the first finding that it must get (model-labelled)."""

import re
import textwrap
from pathlib import Path

import pytest

from agent.diagnosis.finding import walk
from coordinator.cli.running import run
from coordinator.explain import explain_text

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
    "in a letter": lambda text: f"\ufeffHello,\n\nI am stuck.\n\n{text}\nBest wishes\n".replace("\n", "\r\n"),
}


@pytest.mark.parametrize(("text", "expected"), PASTES)
def test_the_first_finding_however_it_is_pasted(text, expected):
    assert first(text)[: len(expected)] == expected
    assert {name: first(change(text))[0] for name, change in DISGUISES.items()} == dict.fromkeys(
        DISGUISES, expected[0]
    )
    for finding in walk(explain_text(text, "paste")):
        assert finding.certainty != "possible" or "`coordinator run" in finding.advice
        assert all(1 <= item.line <= text.count("\n") for item in finding.evidence if item.file)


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
