"""What probes ask of the collector, and its answers. Their class and field names are fixed."""

from typing import NamedTuple, Optional, Sequence

from probes.network.records import Attempt

HELLO_PATH = "/v1/hello"
ECHO_PATH = "/v1/echo"
DIAL_BACK_PATH = "/v1/dial-back"
MEET_PATH = "/v1/meet"
HOLD_PATH = "/v1/hold"

REQUEST_SUFFIX, REPLY_SUFFIX = ".request", ".reply"  # of the files that stand in for MEET_PATH

ALL_PAIRS = 64  # up to this many nodes, each is tested against every other
MAX_NETWORKS = 8
MAX_ROUNDS = 8  # times that an agent may ask for partners
ID_LENGTH = 16
MAX_SAMPLE = 32  # ports of the range that are tried where the first is blocked
SAMPLE_WAIT = 8.0  # for the collector to get round to them
LARGEST_ECHO = 16000  # within one TLS record, which is written whole
LONGEST_NODE_DIAL = 5.0  # covers a connection that opens on the third try, after 3 s


def node_dial_timeout(dial_timeout: float) -> float:
    """For dials to a node. Many sites drop them all, and their runs should not wait long to learn it."""
    return min(dial_timeout, LONGEST_NODE_DIAL)


def pairing_folder(run: str) -> str:
    """Within the inbox."""
    return f"pairing-{run}"


class Hello(NamedTuple):
    time: float
    source: str  # the agent's address, as the collector sees it
    collector: str  # new for every start of a collector


class Echo(NamedTuple):
    padding: str


class NodeEndpoint(NamedTuple):
    """The endpoint at which an agent listens. It is dialled only if the request came from that address."""

    address: str
    port: int


class DialRequest(NamedTuple):
    """A door, or with the job key a sample of ports at its address."""

    address: str
    port: int
    sample: Sequence[int] = ()
    key: str = ""


class DialBack(NamedTuple):
    attempt: Optional[Attempt] = None  # None while the dial goes on
    opened: Sequence[int] = ()  # of a sample


class Offer(NamedTuple):
    """An agent's listeners at one of its addresses."""

    address: str
    port: int  # the kernel's choice
    range_port: int = 0
    sample: Sequence[int] = ()  # more ports of the range, for when that one is blocked


class Member(NamedTuple):
    id: str
    hostname: str
    offers: Sequence[Offer]
    routed: str = ""  # set by the collector: the address from which it reached the same login address


class PairingRequest(NamedTuple):
    """An agent's request for partners. One with no door and no member says that nobody need wait for it."""

    job: str
    door: Optional[NodeEndpoint] = None  # from an agent of the first release
    site: str = ""  # of a glidein
    member: Optional[Member] = None
    key: str = ""  # the job key, without which no member is accepted
    suspect: bool = False  # some of its tests failed


class PairingReply(NamedTuple):
    """Its partners."""

    doors: Sequence[NodeEndpoint] = ()  # for an agent of the first release
    waited: float = 0.0
    partners: Sequence[Member] = ()  # in the order of the schedule's rounds
    again: bool = False  # it is to come back for more
    sampled: bool = False  # not all pairs are tested, so a suspect may come back for more
