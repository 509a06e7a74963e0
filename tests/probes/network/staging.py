"""Network faults that take more than one line of the lab's to stage."""

DIALS_ONLY = ("--probes", "addresses")


def holds_back(host, source, seconds, verdict="drop", each="ip saddr . tcp sport", hook="input"):
    """Stops every connection from `source` for its first seconds, or with each="ip saddr" all at first."""
    host.nft(f"""
        table ip holding_{source} {{
            set known {{ typeof {each}; flags dynamic, timeout; timeout 5m; }}
            set young {{ typeof {each}; flags dynamic, timeout; timeout {int(seconds * 1000)}ms; }}
            chain {hook} {{
                type filter hook {hook} priority -1;
                ip saddr != {source.address} accept
                meta l4proto tcp {each} != @known add @known {{ {each} }} add @young {{ {each} }}
                meta l4proto tcp {each} @young {verdict}
            }}
        }}""")


def diverts(node, address, to):
    """From this node the address leads to another host."""
    node.nft(f"""
        table ip diversion {{
            chain output {{ type nat hook output priority -100; ip daddr {address} dnat to {to}; }}
        }}""")


def swallows_too_big(router):
    router.nft("""
        table inet black_hole {
            chain output {
                type filter hook output priority 0;
                icmp type destination-unreachable drop
                icmpv6 type packet-too-big drop
            }
        }""")


def serve(host, script, *arguments):
    """Starts a Python script, and waits for its first line."""
    server = host.start("python3", "-IS", "-c", script, *arguments)
    assert server.stdout.readline(), server.stderr.read()
    return server


def said(finding):
    return "\n".join(item["text"] for item in finding["evidence"])


def alarms(report, node=None):
    return report.codes("error", node) | report.codes("warning", node)
