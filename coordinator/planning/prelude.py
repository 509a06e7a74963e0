"""Reads the user's set-up lines. Nothing of them is run on the login node."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from coordinator.errors import BadInput
from coordinator.text_files import read_text_file
from coordinator.variables import READ_BY_PROGRAMS

_ASSIGNMENT = re.compile(
    r"(?:^|[;&]|\b(?:then|do|else)\s)\s*(export\s+|declare -x\s+)?([A-Za-z_]\w*)=(\S*)", re.MULTILINE
)
_REFERENCE = re.compile(r"\$\{?[#!]?(\w+)")
_HARMLESS_VALUE = re.compile(r"true|false|yes|no|on|off|trace|debug|info|warn|error|\d{1,4}", re.IGNORECASE)
# The shell itself reads these, exported or not.
_READ_BY_SHELL = {"IFS", "PS1", "PS2", "PS4", "OPTIND", "CDPATH", "TIMEFORMAT", "PROMPT_COMMAND", "TMOUT"}
_BOURNE_SHELLS = {"sh", "bash", "dash", "ash", "ksh", "ksh93", "mksh", "zsh"}


class Prelude(NamedTuple):
    text: str = ""
    shell: tuple[str, ...] = ("/bin/sh",)

    def assigns(self, name: str) -> bool:
        return any(found[2] == name for found in _ASSIGNMENT.finditer(self._code))

    def reads(self, also_in: str) -> set[str]:
        return set(_REFERENCE.findall(f"{self._code} {also_in}"))

    def unused_assignments(self, also_used_in: str) -> list[str]:
        """Names that can only be meant for a worker, as the script itself never reads them."""
        used = self.reads(also_used_in) | _READ_BY_SHELL
        bare = (found[2] for found in _ASSIGNMENT.finditer(self._code) if not found[1])
        return [
            name
            for name in dict.fromkeys(bare)
            if (name.isupper() and name not in used)
            or (READ_BY_PROGRAMS.fullmatch(name) and not self._puts_to_use(name, also_used_in))
        ]

    def _puts_to_use(self, name: str, also_in: str) -> bool:
        """Other than to print it, or to add to it."""
        rest = re.sub(rf"\b(?:echo|printf) [^;&|>\n]*(?=[;&\n]|$)|\b{name}=\S*", "", self._code)
        return name in _REFERENCE.findall(f"{rest} {also_in}")

    def harmless_line(self, name: str) -> str:
        """The assignment to `name`, if its value is plainly no secret."""
        values = [found[3].rstrip(";") for found in _ASSIGNMENT.finditer(self._code) if found[2] == name]
        return f"{name}={values[-1]}" if values and _HARMLESS_VALUE.fullmatch(values[-1].strip("\"'")) else ""

    @property
    def _code(self) -> str:
        return re.sub(r"(?m)(^|\s)#.*", "", self.text)


def read_prelude(path: Path | None) -> Prelude:
    if path is None:
        return Prelude()
    # A space after a backslash is never meant, and would end the command there.
    text = re.sub(r"(?m)(?<=\\)[ \t]+$", "", read_text_file(path, "--prelude file"))
    first = text.lstrip().partition("\n")[0]
    if not first.startswith("#!"):
        return Prelude(text)
    try:
        shell = tuple(shlex.split(first[2:]))
    except ValueError as error:
        raise BadInput(f"--prelude {path}: cannot read its first line: {error}") from error
    if not any(Path(word).name in _BOURNE_SHELLS for word in shell):
        refusal = f"--prelude {path} starts with {first!r}, but only sh, bash, ksh and zsh can run a prelude"
        if csh := next((word for word in shell if word.endswith("csh")), ""):
            wrap = f"{csh} -e -c 'source {path.absolute()}; exec $argv:q'"
            refusal += f". If the nodes share that file, use instead: --wrap {shlex.quote(wrap)}"
        raise BadInput(refusal)
    return Prelude(text, shell)
