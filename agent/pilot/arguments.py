"""The command line of `probe-agent`."""

import argparse
import re
import sys
from typing import Any, Callable, FrozenSet, NoReturn, Sequence, Tuple

from agent.pilot import request

HOOK_FORMATS = ("health", "nagios", "classad")
FORMATS = ("text", "json", *HOOK_FORMATS)
MOST_CONTACT_PORTS = 512  # ssh holds a file for each
_ADDRESSES = "comma-separated host:port, host:low-high, [v6]:port, http://host:port or <host:port?sock=x>"


class BadUsage(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadUsage(f"{message} (see {self.prog} --help)")


def parse(words: Sequence[str]) -> argparse.Namespace:
    # What follows `--` is the worker's, and argparse would drop a second `--` from it.
    split = words.index("--") if "--" in words and words[0] == request.EXEC else len(words)
    parser = _parser()
    options = parser.parse_args(words[:split])
    options.worker = list(words[split + 1 :])
    if options.command is None:
        parser.error("name a command: check, pick or exec")
    if options.command == request.EXEC and not (options.worker and options.worker[0]):
        parser.error("exec needs `-- COMMAND` after the addresses")
    if options.contact_ports and not options.tunnel:
        parser.error("--contact-ports needs --tunnel HOST")
    if (options.tunnel or options.reverse_tunnel) and sys.platform != "linux":
        parser.error("tunnels are for Linux only")
    return options


def _parser() -> _Parser:
    parser = _Parser(prog="probe-agent", description="Tests, from inside a job, what a worker needs there.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, does: str, usage: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name, help=does, description=does, usage=f"%(prog)s {usage}", allow_abbrev=False
        )
        sub.set_defaults(
            env=[], format="text", fail_on=None, tunnel=None, reverse_tunnel="", contact_ports=()
        )
        sub.add_argument(
            "addresses",
            metavar="ADDRESSES",
            type=_checked(request.parse_addresses),
            nargs="?" if name == request.CHECK else None,
            help=_ADDRESSES,
        )
        sub.add_argument("--run", metavar="FILE", default="", help="a run's private/pilot.json, to report to")
        sub.add_argument(
            "--dial-timeout",
            metavar="SECONDS",
            type=_checked(request.parse_seconds),
            default=request.DIAL_TIMEOUT,
            help="how long to keep trying the addresses (default: %(default)g)",
        )
        if name != request.PICK:
            sub.add_argument(
                "--env",
                metavar="NAME[=VALUE]",
                type=_checked(request.parse_variable),
                action="append",
                help="a variable that the worker must inherit; repeatable",
            )
        return sub

    check = command(request.CHECK, "Report what would stop a worker here.", "[ADDRESSES] [OPTIONS]")
    check.add_argument(
        "--fail-on",
        metavar="CODES",
        type=_checked(_parse_codes),
        action="append",
        help="fail for these comma-separated finding codes, and for nothing else",
    )
    check.add_argument("--format", choices=FORMATS, help="(default: text)")
    command(request.PICK, "Print the first address to answer.", "ADDRESSES [OPTIONS]")
    execute = command(
        request.EXEC,
        "Check the node, then run COMMAND, with {address}, {host} and {port} filled in.",
        "ADDRESSES [OPTIONS] -- COMMAND...",
    )
    ways = execute.add_mutually_exclusive_group()
    ways.add_argument(
        "--tunnel",
        metavar="HOST",
        type=_checked(_parse_host),
        help="if no address answers, reach them as HOST sees them, through ssh to HOST",
    )
    ways.add_argument(
        "--reverse-tunnel",
        metavar="FOLDER",
        help="the same for the first address's port, by ssh from where `coordinator tunnels FOLDER` runs",
    )
    execute.add_argument(
        "--contact-ports",
        metavar="LO-HI",
        type=_checked(_parse_ports),
        help="always tunnel; HOST and other workers reach {listen_port} at {contact_port}, one of these",
    )
    return parser


def _checked(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """argparse would replace a ValueError's message with its own, which quotes the word."""

    def convert(word: str) -> Any:
        try:
            return read(word)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def _parse_host(text: str) -> str:
    from probes.network.ssh import checked_host

    return checked_host(text)


def _parse_ports(text: str) -> Tuple[int, int]:
    typed = re.fullmatch(r"(\d{1,5})-(\d{1,5})", text, re.ASCII)
    low, high = map(int, typed.groups()) if typed else (0, 0)
    if not 1024 <= low <= high < min(65536, low + MOST_CONTACT_PORTS):
        raise ValueError(f"{text!r} is not LO-HI, with up to {MOST_CONTACT_PORTS} ports from 1024 to 65535")
    return low, high


def _parse_codes(text: str) -> FrozenSet[str]:
    from agent.findings.causes import BY_CODE

    codes = text.replace(",", " ").split()
    for code in codes:
        if code not in BY_CODE:
            import difflib

            near = "".join(f"; did you mean {each}?" for each in difflib.get_close_matches(code, BY_CODE, 1))
            raise ValueError(f"there is no finding code {code!r}{near}")
    return frozenset(codes)
