"""Swift's coaster workers."""

from coordinator.workloads.base import KERNEL_PORTS, Lines, Manager, Setting, Setup, Workload
from coordinator.workloads.remarks import about_ports, login_of, prelude_as_remark


def settings(setup: Setup) -> Lines:
    login = login_of(setup)
    yield from about_ports(login)
    yield from prelude_as_remark(setup)
    yield "For swift.conf, with your site's name for mysite. In the older sites.xml it is internalhostname."
    if login.address:
        yield Setting(f'site.mysite.execution.options.internalHostName: "{login.host}"')
    else:
        yield "No one address serves all nodes, so leave internalHostName out: each worker tries them all."
    if login.port_range:
        low, high = login.port_range
        yield Setting(f'TCPPortRange: "{low}, {high}"')
        yield f"Swift's launcher reads it from a variable: `export GLOBUS_TCP_PORT_RANGE={low},{high}`"
    else:
        yield "Swift takes only a range, so it will listen on a port that was not tested."


WORKLOAD = Workload("Swift", settings, manager=Manager.ANY, manager_ports=[KERNEL_PORTS])
