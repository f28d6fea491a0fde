"""A group never resumes unasked from data that is missing, old or another group's."""

import shutil

import pytest

from e2e.cli.support import environment, run_cli
from e2e.failover.support import wait_whole
from e2e.persistence.data import populate
from e2e.persistence.support import last_increment, limit_file_size
from e2e.recovery.support import (
    AOF,
    PATIENT,
    SNAPSHOTS,
    findings,
    keys_in,
    kill_together,
    set_aside,
    sighting,
    unmount,
    wait_blocked,
    wait_serving,
    write,
)
from harness import OK, Error, eventually


@pytest.fixture
def fleet(lab):
    return lab.fleet(sentinels=1)


def drop(fleet, replica):
    replica.kill()
    fleet.wait_in_sync("g", 1)


@pytest.mark.parametrize("size", [1, 2])
def test_a_start_on_empty_mounts_serves_nothing_and_the_real_directories_return(fleet, size):
    nodes = fleet.create_group("g", size, AOF, **PATIENT)
    write(nodes[0], 1000)
    kill_together(fleet, nodes)
    mounts = [unmount(node) for node in nodes]
    for node in nodes:
        node.start()
    wait_blocked(fleet, "though the group keeps files")
    assert nodes[0].call("GET", "key:1").code == "MASTERDOWN"
    for node, mount in zip(reversed(nodes), reversed(mounts)):
        node.stop()
        mount()
        node.start()
    assert wait_serving(fleet).call("DBSIZE") == 1000
    wait_whole(fleet)
    assert findings(fleet, "possible_loss") == []


def test_a_replica_returns_from_an_empty_mount(fleet):
    primary, replica = fleet.create_group("g", 2, AOF, **PATIENT)
    replica.kill()
    mount = unmount(replica)
    replica.start()
    wait_whole(fleet)
    replica.kill()
    write(primary, 10)
    mount()
    replica.start()
    wait_whole(fleet)
    assert replica.call("DBSIZE") == 10


def test_a_directory_that_a_forced_promotion_left_behind_does_not_take_over(fleet):
    (node,) = fleet.create_group("g", 1, AOF, **PATIENT)
    write(node, 100)
    node.kill()
    mount = unmount(node)
    node.start()
    wait_blocked(fleet, "though the group keeps files")
    fleet.api.post("/groups/g/promote", to=node.address)
    assert wait_serving(fleet).call("SET", "new", 1) == OK
    node.kill()
    mount()
    node.start()
    wait_blocked(fleet, "may be old")


def test_a_group_that_keeps_no_files_resumes_empty_and_says_so(fleet):
    nodes = fleet.create_group("g", 2, **PATIENT)
    write(nodes[0], 10)
    kill_together(fleet, nodes)
    for node in nodes:
        node.start()
    assert wait_serving(fleet).call("DBSIZE") == 0
    assert "all data" in findings(fleet, "possible_loss")[0]["detail"]


def test_a_group_that_had_yet_to_save_does_not_resume_empty(fleet):
    nodes = fleet.create_group("g", 2, SNAPSHOTS, **PATIENT)
    write(nodes[0], 10)
    kill_together(fleet, nodes)
    for node in nodes:
        node.start()
    wait_blocked(fleet, "though the group keeps files")


def test_a_dropped_replica_is_not_promoted_unasked(fleet):
    primary, replica = fleet.create_group("g", 2, AOF, **PATIENT)
    write(primary, 1)
    drop(fleet, replica)
    write(primary, 1000)
    primary.kill()
    mount = unmount(primary)
    primary.start()
    replica.start()
    wait_blocked(fleet, "no node that was in sync has its data")
    primary.kill()
    mount()
    primary.start()
    wait_whole(fleet)
    assert replica.call("DBSIZE") == 1000


def test_the_last_holder_is_removed_only_by_force(fleet):
    primary, replica = fleet.create_group("g", 2, **PATIENT)
    write(primary, 100)
    fleet.api.patch(f"/nodes/{replica.address}", priority=0)
    primary.restart()
    wait_blocked(fleet, "priority 0")
    env = environment(fleet)
    assert "last holder" in run_cli(env, "node", "remove", replica.address, status=1).stderr
    run_cli(env, "node", "remove", replica.address, "--force", "--yes")
    assert wait_serving(fleet).call("DBSIZE") == 0 and findings(fleet, "possible_loss")


@pytest.mark.parametrize("copied", [True, False], ids=["after its copy", "before its copy"])
def test_a_node_from_another_group_never_brings_its_keys(lab, fleet, copied):
    _, mover = fleet.create_group("payroll", 2, SNAPSHOTS, **PATIENT)
    write(fleet.primary("payroll"), 500, "salary")
    for _ in range(2):
        assert eventually(lambda: mover.call("SAVE") == OK)
        fleet.api.wait_job(fleet.api.post("/groups/payroll/switchover"))
        fleet.wait_in_sync("payroll")
    fleet.api.delete(f"/groups/payroll/nodes/{mover.address}")
    (shop,) = fleet.create_group("g", 1, SNAPSHOTS, down_after_ms=60_000)
    write(shop, 5, "order")
    assert eventually(lambda: shop.call("SAVE") == OK)
    copied or shop.freeze()
    fleet.api.post("/groups/g/nodes", address=mover.address, force=True)
    if copied:
        fleet.wait_in_sync("g")
        eventually(lambda: mover.info("persistence")["rdb_changes_since_last_save"] == 0)
    eventually(lambda: mover.info("replication").get("group") == "g")
    kill_together(fleet, [shop, mover])
    mover.start()
    shop.start()
    assert sorted(wait_serving(fleet).call("KEYS", "*")) == [b"order:%d" % number for number in range(5)]
    eventually(lambda: mover.call("DBSIZE") == 5)
    assert [keys_in(lab, path) for path in set_aside(mover)] == [500]


def test_a_group_made_again_under_its_name_is_another_group(fleet):
    first, second = fleet.create_group("g", 2, AOF, **PATIENT)
    write(first, 100, "old")
    fleet.api.delete("/groups/g")
    fresh = fleet.start_node(*AOF)
    fleet.api.post("/groups", name="g", nodes=[fresh.address, second.address], force=True)
    fleet.wait_in_sync("g")
    assert second.call("DBSIZE") == 0 and len(set_aside(second)) == 1


def test_async_prefers_a_restarted_primary_that_is_further_ahead(fleet):
    primary, replica = fleet.create_group("g", 2, AOF, durability="async", **PATIENT)
    write(primary, 10)
    eventually(lambda: replica.call("DBSIZE") == 10)
    fleet.sentinels[0].freeze()
    replica.freeze()
    assert primary.call("CLIENT", "KILL", "TYPE", "replica") == 1
    write(primary, 1500)
    primary.restart()
    replica.thaw()
    fleet.sentinels[0].thaw()
    eventually(lambda: primary.call("DBSIZE") == 1500 and replica.call("DBSIZE") == 1500)
    assert fleet.primary("g") is primary


def test_async_does_not_promote_a_replica_that_was_long_away(fleet):
    primary, replica = fleet.create_group("g", 2, AOF, durability="async", down_after_ms=500)
    replica.freeze()
    eventually(lambda: "long been out of touch" in str(fleet.api.get("/events")))
    assert primary.call("CLIENT", "KILL", "TYPE", "replica") == 1
    write(primary, 1500)
    primary.kill()
    replica.thaw()
    wait_blocked(fleet, "Start the primary")
    primary.start()
    eventually(lambda: replica.call("DBSIZE") == 1500)
    fleet.wait_in_sync("g")
    primary.kill()
    assert fleet.wait_new_primary("g", primary).call("DBSIZE") == 1500


def test_changing_a_group_to_async_makes_no_stale_replica_eligible(fleet):
    primary, replica = fleet.create_group("g", 2, AOF, down_after_ms=500)
    replica.freeze()
    fleet.wait_in_sync("g", 1)
    assert primary.call("CLIENT", "KILL", "TYPE", "replica") == 1
    write(primary, 500)
    primary.kill()
    replica.thaw()
    fleet.api.patch("/groups/g", durability="async", down_after_ms=5000)
    eventually(lambda: replica.info("replication")["durability"] == "async")
    assert isinstance(fleet.sentinels[0].call("SENTINEL", "FAILOVER", "g"), Error)
    primary.start()
    eventually(lambda: primary.call("DBSIZE") == replica.call("DBSIZE") == 500)


def test_a_node_that_lost_only_its_id_takes_its_place_again(fleet):
    (node,) = fleet.create_group("g", 1, AOF, **PATIENT)
    write(node, 100)
    node.kill()
    (node.dir / "redoubt-node.json").unlink()
    node.start()
    assert wait_serving(fleet).call("DBSIZE") == 100


def test_data_that_was_changed_outside_the_group_is_not_the_groups(lab, fleet):
    changed, intact = nodes = fleet.create_group("g", 2, AOF, **PATIENT)
    write(changed, 100)
    kill_together(fleet, nodes)
    identity = (changed.dir / "redoubt-node.json").rename(lab.dir / "identity")
    lone = lab.node(*AOF, "--dir", changed.dir)
    assert lone.pipeline([("FLUSHALL",), ("SET", "stray", 1)]) == [OK, OK]
    lone.kill()
    changed.start()
    eventually(lambda: findings(fleet, "stranger_at_address"))
    changed.kill()
    identity.rename(changed.dir / "redoubt-node.json")
    changed.start()
    wait_blocked(fleet, "may hold newer data")
    intact.start()
    wait_whole(fleet)
    assert changed.call("DBSIZE") == 100 and [keys_in(lab, path) for path in set_aside(changed)] == [1]


def test_writes_that_an_old_copy_of_the_topology_left_behind_are_set_aside_and_declared(lab, fleet):
    primary, stale = fleet.create_group("g", 2, AOF, **PATIENT)
    write(primary, 100)
    sentinel = fleet.sentinels[0]
    copy = shutil.copy(sentinel.dir / "sentinel.state", lab.dir)
    drop(fleet, stale)
    write(primary, 200)
    fleet.clusterd.kill()
    sentinel.kill()
    primary.stop()
    shutil.copy(copy, sentinel.dir)
    sentinel.start()
    stale.start()
    eventually(lambda: stale.call("DBSIZE") == 100)
    primary.start()
    eventually(lambda: primary.call("DBSIZE") == 100)
    assert [keys_in(lab, path) for path in set_aside(primary)] == [200]
    fleet.clusterd.start()
    eventually(lambda: findings(fleet, "possible_loss"))


def test_a_replica_that_would_evict_is_not_promoted_until_it_has_room(fleet):
    primary, replica = fleet.create_group("g", 2, (*AOF, "--maxmemory-policy", "allkeys-lru"), **PATIENT)
    assert replica.call("CONFIG", "SET", "maxmemory", "6mb") == OK
    populate(primary, 10_000, size=1300)
    eventually(lambda: sighting(fleet, replica).get("overfull"))
    assert isinstance(fleet.sentinels[0].call("SENTINEL", "FAILOVER", "g"), Error)
    primary.call("CONFIG", "SET", "shutdown-timeout", 1)
    assert primary.stop() == 0
    wait_blocked(fleet, "too small a maxmemory")
    assert replica.call("CONFIG", "SET", "maxmemory", 0) == OK
    assert wait_serving(fleet).call("DBSIZE") == 10_000


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_replica_with_a_full_disk_is_promoted_last(fleet, end):
    primary, full, healthy = fleet.create_group("g", 3, AOF, **PATIENT)
    write(primary, 500)
    limit_file_size(full, last_increment(full).stat().st_size)
    write(primary, 500)
    eventually(lambda: sighting(fleet, full).get("disk_failing"))
    assert fleet.api.request("POST", "/groups/g/switchover", {"to": full.address}).status == 409
    getattr(primary, end)()
    assert fleet.wait_new_primary("g", primary) is healthy
