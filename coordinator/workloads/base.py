"""What a workload says of itself, and what it is told of a run."""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

KERNEL_PORTS = range(32768, 61000)  # from which Linux chooses for a program that names no port


class Manager(Enum):
    """The address at which workers look for their manager, unless they are told another."""

    NAME = auto()  # the login node's host name
    DEFAULT_ROUTE = auto()  # of the login node; without one, the address that its name has there
    ANY = auto()  # whichever of the login node's IPv4 addresses answers first


class Peers(Enum):
    """The network on which workers connect to one another, unless they are told another."""

    MANAGERS = auto()  # the one that leads to the manager; no setting separates the two
    EVERY = auto()
    OWN_NAME = auto()  # the one to which each node's own name leads


class Setting(str):
    """A line that takes effect. A plain string among `Lines` is a remark, and becomes a comment."""


Lines = Iterator[str]
Span = tuple[int, int]  # of ports, with both ends


class LoginEnd(NamedTuple):
    """Where the manager should listen."""

    address: str  # empty where no one address serves all nodes, and the tool finds one for each
    ip: str  # empty for a name that the nodes resolve differently
    interface: str  # empty if the login node is not known to hold the address
    by_interface: bool  # the interface stands for this address alone
    hostname: str
    port: int
    port_range: Span | None
    ports_tested: Sequence[int]
    some_ports_blocked: bool
    is_slow: bool = False  # some node takes seconds to connect to it

    @property
    def host(self) -> str:
        """As it is written before a port."""
        return f"[{self.address}]" if ":" in self.address else self.address


class NodeEnd(NamedTuple):
    """The network that the nodes should use."""

    interfaces: Sequence[str] = ()  # every name that a node has for it; none unless all are known
    other_interfaces: Sequence[str] = ()  # on any of the nodes
    subnets: Sequence[str] = ()
    one_address_each: bool = False  # no node has a second IPv4 address on that interface
    names_clash: bool = False  # some node uses one of these names for another network
    port_range: Span | None = None  # where listeners must stay, as only those ports were seen to pass

    @property
    def interface(self) -> str:
        """Empty unless one name stands for the right address on every node."""
        return self.interfaces[0] if len(self.interfaces) == 1 and self.one_address_each else ""

    @property
    def address_listing(self) -> str:
        """A shell command that lists a node's addresses on this network, one a line."""
        return "{ " + "".join(f"ip -o addr show to {subnet}; " for subnet in self.subnets) + "}"

    @property
    def is_ipv6(self) -> bool:
        return any(":" in subnet for subnet in self.subnets)


class Tunnel(NamedTuple):
    agent: str  # for a shell: `probe-agent exec` with its options, up to the addresses
    first: Sequence[str]  # commands to run on the login node beforehand

    def wrapper(self, address: str) -> str:
        """What goes before a worker's command."""
        return f"{self.agent} {address} --"


class Setup(NamedTuple):
    """Settings that serve one group of nodes."""

    login: LoginEnd | None  # None for a workload that has no manager there
    nodes: NodeEnd
    prelude: str = ""
    exclude: Sequence[str] = ()  # the scheduler's names for the other nodes
    tunnel: Tunnel | None = None


class InJob(NamedTuple):
    """With its manager on the first node of a job, whose script sets $DIALBACK_ADDRESS and $DIALBACK_PORT."""

    settings: Callable[[Setup], Lines]
    commands: Callable[[Setup], Sequence[str]]  # that end the script; they may use `on_each_node COMMAND`


class Workload(NamedTuple):
    title: str
    settings: Callable[[Setup], Lines]
    manager: Manager | None = None  # None if nothing runs on the login node
    manager_ports: Sequence[range] = ()  # where it listens by default; none if that is the user's choice
    fewest_ports: int = 1  # that its manager can make do with
    gives_up_soon: bool = False  # on a connection that takes 2 s to open, unless a setting says otherwise
    inbound: bool = False  # the manager also connects to the workers
    has_broker: bool = False  # which can stand in for those connections
    peers: Peers | None = None
    takes_node_ports: bool = False  # a setting keeps the workers' listeners within a range
    ipv6: bool = True
    variables: tuple[str, ...] = ()  # how the names of those that it reads begin
    uses_proxy: bool = False  # it would follow http_proxy
    in_job: InJob | None = None
    by_tunnel: Callable[[Setup], Lines] | None = None
