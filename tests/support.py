"""Small helpers for tests of whole commands."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.lab import Report

QUICK = ("--probes", "addresses", "--dial-timeout", "2")


def coordinator(*arguments, cwd, env=None, path=None):
    """Runs the command outside any lab, so only `--scheduler local` or a loopback `--address` may be used.

    `path` is a folder of stand-in commands. The machine's own scheduler commands are never on PATH.
    """
    basics = Path(cwd, ".basics")
    if not basics.exists():
        basics.mkdir()
        (basics / "python3").symlink_to(Path(sys.executable).resolve())
        for name in ("sh", "cat", "env", "sleep"):
            (basics / name).symlink_to(f"/bin/{name}" if name != "env" else "/usr/bin/env")
    environment = {
        "PATH": os.pathsep.join(map(str, filter(None, (path, basics)))),
        "HOME": str(cwd),
        "LANG": "C.UTF-8",
        **(env or {}),
    }
    command = [sys.executable, "-m", "coordinator", *map(str, arguments)]
    return subprocess.run(
        command,
        cwd=cwd,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )


def local_run(*options, cwd, **keywords):
    return Report(
        coordinator("run", "--scheduler", "local", "--format", "json", *options, cwd=cwd, **keywords)
    )


def evidence_of(finding):
    return "\n".join(item["text"] for item in finding["evidence"])


def alarms(report):
    """The codes that a user is asked to act on."""
    return report.codes("error") | report.codes("warning")


def route_table(report):
    """{route: {kind of value: what became of it}}"""
    (table,) = [table for table in report.json["tables"] if table["headings"][0] == "route"]
    return {row[0]: dict(zip(table["headings"][1:], row[1:], strict=True)) for row in table["rows"]}


def events(host, folder, kind):
    path = host.path(f"{folder}/events.jsonl")
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [event for event in map(json.loads, lines) if event["event"] == kind]
