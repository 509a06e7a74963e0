"""What the scheduler, and the files that it names, have to say about one job.

Only a scheduler's fixed commands are run, never through a shell, and nothing in them comes from a log.
"""

import io
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, cast

from coordinator.errors import BadInput
from coordinator.explain.readers.scheduler import readers
from coordinator.explain.sources import Source, from_file

TIMEOUT = 60  # seconds for one command
_HEAD = 1 << 20  # bytes of a reply that are searched for paths and states
_JOB_ID = re.compile(r"\d{1,12}(?:\[\d*\]|_\d+)?(?:\.\w[\w.@-]*)?", re.ASCII)


class Gathering:
    """Replies wait in temporary files, since the ads of a large pool do not fit in memory."""

    def __init__(self, cleanup: ExitStack) -> None:
        self.sources: list[Source] = []
        self.notes: list[str] = []
        self.complaints: list[Source] = []  # of commands that failed
        self._cleanup = cleanup

    def ask(self, *command: str, keep: bool = True, any_status: bool = False) -> str:
        """Run a command, keep its reply as a source, and return how that begins."""
        if not shutil.which(command[0]):
            return ""
        name = " ".join(command)
        reply = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, stdout=reply, stderr=subprocess.PIPE, timeout=TIMEOUT
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            self.notes.append(f"`{name}` gave no answer: {error}.")
            return ""
        reply.seek(0)
        head = reply.read(_HEAD).decode(errors="surrogateescape")
        reply.seek(0)
        if done.returncode and not any_status:
            said = done.stderr.decode(errors="replace") + head
            # Any scheduler's words count, as several have a `qstat`.
            if not any(re.search(words, said, re.I) for each in readers() for words in each.no_such_job):
                self.complaints.append(Source(name, lambda: io.BytesIO(done.stderr)))
            return ""
        if keep and head.strip():
            self.sources.append(Source(name, lambda: cast(BinaryIO, reply)))
        return head

    def add_files(self, paths: Iterable[str], folder: str = "", shared: bool = False) -> None:
        for path in dict.fromkeys(Path(folder, path) for path in paths if path):
            if os.path.isfile(path) and os.access(path, os.R_OK):
                self.sources.append(from_file(path)._replace(shared=shared))
            elif not shared and str(path) != os.devnull:
                self.notes.append(f"{path} is not there, or cannot be read.")


def gather(job: str, cleanup: ExitStack) -> Gathering:
    if not _JOB_ID.fullmatch(job):
        raise BadInput(f"--job {job!r} is not a job id; give one such as 123, 123.0, 123_4 or 123.server")
    gathering = Gathering(cleanup)
    for reader in sorted(readers(), key=lambda reader: not reader.asked_first):
        if reader.gather(job, gathering):
            names = ", ".join(source.name for source in gathering.sources)
            gathering.notes.insert(0, f"Read for {reader.title} job {job}: {names}.")
            break
    return gathering


def field_of(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1].strip() if match else ""


def is_script(path: str) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(2) == b"#!"
