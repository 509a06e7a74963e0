"""Types of option values. Their errors name the value, and --help shows the function's name."""

import contextlib
import re

import click
from click.types import FuncParamType

MAX_SECONDS = 30 * 86400
_UNITS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def time(value: object) -> float:
    text = str(value).strip().lower()
    if clock := re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)", text):
        days, hours, minutes, seconds = map(float, clock.groups("0"))
        seconds += 86400 * days + 3600 * hours + 60 * minutes
    elif plain := re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(s|m|min|h|d)?", text):
        seconds = float(plain[1]) * _UNITS[plain[2] or "s"]
    else:
        raise click.BadParameter(f"{value!r} is not a time such as 90, 10m, 2h or 00:10:00.")
    if not 0 < seconds <= MAX_SECONDS:
        raise click.BadParameter(f"{value!r} must be more than 0 and at most 30 days.")
    return seconds


def percent(value: object) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (share := float(str(value).strip().removesuffix("%"))) <= 100:
            return share
    raise click.BadParameter(f"{value!r} is not a percentage from 0 to 100.")


DURATION = FuncParamType(time)
PERCENT = FuncParamType(percent)
PORT = click.IntRange(1, 65535)
