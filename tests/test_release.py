"""What users install: a wheel or a git URL, away from the checkout, with no compiler."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab import Condor, Report

ROOT = Path(__file__).parents[1]


def pip(*words, python=sys.executable):
    done = subprocess.run([python, "-m", "pip", "--quiet", *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def as_repository(place):
    """A repository of the files as they are now, committed or not."""
    for name in ("agent", "coordinator", "probes"):
        shutil.copytree(ROOT / name, place / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, place)
    for words in ("init -q", "add .", "-c user.name=test -c user.email=test@localhost commit -qm release"):
        subprocess.run(["git", *words.split()], cwd=place, check=True)
    return place


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_release_runs_the_main_job(open_lab, tmp_path, source):
    with open_lab(Condor, nodes=2) as condor:
        repository, home = as_repository(tmp_path / "source"), tmp_path / "venv"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
        install = ("--python", home / "bin/python", "install", "--no-compile", "--only-binary", ":all:")
        if source == "git":
            pip(*install, f"git+file://{repository}")
        else:  # as for a machine with no internet
            pip("wheel", "--only-binary", ":all:", "--wheel-dir", tmp_path / "wheels", repository)
            pip(*install, "--no-index", "--find-links", tmp_path / "wheels", "dialback")
        shutil.rmtree(repository)
        condor.login.expose(home)
        condor.login.block(source=condor.nodes[1], address="10.1.0.1")
        command = (home / "bin/coordinator", "run", "--nodes", "all", "--dial-timeout", "3", "--dir", "r")

        report = Report(condor.login.run(*command, "--format", "json"))
        page = condor.login.run(home / "bin/coordinator", "report", "r", "--format", "html")

        assert report.states == {"n1": "ok", "n2": "warning"}, report
        assert "dns.mismatch" in page.stdout
