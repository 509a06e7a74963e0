"""What the settings of several workloads say alike."""

from collections.abc import Sequence

from coordinator.workloads.base import Lines, LoginEnd, Setting, Setup, Tunnel
from probes.text import listing

MAX_LISTED = 6


def login_of(setup: Setup) -> LoginEnd:
    assert setup.login, "a workload with a manager is always told where that should listen"
    return setup.login


def tunnel_of(setup: Setup) -> Tunnel:
    assert setup.tunnel, "settings for a tunnel are asked for only with one"
    return setup.tunnel


def dictionary(options: Sequence[str]) -> Lines:
    return map(Setting, ("settings = dict(", *(f"    {option}," for option in options), ")"))


def ports_text(numbers: Sequence[int]) -> str:
    if len(numbers) > MAX_LISTED:
        return f"{len(numbers)} tested ports from {numbers[0]} to {numbers[-1]}"
    return f"port {numbers[0]}" if len(numbers) == 1 else f"ports {listing(numbers)}"


def about_listening(login: LoginEnd) -> Lines:
    if not login.interface:
        yield (
            f"{login.address} is on no interface that the run recorded. This tool listens on the address "
            "that it is given, which fails if that is a NAT gateway's."
        )
    elif not login.by_interface:
        yield (
            "The address is literal, as its interface may stand for another. It holds for this login node "
            f"({login.hostname}) only."
        )


def about_ports(login: LoginEnd) -> Lines:
    if login.port_range is None:
        yield (
            f"Seen to pass: {ports_text(login.ports_tested)}, and no range. "
            "To test one: `coordinator run --port-range LO-HI`"
        )
        return
    low, high = login.port_range
    tested = sum(low <= port <= high for port in login.ports_tested)
    if tested > high - low:
        yield f"Every port of {low}-{high} passed."
    else:
        yield f"Of the {high - low + 1:,} ports {low}-{high}, a sample of {tested} was tested, and passed."


def about_node_ports(setup: Setup) -> Lines:
    if span := setup.nodes.port_range:
        yield f"The nodes were reached only on ports of {span[0]}-{span[1]}, so they must listen there."


def shell_prelude(setup: Setup) -> Lines:
    yield from map(Setting, setup.prelude.splitlines())


def prelude_as_remark(setup: Setup) -> Lines:
    if setup.prelude:
        yield f"Add this to the job script, before the worker starts:\n{setup.prelude}"
