"""What is unusual at a site and harms nothing. dialback must stay quiet about all of it."""

from tests.probes.network.staging import holds_back
from tests.trials.site import address, dice

ODDITIES = {}


def oddity(chance, fits=lambda site: True):
    def register(function):
        ODDITIES[function.__name__] = (function, chance, fits)
        return function

    return register


def stage_oddities(site, seed):
    """Returns their names."""
    staged = []
    for name, (stage, chance, fits) in ODDITIES.items():
        rng = dice(seed, name)
        if rng.random() < chance and fits(site):
            stage(site, rng)
            staged.append(name)
    return staged


@oddity(0.3)
def docker_on_login(site, rng):
    site.login.isolated_interface("docker0", "172.17.0.1/16")


@oddity(0.3)
def unreachable_public_address(site, rng):
    site.login.isolated_interface("pub0", "198.51.100.7/24")


@oddity(0.5, fits=lambda site: site.ipv6 == "none")
def ipv6_turned_off(site, rng):
    for host in site.hosts:
        host.sysctl("net.ipv6.conf.all.disable_ipv6", 1)


@oddity(0.15)
def hidepid(site, rng):
    for node in site.nodes:
        node.root("mount", "--options=remount,hidepid=2", "/proc")


@oddity(0.06, fits=lambda site: site.workload != "ray")  # for which it is a fault
def slow_to_connect(site, rng):
    holds_back(site.login, rng.choice(site.nodes), 2.5)
    site.connect_seconds = 3


@oddity(0.15, fits=lambda site: len(site.networks) == 2)
def loose_rp_filter_with_asymmetric_routes(site, rng):
    node = rng.choice(site.nodes)
    site.login.route(f"{address(node)}/32", via=address(node, 1))
    for host in site.hosts:
        host.sysctl("net.ipv4.conf.all.rp_filter", 2)


@oddity(0.15)
def proxy_that_exempts_the_site(site, rng):
    for host in site.hosts:
        host.setenv(https_proxy="http://login:3128", no_proxy="*")


@oddity(0.15)
def tmpdir_of_its_own(site, rng):
    for node in site.nodes:
        node.tmpfs("/local")
        node.setenv(TMPDIR="/local")


@oddity(0.1)
def user_asks_about_ports(site, rng):
    site.asks_port_range = True
