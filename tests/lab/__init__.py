"""Clusters in namespaces, for tests and benchmarks. See docs/testing.md."""

from tests.lab.host import Host
from tests.lab.machine import LabError, Unavailable, wait_until
from tests.lab.network import Lab
from tests.lab.report import Report

__all__ = ["Host", "Lab", "LabError", "Report", "Unavailable", "wait_until"]
