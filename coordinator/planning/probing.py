"""The plan that agents get: which probes, and with what settings."""

import difflib
from collections.abc import Sequence

from coordinator.errors import BadInput
from coordinator.options import Options
from coordinator.planning import environment, host, network
from coordinator.runs.folder import RunFolder
from probes.catalog import PROBES
from probes.plan import Address, Plan

ALWAYS = "addresses"  # it finds the way home
SPARE_TIME = 20.0  # beyond the dial timeout, before a probe counts as hung


async def plan_of(
    options: Options, scheduler: str, run: str, addresses: Sequence[Address], folder: RunFolder
) -> Plan:
    """Still without its certificate and token."""
    plan = Plan(
        run=run,
        addresses=addresses,
        ports=(),
        certificate="",
        probes=chosen_probes(options),
        dial_timeout=options.dial_timeout,
        time_limit=options.dial_timeout + SPARE_TIME,
        inbox=str(folder.inbox),
    )
    for family in (network, host):
        plan = await family.amend(plan, options, scheduler)
    return plan


def in_order(plan: Plan) -> Plan:
    return plan._replace(probes=[name for name in PROBES if name in plan.probes])


def chosen_probes(options: Options) -> list[str]:
    chosen = {ALWAYS, environment.PROBE} if environment.is_asked_for(options) else {ALWAYS}
    for name in options.named_probes:
        if name == "default":
            chosen.update(probe.name for probe in PROBES.values() if probe.default)
        elif name in PROBES:
            chosen.add(name)
        else:
            near = "".join(f" Did you mean {word}?" for word in difflib.get_close_matches(name, PROBES, 1))
            raise BadInput(f"--probes: there is no probe {name!r}.{near} `coordinator probes` lists them.")
    return [name for name in PROBES if name in chosen]
