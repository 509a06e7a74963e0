import pytest

from tests.lab.windows import Windows


@pytest.fixture(scope="module")
def site(open_lab):
    """A login host that listens on port 5000, and a Windows node whose counters work."""
    with open_lab() as lab:
        login = lab.host("login", eth0="10.1.0.1/24")
        login.listen(5000)
        windows = Windows(lab.host("w1", eth0="10.1.0.11/24"))
        windows.mend_counters()
        yield login, windows


@pytest.fixture(scope="module")
def windows(site):
    return site[1]
