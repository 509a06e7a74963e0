"""What probes ask of the collector, and its answers. Their class and field names are fixed."""

from typing import NamedTuple, Optional, Sequence

from probes.network.records import Attempt

HELLO_PATH = "/v1/hello"
ECHO_PATH = "/v1/echo"
DIAL_BACK_PATH = "/v1/dial-back"
MEET_PATH = "/v1/meet"
HOLD_PATH = "/v1/hold"

LARGEST_ECHO = 16000  # within one TLS record, which is written whole
LONGEST_NODE_DIAL = 5.0  # covers a connection that opens on the third try, after 3 s


def node_dial_timeout(dial_timeout: float) -> float:
    """For dials to a node. Many sites drop them all, and their runs should not wait long to learn it."""
    return min(dial_timeout, LONGEST_NODE_DIAL)


class Hello(NamedTuple):
    time: float
    source: str  # the agent's address, as the collector sees it
    collector: str  # new for every start of a collector


class Echo(NamedTuple):
    padding: str


class Door(NamedTuple):
    """The endpoint at which an agent listens. It is dialled only if the request came from that address."""

    address: str
    port: int


class DialBack(NamedTuple):
    attempt: Optional[Attempt] = None  # None while the dial goes on


class Guest(NamedTuple):
    """An agent's request to join a peer group."""

    job: str
    door: Optional[Door] = None  # None from an agent that cannot be dialled, so that nobody waits for it
    site: str = ""  # of a glidein


class Company(NamedTuple):
    """The other members of its peer group."""

    doors: Sequence[Door] = ()
    waited: float = 0.0
