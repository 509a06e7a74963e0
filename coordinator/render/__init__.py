"""Reports in each output format. A format is a module with `render(shown) -> str`, and a line in FORMATS."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from coordinator.errors import BadInput

if TYPE_CHECKING:
    from agent.diagnosis.report import Report
    from coordinator.diagnosis.survey import Survey

FORMATS = {"text": "text", "json": "json_report"}


class Shown(NamedTuple):
    report: "Report"
    survey: "Survey | None" = None  # the observations behind it; None for `explain`
    terminal: bool = False


def write(shown: Shown, format_name: str, output: Path | None) -> None:
    render = import_module(f"{__name__}.{FORMATS[format_name]}").render
    emit(render(shown._replace(terminal=output is None and sys.stdout.isatty())), output)


def emit(text: str, output: Path | None) -> None:
    if output is None:
        sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "replace"))
        sys.stdout.flush()
        return
    try:
        output.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise BadInput(f"cannot write {output}: {error.strerror}") from error
