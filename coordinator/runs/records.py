"""What a run was asked to do. Written once, as run.json; it holds no secret."""

from collections.abc import Sequence
from typing import NamedTuple

from agent.findings.finding import Evidence
from probes.network.records import LocalAddress
from probes.network.routing import Routing
from probes.plan import Plan

FORMAT = 1

# States of a node, as its scheduler sees it.
FREE = "free"
BUSY = "busy"
OFFLINE = "offline"
ABSENT = "absent"
UNKNOWN = "unknown"


class Node(NamedTuple):
    name: str  # as the user typed it, and as reports show it
    host: str  # as the scheduler knows it
    state: str = UNKNOWN
    words: str = ""  # the scheduler's own, with the admin's comment
    kind: str = ""  # equal on nodes that the scheduler describes alike
    group: str = ""  # the value of the --group-by attribute
    queue: str = ""  # set where the node is outside the default queue
    offered: bool = True  # by the queue that the run uses
    loaded: bool = False  # other jobs hold part of it
    pilot: bool = False  # it comes and goes
    aliases: Sequence[str] = ()
    relayed: bool = False  # the scheduler reaches it through a broker, and dials no port of its own
    asleep: bool = False  # powered down, so that a job would boot it


class Job(NamedTuple):
    name: str
    nodes: Sequence[str] = ()  # by name; empty when the scheduler chooses
    group: str = ""
    size: int = 1  # how many nodes it takes


class Login(NamedTuple):
    hostname: str
    user: str
    loopback_name: str = ""  # the loopback address to which its own name resolves there, if it does
    default_address: str = ""  # the source of its default route, which tools such as Dask and Ray advertise
    local: Sequence[LocalAddress] = ()
    routing: Routing | None = None


class Obstacle(NamedTuple):
    """A setting of the site that should stop the test job."""

    setting: str  # quoted, with its owner
    summary: str = ""
    fix: str = ""
    hosts: Sequence[str] = ()  # of a reservation; empty where it stops every job


class ScriptFault(NamedTuple):
    code: str  # the other fields are those of a Finding
    severity: str
    summary: str
    subject: str
    certainty: str
    evidence: Sequence[Evidence]
    fix: str
    untested: bool


class ScriptFinding(NamedTuple):
    fault: ScriptFault
    details: Sequence[ScriptFault] = ()


class ScriptCheck(NamedTuple):
    """What `check` said of the user's own job. Findings are kept, as the script may hold secrets."""

    path: str
    findings: Sequence[ScriptFinding] = ()
    notes: Sequence[str] = ()
    left_out: Sequence[str] = ()  # of the test job


class Run(NamedTuple):
    format: int
    created: float
    expires: float  # when agents' token stops working
    scheduler: str
    login: Login
    plan: Plan
    nodes: Sequence[Node]  # those that must get a verdict
    jobs: Sequence[Job]
    walltime: int
    sampled: bool = False  # dialback chose the nodes, so others may stand in for them
    group_by: str = ""
    approved: bool = False  # the user accepted the cost
    min_coverage: float | None = None
    notes: Sequence[str] = ()
    workload: str = ""
    script: ScriptCheck | None = None  # that of --like
    named: bool = True  # the user named the nodes
    obstacles: Sequence[Obstacle] = ()
    queues: Sequence[str] = ()  # those that the user may use
