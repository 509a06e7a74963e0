"""A test's words for a firewall, as nftables rules."""

import ipaddress

VERDICTS = {
    "drop": "drop",
    "reset": "reject with tcp reset",
    "reject": "reject with icmpx type port-unreachable",
    "prohibit": "reject with icmpx type admin-prohibited",
}


def blocking_rules(hook, sources, destinations, ports, how):
    """Rules against new TCP connections. No addresses, or no ports, means any."""
    rules = [f"add chain inet lab {hook} {{ type filter hook {hook} priority 0; }}"]
    for version, family in ((4, "ip"), (6, "ip6")):
        matches = [f"meta nfproto ipv{version}", "tcp flags & (syn | ack) == syn"]
        ends = {"saddr": sources, "daddr": destinations}
        chosen = {end: of_version(version, addresses) for end, addresses in ends.items() if addresses}
        if not all(chosen.values()):
            continue
        matches += [f"{family} {end} {{ {', '.join(addresses)} }}" for end, addresses in chosen.items()]
        if ports is not None:
            matches.append(f"tcp dport {port_set(ports)}")
        # As on real hosts, the firewall lets a host talk to itself.
        matches.append('oifname != "lo"' if hook == "output" else 'iifname != "lo"')
        rules.append(f"add rule inet lab {hook} {' '.join(matches)} {VERDICTS[how]}")
    if len(rules) == 1:
        raise ValueError(f"no packet can go from {sources} to {destinations}")
    return "\n".join(["add table inet lab", *rules])


def of_version(version, addresses):
    return [each for each in addresses if ipaddress.ip_network(each, strict=False).version == version]


def port_set(ports):
    parts = []
    for each in [ports] if isinstance(ports, int | range) else ports:
        if isinstance(each, range) and each.step == 1:
            parts.append(f"{each[0]}-{each[-1]}")
        else:
            parts += map(str, each if isinstance(each, range) else [each])
    return f"{{ {', '.join(parts)} }}"
