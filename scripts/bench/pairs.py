"""64 real agents test all pairs on two networks, against the same run without `peers`.

In the network lab, one `coordinator run` has the default probes and asks for `peers`, so every link is also
measured for loss and speed. The other names the probes that passed in it, but for `peers`. Time is that of
the whole command. It needs root, as the lab does.
"""

import json
import time

from scripts.bench import peer_site
from scripts.bench.figures import Figure
from tests.lab import Lab

HOSTS = 64


def measure(size: int = HOSTS) -> list[Figure]:
    with Lab() as lab:
        login, _ = peer_site.build(lab, size)
        began = time.monotonic()
        report = peer_site.run(lab, login, size, "default,peers")
        ours = time.monotonic() - began
        # Naming a probe that has nothing to check here would make it look harder.
        others = {each["probe"] for each in report.json["checked"] if each["state"] == "passed"} - {"peers"}
        began = time.monotonic()
        peer_site.run(lab, login, size, ",".join(others))
        without = time.monotonic() - began
        lines = map(json.loads, login.read(f"{report.dir}/results.jsonl").splitlines())
        seen = [line["result"]["observations"].get("peers", {}) for line in lines if line["result"]]
    links = [link for each in seen for partner in each.get("partners", ()) for link in partner["links"]]
    tested = {(link["source"], link["address"]) for link in links}
    wanted, measured = (
        len(peer_site.SUBNETS) * size * (size - 1),
        sum(bool(link["measured"]) for link in links),
    )
    blamed = sum(state != "ok" for state in report.states.values())
    return [
        Figure("time", ours / without, 4, "times", f"{ours:.1f} s against {without:.1f} s"),
        Figure(
            "links untested", wanted - len(tested), 0, "links", f"of {wanted:,}; {measured:,} were measured"
        ),
        Figure("healthy nodes not ok", blamed, 0, "nodes", f"the verdict is {report.verdict}"),
    ]
