"""Run folders of any size, made by multiplying and varying the results of one real run in the lab.

    build(tmp_path / "run", nodes(healthy=9000, cut_off=16))

`python -m tests.synthetic`, as root, records that run again.
"""

import itertools
import json
import random
import re
from collections import defaultdict
from pathlib import Path

from coordinator.runs import events
from coordinator.runs.contents import read_contents
from coordinator.runs.folder import RunFolder, read_lines, write_record
from coordinator.runs.owner import Owner
from coordinator.runs.records import Job, Node, Run
from probes.codec import decode, encode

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

_PER_NODE = re.compile(r"recorded-[a-z-]+[a-z]|db[0-9a-f]{6}-\d+|(?<![\d.])(10\.[12])\.0\.(1\d)(?!\d)")


def nodes(**counts):
    """Names for so many nodes of each kind, in this order: {"n1": "healthy", ...}."""
    kinds = [kind for kind, number in counts.items() for _ in range(number)]
    return {f"n{number}": kind for number, kind in enumerate(kinds, 1)}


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
            lines = json.loads(_as_node(templates[kind], kind, job, number, peers[number]))
            journal.writelines(json.dumps(event) + "\n" for event in lines["events"])
            for sighting in lines["sightings"]:
                sighting["id"] = f"{number:016x}"
                if result := sighting["result"]:
                    _vary(result, sighting["id"], plan.probes, chance)
                    if edit:
                        edit(job.nodes[0], result)
                results.write(json.dumps(decode(events.Sighting, sighting)._asdict()) + "\n")
        _note(journal, events.Removed(owner.heartbeat, waiting))
        _note(journal, events.Finished(owner.heartbeat, "deadline" if waiting else "done"))
    return folder.path


def _note(journal, event):
    journal.write(json.dumps({"event": type(event).__name__, **encode(event)}) + "\n")


def _peers(kinds):
    """By position, the node that each one dials: the next of its own kind."""
    alike = defaultdict(list)
    for number, kind in enumerate(kinds.values()):
        alike[kind].append(number)
    return {a: b for ring in alike.values() for a, b in itertools.pairwise([*ring, ring[0]])}


def _as_node(template, kind, job, number, peer):
    def replacement(match):
        if match[1]:
            whose = number if int(match[2]) == FIRST_HOST + list(KINDS).index(kind) else peer
            return f"{match[1]}.{1 + whose // 250}.{1 + whose % 250}"
        return json.dumps(job.nodes[0])[1:-1] if match[0].startswith("recorded") else job.name

    return _PER_NODE.sub(replacement, template)


def _vary(result, identifier, probes, chance):
    result["id"] = identifier
    result["observations"] = {name: seen for name, seen in result["observations"].items() if name in probes}
    if peers := result["observations"].get("peers"):
        door = peers["door"]
        peers["dials"] = [
            d | {"port": door["port"]} for d in peers["dials"][:1] if d["host"] != door["address"]
        ]
    for dial in result["observations"]["addresses"]["dials"]:
        for attempt in dial["attempts"]:
            if not attempt["error"]:
                attempt["seconds"] = round(chance.lognormvariate(-7, 1), 5)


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
        journal, sightings = list(read_lines(folder.events)), list(read_lines(folder.results))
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
