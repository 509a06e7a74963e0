"""Reports in each output format. Each but JSON is a module of that name, with `render(view) -> str`."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from coordinator.errors import BadInput

if TYPE_CHECKING:
    from agent.findings.report import Report
    from coordinator.diagnosis.survey import Survey

FORMATS = ("text", "json", "html", "junit")

_ASCII_MARKS = str.maketrans("✗·", "x-")


class View(NamedTuple):
    report: "Report"
    survey: "Survey | None" = None  # the observations behind it; None for `explain`, and once redacted
    terminal: bool = False
    full: bool = False  # leave nothing out to save room


def write(view: View, format_name: str, output: Path | None) -> None:
    render = _as_json if format_name == "json" else import_module(f"{__name__}.{format_name}").render
    emit(render(view._replace(terminal=is_terminal(output))), output)


def _as_json(view: View) -> str:
    from agent.findings.report import to_json

    # Indenting takes Python's slow encoder, so only a person at a terminal gets it.
    return json.dumps(to_json(view.report), indent=2 if view.terminal else None) + "\n"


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
