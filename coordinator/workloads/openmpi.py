"""Open MPI's TCP transport, and the connections of its launcher."""

from coordinator.workloads.base import Lines, Peers, Setting, Setup, Workload
from coordinator.workloads.remarks import about_node_ports, shell_prelude

LAUNCHER_PORTS = 4
_EXCLUDE_INSTEAD = """\
for part in btl oob; do
    if env -u OMPI_MCA_btl_tcp_if_include -u OMPI_MCA_oob_tcp_if_include \\
        ompi_info --parsable --level 9 --param $part tcp | grep -Eq '_tcp_if_exclude:source:(file|env)'; then
        unset "OMPI_MCA_${{part}}_tcp_if_include"
        export "OMPI_MCA_${{part}}_tcp_if_exclude={others}"
    fi
done"""


def settings(setup: Setup) -> Lines:
    nodes = setup.nodes
    if not nodes.subnets:
        yield "The run does not show which interface the nodes should use."
        return
    yield from shell_prelude(setup)
    value = nodes.interface or ",".join(nodes.subnets)
    yield "For the ranks' TCP transport, and for mpirun's own connections in Open MPI 4 and 5."
    for name in ("OMPI_MCA_btl_tcp_if", "OMPI_MCA_oob_tcp_if", "PRTE_MCA_prte_if"):
        yield Setting(f"export {name}_include={value}")
    if nodes.one_address_each and not nodes.names_clash:
        yield "Open MPI refuses an include where the site has set an exclude; there, exclude the others."
        yield from map(Setting, _EXCLUDE_INSTEAD.format(others=",".join(nodes.other_interfaces)).splitlines())
    yield from about_node_ports(setup)
    if nodes.port_range:
        low, high = nodes.port_range
        first_for_ranks = low + min(LAUNCHER_PORTS, (high - low + 1) // 2)
        yield "mpirun listens on every port that it is given, so the ranks get others: one each."
        yield Setting(f"export OMPI_MCA_oob_tcp_dynamic_ipv4_ports={low}-{first_for_ranks - 1}")
        yield Setting(f"export OMPI_MCA_btl_tcp_port_min_v4={first_for_ranks}")
        yield Setting(f"export OMPI_MCA_btl_tcp_port_range_v4={high - first_for_ranks + 1}")


WORKLOAD = Workload(
    "Open MPI",
    settings,
    peers=Peers.EVERY,
    takes_node_ports=True,
    ipv6=False,  # as it is usually built
    variables=("OMPI_", "PRTE_"),
)
