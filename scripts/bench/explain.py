"""`coordinator explain` on huge and on hostile input.

Size: a daemon log is written to a file and given to the real command, once at 1 GB and once at an
eighth of that. Its lines vary in time, job and address, one in 500 is an error, and the only full disk is
on the last line, so the answer shows that all was read. The figures are the larger run's peak resident
memory, and its CPU time a byte over the smaller run's.

Speed: the CPU time for a 200 MB log, over that of a bare Python loop through its lines. The logs are that
daemon's; a job's own, with tables, progress bars and exit statuses; and one that names a new file on every
line, so that no line repeats. Also the CPU time of the whole command for a file of one line.

Growth: each kind of hostile text is explained at one size and at four times that, in this process. The kinds
are runs of each punctuation mark, of the opening of each reader's format, and of each entry's words
without its last; each as one endless line and as many lines. Quadratic work would raise the CPU time a byte
fourfold. The figure is the worst rise, taking the best of three tries for any that look bad.
"""

import io
import json
import math
import random
import re
import string
import sys
import time
from collections.abc import Callable, Iterator
from subprocess import run
from tempfile import NamedTemporaryFile

from coordinator.explain import explain_sources, phrases
from coordinator.explain.messages import entries
from coordinator.explain.sources import Source
from scripts.bench.figures import METER, Figure, Usage

GIGABYTE = 10**9
LINE_SIZE = 8_000
PAGE_SIZE = 100_000  # four times this is still one page, which readers see whole
MOST_GROWTH = 2.0

_LINES = (
    "(pid:{n}) Create_Process succeeded, pid={n}",
    "({n}.0) ({n}): Request to run on slot1_{m}@n{m} <10.0.{m}.7:9618?sock=startd_{n}> was ACCEPTED",
    "slot1_{m}: Changing state and activity: Claimed/Busy -> Preempting/Vacating",
    "({n}.0) ({n}): File transfer completed successfully.",
    "(pid:{n}) Output file: /var/lib/condor/execute/dir_{n}/_condor_stdout",
)
_JOB_LINES = (
    "   {n}   {x:.6e}  {x:12.6f} {x:12.4f}",
    "  free energy = {x:.8f} eV",
    "[rank0]: {{'loss': {x:.4f}, 'learning_rate': {x:.2e}, 'step': {n}}}",
    " 40%|\u2588\u2588\u2588\u2588      | {n}/9000000 [01:12<01:48, {x:.2f}it/s]",
    "2024-03-01 10:00:00,123 INFO task {n} exited with status 0",
)
_ERROR = "(pid:{n}) attempt to connect to <10.0.{m}.7:9618> failed: Connection refused (connect errno = 111)."
_OPENERS = (
    "",
    '[{"MyType":',
    "#!/bin/sh\n",
    "executable = a\nqueue\nenvironment = ",
    "Machines Matched Condition\n1 ",
)
_UNITS = (
    *string.punctuation,
    " ",
    "\t",
    "a",
    "1",
    "1.",
    "a ",
    "a=",
    "A=1\n",
    "$(",
    "<<a ",
    "I ",
    "\x1b[",
    "#!/bin/sh\nw\n",
    "#PBS -v a=",
    "#PBS -q a\n",
    "queue\n",
    "state = down\n",
    "Exit_status=1 ",
    "only 1M came back ",
    "127.0.0.1 a ",
    "[0] 0 TARGET.A > 1\n",
    "1.0: reject\n",
    "Trying a:1...\n",
    "Connection failed: a. Trying other addresses\n",
    "Connection refused ",
    "error: ",
    "a\\\n",
    "dialback: x a\ndialback:   ",
    "x ",
    "://a: ",
    "DROP SRC=1 DPT=",
    "REASON NODELIST\n",
    "JobStatus = 1\n",
    "if a; then\n",
    "w |",
    "environment = A=1\n",
    "ping -s 9000 a ",
    "qsub -v a ",
    "time host a real ",
    "1.1.1.1 dev a ",
    "Trying 1.1.1.1... ^c",
    " /home/a no such file or directory ",
    "connect to proxy connection refused ",
    "012 (1.0.0) Job was evicted\n",
)


def measure() -> list[Figure]:
    small_cpu, *_ = _explain_log(GIGABYTE // 8)
    cpu, megabytes, _ = _explain_log(GIGABYTE)
    growths = [(_growth(opener, unit), opener + unit) for opener, unit in _hostile_kinds()]
    worst, kind = max(growths)
    return [
        *speed(GIGABYTE // 5),
        Figure("explain: peak memory for a 1 GB log", megabytes, 100, "MB", f"{cpu:.0f} s of CPU"),
        Figure(
            "explain: CPU a byte, 1 GB against 125 MB",
            cpu / small_cpu / 8,
            1.3,
            "x",
            f"{small_cpu:.1f} s for 125 MB",
        ),
        Figure(
            "explain: worst rise in CPU a byte at 4 times the size",
            worst,
            MOST_GROWTH,
            "x",
            f"{len(growths)} kinds; {kind!r}",
        ),
    ]


def speed(size: int) -> list[Figure]:
    logs = {"a daemon's log": _daemon_lines, "a job's output": _job_lines, "no line repeats": _new_lines}
    figures = []
    for name, lines in logs.items():
        cpu, megabytes, bare = _explain_log(size, lines)
        detail = f"{cpu:.2f} s against {bare:.3f} s; {megabytes:.0f} MB"
        figures.append(Figure(f"explain: CPU against a bare loop, {name}", cpu / bare, 10, "x", detail))
    small = min(_explain_log(0)[0] for _ in range(3))
    return [*figures, Figure("explain: CPU for a small file", small, 0.5, "s", "the best of three")]


def _daemon_lines(block: int) -> list[str]:
    stamp = f"03/{block // 1440 % 28 + 1:02}/24 {block // 60 % 24:02}:{block % 60:02}:00 "
    lines = [line.format(n=block * 20 + job, m=job) for job in range(20) for line in _LINES] * 5
    lines[-1] = _ERROR.format(n=block, m=block % 250)
    return [stamp + line for line in lines]


def _job_lines(block: int) -> list[str]:
    steps = range(block * 20, block * 20 + 20)
    return [line.format(n=step, x=math.sin(step) * 900) for step in steps for line in _JOB_LINES] * 5


def _new_lines(block: int) -> list[str]:
    choices = random.Random(block).choices
    names = ("".join(choices(string.ascii_letters, k=8)) for _ in range(500))
    return [f"2024-03-01 10:00:00,123 INFO reading /data/run{block}/{name}.fastq.gz" for name in names]


def _log(size: int, lines: Callable[[int], list[str]]) -> Iterator[bytes]:
    written = block = 0
    while written < size:
        block += 1
        data = "".join(f"{line}\n" for line in lines(block)).encode()
        written += len(data)
        yield data
    yield b"03/28/24 23:59:59 write failed: No space left on device\n"


def _explain_log(size: int, lines: Callable[[int], list[str]] = _daemon_lines) -> tuple[float, float, float]:
    """CPU seconds, peak megabytes, and the CPU seconds of a bare loop."""
    with NamedTemporaryFile() as log:
        log.writelines(_log(size, lines))
        log.flush()
        start = time.process_time()
        with open(log.name) as text:
            for _ in text:
                pass
        bare = time.process_time() - start
        command = [*METER, sys.executable, "-m", "coordinator", "explain", log.name, "--format", "json"]
        done = run(command, capture_output=True, text=True, check=False)
    codes = {finding["code"] for finding in json.loads(done.stdout)["findings"] if not finding["parent"]}
    used = Usage.printed_by(done.stderr)
    assert codes == ({"fs.full", "net.refused"} if size and lines is _daemon_lines else {"fs.full"}), codes
    return used.cpu, used.megabytes, bare


def _hostile_kinds() -> Iterator[tuple[str, str]]:
    gates = "exit only state down condition queue mytype noexec 127. packet loss all addresses\n"
    for unit in _UNITS:
        for opener in _OPENERS:
            yield gates + opener, unit
        yield gates, f"{unit * 20}\n"
    for entry in entries():
        spelling = next(phrases.spellings(max(entry.phrases, key=lambda phrase: phrase.count("..."))))
        *opening, last = re.sub(r"\{[#*]?\w+\}|\.\.\.", "1", spelling).split()
        near_miss = f"{last} x {' '.join(opening)} x "  # every word is there, so the pattern is really tried
        yield "", near_miss
        yield "", f"{near_miss}\n"


def _growth(opener: str, unit: str) -> float:
    base = PAGE_SIZE if opener and unit in _UNITS and "\n" in unit else LINE_SIZE

    def cpu(size: int) -> float:
        data = (opener + unit * (size // len(unit))).encode()
        start = time.process_time()
        explain_sources([Source("hostile", lambda: io.BytesIO(data))])
        return time.process_time() - start + 0.001  # below this, there is only noise

    growth = cpu(4 * base) / cpu(base) / 4
    if growth > MOST_GROWTH * 0.75:
        growth = min(cpu(4 * base) for _ in range(3)) / min(cpu(base) for _ in range(3)) / 4
    return growth
