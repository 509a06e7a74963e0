"""Whether the job's tickets, proxies and tokens are there, and when they end.

The agent opens none of them: `klist` and `openssl` give the dates. Not even a path leaves the node.
"""

import calendar
import os
import re
import subprocess
import time
from typing import List, Mapping, NamedTuple, Optional, Sequence

from probes.context import Context

KERBEROS, PROXY, TOKEN = "KRB5CCNAME", "X509_USER_PROXY", "BEARER_TOKEN_FILE"
PRESENT, ABSENT, UNREADABLE, UNKNOWN = "present", "absent", "unreadable", "unknown"
TIMEOUT = 5.0
_NO_DATE = {
    KERBEROS: "no `klist` gave the ticket's end",
    PROXY: "no `openssl` gave the proxy's end",
    TOKEN: "a token's end cannot be known without reading it",
}


class Wanted(NamedTuple):
    variable: str
    place: str = ""  # that the user's script gives it; the test job does not run that line
    is_used: bool = False  # the job cannot do without it


class Settings(NamedTuple):
    wanted: Sequence[Wanted] = ()
    walltime: int = 0  # of the user's job; 0 if it names none


class Credential(NamedTuple):
    state: str
    seconds_left: Optional[float] = None
    is_set: bool = False  # its variable; otherwise the usual place was tried


class Observation(NamedTuple):
    found: Mapping[str, Credential]

    @property
    def skipped(self) -> str:
        undated = (name for name, each in self.found.items() if each.seconds_left is None)
        there = [name for name in undated if self.found[name].state in (PRESENT, UNKNOWN)]
        reasons = "; ".join(why for name, why in _NO_DATE.items() if name in there)
        return reasons if self.found else "the job names none; try --env X509_USER_PROXY"


def observe(context: Context) -> Observation:
    found = {}
    for wanted in context.plan.settings_of(Settings).wanted:
        place = _expanded(wanted.place) or os.environ.get(wanted.variable, "")
        look = {KERBEROS: _ticket, PROXY: _proxy, TOKEN: _token}[wanted.variable]
        found[wanted.variable] = look(place, context.timeout(TIMEOUT))._replace(is_set=bool(place))
    return Observation(found)


def _expanded(place: str) -> str:
    return os.path.expanduser(os.path.expandvars(re.sub(r"\$UID\b|\$\{UID\}", str(os.getuid()), place)))


def _ticket(cache: str, timeout: float) -> Credential:
    listing = _output(["klist"], timeout, {KERBEROS: cache} if cache else {})
    if listing is None:
        path = re.sub("^FILE:", "", cache)
        return _file(path) if path.startswith("/") else Credential(UNKNOWN)
    if not listing:
        return Credential(ABSENT)
    # MIT's form, then Heimdal's. The first ticket-granting ticket is that of the user's own realm.
    for date, form in (
        (r"\d\d/\d\d/\d\d [\d:]{8}", "%m/%d/%y %H:%M:%S"),
        (r"\w{3} +\d+ [\d:]{8} \d{4}", "%b %d %H:%M:%S %Y"),
    ):
        end = re.search(rf"({date}) +krbtgt/", listing)
        if end:
            return _ending(end.group(1), form)
    return Credential(PRESENT)


def _proxy(path: str, timeout: float) -> Credential:
    path = path or f"/tmp/x509up_u{os.getuid()}"
    file = _file(path)
    if file.state != PRESENT:
        return file
    dates = _output(["openssl", "x509", "-noout", "-enddate", "-in", path], timeout, {})
    end = re.search(r"notAfter=(\w{3} +\d+ [\d:]{8} \d{4}) GMT", dates or "")
    return _ending(end.group(1), "%b %d %H:%M:%S %Y") if end else file


def _token(path: str, timeout: float) -> Credential:
    """In the places where the WLCG's rules for finding a bearer token look."""
    if "BEARER_TOKEN" in os.environ:
        return Credential(PRESENT)
    usual = (f"{folder}/bt_u{os.getuid()}" for folder in (os.environ.get("XDG_RUNTIME_DIR", "/tmp"), "/tmp"))
    return _file(path or next(filter(os.path.exists, usual), ""))


def _file(path: str) -> Credential:
    try:
        size = os.stat(path).st_size
    except OSError as error:
        return Credential(UNREADABLE if isinstance(error, PermissionError) else ABSENT)
    return Credential(ABSENT if not size else PRESENT if os.access(path, os.R_OK) else UNREADABLE)


def _ending(date: str, form: str) -> Credential:
    return Credential(PRESENT, calendar.timegm(time.strptime(date, form)) - time.time())


def _output(command: List[str], timeout: float, variables: Mapping[str, str]) -> Optional[str]:
    """Empty if the command says no, and None if it cannot be asked."""
    try:
        printed = subprocess.check_output(
            command,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=timeout,
            env={**os.environ, **variables, "LC_ALL": "C", "TZ": "UTC"},
        )
    except subprocess.CalledProcessError as error:
        return "" if error.returncode == 1 else None
    except (OSError, subprocess.TimeoutExpired):
        return None
    return os.fsdecode(printed)
