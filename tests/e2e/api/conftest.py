import pytest

from e2e.api.contract import CheckedApi


@pytest.fixture(scope="module")
def shared(module_lab):
    """One fleet for a file's tests, with a group `g` of three that they leave as they found it."""
    fleet = module_lab.fleet(clusterd_flags=["--request-timeout-ms", 1500])
    fleet.api = CheckedApi(fleet)
    fleet.create_group("g", 3, down_after_ms=10_000)
    return fleet


@pytest.fixture
def api(shared):
    return shared.api


@pytest.fixture
def fleet(lab):
    fleet = lab.fleet()
    fleet.api = CheckedApi(fleet)
    return fleet
