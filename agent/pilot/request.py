"""What a pilot asks of the agent, read from what its user typed."""

import re
from typing import List, NamedTuple, Sequence

from probes.network.local import as_address
from probes.pilot.service import Typed

CHECK, PICK, EXEC = "check", "pick", "exec"

DIAL_TIMEOUT = 10.0
LONGEST_DIAL_TIMEOUT = 3600.0
MOST_ADDRESSES = 256

# HTCondor writes <host:port?sock=name>, with or without the brackets.
_ADDRESS = re.compile(
    r"(?P<sinful><)?(?P<scheme>[a-zA-Z][\w+.-]*://)?(?P<host>[^/?<]+):(?P<port>\d{1,5})/?(\?[^<>]*)?(?(sinful)>)",
    re.ASCII,
)
_RANGE = re.compile(r"([^?]+:)(\d{1,5})-(\d{1,5})([/?>].*)?", re.ASCII)
_NAME = re.compile(r"\w[\w.-]{0,252}", re.ASCII)
_IPV6 = re.compile(r"[\da-fA-F:.]+(%[\w.-]+)?", re.ASCII)


class Request(NamedTuple):
    command: str
    addresses: Sequence[Typed]
    dial_timeout: float = DIAL_TIMEOUT
    run_file: str = ""
    variables: Sequence[str] = ()  # NAME or NAME=VALUE


def parse_addresses(text: str) -> List[Typed]:
    words = list(dict.fromkeys(each for word in text.replace(",", " ").split() for each in _by_port(word)))
    if not words:
        raise ValueError("the list of addresses is empty")
    if len(words) > MOST_ADDRESSES:
        raise ValueError(f"{len(words)} addresses are too many; the most is {MOST_ADDRESSES}")
    return [_parse_address(word) for word in words]


def parse_variable(word: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", word.partition("=")[0], re.ASCII):
        # The word is not quoted back: it may be a value that a shell expanded by mistake.
        raise ValueError("a variable is written NAME or NAME=VALUE, with no $ before it")
    return word


def parse_seconds(text: object) -> float:
    try:
        seconds = float(str(text))
    except ValueError:
        seconds = 0.0
    if not 0 < seconds <= LONGEST_DIAL_TIMEOUT:
        raise ValueError(f"{text!r} is not a number of seconds above 0 and up to {LONGEST_DIAL_TIMEOUT:g}")
    return seconds


def _by_port(word: str) -> List[str]:
    """A range of ports, as glideins are given for a pool's collectors, stands for one address a port."""
    match = _RANGE.fullmatch(word)
    if not match:
        return [word]
    ports = range(int(match.group(2)), int(match.group(3)) + 1)
    if not 0 < len(ports) <= MOST_ADDRESSES:
        raise ValueError(f"the range of {word!r} must go upwards, and hold at most {MOST_ADDRESSES} ports")
    return [f"{match.group(1)}{port}{match.group(4) or ''}" for port in ports]


def _parse_address(word: str) -> Typed:
    match = _ADDRESS.fullmatch(word)
    if not match:
        raise ValueError(f"{word!r} is not host:port, [v6]:port or http://host:port")
    host, port = match.group("host"), int(match.group("port"))
    if not 0 < port < 65536:
        raise ValueError(f"the port of {word!r} is not from 1 to 65535")
    bracketed = host[0] + host[-1] == "[]"
    if not bracketed and ":" not in host:
        if not _NAME.fullmatch(host):
            raise ValueError(f"the host of {word!r} is neither a name nor an address")
        return Typed(word, host, port)
    host = host[1:-1] if bracketed else host
    # A coaster worker splits a URL at its last colon, so there an IPv6 address may come bare.
    if not ((bracketed or match.group("scheme")) and _IPV6.fullmatch(host) and as_address(host)):
        raise ValueError(f"{word!r} is not host:port; an IPv6 address is written [fd00::1]:50000")
    return Typed(word, host, port)
