"""The judge flags each way in which dialback can be wrong, and nothing else."""

import pytest

from tests.trials.faults import Staged
from tests.trials.ground_truth import largest_group
from tests.trials.judge import Facts, judge
from tests.trials.trial import WORKLOADS

NETMASK = Staged("wrong_netmask", ["n1"], ["net.wrong-netmask"])
PROXY = Staged("proxy", ["n2"], ["net.proxy"])


def report(verdict, *findings):
    """A finding is written "SEVERITY CODE NODE..."."""
    words = map(str.split, findings)
    return {"verdict": verdict, "findings": [{"severity": s, "code": c, "nodes": n} for s, c, *n in words]}


CAUSE = "warning net.wrong-netmask n1"
SYMPTOM = "warning net.no-route n1"
MENDED = Facts([NETMASK], report("warning", CAUSE, SYMPTOM), None, False, True, 3, 3)
HEALTHY = Facts([], report("ok", "info net.nat n1 n2"), None, True, True, 3, 3)
HOPELESS = MENDED._replace(report=report("failed", CAUSE), ran_with_remedy=False, nodes_possible=0)

CASES = {
    "healthy": (HEALTHY, ""),
    "mended": (MENDED, ""),
    "nothing could help": (HOPELESS, ""),
    "a fault that the workload never meets": (HEALTHY._replace(faults=[PROXY]), ""),
    "the hopeless node is left out": (MENDED._replace(nodes_kept=2, nodes_possible=2), ""),
    "ok, and it hangs": (HOPELESS._replace(report=report("ok")), "false comfort, wrong first causes"),
    "ok, and only the remedy works": (MENDED._replace(report=report("ok", CAUSE)), "false comfort"),
    "warning, and nothing works": (HOPELESS._replace(report=report("warning", CAUSE)), "false comfort"),
    "failed, and it runs": (MENDED._replace(report=report("failed", CAUSE), ran=True), "false alarms"),
    "incomplete, and it runs": (HEALTHY._replace(report=report("incomplete")), "false alarms"),
    "symptom first": (MENDED._replace(report=report("warning", SYMPTOM, CAUSE)), "wrong first causes"),
    "a warning with no fault": (HEALTHY._replace(report=report("warning", SYMPTOM)), "wrong first causes"),
    "a later finding blames a healthy node": (
        MENDED._replace(report=report("warning", CAUSE, "warning net.peer-blocked n1 n3")),
        "wrong first causes",
    ),
    "one fault's code on another's node": (
        MENDED._replace(faults=[NETMASK, PROXY], report=report("warning", "warning net.proxy n1")),
        "wrong first causes",
    ),
    "no remedy, though one exists": (HOPELESS._replace(nodes_possible=3), "failed remedies"),
    "the remedy breaks a healthy site": (HEALTHY._replace(ran_with_remedy=False), "failed remedies"),
    "the remedy gives up a node needlessly": (MENDED._replace(nodes_kept=2), "failed remedies"),
    "other nodes next time": (
        MENDED._replace(second_report=report("warning", f"{CAUSE} n2", SYMPTOM)),
        "unrepeatable findings",
    ),
    "another headline next time": (
        MENDED._replace(second_report=report("warning", SYMPTOM, CAUSE)),
        "unrepeatable findings",
    ),
}


@pytest.mark.parametrize(("facts", "broken"), CASES.values(), ids=CASES)
def test_the_judge(facts, broken):
    facts = facts._replace(second_report=facts.second_report or facts.report)
    assert ", ".join(judge(facts)) == broken


EPHEMERAL, CHOSEN = 61500, 20100
ADDRESSES = {host: [f"{host}.eth", f"{host}.ib", f"{host}::6"] for host in ("login", "n1", "n2", "n3")}


@pytest.mark.parametrize(
    ("is_blocked", "parsl", "dask", "openmpi", "torch"),
    [
        (lambda caller, to, port: False, 3, 3, 3, 3),
        (lambda caller, to, port: to.startswith("login"), 0, 0, 3, 3),
        (lambda caller, to, port: to.startswith("login."), 3, 0, 3, 3),
        (lambda caller, to, port: to.startswith("n"), 3, 0, 0, 0),
        (lambda caller, to, port: to.startswith("n2"), 3, 2, 2, 2),
        (lambda caller, to, port: to in ("login.eth", "n1.ib"), 3, 3, 3, 3),
        (lambda caller, to, port: to in ("n1.eth", "n2.ib"), 3, 2, 2, 2),
        (lambda caller, to, port: caller == "login", 3, 0, 3, 3),
        (lambda caller, to, port: port == EPHEMERAL, 3, 3, 3, 0),
    ],
)
def test_how_many_nodes_some_setting_could_use(is_blocked, parsl, dask, openmpi, torch):
    every = [address for own in ADDRESSES.values() for address in own]
    dials = [(caller, to, port) for caller in ADDRESSES for to in every for port in (EPHEMERAL, CHOSEN)]
    working = {dial for dial in dials if not is_blocked(*dial)}

    def most(name):
        needs = WORKLOADS[name].NEEDS
        return largest_group(needs, ADDRESSES, [EPHEMERAL, *[CHOSEN] * needs.chooses_ports], working)

    assert list(map(most, ("parsl", "dask", "openmpi", "torch"))) == [parsl, dask, openmpi, torch]
