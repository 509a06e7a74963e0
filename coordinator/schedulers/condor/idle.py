"""Asks why the probe jobs of a run have not started."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from coordinator.runs.records import BUSY, Node
from coordinator.schedulers.condor import ads, analysis
from coordinator.schedulers.condor.expressions import PLACEMENT, clauses
from coordinator.schedulers.condor.matching import compare, evaluation
from coordinator.schedulers.condor.matching.unmet import FOR_NOW, POLICY, REQUIREMENT, SIZE
from probes.text import clip

MOST_HOSTS = 200  # whose slot ads are read in one inspection
MOST_ANALYSES = 20  # likewise; each reads slot ads from the collector

_FACTS = {"excess": SIZE, "unmet": REQUIREMENT, "refuses": POLICY, "for_now": FOR_NOW}
_LOG_TAIL = 1 << 22  # bytes
_GIVEN_UP = re.compile(r"Match record \(\S+ (<[^?>]+).*, (\d+\.\d+)\) deleted")
_FAILURE = re.compile(r"(?:attempt to connect to|Failed to send REQUEST_CLAIM to startd \S+) (<[^?>]+).*")

Place = tuple[Node | None, str]  # the node or the group that a job is bound to


async def reasons(
    ask: ads.Ask, schedd: Sequence[str], places: Mapping[str, Place], group_by: str, compared: set[str]
) -> dict[str, dict[str, str]]:
    """Facts by job id. A host is compared as if it were empty, so once is enough: it joins `compared`."""
    claims = await _failed_claims(ask) if places and not schedd else {}
    found = {key: claims.get(key, {}) for key in places}
    due = {
        key: (node, group) for key, (node, group) in places.items() if not (node and node.host in compared)
    }
    # Any one job will do, as they differ only in their placement.
    if due and (jobs := ads.parse((await ask("condor_q", *schedd, "-long", next(iter(due)))).out)):
        hosts = [node.host for node, _ in due.values() if node][:MOST_HOSTS]
        slots = await ads.slots_where(
            ask, f'stringListMember(Machine, "{",".join(hosts)}")' if hosts else "true"
        )
        groups = {slot.text("machine"): slot.text(group_by.lower()) for slot in reversed(slots)}
        by_place = defaultdict(list)
        for slot in slots:
            by_place[slot.text("machine") if hosts else groups[slot.text("machine")]].append(slot)
        nearest = {place: _nearest(jobs[0], there) for place, there in by_place.items()}
        for key, (node, group) in due.items():
            found[key] |= nearest.get(node.host if node else group, {})
        compared.update(nearest if hosts else ())
    free = [(key, node) for key, (node, _) in places.items() if not (node and node.state == BUSY)]
    for key, node in () if evaluation.IS_COMPLETE else free[:MOST_ANALYSES]:
        only = ["-mconstraint", f'Machine == "{node.host}"'] if node else []
        reply = await ask("condor_q", *schedd, "-better-analyze", key, *only)
        found[key]["analysis"] = clip(analysis.condensed(reply.out), 3000)
    return found


def _nearest(job: ads.Ad, slots: Sequence[ads.Ad]) -> dict[str, str]:
    every = clauses(job.attributes["requirements"])
    placement = next(filter(PLACEMENT.match, every), None)
    anywhere = " && ".join(f"({clause})" for clause in every if clause != placement)
    try:
        nearest = compare(job.changed({"requirements": anywhere}), slots)[0]
    except evaluation.Unparsable:
        return {}
    lacks_disk = any(each.clause == "disk" for each in nearest.unmet)
    return {
        **{fact: "\n".join(e.says for e in nearest.unmet if e.kind == kind) for fact, kind in _FACTS.items()},
        "changes": "; ".join(dict.fromkeys(each.change for each in nearest.lasting)),
        "largest_disk": nearest.emptied.text("disk").partition(".")[0] if lacks_disk else "",
        "fits": "true" if evaluation.IS_COMPLETE and not nearest.unmet else "",
    }


def unwanted_machines(job: ads.Ad, slots: Sequence[ads.Ad]) -> set[str]:
    """Those that the job rules out, unless that is all. A full disk or a refusal is the node's own doing."""
    try:
        comparisons = compare(job, slots)
    except evaluation.Unparsable:
        return set()
    wanted = {
        comparison.slot.text("machine")
        for comparison in comparisons
        if all(e.kind == POLICY or re.search("^disk$|FileSystemDomain", e.clause) for e in comparison.lasting)
    }
    return {slot.text("machine") for slot in slots} - wanted if wanted else set()


async def _failed_claims(ask: ads.Ask) -> dict[str, dict[str, str]]:
    """By job id, from SchedLog if users may read it. It names a job only on giving the match up."""
    try:
        with Path((await ask("condor_config_val", "SCHEDD_LOG")).out.strip()).open("rb") as log:
            log.seek(max(log.seek(0, 2) - _LOG_TAIL, 0))
            lines = log.read().decode(errors="replace").splitlines()
    except OSError:
        return {}
    by_address: dict[str, str] = {}
    by_job = defaultdict(list)
    for line in lines:
        if failure := _FAILURE.search(line):
            by_address.setdefault(failure[1], re.sub(r"\?[^>]*", "", failure[0]))
        elif (match := _GIVEN_UP.search(line)) and match[1] in by_address:
            by_job[match[2]].append(by_address.pop(match[1]))
    return {key: {"claim": clip(said[-1], 400), "claims": str(len(said))} for key, said in by_job.items()}
