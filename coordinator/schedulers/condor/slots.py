"""Turns the slot ads of `condor_status -json` into nodes."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from coordinator.runs.records import BUSY, FREE, OFFLINE, Node
from coordinator.schedulers.codes import codes_of
from coordinator.schedulers.commands import SchedulerDown
from probes.text import clip

PROBE_MEMORY_MB = 128
PROBE_DISK_MB = 64  # where a site enforces it, this is all the free space that the probe sees
_KIND = ("OpSysAndVer", "Arch", "TotalCpus", "TotalGPUs", "GLIDEIN_Site")
ATTRIBUTES = (
    *("Machine", "State", "Activity", "Cpus", "Memory", "OpSys", "Start", "Offline", "DrainReason"),
    *("IS_GLIDEIN", "MyAddress", *_KIND),
)

CODES = codes_of("condor")
# A START expression that names one of these may take the job later.
CHANGES_WITH_TIME = re.compile(
    r"KeyboardIdle|ConsoleIdle|LoadAvg|CpuBusy|Clock(Min|Day)|time\(|CurrentTime|GLIDEIN_ToRetire",
    re.IGNORECASE,
)

Ad = Mapping[str, Any]


def read_ads(text: str) -> list[Ad]:
    """With attribute names in lower case, as ClassAds ignore case. No ads at all is zero bytes, not `[]`."""
    try:
        return [
            {name.lower(): value for name, value in ad.items()} for ad in json.loads(text.strip() or "[]")
        ]
    except (ValueError, AttributeError, TypeError) as error:
        raise SchedulerDown(f"HTCondor's reply is not JSON: {clip(text, 100)}") from error


def as_text(value: Any) -> str:
    text = json.dumps(value) if isinstance(value, bool) else str(value)
    return text[len("/Expr(") : -len(")/")] if text.startswith("/Expr(") else text


def nodes_of(ads: Sequence[Ad], group_by: str) -> list[Node]:
    machines = defaultdict(list)
    for ad in ads:
        machines[str(ad.get("machine", ""))].append(ad)
    return [_node(machine, slots, group_by.lower()) for machine, slots in machines.items() if machine]


def windows_hosts(ads: Sequence[Ad]) -> set[str]:
    return {str(ad.get("machine")) for ad in ads if ad.get("opsys") == "WINDOWS"}


def _node(machine: str, slots: Sequence[Ad], group_by: str) -> Node:
    first = slots[0]
    states = sorted({f"{slot.get('state')}/{slot.get('activity')}" for slot in slots})
    words = [f"slots {', '.join(states)}", f"START = {clip(as_text(first.get('start')), 200)}"]
    if all(CODES.node_state(str(slot.get("state"))) or slot.get("offline") is True for slot in slots):
        state = OFFLINE
        words[1:] = [as_text(first["drainreason"])] if "drainreason" in first else []
    else:
        state = FREE if any(map(_has_room, slots)) else BUSY
    if relayed := "CCBID" in str(first.get("myaddress")):
        words.append("behind CCB")
    return Node(
        machine,
        machine,
        state,
        words="; ".join(words),
        kind=" ".join(as_text(first[name.lower()]) for name in _KIND if name.lower() in first),
        group=as_text(first[group_by]) if first.get(group_by) is not None else "",
        offered=first.get("opsys", "LINUX") in ("LINUX", "WINDOWS"),
        loaded=any(slot.get("state") not in ("Unclaimed", "Owner") for slot in slots),
        pilot="glidein_site" in first or first.get("is_glidein") is True,
        relayed=relayed,
    )


def _has_room(slot: Ad) -> bool:
    needs = (("cpus", 1), ("memory", PROBE_MEMORY_MB))
    return slot.get("state") in ("Unclaimed", "Backfill") and all(
        not isinstance(slot.get(name), int | float) or slot[name] >= least for name, least in needs
    )
