"""Windows' own CPython under wine, on a host of a lab. Wine is not Windows: see docs/windows.md."""

import shutil
import subprocess
from pathlib import Path, PureWindowsPath

from coordinator.packing import zipapp
from tests.lab import machine, prepare
from tests.lab.report import Report
from tests.lab.shell import HOME

PREFIX = f"{HOME}/wine"
WINE = "/usr/lib/wine/wine64"
ENVIRONMENT = {"WINEPREFIX": PREFIX, **prepare.QUIET_WINE}
PYTHON = r"C:\Python311\python.exe"
AGENT = r"C:\work\agent.pyz"
COUNTERS_KEY = r"HKLM\SYSTEM\CurrentControlSet\Services\PerfProc\Performance"
_SERVER = "/usr/lib/wine/wineserver64"
# For a host that has another system's programs.
_WINE_FILES = ("/usr/lib/wine", "/usr/share/wine", "/usr/lib/x86_64-linux-gnu/wine")
_LIBUNWIND = Path("/usr/lib/x86_64-linux-gnu/libunwind.so.8")
# Wine cannot take a file for its standard output, needs a locale, and finds its server by TMPDIR.
_JOB_WRAPPER = """#!/bin/bash
set -o pipefail
for name in _CONDOR_SCRATCH_DIR _CONDOR_MACHINE_AD _CONDOR_JOB_AD; do
    path=${{!name#/var/lib/condor}}
    export "$name=E:${{path//\\//\\\\}}"
done
program=${{1##*/}}
shift
env -u TMPDIR LANG=C.UTF-8 {environment} {wine} cmd /c "$program" "$@" 2>&1 </dev/null | cat
"""


class Windows:
    """As wine comes, its performance counters are broken. C: is the only drive, with Python and the agent."""

    def __init__(self, host):
        self.host, self.root = host, prepare.root_of(prepare.WINDOWS)
        if not (self.root.exists() and Path(WINE).exists()):
            machine.skip_or_fail(f"no wine in {self.root}; run `python -m tests.lab.prepare windows`")
        host.expose(self.root)
        if not host.path(WINE).exists():
            for folder in _WINE_FILES:
                host.expose(folder)
            host.write(_LIBUNWIND, _LIBUNWIND.read_bytes())
        for table in self.root.glob("prefix/*.reg"):
            host.write(f"{PREFIX}/{table.name}", table.read_bytes())
        host.write(f"{PREFIX}/.update-timestamp", "disable\n")
        self.write(AGENT, zipapp())
        host.run("mkdir", "-p", f"{PREFIX}/dosdevices", self.place(r"C:\Temp"), check=True)
        self.link(f"{PREFIX}/drive_c", f"{PREFIX}/dosdevices/c:")
        self.link(self.root / "prefix/drive_c/windows", self.place(r"C:\windows"))
        self.link(self.root / "python", self.place(r"C:\Python311"))
        self._boot()

    def reboot(self):
        """Wine looks for drives only as it starts."""
        for word in ("--kill", "--wait"):
            self.host.run(_SERVER, word, env=ENVIRONMENT)
        self._boot()

    def _boot(self):
        """Keeps wine's own services running, which would otherwise hold a command's output open."""
        quiet = {
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
            "env": ENVIRONMENT,
            "check": True,
        }
        self.host.run(_SERVER, "--persistent", **quiet)
        self.host.run(WINE, "cmd", "/c", "exit", **quiet)

    def start(self, *command, env=None, **options):
        return self.host.start(WINE, *command, **self._options(env), **options)

    def run(self, *command, env=None, **options):
        return self.host.run(WINE, *command, **self._options(env), **options)

    def agent(self, *words, **options):
        return self.run(PYTHON, AGENT, *words, **options)

    def coordinator(self, *words, **options):
        """As on a desktop where dialback is installed."""
        for name, folder in (("packages", self.root / "packages"), ("dialback", Path(__file__).parents[3])):
            self.link(folder, self.place(rf"C:\{name}"))
        env = {"PYTHONPATH": r"C:\packages;C:\dialback", "PYTHONDONTWRITEBYTECODE": "1"}
        return self.run(PYTHON, "-m", "coordinator", *words, env=env, **options)

    def check(self, *words, after="", **options):
        """Through cmd, as an administrator would type it, so that the agent has a parent."""
        return Report(
            self.batch(f"{after}\n{PYTHON} {AGENT} check --format json {' '.join(words)}", **options)
        )

    def batch(self, lines, **options):
        return self.run("cmd", "/c", self.write(r"C:\work\typed.bat", f"@echo off\n{lines}\n"), **options)

    def place(self, path):
        """Where a file of C: is on the host."""
        return "/".join([f"{PREFIX}/drive_c", *PureWindowsPath(path).parts[1:]])

    def write(self, path, content):
        self.host.write(
            self.place(path), content if isinstance(content, bytes) else content.replace("\n", "\r\n")
        )
        return path

    def link(self, target, name):
        self.host.run("ln", "--symbolic", "--force", "--no-dereference", target, name, check=True)

    def mend_counters(self):
        library = self.write(r"C:\work\counters.dll", (self.root / "counters.dll").read_bytes())
        values = {"Library": library, "Open": "Open", "Close": "Close", "Collect": "Collect"}
        self.batch(
            "\n".join(f"reg add {COUNTERS_KEY} /v {k} /d {v} /f" for k, v in values.items()), check=True
        )

    def install_condor(self, **settings):
        """Stand-ins for its programs, in C:\\condor. condor_config_val prints these settings."""
        shutil.rmtree(self.host.path(self.place(r"C:\condor")), ignore_errors=True)
        for name in ("config_val", "procd", "master"):
            self.write(rf"C:\condor\bin\condor_{name}.exe", (self.root / "stand_in.exe").read_bytes())
        self.write(r"C:\condor\log\MasterLog", "")
        usual = {
            "DAEMON_LIST": "MASTER STARTD",
            "EXECUTE": r"E:\execute",
            "USE_PROCD": "true",
            "PROCD": r"C:\condor\bin\condor_procd.exe",
            "PROCD_ADDRESS": r"\\.\pipe\condor/log",
            "PROCD_LOG": r"C:\condor\log/ProcLog",
        }
        dump = "".join(f"{name} = {value}\n" for name, value in (usual | settings).items())
        self.write(r"C:\condor\bin\condor_config_val.exe.out", dump)

    def join(self, pool):
        """Makes the host's Linux startd advertise Windows, and run each job's executable through cmd."""
        self.link("/var/lib/condor", f"{PREFIX}/dosdevices/e:")
        self.reboot()
        environment = " ".join(f"'{name}={value}'" for name, value in ENVIRONMENT.items())
        script = _JOB_WRAPPER.format(environment=environment, wine=WINE)
        wrapper = self.host.write("/etc/condor/through-cmd", script, mode=0o755)
        # With a /tmp of its own, a job would start a second wine, with a stale registry.
        settings = ["OPSYS = WINDOWS", "OPSYSANDVER = WINDOWS1000", "MOUNT_UNDER_SCRATCH ="]
        pool.configure(self.host, "\n".join([*settings, f"USER_JOB_WRAPPER = {wrapper}"]))

    def _options(self, env):
        return {"env": ENVIRONMENT | (env or {}), "cwd": self.place(r"C:\work")}
