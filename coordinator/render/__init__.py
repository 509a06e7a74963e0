"""Reports in each output format. A format is a module with `render(view) -> str`, and a line in FORMATS."""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from coordinator.errors import BadInput

if TYPE_CHECKING:
    from agent.findings.report import Report
    from coordinator.diagnosis.survey import Survey

FORMATS = {"text": "text", "json": "json_report", "html": "html", "junit": "junit"}

_ASCII_MARKS = str.maketrans("✗·", "x-")


class View(NamedTuple):
    report: "Report"
    survey: "Survey | None" = None  # the observations behind it; None for `explain`, and once redacted
    terminal: bool = False
    full: bool = False  # leave nothing out to save room
    tools: tuple[str, ...] = ()  # that `report --for` has settings for


def write(view: View, format_name: str, output: Path | None) -> None:
    render = import_module(f"{__name__}.{FORMATS[format_name]}").render
    emit(render(view._replace(terminal=is_terminal(output))), output)


def is_terminal(output: Path | None) -> bool:
    return output is None and sys.stdout is not None and sys.stdout.isatty()


def emit(text: str, output: Path | None) -> None:
    try:
        if output is None:
            _print(text)
        else:
            output.write_text(text, encoding="utf-8", errors="backslashreplace")
    except BrokenPipeError:
        pass  # the reader has seen enough, and the exit code is still the verdict's
    except OSError as error:
        raise BadInput(f"cannot write {output or 'standard output'}: {error.strerror}") from error


def _print(text: str) -> None:
    if sys.stdout is None:  # it was closed
        return
    try:
        data = text.encode(sys.stdout.encoding)
    except UnicodeEncodeError:
        data = text.translate(_ASCII_MARKS).encode(sys.stdout.encoding, "backslashreplace")
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again at exit
        raise
