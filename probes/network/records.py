"""What dialling observes."""

from typing import NamedTuple, Optional, Sequence

# How far an attempt got.
NOTHING = "nothing"
PORT = "port"  # the port is open, and nothing showed whose it is
WRONG_PEER = "stranger"
COLLECTOR = "collector"

TIMEOUT = "timeout"
NO_TLS = "no-tls"  # this Python was built without the ssl module
BUSY = "collector busy"  # it turned the dial away for as long as the agent could wait

ICMP_BURST = 5  # Linux sends one host six errors at once, and then one a second


class Icmp(NamedTuple):
    type: int
    code: int
    sender: str


class Attempt(NamedTuple):
    began: float  # seconds after dialling started
    seconds: float  # until the port opened, or else until the attempt failed
    reached: str
    error: str = ""  # an errno's name, TIMEOUT, NO_TLS, BUSY, or what TLS said
    icmp: Optional[Icmp] = None


class Dial(NamedTuple):
    host: str  # an address, without scope
    port: int
    attempts: Sequence[Attempt]
    source: str = ""  # the node's end; empty when it has no route
    interface: str = ""  # the node's
    own: bool = False  # the address leads to the node itself
    no_neighbour: bool = False  # nobody answered ARP for it
    redialled: bool = False  # its last attempt was made alone, after a pause
    neighbour: str = ""  # of a dial that failed: the hardware address that answered ARP for it

    @property
    def worked(self) -> bool:
        return any(not attempt.error for attempt in self.attempts)


class Lookup(NamedTuple):
    name: str
    addresses: Sequence[str]  # in the order in which a program would try them
    seconds: float
    error: str = ""  # the resolver's words, or TIMEOUT


class LocalAddress(NamedTuple):
    interface: str
    address: str
    prefix: int
