"""docs/limits.md agrees with the code, and the limits that no other test reaches hold."""

import os
import pkgutil
import re
import select
import subprocess
from pathlib import Path

import pytest

from coordinator.errors import BadInput
from coordinator.explain import explain_sources, sources
from tests.coordinator.render.command import command

ROOT = Path(__file__).parents[1]
UNITS = {"": 1, "s": 1, "h": 3600, "days": 86400, "KiB": 2**10, "MiB": 2**20, "TiB": 2**40}
# In the order of the table's rows.
CONSTANTS = """
    coordinator.nodesets:MAX_NODES
    coordinator.text_files:MAX_BYTES
    coordinator.cli.values:MAX_SECONDS
    coordinator.planning.new_run:MAX_DIALS
    coordinator.planning.merge:MAX_PORTS
    coordinator.planning.targets:MOST_TARGETS
    coordinator.planning.needs.environment:MOST_VARIABLES
    coordinator.planning.needs.environment:MOST_IMPORTS
    coordinator.planning.needs.network:MAX_SAMPLED
    probes.network.ports:MOST_BINDS
    coordinator.planning.needs.network:MAX_HOLD
    coordinator.planning.needs.transfer:MAX_SIZE
    coordinator.schedulers.pbs.adapter:LONGEST_TORQUE_SCRIPT
    coordinator.schedulers.condor.like:MOST_JOBS
    coordinator.schedulers.condor.submitfile:MOST_MACROS
    coordinator.schedulers.condor.submitfile:MOST_INCLUDES
    coordinator.schedulers.condor.macros:LONGEST_VALUE
    coordinator.schedulers.condor.macros:MOST_STEPS
    coordinator.schedulers.prelude_commands:MOST_PARSES
    coordinator.runs.result_files:LARGEST_OUTPUT
    coordinator.schedulers.commands:MAX_OUTPUT
    coordinator.explain.sources:MOST_FILES
    coordinator.explain.sources:MAX_MAIL
    coordinator.explain.repeats:MAX_REPEATS
    coordinator.explain.sources:MAX_PIPED
    coordinator.explain.sources:MAX_PIPED_LINES
    coordinator.explain.sources:MAX_PIPE_WAIT
    coordinator.explain.readers.shell:MAX_LINES
    coordinator.explain.case:MOST_FACTS
    coordinator.explain.case:_MOST_KINDS
    coordinator.schedulers.condor.explain.jobs:MOST_JOBS
    coordinator.schedulers.condor.explain.jobs:MOST_SLOTS
    coordinator.explain.black_holes:_MOST_OUTCOMES
    coordinator.schedulers.condor.check:MOST_JOBS
    coordinator.schedulers.condor.check:MOST_KINDS
    agent.pilot.request:MOST_ADDRESSES
    agent.pilot.request:LONGEST_DIAL_TIMEOUT
"""


def test_the_table_gives_the_values_in_the_code():
    rows = re.findall(r"\| ([\d,]+) ?(\w*) \|", (ROOT / "docs/limits.md").read_text())
    stated = [int(number.replace(",", "")) * UNITS[unit] for number, unit in rows]

    names = CONSTANTS.split()
    assert dict(zip(names, stated, strict=True)) == {name: pkgutil.resolve_name(name) for name in names}


def test_too_many_addresses_are_refused_before_anything_is_written(tmp_path):
    addresses = [f"--address=127.0.{number // 250}.{number % 250 + 1}" for number in range(700)]

    with pytest.raises(BadInput, match="700 addresses on 3 ports are more than the 2,000"):
        command("generate", "--scheduler=local", "--dir", tmp_path / "run", *addresses)
    assert not (tmp_path / "run").exists()


def explained(path):
    return explain_sources(sources.from_arguments([str(path)]))


@pytest.mark.parametrize(
    ("line", "times"), [("true\n", 5001), (f"echo {'x' * 1900}\n", 300)], ids=["lines", "size"]
)
def test_a_script_that_is_checked_in_part_says_so_and_is_not_ok(tmp_path, line, times):
    (tmp_path / "long").write_text("#!/bin/sh\n" + line * times)
    (tmp_path / "short").write_text("#!/bin/sh\n" + line * 100)

    long = explained(tmp_path / "long")

    assert "too long to check whole" in long.notes[0]
    assert (long.verdict, explained(tmp_path / "short").verdict) == ("incomplete", "ok")


def test_a_device_is_refused():
    with pytest.raises(BadInput, match="/dev/zero is not text: it is a device"):
        explained("/dev/zero")


@pytest.mark.parametrize(
    ("writer", "constant", "value", "limit"),
    [
        ("yes $(printf %0999d)", "MAX_PIPED", 1 << 20, "1 MiB"),
        ("yes", "MAX_PIPED_LINES", 1000, "1,000 lines"),
        ("sleep 60", "MAX_PIPE_WAIT", 0.5, "500 ms"),
    ],
)
def test_a_pipe_that_never_ends_is_explained_as_far_as_it_came(monkeypatch, writer, constant, value, limit):
    monkeypatch.setattr(sources, constant, value)
    script = f"echo \"mkdir: cannot create directory '/srv/data': Permission denied\"; exec {writer}"
    with subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE) as process:
        select.select([process.stdout], [], [])
        try:
            report = explained(f"/dev/fd/{process.stdout.fileno()}")
        finally:
            process.kill()

    assert [finding.cause.code for finding in report.findings] == ["fs.not-writable"]
    assert f"had not ended after {limit}" in report.notes[0]


def test_a_named_pipe_that_nobody_opens_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_PIPE_WAIT", 0.01)
    os.mkfifo(tmp_path / "pipe")

    assert "had not ended" in explained(tmp_path / "pipe").notes[0]
