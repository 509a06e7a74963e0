"""Probes of the paths between a node and the login node."""

from probes.probe import Probe

PROBES = (
    Probe(
        "addresses",
        "Dials every advertised address and name, and checks who answers. Always runs.",
        "One TLS handshake for each address and port; one dial timeout if any is dropped.",
        light=True,
    ),
)
