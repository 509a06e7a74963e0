"""What can be read from any error message, known or not, and what follows from it."""

import errno
import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import msgspec

from agent.findings.causes import BY_CODE
from agent.findings.causes.environment import ENV_MISSING
from agent.findings.causes.logs import FS_SHM_SMALL
from agent.findings.causes.node import FS_FULL, NODE_LIMIT
from agent.findings.explains import FAILED_CONNECTIONS, is_among
from agent.findings.finding import POSSIBLE
from coordinator.explain.clues import Clue
from coordinator.explain.pages import safe

# As `perror` ends a message.
ERRNO_WORDS = re.compile(f"(?<=: )(?:{'|'.join(re.escape(os.strerror(code)) for code in errno.errorcode)})$")
_ERRNO = re.compile(r"(?i:\berrno|\bos error)[ =:(]{1,3}(\d{1,3})\b|\b(E[A-Z]{3,14})\b")
_PATH = re.compile(r"(?<![\w/:.])/[\w.+@-]{1,100}(?:/[\w.+@-]{1,100}){0,30}")
_SHARED_MEMORY = re.compile(r"/dev/shm|shm_open|SemLock|</torch_|NCCL WARN")
_MEMLOCK = re.compile(r"(?i:memlock)\D{1,20}(\d{4,12})\b")
_ADVICE = re.compile(
    r"(?:^|[:.;,(] {0,3})((?:please|try|hint|run|re-?run|use|set|check|make sure|ensure|consider|install"
    r"|create|specify|correct|did you|to fix|you (?:must|need|should|may|can))\b:? .{6,})",
    re.IGNORECASE,
)
_LAUNCHER_SETS = re.compile(r"\b(?:(?:LOCAL_)?RANK|WORLD_SIZE|MASTER_ADDR|MASTER_PORT)\b")
_SCHEDULER_SETS = re.compile(r"\b(?:SLURM|PBS|LSB|SGE)_(?:ARRAY|JOB|TASK|NODE|PROC|NTASKS|O_)")
_OUTER = "job.cannot-exec sched.start-failed"  # what a runtime or driver that fails is reported as
_NO_WAY_OUT = f"{FAILED_CONNECTIONS} dns.unresolved"
_PUBLIC_SITE = re.compile(
    r"(?:https://|host='|(?:host:?|lookup|resolve|connect to) '?)[\w.-]{1,80}\.(?:com|org|io|co|net|ai)\b"
    r"(?![.-]\w|(?:', port=|:| port )(?!443|80\b)\d)"
    r"|<urlopen error (?!.*refused)|\bHTTPSConnection"  # Python's own downloads name no host
)
_JOINED_WORDS = re.compile(r"\b_?([A-Za-z]{3,60}(?:Error|Exception))\b")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_CHAIN = re.compile(r"(?<!\d): {1,8}(?=\S)")


class Topic(msgspec.Struct, frozen=True):
    name: str
    causes: str
    words: str
    fix: str = ""
    about: tuple[str, ...] = ()


@cache
def _topics() -> list[Topic]:
    written = Path(__file__).with_name("topics.toml").read_bytes()
    return msgspec.toml.decode(written, type=dict[str, list[Topic]])["topic"]


def topic_of(message: str) -> Topic | None:
    """A word inside a path or a dotted name says nothing about the error, but one in an exception's does."""
    names = " ".join(_WORD_START.sub(" ", name) for name in _JOINED_WORDS.findall(message))
    lower = f"{message} {names}".lower()
    fitting = (each for each in _topics() if re.search(rf"(?<![\w/.-])/?(?:{each.words})(?![\w-])", lower))
    return next(fitting, None)


def errno_words(message: str) -> str:
    """Those of an errno that the message gives only by number or name."""
    for number, name in _ERRNO.findall(message):
        code = int(number) if number else getattr(errno, name, 0)
        if code in errno.errorcode and os.strerror(code).lower() not in message.lower():
            return os.strerror(code)
    return ""


def innermost(message: str) -> str:
    """The end of a chain such as `while starting: set-up failed: no such user`, if that can stand alone."""
    links = _CHAIN.split(message)
    start = len(links) - 2 if len(links) > 3 and "{" not in message else 0
    return ": ".join(links[start:])


def own_advice(lines: Iterable[str]) -> str:
    found = next(filter(None, (_ADVICE.search(line.strip()[:400]) for line in lines)), None)
    return f'The program advises: "{safe(found[1]).rstrip(").")}".' if found else ""


def from_outside(clue: Clue) -> Clue:
    fix = (
        "Compute nodes often cannot reach outside sites. Download on the login node first, "
        "or set https_proxy to the site's proxy. If it fails there too, check the address."
    )
    return clue._replace(fix=fix, about=("outside",))


def with_facts(clue: Clue, message: str) -> Clue:
    """The clue, made exact by the path and the figures in its message."""
    if clue.cause is NODE_LIMIT and (limit := _MEMLOCK.search(message)):
        return clue._replace(
            summary=f"the job may lock only {int(limit[1]) // 1024:,} KiB of memory",
            fix="A job inherits this limit from the scheduler's daemon on the node. Ask the site to set "
            "LimitMEMLOCK=infinity for that daemon; `ulimit -l` in a job should then say unlimited.",
        )
    if clue.cause is ENV_MISSING and _LAUNCHER_SETS.search(message):
        return clue._replace(
            fix="The launcher sets this variable. Start the program with `torchrun`; under `srun` alone, "
            "export MASTER_ADDR and MASTER_PORT, and take RANK, LOCAL_RANK and WORLD_SIZE from "
            "SLURM_PROCID, SLURM_LOCALID and SLURM_NTASKS."
        )
    if clue.cause is ENV_MISSING and _SCHEDULER_SETS.search(message):
        return clue._replace(
            fix="The scheduler sets this variable, and only in a job of the right kind, such as an array. "
            "Submit the script as such a job, under the scheduler that it was written for."
        )
    if is_among(clue.cause, _OUTER) and not clue.subject and (topic := topic_of(innermost(message))):
        inner = BY_CODE[topic.causes.split()[0]]
        if is_among(inner, "container.* gpu.*"):
            summary = f'{clue.summary}: "{safe(innermost(message))}"'
            return clue._replace(cause=inner, certainty=POSSIBLE, summary=summary, fix="", behind=())
    if is_among(clue.cause, _NO_WAY_OUT) and _PUBLIC_SITE.search(message):
        return from_outside(clue)
    if clue.cause is FS_FULL and _SHARED_MEMORY.search(message):
        return clue._replace(
            cause=FS_SHM_SMALL, summary="/dev/shm, the node's shared memory, is full", fix=""
        )
    path = _PATH.search(message)
    if not path or not clue.cause.code.startswith("fs."):
        return clue
    if clue.cause is FS_FULL and (local := re.match(r"(?:/var)?/tmp\b", path[0])):
        fix = f"Point TMPDIR, and whatever the job writes to {local[0]}, at a larger folder, such as scratch."
        return clue._replace(summary=f"{local[0]} on the node is full", fix=fix)
    if clue.guess and not clue.subject and path[0] not in clue.summary:
        return clue._replace(summary=f"{clue.summary}: {safe(path[0])}", subject=safe(path[0]))
    return clue
