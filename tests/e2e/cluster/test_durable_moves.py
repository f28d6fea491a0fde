"""A move makes nothing less durable, and what was on disk before it does not undo it."""

import os
import time

import psutil
import pytest

from e2e.cli.support import environment, run_cli
from e2e.cluster.support import Shop, cluster_info, fill, read, stored_keys, wait_phase
from e2e.persistence.support import limit_file_size
from harness import OK, Error, eventually
from harness.cluster import slot_of, tag_in

SNAPSHOTS = ["--save", "3600 1", "--appendonly", "no"]
BY_HAND = ["--save", "", "--appendonly", "no"]
AOF = ["--appendonly", "yes"]
ALWAYS = [*AOF, "--appendfsync", "always"]
TAG = tag_in(100)
KEYS = [key for key in (f"key:{n}" for n in range(1000)) if slot_of(key) < 8192]


def shop_with(lab, flags, nodes=2, sentinel_flags=(), **settings):
    fleet = lab.fleet(sentinels=1, sentinel_flags=sentinel_flags)
    return Shop(fleet, nodes=nodes, node_flags=flags, down_after_ms=10_000, **settings)


def save_everywhere(shop):
    for node in shop.nodes:
        eventually(lambda: node.call("SAVE") == OK)


def kill_and_restart(shop):
    shop.fleet.sentinels[0].freeze()
    for node in shop.nodes:
        node.kill()
    for node in shop.nodes:
        node.start()
    shop.fleet.sentinels[0].thaw()


def wait_serving(shop, group):
    def serving():
        primary = shop.fleet.primary(group)
        assert primary.info("replication")["role"] == "master"
        return primary

    return eventually(serving, 60)


def keys_in_files(lab, node, flags):
    """Starts a lone node on a copy of this one's data files."""
    lone = lab.node(*flags, start=False)
    for path in node.dir.rglob("*"):
        if path.suffix in (".rdb", ".aof", ".manifest") and not path.name.startswith("temp-"):
            copy = lone.dir / path.relative_to(node.dir)
            copy.parent.mkdir(exist_ok=True)
            copy.write_bytes(path.read_bytes())
    lone.start()
    keys = {key.decode() for key in lone.call("KEYS", "*")}
    lone.kill()
    return keys


@pytest.mark.parametrize(
    "flags, durability",
    [(SNAPSHOTS, "sync"), (SNAPSHOTS, "async"), (BY_HAND, "sync"), (AOF, "sync"), (ALWAYS, "sync")],
    ids=["snapshots", "async", "by-hand", "aof", "always"],
)
def test_moved_keys_outlive_every_node(lab, flags, durability):
    shop = shop_with(lab, flags, durability=durability)
    values = fill(shop.groups["a"][0], KEYS)
    save_everywhere(shop)
    shop.api.wait_job(shop.start_move("0-8191", "b"))
    for node in shop.groups["b"]:
        assert keys_in_files(lab, node, flags) == set(KEYS)
    kill_and_restart(shop)
    assert read(wait_serving(shop, "b"), KEYS) == values
    assert wait_serving(shop, "a").call("DBSIZE") == 0


def test_keys_that_were_deleted_elsewhere_do_not_return_with_their_slots(lab):
    shop = shop_with(lab, SNAPSHOTS)
    fill(shop.groups["a"][0], KEYS)
    save_everywhere(shop)
    shop.move("0-8191", "b")
    for node in shop.groups["a"]:
        eventually(lambda: keys_in_files(lab, node, SNAPSHOTS) == set())
    assert set(shop.groups["b"][0].pipeline(("DEL", key) for key in KEYS[1:])) == {1}
    shop.move("0-8191", "a")
    kill_and_restart(shop)
    assert wait_serving(shop, "a").call("KEYS", "*") == [KEYS[0].encode()]
    assert wait_serving(shop, "b").call("DBSIZE") == 0


@pytest.mark.parametrize("victim", [0, 1], ids=["primary", "replica"])
@pytest.mark.parametrize("flags", [SNAPSHOTS, AOF], ids=["snapshot", "AOF"])
def test_a_failing_disk_fails_the_move_with_its_cause(lab, flags, victim):
    shop = shop_with(lab, [*flags, "--rdbcompression", "no"])
    source, failing = shop.groups["a"][0], shop.groups["b"][victim]
    values = fill(source, KEYS, size=1000)
    limit_file_size(failing, 100_000)
    job = shop.api.wait_job(shop.start_move("0-8191", "b"), expect="failed")
    assert f"node {failing.address} of group b cannot write its" in job["error"] and "File too large" in job["error"]
    assert (shop.owner(0), read(source, KEYS)) == ("a", values)

    limit_file_size(failing, None)
    eventually(lambda: failing.info("persistence")["aof_last_write_status"] == "ok")
    shop.move("0-8191", "b")
    assert read(shop.fleet.primary("b"), KEYS) == values


def suspend_a_save(node):
    def caught():
        node.call("BGSAVE")
        (child,) = psutil.Process(node.pid).children()
        child.suspend()
        eventually(lambda: child.status() == psutil.STATUS_STOPPED, 1)
        return child

    return eventually(caught)


def test_a_slow_save_is_progress_and_holds_no_client(lab):
    shop = shop_with(lab, SNAPSHOTS, sentinel_flags=["--move-stall-timeout", 2000])
    source, (target, replica) = shop.groups["a"][0], shop.groups["b"]
    assert target.call("SET", tag_in(9000), os.urandom(20 << 20)) == OK
    values = fill(source, [f"{TAG}early"])
    child = suspend_a_save(replica)
    try:
        job = shop.start_move(100, "b")
        wait_phase(source, "saving")
        overdue = time.monotonic() + 3
        eventually(lambda: cluster_info(source)["cluster_outgoing_move"] != "saving" or time.monotonic() > overdue)
        assert "no progress" not in shop.fleet.sentinels[0].log()
        values |= fill(source, [f"{TAG}late"])
        assert shop.owner(100) == "a"
    finally:
        child.resume()
    shop.finish(job)
    assert read(target, values) == values
    eventually(lambda: keys_in_files(lab, target, SNAPSHOTS) >= set(values))


@pytest.mark.parametrize(
    "flags, settings, cause",
    [
        (ALWAYS, {"durability": "async"}, "group c is async"),
        (AOF, {}, "group c keeps an AOF without `appendfsync always`"),
        (SNAPSHOTS, {}, "group c keeps only snapshots"),
        (BY_HAND, {}, "group c keeps no files"),
    ],
    ids=["async", "everysec", "snapshots", "nothing"],
)
def test_a_weaker_target_needs_force(lab, flags, settings, cause):
    shop = shop_with(lab, ALWAYS, nodes=1)
    shop.join("c", node_flags=flags, down_after_ms=10_000, **settings)
    for method, path, body in [
        ("POST", "/migrations", {"slots": "100", "to": "c"}),
        ("POST", "/rebalance?dry_run=true", {}),
        ("DELETE", "/groups/a", None),
    ]:
        reply = shop.api.request(method, shop.path + path, body)
        assert reply.status == 409 and cause in reply.json["detail"], reply.body
    shop.move(100, "c", force=True)
    shop.move(100, "a")


def test_a_fleet_file_can_give_force(lab, tmp_path):
    shop = shop_with(lab, AOF, nodes=1)
    shop.join("c", down_after_ms=10_000)
    groups = "".join(f"  - {{name: {name}, nodes: ['{nodes[0].address}']}}\n" for name, nodes in shop.groups.items())
    file = tmp_path / "fleet.yaml"
    for force, owners in [("false", {"a", "b"}), ("true", {"b", "c"})]:
        file.write_text(f"groups:\n{groups}clusters:\n  - {{name: shop, groups: [b, c], force: {force}}}\n")
        result = run_cli(environment(shop.fleet), "apply", file, "--yes", status=0 if force == "true" else 1)
        assert ("less durable" in result.stderr) == (force == "false")
        assert {each["group"] for each in shop.api.get(shop.path)["slots"]} == owners


def test_a_replica_replays_what_a_spread_cluster_refuses_its_clients(lab):
    fleet = lab.fleet(sentinels=1)
    primary, replica = fleet.create_group("a", 2, SNAPSHOTS, down_after_ms=3000)
    fleet.create_group("b", 1, SNAPSHOTS, down_after_ms=10_000)
    fleet.api.post("/clusters", name="shop", groups=["a"])
    fleet.api.post("/clusters/shop/groups", group="b")
    fill(primary, ["moved", "copied", TAG])
    replica.stop()
    commands = [("MOVE", "moved", 1), ("COPY", "copied", "copy", "DB", 1), ("SWAPDB", 1, 2)]
    assert primary.pipeline(commands) == [1, 1, OK]
    fleet.api.wait_job(fleet.api.post("/clusters/shop/migrations", slots="100", to="b", force=True))
    copies = primary.info("stats")["sync_full"]
    replica.start()
    fleet.wait_in_sync("a")
    assert replica.info("keyspace") == primary.info("keyspace")
    assert (replica.info("stats")["unexpected_error_replies"], primary.info("stats")["sync_full"]) == (0, copies)
    assert stored_keys(replica, 100) == 0
    assert primary.call("SWAPDB", 1, 2) == Error("ERR SWAPDB is not allowed in cluster mode")
