"""The script's own bytes, and the folders that it names, as this machine sees them."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from agent.findings.causes.jobs import JOB_CANNOT_EXEC, SCRIPT_NO_FOLDER
from agent.findings.causes.node import FS_NOT_WRITABLE
from agent.findings.finding import LIKELY
from coordinator.check.submission import Submission
from coordinator.schedulers.job_spec import JobFolder
from probes.text import printable


def check_encoding(job: Submission) -> None:
    """dialback reads a byte-order mark, UTF-16 and old Mac line ends. Schedulers and shells do not."""
    start = job.text.replace("\n", "")[:2].encode("ascii", "ignore")
    name = printable(shlex.quote(str(job.path)))
    if not job.raw.replace(b"\r", b"").replace(b"\n", b"").startswith(start):
        is_wide = b"\0" in job.raw[:4]
        what = "is saved as UTF-16" if is_wide else "begins with a byte-order mark"
        command = f"dos2unix {name}" if is_wide else f"sed -i '1s/^\\xef\\xbb\\xbf//' {name}"
    elif b"\r" in job.raw and b"\n" not in job.raw:
        what, command = "has old Mac line ends", f"sed -i 's/\\r/\\n/g' {name}"
    else:
        return
    summary = f"the script {what}, so the scheduler cannot read it"
    job.add(JOB_CANNOT_EXEC, summary, job.quote(1), fix=f"Convert it:\n{command}")


def check_folders(job: Submission, folders: Iterable[JobFolder], makes_output_folders: bool = False) -> None:
    """Only likely, since a folder may exist on the nodes alone."""
    folders = list(folders)
    made = [each.path + "/" for each in folders if each.is_written and makes_output_folders]
    for folder in {each.path: each for each in sorted(folders, key=lambda each: each.is_written)}.values():
        path, shown = folder.path, printable(shlex.quote(folder.path))
        what = f"the {'output' if folder.is_written else 'working'} folder {printable(path)}"
        cited = [job.quote(folder.line)] if folder.line else []
        parent = next(str(each) for each in (Path(path), *Path(path).parents) if os.path.exists(each))
        can_make = os.path.isdir(parent) and os.access(parent, os.W_OK | os.X_OK)
        if os.path.isdir(path):
            if folder.is_written and not can_make:
                fix = "Send the output to a folder that you can write to."
                job.add(
                    FS_NOT_WRITABLE,
                    f"{what} cannot be written",
                    *cited,
                    subject=path,
                    certainty=LIKELY,
                    fix=fix,
                )
        elif not (can_make and any(each.startswith(path + "/") for each in made)):
            elsewhere = f"Name a folder that exists: you cannot make one in {printable(parent)}."
            fix = f"Make it before you submit:\nmkdir -p {shown}" if can_make else elsewhere
            job.add(
                SCRIPT_NO_FOLDER, f"{what} does not exist", *cited, subject=path, certainty=LIKELY, fix=fix
            )
