"""The part of a plan that concerns the node itself."""

from coordinator.options import Options
from probes.plan import Plan


async def amend(plan: Plan, options: Options, scheduler: str) -> Plan:
    return plan
