"""A cluster so large that its nodes are sent changes of the map, by one sentinel, and talk only to their neighbours."""

import json
import threading

import pytest

from harness import OK, Background, eventually

SHARDS = 34


@pytest.fixture(scope="module")
def shards(module_lab):
    fleet = module_lab.fleet()
    groups = {f"g{index:02}": fleet.create_group(f"g{index:02}", 2 if index < 3 else 1) for index in range(SHARDS)}
    fleet.api.post("/clusters", name="shop", groups=list(groups))
    return fleet, groups


def all_name_as_primary(fleet, primary):
    def first_ports(node):
        slots = node.call("CLUSTER", "SLOTS")
        assert isinstance(slots, list), slots  # A node that has just started has no map yet.
        return {owners[2][1] for owners in slots}

    return all(primary.port in first_ports(node) for node in fleet.nodes if node.running)


def saved_view(node):
    return json.loads((node.dir / "redoubt-view.json").read_text())["ViewUpdate"]["view"]


def test_every_node_hears_of_a_failover_and_keeps_it(shards):
    fleet, groups = shards
    old, new = groups["g00"]
    old.kill()
    eventually(lambda: all_name_as_primary(fleet, new))
    eventually(lambda: saved_view(groups["g20"][0])["others"][0]["epoch"] == 2)
    old.start()
    fleet.wait_in_sync("g00")


def test_a_node_that_was_down_catches_up_on_failovers_and_new_shards(shards):
    fleet, groups = shards
    absent = groups["g01"][1]
    absent.stop()
    old, new = groups["g02"]
    old.kill()
    fleet.wait_new_primary("g02", old)
    newcomer = fleet.create_group("newcomer", 1)[0]
    fleet.api.post("/clusters/shop/groups", group="newcomer")
    absent.start()
    eventually(lambda: all_name_as_primary(fleet, new))
    eventually(lambda: f":{newcomer.port}@".encode() in absent.call("CLUSTER", "NODES"))


def test_the_map_spreads_while_the_sentinel_that_sends_it_is_frozen(shards):
    fleet, groups = shards
    fleet.wait_in_sync("g01")
    old, new = groups["g01"]
    fleet.sentinels[1].freeze()
    try:
        old.kill()
        eventually(lambda: all_name_as_primary(fleet, new))
    finally:
        fleet.sentinels[1].thaw()


def test_a_user_reaches_groups_that_are_not_neighbours(shards):
    fleet, groups = shards
    assert groups["g10"][0].call("ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all") == OK
    eventually(lambda: all(b"app" in node.call("ACL", "USERS") for node in fleet.nodes if node.running))


def test_changes_to_other_groups_do_not_hold_up_a_new_cluster(fleet):
    for name in ("busy", "a", "b"):
        fleet.create_group(name, 1)
    churning = threading.Event()

    def churn():
        for count in (1, 2):
            assert fleet.sentinels[0].call("SENTINEL", "SET", "busy", "parallel-syncs", count) == OK
        churning.set()

    with Background(churn), Background(churn), Background(churn):
        assert churning.wait(30)
        fleet.api.post("/clusters", name="shop", groups=["a", "b"])
        tag = fleet.api.request("GET", "/groups/a").headers["ETag"]
        assert fleet.api.request("PATCH", "/groups/a", {"down_after_ms": 2000}, {"If-Match": tag}).status == 200
