"""The web console, in Chromium. The steps and their checks are in tests/browser."""

import pytest

from harness import run_browser

pytestmark = pytest.mark.timeout(600)


def addresses(servers):
    return [server.address for server in servers]


def test_the_topology_page_follows_a_failover_and_marks_stale_data(fleet):
    nodes = fleet.create_group("orders", down_after_ms=5000)
    fleet.api.post("/clusters", name="shop", groups=["orders"])
    run_browser("topology.js", fleet, nodes=addresses(nodes), sentinels=addresses(fleet.sentinels))


def test_an_operators_day(fleet):
    run_browser("day.js", fleet, nodes=addresses(fleet.start_node() for _ in range(6)))
