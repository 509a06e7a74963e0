"""Probes of the node itself."""

from typing import Tuple

from probes.probe import Probe

PROBES: Tuple[Probe, ...] = ()
