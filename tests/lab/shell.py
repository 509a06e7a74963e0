"""Running commands on a host, and reaching its files."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path, PurePosixPath

from tests.lab.keeper import kernel
from tests.lab.machine import ADMIN_PATH, LabError, checked, program, wait_until

UID = 47101
HOME = "/home/alice"
KEEPER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper"))]
MOST_LINKS = 40


class Shell:
    """The half of a host that knows nothing of networks."""

    def __init__(self, name, pid):
        self.name = name
        self.pid = pid
        self._started = []

    def start(self, *command, env=None, cwd=None, root=False, **popen_options):
        """Starts a command as alice. The Popen is the command itself, leader of its own process group.

        `env` adds to a clean environment; a value of None takes a variable away.
        """
        if root:
            environment = {
                "HOME": "/root",
                "LANG": "C.UTF-8",
                "PATH": f"/opt/lab/bin:/usr/local/bin:{ADMIN_PATH}",
            }
        else:
            environment = self.environment
        environment = {
            name: str(value) for name, value in (environment | (env or {})).items() if value is not None
        }
        user = 0 if root else UID
        cwd = cwd or (HOME if not root and self.path(HOME).is_dir() else "/")
        enter = [
            program("nsenter", "util-linux"),
            f"--target={self.pid}",
            "--net",
            "--uts",
            "--mount",
            "--ipc",
        ]
        enter += [
            f"--setuid={user}",
            f"--setgid={user}",
            "/usr/bin/env",
            "--default-signal",
            f"--chdir={cwd}",
        ]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        text = {"encoding": "utf-8", "errors": "surrogateescape"} if popen_options.pop("text", True) else {}
        with self._adopting_children():
            process = subprocess.Popen(
                [*enter, *map(str, command)],
                env=environment,
                umask=0o022,
                start_new_session=True,
                **(streams | text | popen_options),
            )
        for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
            os.fchown(pipe.fileno(), user, user)  # Or the command could not open /dev/stdout.
        process.args = list(command)
        self._started.append(process)
        return process

    def run(self, *command, input=None, timeout=180, check=False, **options):
        """Runs a command as alice, to its end."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.start(*command, **options)
        try:
            stdout, stderr = process.communicate(input, timeout)
        except subprocess.TimeoutExpired as late:
            os.killpg(process.pid, signal.SIGKILL)
            late.add_note(f"on {self.name}\nstdout: {late.stdout}\nstderr: {late.stderr}")
            raise
        self._started.remove(process)
        done = subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
        return checked(done) if check else done

    def root(self, *command, check=True, **options):
        """Runs a command as root. It is there to stage things, so a failure raises unless `check=False`."""
        return self.run(*command, root=True, check=check, **options)

    def processes(self):
        """The command lines of alice's living processes, by their ids on this host."""
        found = {}
        for folder in self.path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                words = (folder / "cmdline").read_bytes().rstrip(b"\0").split(b"\0")
                if any(words) and f"\nUid:\t{UID}\t" in (folder / "status").read_text():
                    found[int(folder.name)] = os.fsdecode(b" ".join(words))
        return found

    def end_processes(self):
        """Kills what was started here, and what that left running as alice."""

        def none_left():
            if pids := self.processes():
                self.run("sh", "-c", 'kill -s KILL "$@"', "sh", *pids)
            return not pids

        self.reap()
        wait_until(none_left, f"the processes on {self.name} to end")

    @property
    def environment(self):
        """What alice's commands start with, by `run` and by the launcher."""
        return dict(line.split("=", 1) for line in self.read("/etc/environment").splitlines())

    def setenv(self, **variables):
        merged = (self.environment | variables).items()
        self.write(
            "/etc/environment", "".join(f"{name}={value}\n" for name, value in merged if value is not None)
        )

    def path(self, path):
        """A host's file as the test process reaches it. A relative path starts from alice's home.

        Links are followed here, since an absolute one would lead the test process out to the machine.
        For the same reason, never call `resolve()` on the result.
        """
        root = current = Path(f"/proc/{self.pid}/root")
        remaining = list(PurePosixPath(HOME, path).parts)
        links = 0
        while remaining:
            part = remaining.pop(0)
            if part.startswith("/"):
                current = root
            elif part == "..":
                current = current if current == root else current.parent
            elif (current / part).is_symlink():
                remaining[:0] = (current / part).readlink().parts
                if (links := links + 1) > MOST_LINKS:
                    raise LabError(f"{path} on {self.name} is a loop of links")
            else:
                current /= part
        return current

    def read(self, path):
        return self.path(path).read_text(errors="surrogateescape")

    def write(self, path, content, mode=0o644):
        """Writes text or bytes, making folders on the way. What is new in alice's home is hers."""
        path = PurePosixPath(HOME, path)
        for each in [*reversed(path.parents), path]:
            target = self.path(each)
            if each == path:
                target.write_bytes(content if isinstance(content, bytes) else os.fsencode(content))
                target.chmod(mode)
            elif target.exists():
                continue
            else:
                target.mkdir(parents=True)
                target.chmod(0o755)
            if each.is_relative_to(HOME):
                os.chown(target, UID, UID)
        return str(path)

    def tmpfs(self, path, options="mode=1777"):
        """Mounts an empty filesystem, with options such as "size=4k", "nr_inodes=1", "noexec" or "ro"."""
        path = PurePosixPath(HOME, path)
        self.root("mount", "--mkdir", "--types=tmpfs", f"--options={options}", "tmpfs", path)

    def hide(self, path):
        """Covers a folder with an empty one, or a file with one that cannot be read or run."""
        path = PurePosixPath(HOME, path)
        if self.path(path).is_dir():
            self.tmpfs(path, "ro,mode=755")
        else:
            self.root("mount", "--bind", self.write("/opt/lab/unusable", "", mode=0), path)

    def expose(self, source, at=None, writable=False):
        """Shows a file or folder of the machine on this host, by default at the same path."""
        access = "writable" if writable else "read-only"
        command = [*KEEPER, "expose", str(self.pid), str(source), str(at or source), access]
        checked(subprocess.run(command, capture_output=True, text=True))

    def use_python(self, interpreter):
        """Makes an interpreter of the machine (see `pythons`) this host's python3."""
        interpreter = Path(interpreter).resolve()
        if not self.path(interpreter).exists():
            self.expose(interpreter.parents[1])
        self.root("ln", "--symbolic", "--force", interpreter, "/usr/bin/python3")

    def remove_python(self):
        self.root("sh", "-c", "rm -f /usr/bin/python* /usr/bin/pypy*")

    def reap(self):
        """A host cannot finish dying while the test process has not collected its children there."""
        for process in self._started:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                with contextlib.suppress(BrokenPipeError):
                    pipe.close()
        self._started.clear()

    @contextlib.contextmanager
    def _adopting_children(self):
        # nsenter would have to fork to change process namespace, and signals would stop at it.
        kernel.join(f"/proc/{self.pid}/ns/pid")
        try:
            yield
        finally:
            kernel.join("/proc/self/ns/pid")
