"""Aliases for names. A value is kept only if it is on a list here; anything else gets a number."""

import ipaddress
import re
from collections import Counter
from collections.abc import Iterable

from agent.findings.causes import BY_CODE
from coordinator import nodesets
from probes.catalog import PROBES
from probes.job.environment import CANARIES, HARMLESS
from probes.job.job_settings import VARIABLES

# The same at every site.
COMMON_WORDS = frozenset(
    {
        *("", "127.0.0.1", "127.0.1.1", "::1", "localhost"),
        *("/", "/tmp", "/var/tmp", "/dev/shm", "/proc", "/sys/fs/cgroup"),
        *(*HARMLESS, "PYTHONHOME", "PYTHONPATH", "LD_PRELOAD", "LC_ALL"),
        *("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "no_proxy", "NO_PROXY"),
        *("route", "export", "-v", "-V", "environment", "getenv", "--export", "inherited"),
        *("ok", "lost", "changed", "varies", "refused", "not sent"),
        *("address", "outcome", "nodes", "untested"),
        *("KRB5CCNAME", "X509_USER_PROXY", "BEARER_TOKEN_FILE", "GPU", "driver", "ranks"),
        *BY_CODE,
        *CANARIES,
        *VARIABLES,
        *PROBES,
    }
)
# The names that kernels and drivers give. Not enx..., which holds a MAC address.
_COMMON_INTERFACE = re.compile(
    r"lo|(eth|em|ib|hsn|bond|br|docker|virbr|tun|opa|ipogif|eno)\d{1,5}"
    r"|(en|ib)(P\d{1,3})?(p\d{1,3})?s\d{1,2}(f\d)?(np\d)?"
)
_ENDPOINT = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<host>[^:/\s]+)):(?P<port>\d{1,5})")


class Aliases:
    """One value has one alias, wherever it appears. Aliases are counted, so none can be traced back."""

    def __init__(self) -> None:
        self._given: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def reserve(self, value: str, kind: str) -> str:
        if value not in self._given:
            self._counts[kind] += 1
            self._given[value] = f"{kind}{self._counts[kind]}"
        return self._given[value]

    def reserve_nodes(self, names: Iterable[str]) -> None:
        """In their own order, so that a rack of failing nodes still folds into one range."""
        for name in sorted(set(names), key=lambda name: (nodesets.natural_order(name), name)):
            self.node(name)

    def node(self, name: str) -> str:
        return self.reserve(name, "node")

    def interface(self, name: str) -> str:
        return name if not name or _COMMON_INTERFACE.fullmatch(name) else self.reserve(name, "interface")

    def host(self, host: str) -> str:
        return host if host in COMMON_WORDS else self.reserve(host, _kind_of_address(host) or "host")

    def word(self, text: str) -> str:
        """For a value of unknown kind, such as a finding's subject."""
        if text in self._given or text in COMMON_WORDS:
            return self._given.get(text, text)
        if kind := _kind_of_address(text):
            return self.reserve(text, kind)
        if endpoint := _ENDPOINT.fullmatch(text):
            return f"{self.host(endpoint['v6'] or endpoint['host'])}:{endpoint['port']}"
        return self.reserve(text, "path" if "/" in text else "name")


def _kind_of_address(text: str) -> str:
    """Such as "private-ip": the kind is often the diagnosis."""
    try:
        address = ipaddress.ip_address(text.partition("%")[0])
    except ValueError:
        return ""
    kinds = {
        "loopback": address.is_loopback,
        "link-local": address.is_link_local,
        "public": address.is_global,
    }
    kind = next((name for name, fits in kinds.items() if fits), "private")
    return f"{kind}-v6-ip" if address.version == 6 else f"{kind}-ip"
