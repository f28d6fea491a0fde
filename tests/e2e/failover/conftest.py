import pytest

from harness.network import Network


@pytest.fixture
def network(lab):
    with Network(lab) as made:
        yield made
