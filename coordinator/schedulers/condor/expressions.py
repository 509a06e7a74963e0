"""The little that must be known of ClassAd syntax, since `classad2` shows no syntax tree."""

import re
from functools import lru_cache
from typing import NamedTuple

NAMED_MACHINE = re.compile(
    r"[( ]{0,8}(?:TARGET\.)?(?:Machine|Name) ?(?:==|=\?=|is) ?\"(?:slot[\d_]+@)?([^\"]{1,200})\"[) ]{0,8}",
    re.IGNORECASE,
)
VM_ATTRIBUTE = re.compile(r"(?<![\w])VM_\w+", re.IGNORECASE)
# The clause that binds a probe job to its node or group.
PLACEMENT = re.compile(r'TARGET\.Machine ==|regexp\("\^.*string\(TARGET')

_STRING = r'"(?>(?:[^"\\]|\\.)*)(?:"|$)'
_REFERENCE = re.compile(rf"{_STRING}|(?<![\w.])(?:(my|target)\.)?([a-z_]\w*+)(?!\s{{0,4}}\()", re.IGNORECASE)
_STRUCTURE = re.compile(rf"{_STRING}|=\?=|&&|\|\||[()\[\]{{}}?]")
_KEYWORDS = {"true", "false", "undefined", "error", "is", "isnt"}
_DEEPEST = 20


@lru_cache(maxsize=4096)
def references(expression: str) -> list[tuple[str, str]]:
    """The attributes that it names, as (scope, name); the scope is "my", "target" or empty."""
    found = _REFERENCE.findall(expression)
    return [(scope.lower(), name) for scope, name in found if name and name.lower() not in _KEYWORDS]


def parts(expression: str) -> list[str]:
    """One step of `clauses`: what `&&` joins, or what one pair of brackets holds."""
    expression = expression.strip()
    cuts, level, first_close = [], 0, None
    for token in _STRUCTURE.finditer(expression):
        if token[0] in ("(", "[", "{"):
            level += 1
        elif token[0] in (")", "]", "}"):
            level -= 1
            if level == 0 and first_close is None:
                first_close = token.end()
        elif level == 0 and token[0] in ("||", "?"):  # these bind more loosely than &&
            return [expression]
        elif level == 0 and token[0] == "&&":
            cuts.append(token.start())
    if not cuts and expression.startswith("(") and first_close == len(expression):
        return [expression[1:-1].strip()]
    ends = zip([-2, *cuts], [*cuts, len(expression)], strict=True)
    return [expression[start + 2 : end].strip() for start, end in ends]


@lru_cache(maxsize=4096)
def clauses(expression: str, depth: int = 0) -> list[str]:
    """The parts that must all be true."""
    found = parts(expression)
    if found == [expression.strip()] or depth >= _DEEPEST:
        return [expression.strip()]
    return [clause for part in found for clause in clauses(part, depth + 1)]


class Implied(NamedTuple):
    says: str
    change: str
    line: str = ""  # of a submit file, that makes the change


# What a clause that condor_submit adds means, in the words of the command that calls for it.
_IMPLIED = {
    r'.*stringListIMember\("([\w.-]+)", ?TARGET.HasFileTransferPluginMethods.*': Implied(
        "the job transfers files by URL, and the slot lacks a plug-in for {0}:// or another of its kinds",
        "fetch those files another way, or bring a plug-in with transfer_plugins",
    ),
    r"TARGET.FileSystemDomain == MY.FileSystemDomain": Implied(
        "should_transfer_files is NO, and the slot shares no files with the submit host",
        "let HTCondor copy the job's files, and list its inputs in transfer_input_files",
        "should_transfer_files = YES",
    ),
    r"countMatches\(MY.RequireGPUs.*": Implied(
        "the slot has no free GPU that meets require_gpus and the gpus_ commands", "ask for less of the GPU"
    ),
    r"TARGET.Has(?:Docker|Container|DockerURL|SIF|SandboxImage)": Implied(
        "the slot cannot run the job's kind of container_image or docker_image",
        "use an image of another kind, or none",
    ),
    r"TARGET.HasJava": Implied(
        "universe is java, and the slot has no Java", "bring your own Java in a vanilla job"
    ),
    r"TARGET.HasEncryptExecuteDirectory": Implied(
        "the slot cannot do encrypt_execute_directory", "do without", "encrypt_execute_directory = false"
    ),
    r'TARGET.(Arch) == "(\w+)"|TARGET.(OpSys) == "(LINUX)"': Implied(
        "the slot's {0} is not {1}; a job asks for the submit host's unless its requirements name one",
        "name the slot's {0} in requirements, if the program runs there",
    ),
}


@lru_cache(maxsize=4096)
def implied(clause: str) -> Implied | None:
    for pattern, meaning in _IMPLIED.items():
        if found := re.fullmatch(pattern, clause[:2000], re.IGNORECASE):
            return Implied(*(text.format(*filter(None, found.groups())) for text in meaning))
    return None
