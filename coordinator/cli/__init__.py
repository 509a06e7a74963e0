"""The `coordinator` command: arguments in, exit code out.

Command modules import their machinery inside the command, so that `--help` and completion stay quick.
"""

import sys
import traceback
from importlib import import_module

import click

from coordinator.cli.streams import guard_stderr
from coordinator.errors import BadInput
from probes.masking import masked
from probes.text import printable

EXIT_BAD_INPUT = 2
EXIT_OWN_FAULT = 4
EXIT_INTERRUPTED = 130

# Each is a function of that name in the module of this package that it maps to.
COMMANDS = {
    "check": "check",
    "run": "running",
    "generate": "running",
    "submit": "running",
    "resume": "running",
    "status": "control",
    "cancel": "control",
    "serve": "serve",
    "tunnels": "tunnels",
    "report": "report",
    "diff": "diff",
    "explain": "explain",
    "probes": "about",
    "agent": "about",
}
_ON_WINDOWS = ("explain", "report", "diff", "status", "probes", "agent")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{COMMANDS[cmd_name]}"), cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dialback")
def coordinator() -> None:
    """Find out why cluster workers do not start or connect back.

    \b
    Exit codes: 0 ok or warning, 1 failed, 2 bad input,
                3 incomplete, 4 a bug in dialback.
    """
    command = click.get_current_context().invoked_subcommand
    if sys.platform == "win32" and command not in _ON_WINDOWS:
        raise BadInput(
            f"`{command}` needs a Linux submit host. On Windows there are: {', '.join(_ON_WINDOWS)}"
        )


def main() -> int:
    guard_stderr()
    try:
        return int(coordinator.main(prog_name="coordinator", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return EXIT_BAD_INPUT
    except click.ClickException as error:
        return _fail(error.format_message(), EXIT_BAD_INPUT)
    except BadInput as error:
        return _fail(str(error), EXIT_BAD_INPUT)
    except click.Abort:
        return _fail("interrupted", EXIT_INTERRUPTED)
    except (Exception, BaseExceptionGroup) as error:
        if isinstance(error, BaseExceptionGroup) and error.subgroup(KeyboardInterrupt):  # as trio wraps it
            return _fail("interrupted", EXIT_INTERRUPTED)
        print(masked(traceback.format_exc()), end="", file=sys.stderr)
        return _fail("this is a bug in dialback; please report it", EXIT_OWN_FAULT)


def _fail(message: str, code: int) -> int:
    print(f"coordinator: {printable(message)}", file=sys.stderr)
    return code
