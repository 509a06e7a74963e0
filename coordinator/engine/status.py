"""Where a run stands, from its folder alone, so that any login node can tell."""

import time
from collections import Counter

from coordinator.engine.progress import summary
from coordinator.runs.contents import Contents
from coordinator.runs.owner import Owner
from probes.text import count, duration, listing, printable


def describe(contents: Contents) -> list[str]:
    history, place = contents.history, contents.place
    owner = next((owner for owner in contents.owners[-1:] if owner.is_alive()), None)
    if owner:
        state, hint = _owned(contents, owner), f"coordinator report {place}  shows the results so far"
    elif history.finished:
        state, hint = f"finished ({history.finished.reason})", f"coordinator report {place}"
    elif history.began:
        state = (
            f"stopped: its coordinator on {contents.run.login.hostname} was interrupted, and jobs may remain"
        )
        hint = f"coordinator resume {place}  or  coordinator cancel {place}"
    else:
        state, hint = "not submitted", f"coordinator submit {place}"
    lines = [f"{place}: {state}"]
    if history.began:
        lines.append(summary(history, Counter(arrival.result.job for arrival in contents.arrivals)))
    else:
        lines.append(f"{count(len(contents.arrivals), 'result')} so far")
    return [printable(line) for line in (*lines, f"Next: {hint}")]


def _owned(contents: Contents, owner: Owner) -> str:
    began = contents.history.began
    ports = f", listening on {listing(owner.ports)}" if owner.ports else ""
    left = f", for at most {duration(max(0.0, began.deadline - time.time()))} more" if began else ""
    return f"running as process {owner.pid} on {owner.host}{ports}{left}"
