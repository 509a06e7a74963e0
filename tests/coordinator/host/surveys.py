"""Surveys of made-up nodes."""

from coordinator.diagnosis.survey import Survey
from coordinator.runs.contents import Arrival, Contents
from coordinator.runs.history import History
from coordinator.runs.records import FORMAT, Login, Node, Run
from probes.codec import encode
from probes.host import system
from probes.host.account import Account
from probes.host.limits import Limit
from probes.network import addresses
from probes.network.records import LocalAddress
from probes.plan import Plan
from probes.result import Result

USUAL = system.Platform("rhel 9.4", "5.14", "x86_64", "2.34", "Epyc", "avx avx2")


def node(name, *, kind="", pilot=False, address="10.1.0.9", prefix=24, limits=(), **platform):
    soft = {what: Limit(value, value) for what, value in dict(limits).items()}
    observations = {
        "system": system.Observation(USUAL._replace(**platform), "3.9.1", Account(1000, "a"), soft),
        "addresses": addresses.Observation(
            (), local=[LocalAddress("eth0", address, prefix)] if address else []
        ),
    }
    result = Result("run", name, f"job-{name}", name, name, 0, 0, encode(observations))
    return Node(name, name, kind=kind, pilot=pilot), Arrival(result, 0, 0, ("network",))


def survey_of(*nodes):
    plan = Plan("run", (), (), "", (), 10, 30)
    run = Run(FORMAT, 0, 0, "slurm", Login("login", "a"), plan, [each for each, _ in nodes], (), 60)
    return Survey(Contents(run, History(run), [arrival for _, arrival in nodes], [], []))
