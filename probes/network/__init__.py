"""Probes of the paths between a node and the login node."""

from probes.probe import ANYWHERE, Probe

PROBES = (
    Probe(
        "addresses",
        "Connects to every address and name of the login node, and checks who answers. Always runs.",
        "One TLS handshake for each address and port; one dial timeout if any is dropped.",
        light=True,
        platforms=ANYWHERE,
    ),
    Probe(
        "hello",
        "Compares clocks with the login node, and looks for NAT.",
        "One connection to the collector, which inbound shares.",
        light=True,
        platforms=ANYWHERE,
    ),
    Probe(
        "peers",
        "Tests links to nodes that run at the same time, on every network. If named, also loss and speed.",
        "All pairs up to 64 nodes, a few partners beyond; up to 5 s for peers, and 7 s if blocked.",
        routes=["/v1/meet"],
        platforms=ANYWHERE,
    ),
    Probe(
        "inbound",
        "Has the login node connect to a listener on the node, on every network between them.",
        "One connection for each; up to 5 s if any is dropped.",
        routes=["/v1/dial-back"],
        platforms=ANYWHERE,
    ),
    Probe(
        "mtu",
        "Sends a full-sized packet each way, and finds the largest that passes.",
        "One connection for each working address, up to 3; some seconds if packets are lost.",
        routes=["/v1/echo"],
    ),
    Probe("proxy", "Reads http_proxy, no_proxy and the like.", "No traffic.", light=True, platforms=ANYWHERE),
    Probe(
        "targets",
        "Connects to each --target, and on HTCondor the pool's collector and schedd.",
        "One connection for each, on which nothing is sent.",
        light=True,
        option="--target HOST:PORT",
        platforms=ANYWHERE,
    ),
    Probe(
        "ports",
        "Finds the open part of the range, and whether the node can listen in it. Runs with --port-range.",
        "No traffic if the sampled ports pass; otherwise up to some hundred connections, with no data.",
        default=False,
        option="--port-range LO-HI",
        routes=["/v1/open-ports"],
        platforms=ANYWHERE,
    ),
    Probe(
        "idle",
        "Keeps a connection idle, to see if a firewall cuts it. Runs with --idle-hold.",
        "One connection, and the job lasts as long as the hold.",
        default=False,
        option="--idle-hold TIME",
        routes=["/v1/hold"],
        platforms=ANYWHERE,
    ),
    Probe(
        "via_proxy",
        "Where no address works, asks the job's own proxy to connect to the login node.",
        "Up to 12 connections to the proxy.",
        default=False,
    ),
    Probe(
        "tunnel",
        "Opens an ssh tunnel from the node to the login node, or else the other way, with your own keys.",
        "One or two ssh logins for each node, and more if sshd is busy.",
        default=False,
    ),
)
