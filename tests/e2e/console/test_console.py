"""The web console, in Chromium. The steps and their checks are in tests/browser."""

import pytest

from e2e.history.support import lose_audit_entries
from e2e.zones.support import A, B, C
from harness import OK, RestClient, eventually, run_browser

pytestmark = pytest.mark.timeout(600)


def addresses(servers):
    return [server.address for server in servers]


def test_the_topology_page_follows_a_failover_and_marks_stale_data(fleet):
    nodes = fleet.create_group("orders", down_after_ms=5000)
    fleet.api.post("/clusters", name="shop", groups=["orders"])
    run_browser("topology.js", fleet, nodes=addresses(nodes), sentinels=addresses(fleet.sentinels))


def test_an_operators_day(fleet):
    run_browser("day.js", fleet, nodes=addresses(fleet.start_node() for _ in range(6)))


def test_hosts_are_pictured_and_groups_are_placed_drained_and_repaired(lab):
    fleet = lab.fleet(sentinels=[A, B, C])
    zones = ["a", "b", "<i>c</i> & 100%"]
    for machine, zone in zip((A, B, C), zones):
        for _ in range(5):
            fleet.start_spare(zone=zone, on=machine)
    doomed = fleet.start_spare(host="db-4", zone="a")
    spares = [doomed, fleet.start_spare(host="db-4", zone="a")]
    eventually(lambda: [each["state"] for each in fleet.api.get("/spares")["items"]] == ["ready"] * 17)
    fleet.api.post("/groups", name="gone", nodes=[doomed.address])
    assert doomed.call("SET", "k", "v") == OK
    fleet.api.delete("/groups/gone")
    run_browser("hosts.js", fleet, first=A.host, fourth="db-4", zones=zones, spares=addresses(spares))


def test_a_group_with_punctuation_in_its_name_can_be_opened_and_edited(lab):
    fleet = lab.fleet(sentinels=1)
    node, name = fleet.start_node(), "eu:orders@1"  # A sentinel takes more names than the API does.
    assert fleet.sentinels[0].call("SENTINEL", "MONITOR", name, node.host, node.port, 1) == OK
    eventually(lambda: node.call("DBSIZE") == 0 and fleet.primary(name))
    run_browser("group.js", fleet, name=name)


def test_a_groups_page_lists_its_proxies(lab):
    fleet = lab.fleet(sentinels=1)
    [primary] = fleet.create_group("orders", 1)
    proxy = fleet.start_proxy("orders")
    run_browser("proxies.js", fleet, primary=primary.address, proxy=proxy.address, pid=proxy.pid)


def test_the_history_is_filtered_and_says_what_is_missing(lab):
    fleet = lab.fleet(sentinels=1)
    lose_audit_entries(fleet)
    fleet.create_group("kept", 1)
    fleet.create_group("gone", 2)
    deployer = RestClient(fleet.clusterd.address, fleet.api.post("/tokens", name="deployer", role="admin")["token"])
    deployer.wait_job(deployer.post("/groups/gone/switchover"))
    for _ in range(3):
        deployer.patch("/groups/kept", down_after_ms=4000)
    fleet.api.delete("/groups/gone")
    run_browser("history.js", fleet)


def test_the_console_works_over_https(lab):
    certs = lab.certificates()
    fleet = lab.fleet(sentinels=1, tls=certs)
    fleet.create_group("orders", 1)
    run_browser("https.js", fleet, certificate=str(certs.dir / "redoubt.crt"))
