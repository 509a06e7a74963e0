"""Which nodes get a verdict, and which jobs go to them. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from coordinator import nodesets
from coordinator.errors import BadInput
from coordinator.options import Options
from coordinator.runs.hostnames import Directory
from coordinator.runs.records import ABSENT, FREE, OFFLINE, Job, Node
from probes.text import clip, count

ALL = "all"
SAMPLE_SIZE = 8
UNPLACED_JOBS = 4
JOBS_PER_GROUP = 3


class Choice(NamedTuple):
    nodes: Sequence[Node]
    jobs: Sequence[Job]  # still unnamed
    sampled: bool = False
    note: str = ""


def choose(options: Options, names: Sequence[str] | None, listed: Sequence[Node] | None) -> Choice:
    """`names` is None when the user named no node, and `listed` when the scheduler does not tell."""
    if options.group_by:
        return _by_group(options, listed or ())
    unsafe = [node.host for node in listed or () if not nodesets.is_node_name(node.host)]
    choice = _choose(options, names, [node for node in listed or () if nodesets.is_node_name(node.host)])
    if unsafe and names is None:
        left_out = (
            f"Left out {count(len(unsafe), 'node')} whose name cannot be put in a job, such as "
            f"{clip(unsafe[0], 60)!r}."
        )
        return choice._replace(note=f"{choice.note} {left_out}".strip())
    return choice


def _choose(options: Options, names: Sequence[str] | None, listed: Sequence[Node]) -> Choice:
    if names is not None:
        nodes = _look_up(names, listed) if listed else [Node(name, name) for name in names]
        if options.count and options.count < len(nodes):
            chosen = _sample([node for node in nodes if _usable(node)] or nodes, options.count)
            return _placed(options, chosen, note=f"Sampled {len(chosen)} of the {len(nodes):,} named nodes.")
        return _placed(options, nodes)
    offered = [node for node in listed if node.offered]
    if not offered or (options.one_job and options.count):
        return _unplaced(
            options, "" if offered else "The scheduler lists no nodes, so it decided where the jobs ran."
        )
    offered.sort(key=lambda node: nodesets.natural_order(node.name))
    # A sample that avoided busy and offline nodes would overstate the coverage.
    fair = options.min_coverage is not None
    usable = offered if fair else list(filter(_usable, offered))
    if (options.nodes and not options.count) or not usable:
        return _placed(options, offered)
    kinds = len({node.kind for node in usable})
    awake = [node for node in usable if not node.asleep]
    resting = len(usable) - len(awake) if len(awake) >= (options.count or 1) and not fair else 0
    usable = awake if resting else usable
    chosen = _sample(
        usable, options.count or max(SAMPLE_SIZE, len({node.kind for node in usable})), free_first=not fair
    )
    covered = len({node.kind for node in chosen})
    note = (
        f"Sampled {len(chosen):,} of {count(len(offered), 'node')}, covering {covered} of "
        f"{count(kinds, 'kind')} of node. `--nodes all` probes every one."
    )
    if resting:
        note += f" Left out {count(resting, 'powered-down node')}, which a job would boot."
    return _placed(options, chosen, sampled=True, note=note if len(chosen) < len(offered) else "")


def _usable(node: Node) -> bool:
    return node.state not in (ABSENT, OFFLINE)


def _look_up(names: Sequence[str], listed: Sequence[Node]) -> list[Node]:
    directory = Directory(listed)
    nodes: dict[str, Node] = {}
    for name in names:
        found = directory.look_up(name) or [Node(name, name, ABSENT)]
        if len(found) > 1:
            hosts = nodesets.fold([node.host for node in found])
            raise BadInput(f"node {name} could be any of {clip(hosts, 120)}")
        (node,) = found
        nodes.setdefault(node.host, node._replace(name=name, asleep=False))  # to name it is to consent
    if all(node.state == ABSENT for node in nodes.values()):
        known = clip(nodesets.fold([node.host for node in listed]), 120)
        raise BadInput(f"the scheduler knows no node of {clip(nodesets.fold(names), 120)}; it has {known}")
    return list(nodes.values())


def _sample(nodes: Sequence[Node], size: int, free_first: bool = True) -> list[Node]:
    """Each kind in turn, the commonest first; within a kind, free nodes first and far apart."""
    by_kind = defaultdict(list)
    for node in nodes:
        by_kind[node.kind].append(node)
    turns = {}
    for position, same_kind in enumerate(sorted(by_kind.values(), key=len, reverse=True)):
        for turn, node in enumerate(
            sorted(_spread(same_kind), key=lambda node: (node.asleep, free_first and node.state != FREE))
        ):
            turns[node.name] = (turn, position)
    chosen = set(sorted(turns, key=turns.__getitem__)[:size])
    return [node for node in nodes if node.name in chosen]


def _spread(nodes: Sequence[Node]) -> Iterable[Node]:
    """In bit-reversed order, so that any first few lie all over the range, and so in different racks."""
    return (nodes[index] for index in sorted(range(len(nodes)), key=lambda index: f"{index:020b}"[::-1]))


def _placed(options: Options, nodes: Sequence[Node], sampled: bool = False, note: str = "") -> Choice:
    # Free nodes first, or jobs that wait for busy ones would fill the window.
    names = [node.name for node in sorted(filter(_usable, nodes), key=lambda node: node.state != FREE)]
    if options.one_job and names:
        return Choice(nodes, [Job("", names, size=len(names))], sampled, note)
    return Choice(nodes, [Job("", [name]) for name in names], sampled, note)


def _unplaced(options: Options, note: str) -> Choice:
    size = options.count or UNPLACED_JOBS
    return Choice((), [Job("", size=size)] if options.one_job else [Job("")] * size, True, note)


def _by_group(options: Options, listed: Sequence[Node]) -> Choice:
    sizes: dict[str, int] = defaultdict(int)
    for node in listed:
        if node.group and node.offered:
            sizes[node.group] += 1
    if not sizes:
        raise BadInput(f"--group-by {options.group_by}: no slot in the pool has that attribute")
    most = options.count or JOBS_PER_GROUP
    jobs = [Job("", group=group) for turn in range(most) for group in sorted(sizes) if turn < sizes[group]]
    return Choice((), jobs, True, f"Nodes are grouped by {options.group_by}, with up to {most} jobs a group.")
