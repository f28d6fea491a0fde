"""A node sets data aside before it discards what may be the last copy, and confirms only what it has applied."""

import os
import re
import shutil

import pytest

from e2e.cli.support import environment, run_cli
from e2e.failover.support import wait_whole
from e2e.persistence.data import LIBRARY, run_ok
from e2e.persistence.support import last_increment, limit_file_size, refusal_to_start
from e2e.recovery.support import (
    AOF,
    PATIENT,
    SNAPSHOTS,
    findings,
    keys_in,
    set_aside,
    set_flag,
    wait_blocked,
    wait_serving,
    write,
)
from harness import COPY_AT_ONCE, OK, encode, eventually, run_browser


@pytest.fixture
def fleet(lab):
    return lab.fleet(sentinels=1)


def force_a_stale_replica(fleet):
    """Returns the old primary, stopped with 1,000 keys, and the new one, which has 10."""
    old, new = fleet.create_group("g", 2, AOF, **PATIENT)
    write(old, 10)
    new.kill()
    write(old, 1000)
    old.kill()
    new.start()
    wait_blocked(fleet, "Start the primary")
    fleet.api.post("/groups/g/promote", to=new.address)
    return old, wait_serving(fleet)


def test_what_a_forced_promotion_left_behind_can_be_restored_and_is_named_until_discarded(fleet):
    old, new = force_a_stale_replica(fleet)
    fleet.api.post("/groups/g/acknowledge")
    old.start()
    wait_whole(fleet)
    (path,) = set_aside(old)
    old.restart()
    wait_whole(fleet)
    assert str(path) in eventually(lambda: findings(fleet, "data_set_aside"))[0]["detail"]

    env = environment(fleet)
    (rescue,) = fleet.create_group("rescue", 1)
    run_cli(env, "restore", path, "--group", "rescue")
    assert [node.call("DBSIZE") for node in (rescue, old, new)] == [1000, 10, 10]
    run_cli(env, "node", "discard", old.address, "redoubt-node.json", "--yes", status=1)
    assert old.call("REDOUBT", "DISCARD", path.name).code == "ERR"
    run_cli(env, "node", "discard", old.address, path.name, "--yes")
    assert set_aside(old) == findings(fleet, "data_set_aside") == []


def test_the_console_acknowledges_and_discards(fleet):
    old, _ = force_a_stale_replica(fleet)
    old.start()
    wait_whole(fleet)
    run_browser("loss.js", fleet)
    assert set_aside(old) == []


def test_a_node_that_cannot_set_its_data_aside_stays_out(lab, fleet):
    old, new = force_a_stale_replica(fleet)
    new.freeze()
    old.start()
    limit_file_size(old, 4096)
    old.log_path.write_text("")
    new.thaw()
    assert "cannot be set aside" in eventually(lambda: findings(fleet, "node_cannot_copy"))[0]["detail"]
    assert old.info("keyspace")["db0"].startswith("keys=1000,")
    limit_file_size(old, None)
    wait_whole(fleet)
    assert [keys_in(lab, path) for path in set_aside(old)] == [1000]


def test_a_forced_adoption_sets_functions_aside_too(lab, fleet):
    fleet.create_group("g", 1)
    newcomer = lab.node(env=fleet.env)
    newcomer.call("FUNCTION", "LOAD", LIBRARY)
    fleet.api.post("/groups/g/nodes", address=newcomer.address, force=True)
    fleet.wait_in_sync("g")
    assert b"answer" in set_aside(newcomer)[0].read_bytes()


def test_a_source_that_comes_back_empty_does_not_take_the_last_copy_with_it(lab, fleet):
    source = lab.peer("redis", *COPY_AT_ONCE)
    write(source, 100)
    primary, replica = fleet.start_node(), fleet.start_node()
    fleet.api.post("/groups", name="g", nodes=[primary.address, replica.address], source={"address": source.address})
    eventually(lambda: replica.call("DBSIZE") == 100)
    source.kill()
    assert source.address in eventually(lambda: findings(fleet, "source_link_down"))[0]["summary"]
    source.start()
    eventually(lambda: replica.call("DBSIZE") == 0)
    assert [keys_in(lab, path) for path in set_aside(primary) + set_aside(replica)] == [100]


@pytest.mark.parametrize("was, now", [(b"*3\r\n", b"?3\r\n"), (b"key:50", b"kex:50")], ids=["framing", "contents"])
def test_a_replica_with_a_damaged_aof_sets_it_aside_and_takes_a_copy(fleet, was, now):
    primary, replica = fleet.create_group("g", 2, AOF, **PATIENT)
    write(primary, 100)
    replica.kill()
    damaged = last_increment(replica).read_bytes().replace(was, now, 1)
    last_increment(replica).write_bytes(damaged)
    replica.start()
    wait_whole(fleet)
    assert replica.call("DBSIZE") == 100
    assert damaged in [path.read_bytes() for path in set_aside(replica)[0].glob("appendonlydir/*")]
    replica.restart()
    wait_whole(fleet)
    assert len(set_aside(replica)) == len(eventually(lambda: findings(fleet, "data_set_aside"))) == 1
    fleet.api.delete(f"/nodes/{replica.address}/set-aside/{set_aside(replica)[0].name}")
    assert set_aside(replica) == []


def test_a_command_can_still_be_cut_out_of_an_aof_by_hand(fleet):
    (node,) = fleet.create_group("g", 1, (*AOF, "--aof-timestamp-enabled", "yes"), **PATIENT)
    write(node, 100)
    run_ok(node, [("FLUSHALL",), ("SET", "later", 1)])
    node.kill()
    log = last_increment(node)
    log.write_bytes(log.read_bytes().replace(encode("FLUSHALL"), b""))
    node.start()
    assert wait_serving(fleet).call("DBSIZE") == 101


def test_an_aof_that_returns_from_a_missing_mount_is_set_aside_and_can_be_read(lab, fleet):
    (node,) = fleet.create_group("g", 1, (*AOF, *SNAPSHOTS), **PATIENT)
    write(node, 100)
    node.kill()
    log = (node.dir / "appendonlydir").rename(lab.dir / "unmounted")
    node.start()
    wait_blocked(fleet, "though the group keeps files")
    fleet.api.post("/groups/g/promote", to=node.address)
    assert wait_serving(fleet).stop() == 0
    shutil.rmtree(node.dir / "appendonlydir")
    log.rename(node.dir / "appendonlydir")
    node.start()

    reader = lab.node(*AOF, start=False)
    shutil.copytree(set_aside(node)[0], reader.dir, dirs_exist_ok=True)
    increment = last_increment(reader)
    increment.write_bytes(increment.read_bytes().replace(b"$6\r\nkey:90", b"?6\r\nkey:90"))
    os.truncate(increment, int(re.search(r"at offset (\d+)", refusal_to_start(reader))[1]))
    reader.start()
    assert reader.call("DBSIZE") == 90


def stop_with_a_snapshot_past_the_aof(node):
    """The AOF has 100 keys, and the snapshot 200."""
    write(node, 100)
    assert node.call("CONFIG", "SET", "appendonly", "no") == OK
    write(node, 200)
    assert node.stop() == 0


def test_a_lone_node_that_loads_its_old_aof_keeps_the_later_snapshot(lab):
    node = lab.node(*AOF, *SNAPSHOTS)
    stop_with_a_snapshot_past_the_aof(node)
    for _ in range(2):
        node.start()
        assert node.call("DBSIZE") == 100
        assert node.stop() == 0
    (folder,) = set_aside(node)
    assert keys_in(lab, folder / "dump.rdb") == 200


def test_a_lone_node_keeps_a_snapshot_that_it_saved_without_having_loaded_its_aof(lab):
    node = lab.node(*AOF, *SNAPSHOTS)
    write(node, 100)
    node.kill()
    set_flag(node, "--appendonly", "no")
    node.start()
    write(node, 7, prefix="other")
    assert node.stop() == 0
    set_flag(node, "--appendonly", "yes")
    node.start()
    assert node.call("DBSIZE") == 100
    assert keys_in(lab, set_aside(node)[0] / "dump.rdb") == 7


@pytest.mark.parametrize("mishap", ["none", "damaged AOF", "lost identity"])
def test_a_member_loads_the_snapshot_that_it_saved_after_its_aof_was_switched_off(fleet, mishap):
    (node,) = fleet.create_group("g", 1, (*AOF, *SNAPSHOTS), **PATIENT)
    stop_with_a_snapshot_past_the_aof(node)
    if mishap == "damaged AOF":
        last_increment(node).write_bytes(last_increment(node).read_bytes().replace(b"$6\r\nkey:90", b"?6\r\nkey:90"))
    if mishap == "lost identity":
        (node.dir / "redoubt-node.json").unlink()
    node.start()
    assert wait_serving(fleet).call("DBSIZE") == 200

    write(node, 300)
    node.restart()
    assert wait_serving(fleet).call("DBSIZE") == 300
    assert set_aside(node) == []


def test_the_only_node_leaves_files_that_it_cannot_load_as_they_are(fleet):
    (node,) = fleet.create_group("g", 1, (*AOF, *SNAPSHOTS, "--databases", 16), **PATIENT)
    run_ok(node, [("SELECT", 5), ("SET", "k", "v")])
    node.stop()
    set_flag(node, "--databases", 2)
    node.start()
    wait_blocked(fleet, "DB index is out of range")
    assert node.call("SAVE").code == "ERR" and node.stop() == 0
    set_flag(node, "--databases", 16)
    node.start()
    assert wait_serving(fleet).pipeline([("SELECT", 5), ("GET", "k")]) == [OK, b"v"]
    assert findings(fleet, "possible_loss") == set_aside(node) == []


def shrink(fleet, replicas):
    for replica in replicas:
        set_flag(replica, "--databases", 1)
        replica.restart()
    wait_whole(fleet)


@pytest.mark.parametrize("flush", [[("FLUSHDB",)], [("MULTI",), ("SELECT", 1), ("FLUSHDB",), ("EXEC",)]])
def test_a_replica_that_fails_a_command_takes_a_copy(fleet, flush):
    primary, *replicas = fleet.create_group("g", 3, ("--databases", 16), **PATIENT)
    shrink(fleet, replicas)
    assert primary.call("SET", "orders", "kept") == OK
    run_ok(primary, [("SELECT", 1), *flush])
    wait_whole(fleet)
    primary.kill()
    assert fleet.wait_new_primary("g", primary).call("GET", "orders") == b"kept"
    assert [set_aside(replica) for replica in replicas] == [[], []]


def test_a_replica_that_no_copy_can_help_stays_out_and_says_why(fleet):
    primary, replica = fleet.create_group("g", 2, (*AOF, "--databases", 16), **PATIENT)
    shrink(fleet, [replica])
    run_ok(primary, [("SET", "k", "right"), ("SELECT", 1), ("SET", "k", "wrong")])
    assert primary.info("replication")["in_sync_nodes"] == 1
    eventually(lambda: "`databases` is 1" in str(findings(fleet, "node_cannot_copy")))
    assert replica.call("GET", "k").code == "MASTERDOWN"
    primary.kill()
    replica.restart()
    wait_blocked(fleet, "Start the primary")


def test_a_replica_that_failed_a_command_keeps_its_data_after_a_loss_was_acknowledged(lab, fleet):
    primary, stale, failed = fleet.create_group("g", 3, (*AOF, "--databases", 16), min_in_sync=1, **PATIENT)
    shrink(fleet, [failed])
    stale.kill()
    write(primary, 100)
    run_ok(primary, [("SELECT", 1), ("SET", "k", "elsewhere")])
    eventually(lambda: "`databases` is 1" in str(findings(fleet, "node_cannot_copy")))
    assert failed.stop() == 0
    primary.kill()
    stale.start()
    wait_blocked(fleet, "Start the primary")
    eventually(lambda: fleet.group("g")["nodes"][1]["run_id"] == stale.info("server")["run_id"])
    eventually(lambda: fleet.api.post("/groups/g/promote", to=stale.address))
    fleet.api.post("/groups/g/acknowledge")
    failed.start()
    eventually(lambda: failed.call("DBSIZE") == 0)
    assert [keys_in(lab, path) for path in set_aside(failed)] == [100]
