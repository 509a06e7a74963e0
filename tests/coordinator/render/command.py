"""The `coordinator` command in this process, and text that no format may obey."""

from typing import NamedTuple

from click.testing import CliRunner

from coordinator.cli import coordinator

HOSTILE = (
    "</script><img src=x onerror=alert(1)><!-- ]]> &amp; {{7*7}} \x1b[2J\x07\r\nOK: \x00\u202e\ufffe\udcff"
)


class Done(NamedTuple):
    exit: int
    text: str


def command(*words):
    words = list(map(str, words))
    done = CliRunner().invoke(coordinator, words, standalone_mode=False, catch_exceptions=False)
    return Done(done.return_value, done.stdout)
