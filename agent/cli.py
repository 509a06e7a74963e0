"""The `probe-agent` command."""

import argparse
import contextlib
import os
import signal
import sys
from typing import Dict, Mapping, Sequence

from agent.pilot import arguments, hook_output, isolation
from agent.pilot.handler import Response, handle
from agent.pilot.request import CHECK, PICK, Request
from probes.text import printable

NO_ADDRESS = 1
BAD_USAGE = 2
NAGIOS_UNKNOWN = 3
INTERNAL_ERROR = 4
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
        return _give_up(words, f"internal error in dialback: {type(error).__name__}: {error}", INTERNAL_ERROR)


def _run(options: argparse.Namespace) -> int:
    request = Request(
        options.command, options.addresses or (), options.dial_timeout, options.run, options.env
    )
    ports: Dict[str, str] = {}
    if options.tunnel or options.reverse_tunnel:
        from agent.pilot import tunnel

        wish = tunnel.Wish(
            request.addresses,
            request.dial_timeout,
            options.tunnel or "",
            options.reverse_tunnel,
            options.contact_ports,
        )
        addresses, ports = tunnel.addresses_for_worker(wish, _say)
        if not addresses:
            return NO_ADDRESS_FOR_EXEC
        request = request._replace(addresses=addresses)
    only_dials = request.command == PICK and not request.run_file  # nothing here can hang or leak
    response = handle(request, isolation.in_process if only_dials else isolation.in_child)
    if request.command == CHECK:
        return _check(request, response, options)
    with contextlib.suppress(Exception):  # a failure to explain must not stop the worker
        _explain(response)
    if request.command == PICK:
        if response.address is None:
            return NO_ADDRESS
        printed = _write(STDOUT, response.address.text)
        return 0 if printed else _give_up((), "cannot print the address", INTERNAL_ERROR)
    return _exec(response, options.worker, ports)


def _check(request: Request, response: Response, options: argparse.Namespace) -> int:
    from agent.pilot.formats import FORMATS, report_of

    fail_on = None if options.fail_on is None else frozenset().union(*options.fail_on)
    interactive = fail_on is None and options.format in ("text", "json")
    if response.unusable_run and interactive and not (request.addresses or request.variables):
        raise arguments.BadUsage(response.unusable_run)
    text, status = FORMATS[options.format](report_of(response), fail_on)
    _write(STDOUT, text)
    return INTERNAL_ERROR if interactive and response.report is None else status


def _exec(response: Response, worker: Sequence[str], ports: Mapping[str, str]) -> int:
    from agent.pilot.worker import exec_worker, fill_in_address

    if response.address is None:
        return NO_ADDRESS_FOR_EXEC
    command = fill_in_address(worker, response.address, ports)
    try:
        exec_worker(command)
    except OSError as error:
        _say(f"cannot run {command[0]}: {error.strerror}")
        return NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_EXECUTE


def _explain(response: Response) -> None:
    if response.address and response.answered:
        _say(f"{response.address.text} answers; the peer's identity was not verified")
    elif response.address:
        _say(f"using {response.address.text} anyway: it is untested, and its identity was not verified")
    if response.fault:
        _say(f"internal error in dialback: {response.fault}")
    if response.unreported:
        _say(f"could not report to the coordinator: {response.unreported}")
    if response.report and response.report["verdict"] != "ok":
        from agent.pilot.formats import finding_lines

        for line in finding_lines(response.report, faults_only=response.address is not None):
            _say(line)


def _give_up(words: Sequence[str], reason: str, status: int) -> int:
    _say(reason)
    for name in arguments.HOOK_FORMATS:  # few read a hook's standard error
        if words[:1] == [CHECK] and (name in words or f"--format={name}" in words):
            _write(STDOUT, hook_output.unchecked(name, reason, misconfigured=status == BAD_USAGE))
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
