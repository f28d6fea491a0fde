import pytest

from e2e.api.contract import CheckedApi


@pytest.fixture
def fleet(lab):
    fleet = lab.fleet()
    fleet.api = CheckedApi(fleet)
    return fleet
