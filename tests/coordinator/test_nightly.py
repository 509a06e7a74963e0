"""The cron recipe, pasted from the manual, with a stand-in for `crontab` and this machine as the cluster."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.synthetic import build

MANUAL = (Path(__file__).parents[2] / "docs/running.md").read_text()
RECIPE = re.search(r"## A nightly check.*?```sh\n(.*?)```", MANUAL, re.DOTALL)[1]
COMMANDS = {
    "crontab": '[ "$1" = -l ] && exec cat ~/crontab; cat > ~/new && mv ~/new ~/crontab',
    # Where ~/tonight exists, it is what the run comes to.
    "coordinator": f"""case $1 in run)
        [ -e ~/down ] && echo "the server does not answer" && exit 1
        [ -d ~/tonight ] && exec mv ~/tonight "$3"
        set -- "$@" --scheduler local --probes hello
    esac
    exec {sys.executable} -m coordinator "$@"
    """,
}


def test_the_recipe_is_quiet_until_something_breaks_and_keeps_seven_runs(tmp_path):
    home, programs = tmp_path / "home", tmp_path / "my bin"
    for folder in (home, programs):
        folder.mkdir()
    for name, text in COMMANDS.items():
        (programs / name).write_text(f"#!/bin/sh\n{text}\n")
        (programs / name).chmod(0o755)
    (home / "crontab").write_text("# mine\n")
    for _ in range(2):
        typed = {"HOME": str(home), "PATH": f"{programs}:{os.environ['PATH']}"}
        subprocess.run(["bash", "-c", RECIPE], env=typed, check=True)
    kept, entry = (home / "crontab").read_text().splitlines()
    assert (kept, "%" in entry) == ("# mine", False)

    def night():
        bare = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
        done = subprocess.run(["sh", "-c", entry.split(None, 5)[5]], env=bare, cwd=home, capture_output=True)
        return (done.stdout + done.stderr).decode()

    runs = home / "dialback-nightly/runs"
    assert night() == ""
    (first,) = runs.iterdir()
    first = first.rename(runs / "20000101-030000")
    for day in range(2, 7):
        shutil.copytree(first, runs / f"2000010{day}-030000")
    build(runs / "20000107-030000", {"n1": "healthy"})

    build(home / "tonight", {"n1": "cut_off"})
    assert night().startswith("REGRESSION: 1 node broke")
    assert (len(list(runs.iterdir())), first.exists()) == (7, False)

    (home / "down").touch()
    assert night() == "the server does not answer\n"
