import pytest

from harness.hosts import Host


@pytest.fixture
def new_host(network):
    return lambda name, **settings: Host(network, name, {f"{file}.conf": lines for file, lines in settings.items()})
