"""Whether the ports of other services are open to the node. Nothing is sent to them."""

from typing import NamedTuple, Optional, Sequence

from probes.context import Context
from probes.network.dialer import dial_all
from probes.network.records import Dial, Lookup
from probes.network.redial import with_redials


class Target(NamedTuple):
    host: str
    port: int
    role: str = ""  # in the HTCondor pool; empty for one that the user named
    on_login: bool = False  # its host is the login node
    # There, when the run was planned: the addresses that listen on its port. None if that is unknown.
    bound: Optional[Sequence[str]] = None

    @property
    def name(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Settings(NamedTuple):
    targets: Sequence[Target] = ()


class Observation(NamedTuple):
    dials: Sequence[Dial]
    lookups: Sequence[Lookup] = ()


def observe(context: Context) -> Observation:
    targets = [(target.host, target.port) for target in context.plan.settings_of(Settings).targets]
    outcomes = list(dial_all(targets, context.plan.dial_timeout, patient=not context.in_pilot))
    dials = with_redials(context, [each for each in outcomes if isinstance(each, Dial)], "")
    for dial in dials:
        context.log(f"target {dial.host} port {dial.port}: {dial.attempts[-1].error or 'ok'}")
    return Observation(dials, [each for each in outcomes if isinstance(each, Lookup)])
