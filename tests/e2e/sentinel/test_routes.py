import json

import pytest

from e2e.sentinel.support import start_sentinel, wait_for_majority
from harness import OK, Error, eventually


@pytest.fixture(scope="module")
def fleet(module_lab):
    return module_lab.fleet()


def routes_of(sentinel, *arguments):
    reply = sentinel.call("SENTINEL", "ROUTES", *arguments)
    assert isinstance(reply, list), reply
    return json.loads(reply[3])


def wait_for(connection, name, digest, condition):
    """Follows the routes as a proxy does. A call is already waiting."""

    def next_routes():
        nonlocal digest
        _, _, digest, text = connection.read()
        connection.send("SENTINEL", "ROUTES", name, digest)
        return text and condition(json.loads(text)) and json.loads(text)

    return eventually(next_routes)


def test_a_waiting_call_hears_of_a_failover(fleet):
    nodes = fleet.create_group("g", node_flags=["--availability-zone", "east"], down_after_ms=20_000)
    sentinel = fleet.sentinels[1]
    replicas = [{"address": node.address, "zone": "east", "readable": True} for node in nodes[1:]]
    eventually(lambda: routes_of(sentinel, "g")["groups"][0]["replicas"] == replicas)
    eventually(lambda: routes_of(sentinel, "g")["groups"][0]["primary_zone"])
    with sentinel.raw() as connection:
        sentinel_id, version, digest, text = connection.call("SENTINEL", "ROUTES", "g")
        routes = json.loads(text)
        assert sentinel_id == sentinel.call("SENTINEL", "MYID")
        assert 0 < version <= sentinel.info()["sentinel_topology_version"]
        assert sorted(routes["sentinels"]) == sorted(each.address for each in fleet.sentinels)
        (group,) = routes["groups"]
        assert (group["primary"], group["primary_zone"], group["slots"]) == (nodes[0].address, "east", "0-16383")
        connection.send("SENTINEL", "ROUTES", "g", digest)
        nodes[0].kill()
        after = wait_for(connection, "g", digest, lambda routes: routes["groups"][0]["epoch"] > group["epoch"])
    assert after["groups"][0]["primary"] == fleet.wait_new_primary("g", nodes[0]).address
    assert after["id"] == routes["id"] == group["id"]


def test_a_change_that_moves_no_route_sends_no_map(fleet):
    fleet.create_group("quiet", nodes=1, down_after_ms=20_000)
    sentinel = fleet.sentinels[0]
    eventually(lambda: routes_of(sentinel, "quiet"))
    with sentinel.raw(protocol=3) as connection:
        sentinel_id, version, digest, _ = connection.call("SENTINEL", "ROUTES", "quiet")
        assert sentinel.call("SENTINEL", "SET", "quiet", "parallel-syncs", 3) == OK
        connection.send("SENTINEL", "ROUTES", "quiet", digest)
        assert sentinel.call("SENTINEL", "SET", "quiet", "parallel-syncs", 4) == OK
        heartbeat = connection.read()
        assert heartbeat[1] > version
        assert heartbeat == [sentinel_id, heartbeat[1], digest, None]
    with sentinel.raw() as leaver:
        leaver.send("SENTINEL", "ROUTES", "quiet", digest)
    assert sentinel.call("SENTINEL", "ROUTES", "quiet", digest)[2:] == [digest, None]


def test_a_cluster_is_followed_through_the_drain_and_deletion_of_the_named_group(fleet):
    fleet.create_group("first", nodes=1, down_after_ms=20_000)
    fleet.create_group("second", nodes=1, down_after_ms=20_000)
    sentinel = fleet.sentinels[2]
    lone = eventually(lambda: routes_of(sentinel, "first"))
    fleet.api.post("/clusters", name="shop", groups=["first"])
    eventually(lambda: routes_of(sentinel, "first", "", lone["id"])["cluster"] == "shop")
    cluster = routes_of(sentinel, "shop")
    assert (cluster["spread"], cluster["groups"]) == (False, lone["groups"])
    fleet.api.post("/clusters/shop/groups", group="second")
    fleet.api.wait_job(fleet.api.delete("/clusters/shop/groups/first"))
    eventually(lambda: [group["name"] for group in routes_of(sentinel, "first")["groups"]] == ["second"])
    fleet.api.delete("/groups/first")
    eventually(lambda: sentinel.call("SENTINEL", "ROUTES", "first") == Error('ERR No group or cluster is named "first"'))
    routes = routes_of(sentinel, "first", "", cluster["id"])
    assert routes["spread"]
    assert [(group["name"], group["slots"]) for group in routes["groups"]] == [("second", "0-16383")]


def test_refusals_name_their_cause(lab):
    sentinel = start_sentinel(lab)
    wait_for_majority([sentinel])
    stock = lab.peer("redis")
    assert sentinel.call("SENTINEL", "MONITOR", "old", stock.host, stock.port, 1) == OK
    assert "stock servers" in sentinel.call("SENTINEL", "ROUTES", "old").text
    assert sentinel.call("ACL", "SETUSER", "app", "on", ">secret", "+@all", "-@admin") == OK
    with sentinel.raw() as connection:
        assert connection.call("AUTH", "app", "secret") == OK
        assert connection.call("SENTINEL", "ROUTES", "nobody").code == "NOPERM"
        assert sentinel.call("ACL", "SETUSER", "app", "+sentinel|routes") == OK
        assert connection.call("SENTINEL", "ROUTES", "nobody") == Error('ERR No group or cluster is named "nobody"')
    unfounded = start_sentinel(lab, "--peers", f"127.0.0.1:{lab.port()}")
    assert unfounded.call("SENTINEL", "ROUTES", "old").code == "NOQUORUM"
