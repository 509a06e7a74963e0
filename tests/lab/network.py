"""The network lab: hosts in namespaces, on bridges that lead nowhere else."""

import ipaddress
import itertools
import json
import subprocess
import sysconfig
from pathlib import Path

from tests.lab import machine, system
from tests.lab.host import Host
from tests.lab.shell import HOME, KEEPER, UID


class Lab:
    """Use it as a context manager. It has no name and no file on the machine, and dies with its process."""

    launcher = "/opt/lab/bin/lab-ssh {node}"
    needed_in_ci = True

    def __init__(self, *, shared_home=False):
        machine.require_namespaces()
        self.shared_home = shared_home
        self.hosts = {}
        self._bridges = {}
        self._switch_ports = {}
        self._link_numbers = itertools.count(1000)
        unshare = [machine.program("unshare", "util-linux"), "--net", "--mount", "--pid", "--kill-child"]
        self._keeper = subprocess.Popen(
            [*unshare, *KEEPER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._switch = self._answered_pid()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self._keeper.stdin.close()
        for host in self.hosts.values():
            host.reap()
            host.pid = None  # The number may soon be another process's.
        self._keeper.wait()
        self._keeper.stdout.close()

    def host(
        self, name, *, link_local=False, dialback=True, shared_home=None, root="/", commands=(), **interfaces
    ):
        """Adds a host. Each other keyword is an interface, with an address such as "10.1.0.1/24" or a list.

        Interfaces in one subnet share a bridge. With `dialback=False` the project is not installed there.
        `root` is the system whose programs it has; `commands` names the scheduler commands that it keeps.
        """
        if name in self.hosts:
            raise ValueError(f"the lab already has a host {name}")
        interfaces = {interface: parse_addresses(addresses) for interface, addresses in interfaces.items()}
        description = {
            "name": name,
            "user": {"uid": UID, "home": HOME},
            "shared_home": self.shared_home if shared_home is None else shared_home,
            "system": str(root),
            "files": system.plain_files(Path(root)) | {"/etc/hostname": f"{name}\n"},
            "without": system.unwanted_paths(Path(root), commands),
            "exposed": [str(folder) for folder in machine.project_folders()] if dialback else [],
        }
        print(json.dumps(description), file=self._keeper.stdin, flush=True)
        host = Host(name, self._answered_pid(), interfaces)
        for other in self.hosts.values():
            other.learn_of([host])
        self.hosts[name] = host
        host.learn_of(self.hosts.values())
        self._plug_in(host, interfaces, link_local)
        if dialback:
            for command in ("coordinator", "probe-agent"):
                host.path(f"/opt/lab/bin/{command}").symlink_to(Path(sysconfig.get_path("scripts"), command))
        return host

    def router(self, name="router", *, nat=None, **interfaces):
        """Adds a host that forwards. `nat` names the interface whose address leaving packets take.

        Other hosts use it once told to: `n1.route("default", via=router)`.
        """
        if nat is not None and nat not in interfaces:
            raise ValueError(f"nat must name one of the interfaces {list(interfaces)}, not {nat!r}")
        # IPv6 routers look for their neighbours from a link-local address.
        router = self.host(name, link_local=True, dialback=False, **interfaces)
        router.sysctl("net.ipv4.ip_forward", 1)
        router.sysctl("net.ipv6.conf.all.forwarding", 1)
        if nat:
            chain = f'type nat hook postrouting priority 100; oifname "{nat}" masquerade;'
            router.nft(f"table inet translation {{\n chain leaving {{ {chain} }}\n}}")
        return router

    def connect(self, host, interface, address):
        """Gives a host one more interface, which `host.addresses` leaves out."""
        self._plug_in(host, {interface: parse_addresses(address)}, link_local=False)

    def narrow_switch_port(self, host, interface, mtu):
        """Makes the switch lose larger frames to and from this interface, and tell nobody."""
        machine.ip(self._switch, f"link set dev {self._switch_ports[host.name, interface]} mtu {mtu}")
        # Segments that the kernel has yet to cut up would pass any MTU.
        for name, each in self._switch_ports:
            self.hosts[name].ip(f"link set dev {each} gso_max_segs 1")

    def shell_options(self, nodes):
        """The options that send `coordinator run` or `generate` to these hosts, or to a node set."""
        names = nodes if isinstance(nodes, str) else ",".join(map(str, nodes))
        return ["--scheduler", "shell", "--launcher", self.launcher, "--nodes", names, "--dial-timeout", "2"]

    def probe(self, login, nodes, *extra_options, **run_options):
        return login.report("run", *self.shell_options(nodes), *extra_options, **run_options)

    def _answered_pid(self):
        answer = json.loads(self._keeper.stdout.readline().strip() or '{"error": "the keeper died"}')
        if "error" in answer:
            raise machine.LabError(answer["error"])
        return answer["pid"]

    def _plug_in(self, host, interfaces, link_local):
        on_switch, on_host, settle = [], ["link set dev lo up"], []
        for interface, addresses in interfaces.items():
            bridge = self._bridge_for(addresses, on_switch)
            # The kernel is slow to notice the carrier of a pair whose ends have the same index.
            number = next(self._link_numbers)
            self._switch_ports[host.name, interface] = f"v{number}"
            on_switch.append(
                f"link add name v{number} index {number} type veth peer name {interface} netns {host.pid}"
            )
            on_switch.append(f"link set dev v{number} master {bridge} up")
            if not link_local:
                on_host.append(f"link set dev {interface} addrgenmode none")
            for address in addresses:
                on_host.append(
                    f"address add {address} dev {interface}" + (" nodad" if address.version == 6 else "")
                )
            # Asking after a link makes the kernel finish bringing it up.
            on_host += [f"link set dev {interface} up", f"link show dev {interface}"]
            settle += [f"link show dev v{number}", f"link show dev {bridge}"]
        machine.ip(self._switch, *on_switch)
        host.ip(*on_host)
        machine.ip(self._switch, *settle)

    def _bridge_for(self, addresses, commands):
        # Every link has the link-local subnet, so it tells links apart only when there is no other.
        telling = [address for address in addresses if not address.is_link_local] or addresses
        subnets = [address.network for address in telling]
        known = (name for subnet, name in self._bridges.items() if any(map(subnet.overlaps, subnets)))
        bridge = next(known, None)
        if bridge is None:
            number = next(self._link_numbers)
            bridge = f"br{number}"
            commands.append(f"link add name {bridge} index {number} up type bridge mcast_snooping 0")
        self._bridges |= dict.fromkeys(subnets, bridge)
        return bridge


def parse_addresses(addresses):
    addresses = [addresses] if isinstance(addresses, str) else addresses
    if not all("/" in address for address in addresses):
        raise ValueError(f"each address needs a prefix length, such as /24: {addresses}")
    return [ipaddress.ip_interface(address) for address in addresses]
