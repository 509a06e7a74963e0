"""Sets up .venv in this checkout, and then probes this machine or runs the tests. Needs only Python 3.11+.

python3 scripts/dev.py probe [OPTIONS]     coordinator run --scheduler local
python3 scripts/dev.py test [OPTIONS]      pytest
python3 scripts/dev.py setup [EXTRA]...    only set up, with these extras of pyproject.toml
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin/python"


def set_up(*extras: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + repr(extras).encode()).hexdigest()
    stamp = VENV / f"installed-{wanted[:16]}"
    if stamp.exists():
        return
    print(f"Installing into {VENV}", file=sys.stderr)
    if not (VENV / "bin/pip").exists():
        venv.create(VENV, with_pip=True, symlinks=True)
    project = f"{ROOT}[{','.join(extras)}]" if extras else str(ROOT)
    if subprocess.run(
        [PYTHON, "-m", "pip", "install", "--quiet", "--editable", project], stdout=2
    ).returncode:
        sys.exit("pip could not install the project")
    stamp.touch()


def main(command: str = "", *words: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 (this runs before pip can say so)
        sys.exit("The coordinator needs Python 3.11 or later; docs/install.md shows how to get one.")
    if command == "probe":
        set_up()
        os.execv(PYTHON, [PYTHON, "-m", "coordinator", "run", "--scheduler", "local", *words])
    elif command == "test":
        set_up("test")
        os.chdir(ROOT)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each worker compiles every test anew
        # More workers than cores, as tests of clusters mostly wait.
        os.execv(PYTHON, [PYTHON, "-m", "pytest", "-n", "4", "--dist", "worksteal", *words])
    elif command == "setup":
        set_up(*words)
    else:
        sys.exit(__doc__)


main(*sys.argv[1:])
