"""The faults. Each function causes one, and returns the nodes that it hits and the codes that name it.

A code that is only the fault's symptom is not among them. A fault need not harm the site's workload.
"""

from typing import NamedTuple

from tests.lab import ssh
from tests.probes.network.staging import holds_back, swallows_too_big
from tests.trials.site import address, addresses, dice, interface
from tests.trials.workloads import WITH_WAYS

FAULTS = {}
ONLY_SSH_SHARE = 0.1
BLOCKS = {"drop": "net.dropped", "reset": "net.refused", "prohibit": "net.prohibited"}


class Staged(NamedTuple):
    name: str
    nodes: list[str]
    codes: list[str]


def fault(alters=None, fits=lambda site: True):
    """Two faults that alter the same thing could undo each other, so a site gets only one of them."""

    def register(function):
        FAULTS[function.__name__] = (function, alters or function.__name__, fits)
        return function

    return register


def stage_faults(site, seed):
    if site.workload in WITH_WAYS and dice(seed, "policy").random() < ONLY_SSH_SHARE:
        return [only_ssh_is_open(site, dice(seed, "ssh site"))]
    wanted = dice(seed, "faults").choices(range(4), weights=[15, 50, 23, 12])[0]
    staged = {}
    for name in sorted(FAULTS, key=lambda name: dice(seed, f"order of {name}").random()):
        stage, alters, fits = FAULTS[name]
        if len(staged) < wanted and alters not in staged and fits(site):
            nodes, *codes = stage(site, dice(seed, name))
            staged[alters] = Staged(name, sorted({node.name for node in nodes}), codes)
    return list(staged.values())


def only_ssh_is_open(site, rng):
    """A whole site's policy, which takes the place of other faults. Its nodes may still reach one another."""
    how, codes = some_block(rng)
    site.ssh = rng.choice(["to login", "to login", "to login", "to nodes"])
    servers = [site.login] if site.ssh == "to login" else site.nodes
    for host in servers:
        ssh.start_sshd(host)
    ssh.set_up_user(*servers)
    if site.ssh == "to login":
        ssh.only_ssh_open(site.login, how=how)
    else:
        site.login.block(how=how)
    if rng.random() < 0.75:
        ssh.only_ssh_open(*site.nodes, how=how)
    return Staged("only_ssh_is_open", sorted(node.name for node in site.nodes), list(codes))


def some_nodes(site, rng):
    """One, half of them, or all."""
    return rng.sample(site.nodes, rng.choice([1, len(site.nodes) // 2, len(site.nodes)]))


def some_block(rng):
    """How a firewall stops a connection to the login node, and the codes for that."""
    how = rng.choice(["drop", *BLOCKS])
    return how, (BLOCKS[how], "net.no-working-address")


def all_but(ports):
    return [range(1, ports.start), range(ports.stop, 65536)]


def ends_of(site, nodes):
    """Of two nodes that cannot connect, nothing tells which is at fault."""
    return site.nodes if len(site.nodes) == 2 else nodes


def routed(site):
    return site.routed


def flat(site):
    return not site.routed


def two_networks(site):
    return len(site.networks) == 2


# Firewalls on the way to the login node


@fault()
def login_blocks_an_address(site, rng):
    nodes, (how, codes) = some_nodes(site, rng), some_block(rng)
    site.login.block(nodes, addresses(site.login, rng.choice([0, *site.networks])), how=how)
    return nodes, *codes


@fault()
def login_blocks_nodes(site, rng):
    nodes, (how, codes) = some_nodes(site, rng), some_block(rng)
    site.login.block(None if len(nodes) == len(site.nodes) else nodes, how=how)
    return nodes, *codes


@fault(fits=lambda site: site.ipv6 != "none" and flat(site))
def login_drops_ipv4_alone(site, rng):
    site.login.block(address=[address(site.login, network) for network in site.networks])
    return site.nodes, "net.dropped", "net.no-working-address"


@fault(alters="login ports")
def login_opens_some_ports(site, rng):
    how, codes = some_block(rng)
    site.login.block(ports=all_but(site.open_ports), how=how)
    site.asks_port_range = True
    return site.nodes, "net.port-range", *codes


@fault(alters="login ports")
def login_blocks_high_ports(site, rng):
    how, codes = some_block(rng)
    site.login.block(ports=range(32768, 65536), how=how)
    site.asks_port_range = True
    return site.nodes, "net.port-range", *codes


@fault()
def node_blocks_outbound(site, rng):
    nodes = some_nodes(site, rng)
    for node in nodes:
        node.block_outbound(site.login)
    return nodes, "net.dropped", "net.prohibited", "net.no-working-address"


@fault(fits=routed)
def router_blocks(site, rng):
    nodes, (how, codes) = some_nodes(site, rng), some_block(rng)
    site.router.block_forwarded(nodes, how=how)
    return nodes, *codes


# Firewalls on the way to a node


@fault(alters="node firewall")
def host_firewall(site, rng):
    nodes, how = some_nodes(site, rng), rng.choice(list(BLOCKS))
    for node in nodes:
        node.block(how=how)
    return nodes, "net.inbound-blocked", "net.peer-blocked"


@fault(alters="node firewall")
def nodes_open_some_ports(site, rng):
    for node in site.nodes:
        node.block(ports=all_but(site.open_ports))
    site.asks_port_range = True
    return site.nodes, "net.inbound-blocked", "net.peer-blocked", "net.port-range"


@fault(alters="node firewall")
def nodes_block_login(site, rng):
    nodes = some_nodes(site, rng)
    for node in nodes:
        node.block(site.login)
    return nodes, "net.inbound-blocked"


@fault(alters="node firewall")
def nodes_block_peers_on_a_network(site, rng):
    nodes, network = some_nodes(site, rng), rng.choice(site.networks)
    for node in nodes:
        node.block(site.nodes, addresses(node, network))
    return ends_of(site, nodes), "net.peer-blocked"


# Between the nodes


@fault(alters="node firewall", fits=lambda site: len(site.nodes) > 2)
def split(site, rng):
    """Two racks that cannot reach each other, on one network or on all."""
    rack = rng.sample(site.nodes, len(site.nodes) // 2)
    rest = [node for node in site.nodes if node not in rack]
    networks = rng.choice([[rng.choice(site.networks)], site.networks])
    for node in site.nodes:
        own = [each for network in networks for each in addresses(node, network)]
        node.block(rest if node in rack else rack, own)
    return site.nodes if len(rack) == len(rest) else rack, "net.split" if len(
        rack
    ) > 1 else "net.peer-blocked"


@fault(fits=lambda site: site.workload == "ray")
def first_packets_are_lost(site, rng):
    node = rng.choice(site.nodes)
    holds_back(site.login, node, 2.5)
    site.connect_seconds = 3
    return [node], "net.slow-connect"


@fault()
def lossy_node(site, rng):
    node, network = rng.choice(site.nodes), rng.choice(site.networks)
    rule = f'iifname "{interface(node, network)}" numgen random mod 100 lt 10 drop'
    node.nft(f"table inet loss {{ chain input {{ type filter hook input priority 0; {rule}; }}; }}")
    site.connect_seconds = 3  # for two lost SYNs
    if len(site.networks) == 1:
        site.dispensable.add(node.name)
    return ends_of(site, [node]), "net.loss"


@fault(alters="routes")
def docker_on_all_nodes(site, rng):
    for node in site.nodes:
        node.isolated_interface("docker0", "172.17.0.1/16")
    return site.nodes, "net.shared-bridge"


@fault()
def fabric_down_on_a_node(site, rng):
    """The login node is not on this network."""
    for number, node in enumerate(site.nodes, 21):
        site.fabric[node.name] = f"10.6.0.{number}"
        site.lab.connect(node, "hsn0", f"10.6.0.{number}/24")
    node = rng.choice(site.nodes)
    node.ip("link set dev hsn0 down")
    return [node], "net.link-missing"


@fault(alters="mtu")
def jumbo_frames_but_for_one_port(site, rng):
    narrow, network = rng.choice(site.nodes), rng.choice(site.networks)
    hosts = site.nodes if site.routed and network == 0 else site.hosts
    for host in hosts:
        host.ip(f"link set dev {interface(host, network)} mtu 9000")
        site.lab.narrow_switch_port(host, interface(host, network), 1500 if host is narrow else 9000)
    return ends_of(site, [narrow]), "net.mtu-blackhole"


# Routes and addresses


@fault(alters="routes", fits=routed)
def no_route(site, rng):
    nodes = some_nodes(site, rng)
    for node in nodes:
        node.ip("route delete default")
    return nodes, "net.no-route"


@fault(alters="routes", fits=routed)
def no_route_back(site, rng):
    site.login.ip("route flush root " + site.node_subnet)
    return site.nodes, "net.reverse-path"


@fault(alters="routes", fits=two_networks)
def strict_rp_filter(site, rng):
    nodes = some_nodes(site, rng)
    for node in nodes:
        site.login.route(f"{address(node)}/32", via=address(node, 1))
    strict = rng.choice([[site.login], nodes])
    for host in strict:
        host.sysctl("net.ipv4.conf.all.rp_filter", 1)
    return nodes, "net.reverse-path"


@fault(alters="routes", fits=flat)
def duplicate_address(site, rng):
    nodes, taken = some_nodes(site, rng), address(site.login)
    stranger = site.lab.host("stranger", eth0=f"{taken}/24", dialback=False)
    # Who wins the race to answer ARP is fixed, or the site would not be the same twice.
    for node in site.nodes:
        winner = stranger if node in nodes else site.login
        hardware = winner.read(f"/sys/class/net/{interface(winner)}/address").strip()
        node.ip(f"neighbour replace {taken} lladdr {hardware} dev {interface(node)}")
    return nodes, "net.duplicate-address"


@fault(alters="routes")
def wrong_netmask(site, rng):
    """So wide that the login node seems to be a neighbour, or so narrow that it does not."""
    node, prefix = rng.choice(site.nodes), 8 if site.routed else 28
    where = f"dev {interface(node)}"
    node.ip(f"address delete {address(node)}/24 {where}", f"address add {address(node)}/{prefix} {where}")
    if site.routed:
        node.route(via=site.router)
    return [node], "net.wrong-netmask"


@fault(alters="routes")
def bridge_swallows_the_address(site, rng):
    nodes = some_nodes(site, rng)
    for node in nodes:
        node.isolated_interface("docker0", "10.1.200.1/16" if site.routed else "10.1.0.14/28")
    return nodes, "net.subnet-clash", *["net.shared-bridge"] * (len(nodes) > 1)


@fault(alters="routes")
def login_faces_outwards(site, rng):
    """The default route leaves by an address that the nodes cannot reach. Dask and Ray advertise it."""
    gateway = site.add_router("gateway", eth0="203.0.113.1/24")
    site.lab.connect(site.login, "wan0", "203.0.113.7/24")
    site.login.route(via=gateway.address)
    return site.nodes, "net.no-route"


@fault(alters="mtu")
def narrow_switch_port(site, rng):
    host = rng.choice(site.hosts)
    site.lab.narrow_switch_port(host, interface(host, rng.choice([0, *site.networks])), 1400)
    return site.nodes if host is site.login else [host], "net.mtu-blackhole"


@fault(alters="mtu", fits=routed)
def narrow_router(site, rng):
    site.router.ip(f"link set dev {rng.choice(['up', 'down'])} mtu 1400")
    swallows_too_big(site.router)
    return site.nodes, "net.mtu-blackhole"


# Names


@fault(alters="login name")
def login_name_unknown(site, rng):
    nodes = some_nodes(site, rng)
    for node in nodes:
        node.forgets(site.login)
    return nodes, "dns.unresolved"


@fault(alters="login name")
def login_name_is_loopback(site, rng):
    """On the login node itself, as Debian's installer leaves it, or on nodes that were cloned from it."""
    hosts = rng.choice([[site.login], some_nodes(site, rng)])
    for host in hosts:
        host.resolves(site.login, "127.0.1.1")
    return site.nodes if site.login in hosts else hosts, "dns.loopback"


@fault(alters="login name")
def login_name_is_stale(site, rng):
    nodes = some_nodes(site, rng)
    for node in nodes:
        node.resolves(site.login, "10.1.0.9")
    return nodes, "dns.mismatch"


@fault(alters="node names")
def own_name_is_loopback(site, rng):
    nodes = some_nodes(site, rng)
    for node in nodes:
        node.resolves(node, "127.0.1.1")
    return nodes, "dns.loopback"


@fault(alters="node names")
def nodes_do_not_know_each_other(site, rng):
    for node in site.nodes:
        for other in site.nodes:
            if other is not node:
                node.forgets(other)
    return site.nodes, "dns.unresolved"


# The job's environment


@fault()
def proxy(site, rng):
    nodes = some_nodes(site, rng)
    for node in nodes:
        node.setenv(http_proxy="http://login:3128", https_proxy="http://login:3128", no_proxy=None)
    return nodes, "net.proxy"


@fault()
def setting_names_no_interface(site, rng):
    own = {"openmpi": "OMPI_MCA_btl_tcp_if_include", "torch": "GLOO_SOCKET_IFNAME"}
    for node in site.nodes:
        node.setenv(**{own.get(site.workload, "NCCL_SOCKET_IFNAME"): "bond0"})
    return site.nodes, "env.bad-setting"


@fault(alters="TMPDIR")
def tmpdir_full(site, rng):
    nodes = with_scratch(site, rng, "size=4k,mode=1777")
    for node in nodes:
        node.write("/scratch/left-over", bytes(4096))
    return nodes, "fs.full"


@fault(alters="TMPDIR")
def tmpdir_read_only(site, rng):
    return with_scratch(site, rng, "ro,mode=1777"), "fs.not-writable"


@fault(alters="TMPDIR")
def tmpdir_too_long(site, rng):
    return with_scratch(site, rng, "mode=1777", "/scratch/" + "job." * 22), "fs.tmpdir-too-long"


def with_scratch(site, rng, options, folder="/scratch"):
    nodes = some_nodes(site, rng)
    for node in nodes:
        node.tmpfs(folder, options)
        node.setenv(TMPDIR=folder)
    return nodes
