"""The lab fixtures and the settings that all tests share."""

import contextlib

import pytest
from hypothesis import HealthCheck, settings

from tests.lab import Condor, Lab, Pbs, Slurm, Torque, Unavailable
from tests.lab.machine import skip_or_fail

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all-faults", action="store_true", help="Inject every fault, not a seeded sample.")


@pytest.hookimpl(tryfirst=True)  # Before -m chooses.
def pytest_collection_modifyitems(items):
    for item in items:
        if "open_lab" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.lab)


@pytest.fixture(scope="session")
def open_lab():
    """For fixtures of any scope: `with open_lab() as lab`, or `with open_lab(Condor) as condor`.

    Unlike a bare `Lab()`, it marks the tests that depend on it, and skips them where it cannot run.
    """

    @contextlib.contextmanager
    def opened(kind=Lab, **options):
        try:
            lab = kind(**options)
        except Unavailable as reason:
            skip_or_fail(reason, needed_in_ci=kind.needed_in_ci)
        with lab:
            yield lab

    return opened


@pytest.fixture
def lab(open_lab):
    with open_lab() as lab:
        yield lab


@pytest.fixture
def condor(open_lab):
    with open_lab(Condor) as cluster:
        yield cluster


@pytest.fixture
def slurm(open_lab):
    with open_lab(Slurm) as cluster:
        yield cluster


@pytest.fixture
def pbs(open_lab):
    with open_lab(Pbs) as cluster:
        yield cluster


@pytest.fixture
def torque(open_lab):
    with open_lab(Torque) as cluster:
        yield cluster
