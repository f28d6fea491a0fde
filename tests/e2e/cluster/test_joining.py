"""Writes that arrive while a group that was found empty joins a cluster."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from e2e.cluster.support import Shop
from e2e.sentinel.support import Link
from harness import OK, Error, eventually
from harness.cluster import ClusterClient, tag_in

KEY = tag_in(100)


@pytest.fixture
def fleet(lab):
    return lab.fleet(sentinels=1)


def hold_write(connection):
    """Whether a write, which stays sent, is held. One that runs is undone in the same step."""
    connection.send("EVAL", "redis.call('SET', KEYS[1], 1) return redis.call('DEL', KEYS[1])", 1, KEY)
    try:
        assert connection.read() == 1
    except TimeoutError:
        return True
    return False


@pytest.mark.parametrize("route", ["create", "add"])
def test_a_write_between_the_check_and_the_change_is_redirected(fleet, route):
    owner = Shop(fleet, ["a"], 1).nodes[0] if route == "add" else fleet.create_group("a", 1)[0]
    joiner = fleet.create_group("b", 1, down_after_ms=60_000)[0]
    fleet.sentinels[0].freeze()
    with ThreadPoolExecutor() as pool, joiner.raw(timeout=0.3) as client:
        if route == "add":
            joined = pool.submit(fleet.api.post, "/clusters/shop/groups", group="b")
        else:
            joined = pool.submit(fleet.api.post, "/clusters", name="shop", groups=["a", "b"])
        try:
            eventually(lambda: hold_write(client), 10)
            assert joiner.call("GET", KEY) is None
        finally:
            fleet.sentinels[0].thaw()
        joined.result()
        assert eventually(client.read) == Error(f"MOVED 100 {owner.address}")


def test_a_group_that_is_written_to_meanwhile_gets_every_slot(fleet):
    slow, written = (fleet.create_group(name, 1, down_after_ms=60_000)[0] for name in "ab")
    slow.freeze()
    with ThreadPoolExecutor() as pool:
        made = pool.submit(fleet.api.post, "/clusters", name="shop", groups=["a", "b"])
        try:
            eventually(lambda: "cmdstat_cluster|readiness" in written.info("commandstats"), 3)
            assert written.call("SET", KEY, "acknowledged") == OK
        finally:
            slow.thaw()
        assert [each["group"] for each in made.result()["slots"]] == ["b"]
    with ClusterClient([slow]) as client:
        assert client.call("GET", KEY) == b"acknowledged"


def test_a_seal_that_leads_nowhere_is_lifted_through_the_topology(fleet):
    node = fleet.create_group("g", 1)[0]
    version = fleet.api.get("/topology")["version"]
    assert "only the cluster daemon" in node.call("CLUSTER", "SEAL", 1, version).text
    link = Link(node, fleet.env["REDOUBT_FLEET_SECRET"])
    link.send("RunCommand", arguments=["CLUSTER", "SEAL", "1", str(version)])
    assert link.next("CommandReply")["resp"] in ("+SEALED\r\n", {"hex": b"+SEALED\r\n".hex()})
    assert node.call("SET", KEY, "v") == OK
    assert node.info("replication")["topology_version"] > version


def test_groups_with_names_that_only_a_sentinel_gives_can_form_a_cluster(fleet):
    names = ["app:eu", "app@us", "a" * 100]
    for name in names:
        node = fleet.start_node()
        assert fleet.sentinels[0].call("SENTINEL", "MONITOR", name, node.host, node.port, 1) == OK
        eventually(lambda: node.call("DBSIZE") == 0 and fleet.primary(name))
    fleet.api.post("/clusters", name="shop", groups=names[:2])
    fleet.api.post("/clusters/shop/groups", group=names[2])
    fleet.api.wait_job(fleet.api.post("/clusters/shop/migrations", slots="0-100", to=names[2]))
    assert {each["group"] for each in fleet.api.get("/clusters/shop")["slots"]} == set(names)
