import pytest

from e2e.api.contract import CheckedApi


@pytest.fixture(scope="module")
def fleet(module_lab):
    """One fleet for a file's tests, each of which makes groups of its own."""
    fleet = module_lab.fleet()
    fleet.api = CheckedApi(fleet)
    return fleet
