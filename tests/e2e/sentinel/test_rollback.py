"""The topology never goes back, and a forced recovery loses nothing."""

import json
import shutil

import pytest

from e2e.cluster.support import Shop
from e2e.sentinel.etcd import Etcd
from e2e.sentinel.support import TRUST_LOOPBACK, Link, primary_port, voters_of, wait_for_majority
from harness import OK, Error, RestClient, eventually
from harness.cluster import ClusterClient

KEYS = [f"key:{number}" for number in range(300)]
PATIENT = {"down_after_ms": 20_000}
SYNCED = ("--appendonly", "yes", "--appendfsync", "always")


def recover(sentinel, *nodes):
    addresses = [word for node in nodes for word in (node.host, node.port)]
    return sentinel.call("SENTINEL", "VOTER", "RECOVER", "FORCE", *addresses)


def topology_of(fleet, sentinel):
    link = Link(sentinel, fleet.env["REDOUBT_FLEET_SECRET"])
    link.send("Watch", format=2)
    return link.next("TopologyUpdate")["patch"]["changed"]


def version_of(sentinel):
    return sentinel.info()["sentinel_topology_version"]


def settle(fleet):
    """Until the running sentinels agree, and every running node has its view on disk."""

    def settled():
        assert len({version_of(sentinel) for sentinel in fleet.sentinels if sentinel.running}) == 1
        for node in filter(lambda node: node.running, fleet.nodes):
            saved = json.loads((node.dir / "redoubt-view.json").read_text())["ViewUpdate"]["view"]
            assert saved["version"] == node.info("replication").get("topology_version", saved["version"])
        return True

    eventually(settled)


def filled_shop(fleet, nodes=1):
    shop = Shop(fleet, nodes=nodes, node_flags=SYNCED, **PATIENT)
    with ClusterClient(shop.nodes) as client:
        assert {client.call("SET", key, key) for key in KEYS} == {OK}
    return shop


def assert_whole(shop):
    def whole():
        with ClusterClient([node for node in shop.nodes if node.running], timeout=5) as client:
            assert [client.call("GET", key) for key in KEYS] == [key.encode() for key in KEYS]
            return client.call("SET", "after", "the recovery") == OK

    eventually(whole, 60, "every key to be served")


def leave_behind(fleet):
    settle(fleet)
    fleet.sentinels[2].kill()
    return fleet.sentinels[2]


def lose_majority(fleet):
    settle(fleet)
    for sentinel in fleet.sentinels[:2]:
        sentinel.kill()
    fleet.sentinels[2].start()


def copy_directories(lab, fleet):
    settle(fleet)
    return [shutil.copytree(sentinel.dir, lab.directory("copy") / "state") for sentinel in fleet.sentinels]


def restore_directories(sentinels, copies):
    for sentinel in sentinels:
        sentinel.kill()
    for sentinel, copy in zip(sentinels, copies):
        shutil.copy(copy / "sentinel.state", sentinel.dir)
        sentinel.start()


def wait_for_complaint(sentinel, group, text="gone back"):
    eventually(lambda: text in str(sentinel.call("SENTINEL", "CKQUORUM", group)), what=f"CKQUORUM to say {text}")


def codes(fleet):
    return [finding["code"] for finding in fleet.api.get("/health")["findings"]]


@pytest.mark.parametrize("restarted", [False, True], ids=["running", "restarted"])
def test_a_survivor_that_missed_a_move_learns_it_from_the_nodes(lab, restarted):
    fleet = lab.fleet(sentinel_flags=TRUST_LOOPBACK)
    shop = filled_shop(fleet)
    survivor = leave_behind(fleet)
    shop.move("0-8000", "b")
    lose_majority(fleet)
    for node in shop.nodes if restarted else []:
        node.restart()
    assert recover(survivor) == OK
    assert_whole(shop)
    eventually(lambda: shop.owner(0) == "b" and not fleet.api.get("/topology")["stale"])
    shop.move("0-4000", "a")
    assert_whole(shop)


def test_a_survivor_learns_of_shards_groups_and_deletions_that_it_never_heard_of(lab):
    fleet = lab.fleet(sentinel_flags=TRUST_LOOPBACK)
    shop = filled_shop(fleet)
    fleet.create_group("gone", 1)
    survivor = leave_behind(fleet)
    shop.join("c", **PATIENT)
    fleet.api.wait_job(fleet.api.delete(f"{shop.path}/groups/a?force=true"))
    fleet.api.delete("/groups/gone")
    plain = fleet.create_group("plain", 2, min_in_sync=2, down_after_ms=12_345)
    assert plain[0].call("SET", "k", "v") == OK
    before = topology_of(fleet, fleet.sentinels[0])
    lose_majority(fleet)
    fleet.clusterd.restart()
    assert recover(survivor) == OK
    after = topology_of(fleet, survivor)

    def lasting(topology):
        groups = {group["name"]: {**group, "revision": 0, "in_sync": []} for group in topology["groups"]}
        del groups["plain"]["changed"]  # Its replica may be back in sync already, which is a change.
        return groups, topology["clusters"]

    assert lasting(after) == lasting(before)
    assert_whole(shop)
    eventually(lambda: plain[0].call("APPEND", "k", "w") == 2)


def test_a_group_that_nothing_leads_to_is_recovered_by_its_address(lab):
    fleet = lab.fleet(sentinel_flags=TRUST_LOOPBACK)
    survivor = leave_behind(fleet)
    primary, replica = fleet.create_group("g", 2, **PATIENT)
    assert primary.call("SET", "k", "v") == OK
    fleet.clusterd.kill()
    lose_majority(fleet)
    assert recover(survivor) == OK
    assert survivor.call("SENTINEL", "MASTERS") == []
    assert "no node of this fleet answers" in recover(survivor, fleet.sentinels[0]).text
    assert recover(survivor, replica) == OK
    assert eventually(lambda: primary_port(survivor)) == primary.port
    assert primary.call("GET", "k") == b"v"


def test_a_replica_alone_tells_of_a_missed_failover(lab):
    fleet = lab.fleet(sentinel_flags=TRUST_LOOPBACK)
    first, second = fleet.create_group("g", 2, **PATIENT)
    survivor = leave_behind(fleet)
    fleet.api.wait_job(fleet.api.post("/groups/g/switchover"))
    fleet.wait_in_sync("g")
    lose_majority(fleet)
    second.freeze()
    assert recover(survivor) == OK
    second.thaw()
    assert eventually(lambda: primary_port(survivor)) == second.port
    eventually(lambda: second.call("SET", "k", "v") == OK)
    eventually(lambda: first.call("GET", "k") == b"v")


def test_a_setting_that_only_a_silent_group_knew_is_not_undone(lab):
    fleet = lab.fleet(sentinel_flags=TRUST_LOOPBACK)
    (node,) = fleet.create_group("g", 1, node_flags=SYNCED)
    survivor = leave_behind(fleet)
    fleet.api.patch("/groups/g", down_after_ms=12_345)
    eventually(lambda: "12345" in (node.dir / "redoubt-view.json").read_text())
    lose_majority(fleet)
    node.kill()
    assert recover(survivor) == OK
    node.start()
    wait_for_complaint(survivor, "g")
    assert recover(survivor) == OK
    assert topology_of(fleet, survivor)["groups"][0]["settings"]["down_after"] == 12_345


def test_a_node_that_changed_groups_unseen_is_not_taken_back(lab):
    fleet = lab.fleet(sentinel_flags=TRUST_LOOPBACK)
    first, second = fleet.create_group("old", 2, node_flags=SYNCED)
    survivor = leave_behind(fleet)
    fleet.api.delete("/groups/old")
    fleet.api.post("/groups", name="new", nodes=[second.address])
    eventually(lambda: second.call("SET", "k", "v") == OK)
    eventually(lambda: "group" not in first.info("replication"))
    lose_majority(fleet)
    fleet.clusterd.kill()
    for node in (first, second):
        node.kill()
    assert recover(survivor) == OK
    for node in (first, second):
        node.start()
    wait_for_complaint(survivor, "old")
    assert recover(survivor) == OK
    eventually(lambda: second.call("GET", "k") == b"v")
    assert primary_port(survivor, "new") == second.port


def test_nodes_that_were_down_during_the_recovery_drop_nothing_and_are_heard_later(lab):
    fleet = lab.fleet(sentinel_flags=TRUST_LOOPBACK)
    shop = filled_shop(fleet)
    survivor = leave_behind(fleet)
    shop.move("0-8000", "b")
    lose_majority(fleet)
    for node in shop.nodes:
        node.kill()
    assert recover(survivor) == OK
    survivor.wait_for_log("No node answered for these groups: a, b")
    for node in shop.nodes:
        node.start()
    eventually(lambda: "topology_rolled_back" in codes(fleet))
    assert recover(survivor) == OK
    assert_whole(shop)
    eventually(lambda: "topology_rolled_back" not in codes(fleet))


@pytest.mark.parametrize("everything", [False, True], ids=["sentinels", "everything"])
def test_sentinels_that_are_all_restored_from_old_copies_change_nothing_until_they_are_recovered(lab, everything):
    fleet = lab.fleet(sentinel_flags=TRUST_LOOPBACK)
    shop = filled_shop(fleet)
    copies = copy_directories(lab, fleet)
    shop.move("0-8000", "b")
    settle(fleet)
    others = [*shop.nodes, fleet.clusterd] if everything else []
    for process in others:
        process.kill()
    restore_directories(fleet.sentinels, copies)
    for process in others:
        process.start()
    for sentinel in fleet.sentinels:
        wait_for_complaint(sentinel, "a")
    assert "gone back" in fleet.sentinels[1].call("SENTINEL", "SET", "a", "quorum", 1).text
    if everything:
        eventually(lambda: "gone back" in fleet.api.request("GET", "/topology").json["detail"])
    else:
        eventually(lambda: codes(fleet)[0] == "topology_rolled_back")
        assert_whole(shop)
    assert recover(fleet.sentinels[1]) == OK
    wait_for_majority(fleet.sentinels)
    assert len(voters_of(fleet.sentinels[0])) == 3
    assert_whole(shop)
    eventually(lambda: shop.owner(0) == "b" and "topology_rolled_back" not in codes(fleet))


def test_a_restored_topology_that_has_counted_past_a_node_makes_it_drop_nothing(lab):
    fleet = lab.fleet(sentinels=1, sentinel_flags=TRUST_LOOPBACK)
    (sentinel,) = fleet.sentinels
    shop = filled_shop(fleet)
    copies = copy_directories(lab, fleet)
    shop.move("0-8000", "b")
    settle(fleet)
    reached = version_of(sentinel)
    for process in [*shop.nodes, fleet.clusterd]:
        process.kill()
    restore_directories([sentinel], copies)
    wait_for_majority([sentinel])
    while version_of(sentinel) < reached + 5:
        assert sentinel.call("SENTINEL", "SET", "b", "parallel-syncs", version_of(sentinel)) == OK
    for node in shop.nodes:
        node.start()
    shop.groups["b"][0].wait_for_log("Refusing version")
    for group in shop.groups:
        wait_for_complaint(sentinel, group)
    assert recover(sentinel) == OK
    assert_whole(shop)


def test_one_sentinel_that_was_not_restored_puts_the_others_right(lab, fleet):
    fleet.create_group("g", 1)
    copies = copy_directories(lab, fleet)
    fleet.create_group("later", 1)
    settle(fleet)
    restore_directories(fleet.sentinels[:2], copies)
    eventually(lambda: fleet.sentinels[0].call("SENTINEL", "SET", "later", "quorum", 3) == OK)
    for sentinel in fleet.sentinels:
        eventually(lambda: [group["settings"]["quorum"] for group in topology_of(fleet, sentinel)["groups"]] == [0, 3])


@pytest.mark.parametrize("restarted", [False, True], ids=["running", "restarted"])
def test_an_etcd_from_a_snapshot_is_refused_and_put_right(lab, restarted):
    etcd = Etcd(lab)
    fleet = lab.fleet(sentinel_flags=[*etcd.flags, *TRUST_LOOPBACK])
    shop = filled_shop(fleet)
    token = fleet.api.post("/tokens", name="revoked", role="viewer")
    revoked = RestClient(fleet.clusterd.address, token["token"])
    snapshot = etcd.snapshot()
    wait_for_majority(fleet.sentinels)
    eventually(lambda: fleet.api.request("DELETE", "/tokens/revoked").status in (200, 204, 404))
    shop.move("0-8000", "b")
    settle(fleet)
    for sentinel in fleet.sentinels if restarted else []:
        sentinel.kill()
    etcd.restore(snapshot)
    for sentinel in fleet.sentinels if restarted else []:
        sentinel.start()
    for sentinel in fleet.sentinels:
        wait_for_complaint(sentinel, "a")
    eventually(lambda: codes(fleet)[0] == "topology_rolled_back")
    assert_whole(shop)

    assert recover(fleet.sentinels[0]) == OK
    wait_for_majority(fleet.sentinels)
    eventually(lambda: not fleet.api.get("/topology")["stale"])
    assert revoked.request("GET", "/topology").status == 401
    later = RestClient(fleet.clusterd.address, fleet.api.post("/tokens", name="later", role="viewer")["token"])
    assert later.request("GET", "/topology").status == 200
    shop.move("0-4000", "a")
    assert_whole(shop)


def test_a_recovery_is_refused_while_one_side_of_a_move_is_silent(lab):
    fleet = lab.fleet(sentinel_flags=TRUST_LOOPBACK)
    shop = filled_shop(fleet)
    (source,), (target,) = shop.groups.values()
    survivor = leave_behind(fleet)
    shop.start_move("0-8000", "b", max_bytes_per_second=1)
    for node in shop.nodes:
        eventually(lambda: json.loads((node.dir / "redoubt-view.json").read_text())["ViewUpdate"]["view"]["moves"])
    lose_majority(fleet)
    source.kill()
    refusal = recover(survivor)
    assert isinstance(refusal, Error) and "no node of 'a' answers" in refusal.text
    source.start()
    assert recover(survivor) == OK
    assert_whole(shop)
