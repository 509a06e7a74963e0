"""Run folders of any size, made by multiplying and varying the results of one real run in the lab.

    build(tmp_path / "run", nodes(healthy=9000, cut_off=16))

`python -m tests.synthetic`, as root, records that run again.
"""

import itertools
import json
import random
import re
from pathlib import Path

from agent.framing import frame
from coordinator.collector import schedule
from coordinator.runs import events
from coordinator.runs.contents import read_contents
from coordinator.runs.folder import RunFolder, read_lines, write_record
from coordinator.runs.owner import Owner
from coordinator.runs.records import Job, Node, Run
from probes.codec import decode, encode
from probes.network import peers as peers_probe
from probes.network.peer_client import Link
from probes.network.peer_round import Partner
from probes.network.protocol import ALL_PAIRS
from probes.network.records import Lookup

RECORDING = Path(__file__).with_name("synthetic.json")

# The login node has 10.1.0.1 (eth0, where its name leads), 10.2.0.1 (ib0) and 172.17.0.1 (docker0).
KINDS = {
    "healthy": None,
    "ib_only": lambda login, node: login.block(source=node, address="10.1.0.1"),
    "eth_only": lambda login, node: login.block(source=node, address="10.2.0.1", how="reset"),
    "cut_off": lambda login, node: login.block(source=node),
    "no_python": lambda login, node: node.remove_python(),
}
FIRST_HOST = 11  # the recorded nodes' addresses end in 11, 12...
QUEUED = "queued"  # a further kind: its job was still waiting at the deadline
UNPAIRED = ("cut_off", "no_python", QUEUED)
NETWORKS = ("10.1", "10.2")
SECONDS_A_NODE = 0.01  # jobs start one after another

_PER_NODE = re.compile(r"recorded-[a-z-]+[a-z]|db[0-9a-f]{6}-\d+|(?<![\d.])(10\.[12])\.0\.(1\d)(?!\d)")


def nodes(**counts):
    """Names for so many nodes of each kind, in this order: {"n1": "healthy", ...}."""
    kinds = [kind for kind, number in counts.items() for _ in range(number)]
    return {f"n{number}": kind for number, kind in enumerate(kinds, 1)}


def mixed(size):
    """The arguments of `build` for a cluster where 6% of the nodes, anywhere, have one of eight faults."""
    chance = random.Random(size)
    names = [f"r{number // 40 + 1:03}n{number % 40 + 1:02}" for number in range(size)]
    faults = itertools.cycle([*list(KINDS)[1:], QUEUED, _full_scratch, _slow_clock, _old_glibc])
    fault_of = dict(zip(chance.sample(names, size * 6 // 100), faults, strict=False))
    edits = {name: fault for name, fault in fault_of.items() if callable(fault)}
    return {
        "kinds": {name: "healthy" if name in edits else fault_of.get(name, "healthy") for name in names},
        "edit": lambda name, result: name in edits and edits[name](result["observations"]),
    }


def _full_scratch(seen):
    seen["folders"]["folders"][0].update(write_error="ENOSPC", free_bytes=0)


def _slow_clock(seen):
    seen["hello"]["clock_offset"] -= 3600


def _old_glibc(seen):
    seen["system"]["platform"].update(os="debian 11", glibc="2.31")


def build(path, kinds, *, ports=None, probes=None, edit=None, edit_run=None):
    """Write a finished run of these nodes, and return its folder.

    `ports` replaces the three recorded ones, and `probes` keeps only some. `edit(name, result)` may change
    a result's JSON in place, and `edit_run(run)` returns another `Run`.
    """
    recording = RECORDING.read_text()
    new_ports = dict(zip(json.loads(recording)["run"]["plan"]["ports"], ports, strict=True)) if ports else {}
    recording = re.sub(
        r"(?<=[ \[:])\d{4,5}(?![\d.])", lambda n: str(new_ports.get(int(n[0]), n[0])), recording
    )
    recorded = json.loads(recording)
    run = decode(Run, recorded["run"])
    jobs = [Job(f"db{run.plan.run}-{number}", [name]) for number, name in enumerate(kinds, 1)]
    plan = run.plan._replace(probes=probes or run.plan.probes)
    run = run._replace(plan=plan, nodes=[Node(name, name) for name in kinds], jobs=jobs)
    folder = RunFolder(path)
    for each in (folder.output, folder.inbox, folder.owners / "1"):
        each.mkdir(parents=True)
    write_record(folder.manifest, edit_run(run) if edit_run else run)
    owner = decode(Owner, recorded["owner"])
    owner = owner._replace(heartbeat=owner.heartbeat + len(jobs) * SECONDS_A_NODE)
    write_record(folder.owners / "1" / "owner.json", owner)

    templates = {kind: json.dumps(lines) for kind, lines in recorded["kinds"].items()}
    names = [job.name for job in jobs]
    waiting = [job.name for job, kind in zip(jobs, kinds.values(), strict=True) if kind == QUEUED]
    chance = random.Random(0)
    peers = _peers(kinds)
    with folder.events.open("w") as journal, folder.results.open("w") as results:
        _note(journal, events.Began(owner.since, owner.heartbeat))
        _note(journal, events.Submitting(owner.since, names))
        _note(journal, events.Submitted(owner.since, {name: str(n) for n, name in enumerate(names, 1)}))
        for number, (job, kind) in enumerate(zip(jobs, kinds.values(), strict=True)):
            if kind == QUEUED:
                continue
            lines = json.loads(
                _as_node(templates[kind], kind, job, number, next(iter(peers[number]), number))
            )
            for line in (*lines["events"], *lines["sightings"]):
                line["time"] += number * SECONDS_A_NODE
            identifier, framed = f"{chance.getrandbits(64):016x}", []
            for sighting in lines["sightings"]:
                sighting["id"] = identifier
                if result := sighting["result"]:
                    result["id"] = identifier
                    _place(result, number, {peer: jobs[peer].nodes[0] for peer in peers[number]})
                    _vary(result, chance)
                    result["observations"] = {
                        name: seen for name, seen in result["observations"].items() if name in plan.probes
                    }
                    framed = frame(result)
                    if edit:
                        edit(job.nodes[0], result)
                _append(results, sighting)
            for event in lines["events"]:
                if event["event"] == "OutputRead":
                    event["size"] = _write_output(folder, event, framed)
                _append(journal, event)
        _note(journal, events.Removed(owner.heartbeat, waiting))
        _note(journal, events.Finished(owner.heartbeat, "deadline" if waiting else "done"))
    return folder.path


def _append(journal, line):
    journal.write(json.dumps(line, separators=(",", ":")) + "\n")


def _note(journal, event):
    _append(journal, {"event": type(event).__name__, **encode(event)})


def _write_output(folder, event, framed):
    lines = [f"@dialback-note {kind} {text}" for kind, text in event["notes"]]
    lines[1:1] = framed if event["file"].endswith(".out") else ()
    return (folder.output / event["file"]).write_bytes("".join(f"{line}\n" for line in lines).encode())


def _peers(kinds):
    """By position, each node's partners, as the collector would choose them in a default run."""
    paired = [number for number, kind in enumerate(kinds.values()) if kind not in UNPAIRED]
    size, found = len(paired), {number: [] for number in range(len(kinds))}
    sample = schedule.ring(size, schedule.distances(size, thorough=False))
    for one, other in sample if size > ALL_PAIRS else schedule.round_robin(size):
        found[paired[one]].append(paired[other])
        found[paired[other]].append(paired[one])
    return found


def between_nodes(change):
    """An `edit` that calls `change(caller, called, link)` with the JSON of each link between nodes."""

    def edit(name, result):
        for partner in result["observations"]["peers"]["partners"]:
            for link in partner["links"]:
                change(name, partner["name"]["name"], link)

    return edit


def drop(link):
    silence = {"began": 0, "seconds": 2, "reached": "nothing", "error": "timeout"}
    link["failure"] = {"host": link["address"], "port": link["port"], "attempts": [silence]}


def _address(network, number):
    return f"{network}.{1 + number // 250}.{1 + number % 250}"


def _door(number):
    return 32768 + number * 7919 % 28000


def _as_node(template, kind, job, number, peer):
    def replacement(match):
        if match[1]:
            is_own = int(match[2]) == FIRST_HOST + list(KINDS).index(kind)
            return _address(match[1], number if is_own else peer)
        return json.dumps(job.nodes[0])[1:-1] if match[0].startswith("recorded") else job.name

    return _PER_NODE.sub(replacement, template)


def _place(result, number, peers):
    """Give the node its turn, its ports and its neighbours."""
    result["started"] += number * SECONDS_A_NODE
    seen = result["observations"]
    if seen["inbound"]["dial"]:
        seen["inbound"]["dial"]["port"] = _door(number) + 1
    partners = [
        Partner(
            f"{peer:016x}",
            [Link(_address(each, number), _address(each, peer), _door(peer), False) for each in NETWORKS],
            Lookup(name, [_address(NETWORKS[0], peer)], 0.001),
        )
        for peer, name in peers.items()
    ]
    skipped = "" if partners else seen["hello"]["skipped"] or peers_probe.ALONE
    seen["peers"] = encode(peers_probe.Observation(skipped, id=f"{number:016x}", partners=partners))


def _vary(result, chance):
    """No two nodes measure the same, or finish their probes in the same order."""

    def near(value, digits):
        return round(value * chance.uniform(0.5, 1), digits)

    seen = result["observations"]
    dials = [*seen["addresses"]["dials"], *filter(None, [seen["inbound"]["dial"]])]
    for attempt in (attempt for dial in dials for attempt in dial["attempts"]):
        attempt["began"] = round(attempt["began"] + chance.uniform(0, 0.02), 3)
        waited = attempt["seconds"] * (attempt["error"] == "timeout")
        attempt["seconds"] = round(waited + chance.lognormvariate(-7, 1), 6)
    for lookup in (*seen["addresses"]["lookups"], seen["addresses"]["own_name"]):
        lookup["seconds"] = round(chance.lognormvariate(-6, 1), 4)
    if not seen["hello"]["skipped"]:
        seen["hello"].update(clock_offset=round(chance.gauss(0, 0.01), 3), round_trip=near(0.02, 4))
    for folder in seen["folders"]["folders"]:
        if folder["free_bytes"]:
            folder.update(free_bytes=near(folder["free_bytes"], None), free_inodes=near(3e6, None))
    processes = seen["system"]["limits"]["processes"]  # the kernel sets it from the memory that it finds
    processes["soft"] = processes["hard"] = processes["hard"] - chance.randrange(64)
    pace = chance.uniform(0.5, 1)
    result["seconds"] = round(result["seconds"] * pace, 3)
    result["log"] = [f"{float(line[:7]) * pace:7.3f}{line[7:]}" for line in result["log"]]
    result["observations"] = dict(chance.sample(list(seen.items()), len(seen)))


def record():
    from tests.lab import Lab

    with Lab() as lab:
        login = lab.host("login", eth0="10.1.0.1/16", ib0="10.2.0.1/16")
        login.isolated_interface("docker0", "172.17.0.1/16")
        hosts = {}
        for number, (kind, stage) in enumerate(KINDS.items(), FIRST_HOST):
            name = "recorded-" + kind.replace("_", "-")
            hosts[kind] = lab.host(
                name, eth0=f"10.1.0.{number}/16", ib0=f"10.2.0.{number}/16", dialback=False
            )
            if stage:
                stage(login, hosts[kind])
        lab.probe(login, hosts.values(), "--dir", "run")
        folder = RunFolder(login.path("run"))
        contents = read_contents(folder)
        journal, sightings = (
            [*map(json.loads, read_lines(each))] for each in (folder.events, folder.results)
        )
    kinds = {}
    for kind, host in hosts.items():
        (job,) = (job.name for job in contents.run.jobs if host.name in job.nodes)
        ids = {arrival.result.id for arrival in contents.arrivals if arrival.result.job == job}
        kinds[kind] = {
            "events": [e for e in journal if e.get("job", e.get("file", "")).partition(".")[0] == job],
            "sightings": [sighting for sighting in sightings if sighting["id"] in ids],
        }
    recorded = {"run": encode(contents.run), "owner": encode(contents.owners[0]), "kinds": kinds}
    RECORDING.write_text(json.dumps(recorded) + "\n")


if __name__ == "__main__":
    record()
