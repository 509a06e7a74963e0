"""Where a run's files are, and how a run folder is made, found and read."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from coordinator.errors import BadInput, StorageFailed
from coordinator.runs.decoding import decode
from coordinator.runs.records import FORMAT, Run
from coordinator.runs.storage import Storage
from probes.codec import encode

T = TypeVar("T")

DEFAULT_PARENT = Path("dialback-runs")


class _Format(NamedTuple):
    format: int


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.abspath(path))
        self.manifest = self.path / "run.json"
        self.results = self.path / "results.jsonl"
        self.events = self.path / "events.jsonl"
        self.output = self.path / "output"
        self.inbox = self.path / "inbox"
        self.owners = self.path / "owners"
        self.cancel_request = self.path / "cancel"
        self.log = self.path / "coordinator.log"
        self.private = self.path / "private"
        self.storage = Storage(self.owners)

    def __str__(self) -> str:
        with contextlib.suppress(ValueError, OSError):
            return str(self.path.relative_to(Path.cwd()))
        return str(self.path)

    def check_unused(self) -> None:
        try:
            used = self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir()))
        except OSError as error:
            raise BadInput(f"cannot use run folder {self}: {error.strerror}") from error
        if used:
            raise BadInput(f"run folder {self} is already in use; name a new or empty one with --dir")

    def nearest_existing(self) -> Path:
        return next(path for path in (self.path, *self.path.parents) if os.path.exists(path))

    def check_writable(self) -> None:
        nearest = self.nearest_existing()
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise BadInput(f"cannot make run folder {self}: {nearest} is not a folder that you can write to")

    def create(self, run: Run, private_files: Mapping[str, str]) -> None:
        self.check_unused()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self.private.mkdir(mode=0o700)  # of two commands that race for the folder, one fails here
        except OSError as error:
            raise BadInput(f"cannot make run folder {self}: {error.strerror}") from error
        folders = (self.output, self.inbox, self.owners)
        journals = (self.events, self.results)
        try:
            with self.storage.writing(self.path):
                for folder in folders:
                    folder.mkdir()
                self.storage.keep_spare()
                for path in (*journals, self.inbox / f"run-{run.plan.run}"):
                    path.touch()
                for name, text in private_files.items():
                    (self.private / name).touch(0o700 if text.startswith("#!") else 0o600)
                    (self.private / name).write_text(text, encoding="utf-8", errors="surrogateescape")
                write_record(self.manifest, run)  # last: a folder that has it is whole
        except StorageFailed:
            for folder in (self.private, *folders):
                shutil.rmtree(folder, ignore_errors=True)
            for path in journals:
                path.unlink(missing_ok=True)
            raise
        _remember(self.path)

    def read_run(self) -> Run:
        try:
            text = self.manifest.read_bytes()
            if (number := decode(_Format, text).format) > FORMAT:
                raise BadInput(f"{self} has format {number}; upgrade dialback to read it")
            return decode(Run, text)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise BadInput(f"{self} is not a run folder: it has no run.json") from error
        except OSError as error:
            raise BadInput(f"cannot read {self.manifest}: {error.strerror}") from error
        except ValueError as error:
            raise BadInput(f"{self.manifest} is damaged: {error}") from error

    def read_private(self, name: str, record: type[T]) -> T:
        path = self.private / name
        try:
            return decode(record, path.read_bytes())
        except OSError as error:
            raise BadInput(f"cannot read {path}: {error.strerror}; only `report` works without it") from error
        except ValueError as error:
            raise BadInput(f"{path} is damaged: {error}") from error


def as_json(record: object) -> str:
    return json.dumps(encode(record)) + "\n"


def write_record(path: Path, record: object) -> None:
    """Readers see the old record or the new one, never a part."""
    draft = path.with_suffix(".part")
    try:
        draft.write_text(as_json(record), encoding="ascii")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_lines(path: Path) -> Iterator[bytes]:
    """The lines of a journal, any of which may be half-written."""
    try:
        with path.open("rb", buffering=1 << 20) as file:
            yield from (line for line in file if not line.isspace())
    except FileNotFoundError:
        return
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error


def latest() -> RunFolder:
    """The newest of the runs under the current folder and the last one that this user made."""
    if not (runs := recent()):
        raise BadInput(f"no run found in {Path.cwd()}; name a run folder, or start with `coordinator run`")
    return runs[0]


def recent(*parents: Path) -> list[RunFolder]:
    """The runs among which `latest` chooses, and those in `parents`; newest first."""
    manifests = [*Path().glob("run.json")]
    for parent in (Path(), DEFAULT_PARENT, *parents):
        manifests.extend(parent.glob("*/run.json"))
    with contextlib.suppress(OSError, RuntimeError):
        manifests.extend(_pointer().resolve().glob("run.json"))
    runs = {each.resolve(): each for each in reversed(manifests) if os.path.isdir(each.parent / "owners")}
    ordered = sorted(runs.values(), key=lambda each: (each.stat().st_mtime, each), reverse=True)
    return [RunFolder(manifest.parent) for manifest in ordered]


def _pointer() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "dialback/latest"


def _remember(path: Path) -> None:
    with contextlib.suppress(OSError, RuntimeError):  # a convenience only
        _pointer().parent.mkdir(parents=True, exist_ok=True)
        _pointer().unlink(missing_ok=True)
        _pointer().symlink_to(path)
