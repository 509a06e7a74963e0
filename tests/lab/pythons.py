"""The oldest and newest Pythons that the agent must run on. `host.use_python(...)` puts one on a host."""

import functools
import os
import re
import subprocess
from pathlib import Path

from tests.lab.machine import skip_or_fail

OLDEST = (3, 6)
ASK = "import os, sys; print(sys.version_info[0], sys.version_info[1], os.path.realpath(sys.executable))"


def oldest():
    """The path of a real Python 3.6. Without one the calling test skips, or fails under CI."""
    return _find("DIALBACK_TEST_PYTHON_OLDEST", OLDEST)


def newest():
    return _find("DIALBACK_TEST_PYTHON_NEWEST", None)


def _find(variable, wanted):
    named = os.environ.get(variable)
    candidates = [named] if named else [path for version, path in _installed() if wanted in (None, version)]
    for version, path in filter(None, map(_ask, candidates)):
        if wanted in (None, version):
            return path
    what = "Python {}.{}".format(*wanted) if wanted else "Python"
    return skip_or_fail(f"{variable}={named} is no {what}" if named else f"no {what} found; set {variable}")


@functools.cache
def _installed():
    """Interpreters under pyenv and on PATH, newest first, by the version in their names."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    folders = [*sorted(pyenv.glob("versions/*/bin")), *map(Path, os.get_exec_path())]
    found = [
        ((3, int(match[1])), path)
        for folder in folders
        for path in folder.glob("python3.*")
        if (match := re.fullmatch(r"python3\.(\d+)", path.name))
    ]
    return sorted(found, key=lambda pair: pair[0], reverse=True)


@functools.cache
def _ask(interpreter):
    """Its version and real path, or None: a pyenv shim may exist and not work."""
    try:
        answer = subprocess.run([interpreter, "-I", "-c", ASK], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    major, minor, path = answer.stdout.strip().split(" ", 2)
    return (int(major), int(minor)), Path(path)
