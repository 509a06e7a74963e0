import pytest


@pytest.fixture
def hosts(lab):
    names = ("login", "n1", "n2", "n3")
    return [lab.host(name, eth0=f"10.1.0.{number}/24") for number, name in enumerate(names, 1)]
