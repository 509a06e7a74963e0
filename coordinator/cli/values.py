"""Types of option values. Their errors name the value."""

import math
import re
from typing import Any

import click

MAX_SECONDS = 30 * 86400
_UNITS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


class Duration(click.ParamType[float]):
    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip().lower()
        if clock := re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)", text):
            seconds = float(
                sum(
                    int(part or 0) * unit
                    for part, unit in zip(clock.groups(), (86400, 3600, 60, 1), strict=True)
                )
            )
        elif plain := re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(s|m|min|h|d)?", text):
            seconds = float(plain[1]) * _UNITS[plain[2] or "s"]
        else:
            self.fail(f"{value!r} is not a time such as 90, 10m, 2h or 00:10:00.", param, ctx)
        if not 0 < seconds <= MAX_SECONDS:
            self.fail(f"{value!r} must be more than 0 and at most 30 days.", param, ctx)
        return seconds


class Percent(click.ParamType[float]):
    name = "percent"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            percent = float(str(value).strip().removesuffix("%"))
        except ValueError:
            percent = math.nan
        if not 0 <= percent <= 100:
            self.fail(f"{value!r} is not a percentage from 0 to 100.", param, ctx)
        return percent


DURATION = Duration()
PERCENT = Percent()
PORT = click.IntRange(1, 65535)
