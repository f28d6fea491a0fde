import pytest

from e2e.failover.network import Network


@pytest.fixture
def network(lab):
    with Network(lab) as made:
        yield made
