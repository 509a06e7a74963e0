"""A host of a lab: its network, the faults that a test can give it, and dialback's commands on it."""

import ipaddress
import uuid

from tests.lab import firewall, machine
from tests.lab.report import Report
from tests.lab.shell import HOME, Shell

LISTENER = """
import socket, sys
server = socket.create_server(("::", int(sys.argv[1])), family=socket.AF_INET6, dualstack_ipv6=True)
print(flush=True)
while True:
    try:
        with server.accept()[0] as connection:
            connection.sendall(sys.argv[2].encode())
    except OSError:
        pass
"""
DIALLER = """
import errno, socket, sys
try:
    socket.create_connection((sys.argv[1], int(sys.argv[2])), float(sys.argv[3]))
    print("ok")
except socket.timeout:
    print("timeout")
except socket.gaierror:
    print("unresolved")
except OSError as error:
    print(errno.errorcode[error.errno])
"""


class Host(Shell):
    def __init__(self, name, pid, interfaces):
        super().__init__(name, pid)
        self.interfaces = interfaces
        self._own_names = set()

    def __str__(self):
        return self.name

    def __repr__(self):
        return f"<Host {self.name}>"

    @property
    def addresses(self):
        return [str(address.ip) for addresses in self.interfaces.values() for address in addresses]

    @property
    def address(self):
        return self.addresses[0]

    def block(self, source=None, address=None, ports=None, how="drop"):
        """Stops new inbound TCP connections from `source` to our `address`.

        Each of the two is a host, an address, a subnet or a list of them. `ports` is a number, a range or a
        list of them. `how` is "drop", "reset", "reject" or "prohibit".
        """
        self._block("input", source, address, ports, how)

    def block_outbound(self, to=None, address=None, ports=None, how="drop"):
        """Like `block`, for connections that this host makes to a host or to an `address`."""
        self._block("output", None, address or to, ports, how)

    def block_forwarded(self, source=None, address=None, ports=None, how="drop"):
        """Like `block`, for connections that pass through this router."""
        self._block("forward", source, address, ports, how)

    def unblock(self):
        """Undoes every `block`."""
        self.nft("add table inet lab; delete table inet lab")

    def _block(self, hook, source, destination, ports, how):
        self.nft(firewall.blocking_rules(hook, addresses_of(source), addresses_of(destination), ports, how))

    def nft(self, rules):
        machine.in_network_of(self.pid, [machine.program("nft", "nftables"), "-f", "-"], rules + "\n")

    def ip(self, *commands):
        """Runs ip(8) commands, such as "link set eth0 mtu 1400"."""
        machine.ip(self.pid, *commands)

    def sysctl(self, name, value):
        """Sets one of the kernel's network settings, the only ones that a host has to itself."""
        self.root("tee", "/proc/sys/" + name.replace(".", "/"), input=str(value))

    def route(self, destination="default", via=None, *, kind="unicast"):
        """Routes a subnet via an address or a router, or as "unreachable", "prohibit" or "blackhole"."""
        if isinstance(via, Host):
            via = self._neighbouring_address(via, version=6 if ":" in destination else 4)
        self.ip(f"route replace {kind} {destination}" + (f" via {via}" if via else ""))

    def _neighbouring_address(self, router, version):
        ours = [address.network for addresses in self.interfaces.values() for address in addresses]
        for address in map(ipaddress.ip_address, router.addresses):
            if address.version == version and any(address in network for network in ours):
                return address
        raise ValueError(f"{self} and {router} share no IPv{version} subnet")

    def isolated_interface(self, name, address):
        """An interface that leads nowhere, like docker0."""
        self.ip(
            f"link add name {name} type bridge",
            f"link set dev {name} addrgenmode none",
            f"address add {address} dev {name}",
            f"link set dev {name} up",
        )

    def resolves(self, name, *addresses):
        """On this host alone, makes a name lead to these addresses."""
        name = str(name)
        self._own_names.add(name)
        kept = [line for line in self.read("/etc/hosts").splitlines() if name not in line.split()[1:]]
        self.write("/etc/hosts", "\n".join(kept + [f"{address} {name}" for address in addresses]) + "\n")

    def forgets(self, name):
        self.resolves(name)

    def learn_of(self, hosts):
        lines = [
            f"{host.address} {host}\n"
            for host in hosts
            if host.addresses and host.name not in self._own_names
        ]
        with self.path("/etc/hosts").open("a") as table:
            table.writelines(lines)

    def uses_dns(self, *servers, timeout=5):
        """Asks these servers for the names that /etc/hosts lacks. By default a host asks none."""
        self.write(
            "/etc/nsswitch.conf", self.read("/etc/nsswitch.conf").replace("hosts: files", "hosts: files dns")
        )
        lines = [f"nameserver {server}" for server in servers] + [f"options timeout:{timeout} attempts:1"]
        self.write("/etc/resolv.conf", "\n".join(lines) + "\n")

    def listen(self, port, greeting=""):
        """Starts a stranger's TCP server on every address, which greets and hangs up."""
        server = self.start("python3", "-IS", "-c", LISTENER, port, greeting, root=True)
        if not server.stdout.readline():
            raise machine.LabError(f"{self} cannot listen on port {port}: {server.stderr.read()}")
        return server

    def dial(self, address, port, timeout=1):
        """What a plain connect gives: "ok", "timeout", "unresolved", or a name such as "ECONNREFUSED"."""
        return self.run("python3", "-IS", "-c", DIALLER, address, port, timeout, check=True).stdout.strip()

    def coordinator(self, *arguments, **options):
        return self.run("coordinator", *arguments, **options)

    def report(self, command, *arguments, **options):
        """Runs `coordinator COMMAND --format json`. A `run` gets a fresh folder unless it names one."""
        arguments = [str(argument) for argument in arguments]
        if command == "run" and "--dir" not in arguments:
            arguments += ["--dir", f"{HOME}/run-{uuid.uuid4().hex[:8]}"]
        if "--format" not in arguments:
            arguments += ["--format", "json"]
        if "--dir" in arguments:
            folder = arguments[arguments.index("--dir") + 1]
        else:
            folder = arguments[0] if command in ("report", "resume") and arguments[0][0] != "-" else None
        return Report(self.coordinator(command, *arguments, **options), self, folder)


def addresses_of(where):
    if where is None:
        return []
    if isinstance(where, Host):
        return where.addresses
    if isinstance(where, str):
        return [where]
    if not where:
        raise ValueError("an empty list of hosts would block everyone")
    return [address for each in where for address in addresses_of(each)]
