"""The `probe-agent` command."""

import argparse
import contextlib
import os
import signal
import sys
from typing import Sequence

from agent.pilot import arguments, guard, lines
from agent.pilot.request import CHECK, PICK, Request
from agent.pilot.visit import Visit, visit
from probes.text import printable

NO_ADDRESS = 1
BAD_USAGE = 2
NAGIOS_UNKNOWN = 3
OWN_FAULT = 4
NO_ADDRESS_FOR_EXEC = 125
CANNOT_EXECUTE = 126
NOT_FOUND = 127

STDOUT, STDERR = 1, 2


def main() -> int:
    words = sys.argv[1:]
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback
    try:
        return _run(arguments.parse(words))
    except arguments.BadUsage as error:
        return _give_up(words, str(error), BAD_USAGE)
    except Exception as error:  # Python's own status, 1, would blame the node
        return _give_up(words, f"a fault of dialback: {type(error).__name__}: {error}", OWN_FAULT)


def _run(options: argparse.Namespace) -> int:
    request = Request(
        options.command, options.addresses or (), options.dial_timeout, options.run, options.env
    )
    only_dials = request.command == PICK and not request.run_file  # no probes, files or worker to guard
    done = visit(request, guard.in_process if only_dials else guard.in_child)
    if request.command == CHECK:
        return _check(request, done, options)
    with contextlib.suppress(Exception):  # an explanation is never worth the worker
        _explain(done)
    if request.command == PICK:
        if done.address is None:
            return NO_ADDRESS
        return 0 if _write(STDOUT, done.address.text) else _give_up((), "cannot print the address", OWN_FAULT)
    return _exec(done, options.worker)


def _check(request: Request, done: Visit, options: argparse.Namespace) -> int:
    from agent.pilot.formats import FORMATS, report_of

    fail_on = None if options.fail_on is None else frozenset().union(*options.fail_on)
    interactive = fail_on is None and options.format in ("text", "json")
    if done.unusable_run and interactive and not (request.addresses or request.variables):
        raise arguments.BadUsage(done.unusable_run)
    text, status = FORMATS[options.format](report_of(done), fail_on)
    _write(STDOUT, text)
    return OWN_FAULT if interactive and done.report is None else status


def _exec(done: Visit, worker: Sequence[str]) -> int:
    from agent.pilot.handover import become, filled_in

    if done.address is None:
        return NO_ADDRESS_FOR_EXEC
    command = filled_in(worker, done.address)
    try:
        become(command)
    except OSError as error:
        _say(f"cannot run {command[0]}: {error.strerror}")
        return NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_EXECUTE


def _explain(done: Visit) -> None:
    if done.address and done.answered:
        _say(f"{done.address.text} answers; the peer's identity was not verified")
    elif done.address:
        _say(f"going on with {done.address.text}, which is untested and whose identity was not verified")
    if done.fault:
        _say(f"a fault of dialback: {done.fault}")
    if done.unreported:
        _say(f"reporting to the run: {done.unreported}")
    if done.report and done.report["verdict"] != "ok":
        from agent.pilot.formats import finding_lines

        for line in finding_lines(done.report, pressing_only=done.address is not None):
            _say(line)


def _give_up(words: Sequence[str], reason: str, status: int) -> int:
    _say(reason)
    for name in arguments.HOOK_FORMATS:  # few read a hook's standard error
        if words[:1] == [CHECK] and (name in words or f"--format={name}" in words):
            _write(STDOUT, lines.unchecked(name, reason, misconfigured=status == BAD_USAGE))
            return NAGIOS_UNKNOWN if name == "nagios" else status  # where 2 is critical
    return status


def _say(message: str) -> None:
    _write(STDERR, f"dialback: {printable(message)}")


def _write(stream: int, text: str) -> bool:
    """Unbuffered, in any locale, and to a stream that may be closed or full."""
    data = (text + "\n").encode("utf-8", "backslashreplace")
    with contextlib.suppress(OSError):
        while data:
            data = data[os.write(stream, data) :]
    return not data
