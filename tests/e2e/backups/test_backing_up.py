import os

import pytest

from e2e.backups.support import (
    CONTINUOUS,
    HOUR,
    SNAPSHOTS,
    archive,
    backups_of,
    events,
    findings,
    fleet_for,
    metric,
    moment,
    now_ms,
    refusal,
    restore,
    second_daemon,
    strings,
    take_backup,
    wait_restorable,
)
from e2e.cluster.support import Shop, fill
from harness import OK, eventually
from harness.background import Background
from harness.cluster import ClusterClient


def test_the_setting_needs_a_destination_and_belongs_to_a_group_or_a_whole_cluster(lab, directory):
    fleet = lab.fleet(sentinels=1)
    Shop(fleet, nodes=1)
    reply = fleet.api.request("PATCH", "/clusters/shop", {"backup": {}})
    assert reply.status == 409 and "backup-to" in reply.json["detail"]
    assert fleet.api.get("/backups")["destination"] is None

    daemon, api = second_daemon(fleet, directory)
    usual = {"every_ms": 24 * HOUR, "keep_ms": 7 * 24 * HOUR, "continuous": True}
    assert api.patch("/clusters/shop", backup={})["backup"] == usual
    assert api.patch("/clusters/shop", backup={"keep_ms": HOUR})["backup"] == usual | {"keep_ms": HOUR}
    assert "part of cluster" in api.request("PATCH", "/groups/a", {"backup": None}).json["detail"]
    assert api.request("PATCH", "/clusters/shop", {"backup": {"every_ms": 0}}).status == 422
    wait_restorable(api, "shop")
    eventually(lambda: "backup_destinations_differ" in findings(fleet.api))
    daemon.kill()
    eventually(lambda: "backups_unattended" in findings(fleet.api))
    assert metric(fleet.api, "backup_up") == 0
    assert fleet.api.patch("/clusters/shop", backup=None)["backup"] is None
    assert not any(code.startswith("backup") for code in findings(fleet.api))


def test_backups_go_on_when_a_group_becomes_a_cluster(lab, directory):
    fleet = fleet_for(lab, directory)
    [node] = fleet.create_group("first", 1, backup=CONTINUOUS)
    node.call("SET", "key", 1)
    before = moment()
    wait_restorable(fleet.api, "first")
    assert fleet.api.post("/clusters", name="shop", groups=["first"])["backup"] == CONTINUOUS
    wait_restorable(fleet.api, "shop")
    assert archive(fleet.api, "first")["restorable"][-1]["to"] >= before


def test_a_schedule_keeps_what_its_moments_need_and_no_more(lab, destination):
    fleet = fleet_for(lab, destination)
    keep = 4000
    [node] = fleet.create_group("shop", 1, backup={"every_ms": 1000, "keep_ms": keep})
    fleet.create_group("shop-2", 1)
    [rescue] = fleet.create_group("rescue", 1)
    others_backup = take_backup(fleet.api, group="shop-2")
    first = eventually(lambda: backups_of(fleet.api, "shop"))[-1]
    with Background(lambda: node.call("SET", "time", now_ms()), rest=0.005):
        eventually(lambda: archive(fleet.api, "shop")["restorable"][0]["from"] > first["at"] + keep, 60)
        assert archive(fleet.api, "shop")["restorable"][0]["from"] <= now_ms() - keep
        fleet.api.patch("/groups/shop", backup={"keep_ms": HOUR})
        at = now_ms() - keep // 2
        restore(fleet.api, "shop", "rescue", at=at)
    assert int(rescue.call("GET", "time")) <= at
    eventually(lambda: destination.objects(first["id"]) == [])
    assert [each["id"] for each in backups_of(fleet.api, "shop-2")] == [others_backup]
    assert events(fleet.api, "backup_taken") and metric(fleet.api, "backup_age_seconds") < 60


def test_the_last_good_backup_outlasts_its_time(lab, directory):
    fleet = fleet_for(lab, directory)
    [node] = fleet.create_group("shop", 1)
    older, newer = (take_backup(fleet.api, group="shop") for _ in range(2))
    directory.write(directory.objects(f"{newer}/0.snapshot")[0], b"")
    node.freeze()  # So that no new backup takes its place.
    fleet.api.patch("/groups/shop", backup=SNAPSHOTS | {"keep_ms": 100})
    eventually(lambda: "backup_damaged" in findings(fleet.api) and archive(fleet.api, "shop")["verified_at"])
    assert {each["id"]: bool(each["damage"]) for each in backups_of(fleet.api, "shop")} == {older: False, newer: True}
    node.thaw()
    take_backup(fleet.api, group="shop")
    eventually(lambda: len(backups_of(fleet.api, "shop")) == 1 and "backup_damaged" not in findings(fleet.api))


def test_a_gap_is_shown_and_a_new_snapshot_ends_it(lab, directory):
    fleet = fleet_for(lab, directory)
    [node] = fleet.create_group("shop", 1, ["--repl-backlog-size", "100kb"], backup=CONTINUOUS)
    [rescue] = fleet.create_group("rescue", 1)
    wait_restorable(fleet.api, "shop")
    fleet.clusterd.kill()
    fill(node, [f"key:{i}" for i in range(1000)], size=1000)
    missed = moment()
    fleet.clusterd.start()
    before, after, *_ = wait_restorable(fleet.api, "shop")
    assert before["to"] < missed < after["from"]
    assert "no cluster daemon was reading it" in events(fleet.api, "backup_gap")[0]["message"]
    assert "nearest moment" in refusal(fleet.api, "shop", "rescue", at=missed)
    restore(fleet.api, "shop", "rescue")
    assert rescue.call("DBSIZE") == 1000


def test_writes_that_the_group_did_not_keep_are_in_no_backup(lab, directory):
    fleet = fleet_for(lab, directory)
    primary, replica = fleet.create_group("shop", 2, backup=CONTINUOUS, min_in_sync=2, down_after_ms=60_000)
    [rescue] = fleet.create_group("rescue", 1)
    primary.call("SET", "kept", 1)
    wait_restorable(fleet.api, "shop")
    replica.freeze()
    with primary.raw() as client:
        # More than the replica's socket holds, so it never gets the end.
        client.send("MSET", "lost", 1, "padding", "x" * 30_000_000)
        eventually(lambda: primary.info("replication")["master_repl_offset"] > 30_000_000)
        during = moment()
        eventually(lambda: archive(fleet.api, "shop")["lag_ms"] > 3000)
        primary.kill()
    replica.thaw()
    fleet.wait_new_primary("shop", primary)
    primary.start()
    wait_restorable(fleet.api, "shop", during)
    restore(fleet.api, "shop", "rescue", at=during)
    assert strings(rescue) == {b"kept": b"1"}


@pytest.mark.parametrize("durability", ["sync", "async"])
def test_writes_that_a_forced_promotion_loses_can_still_be_restored(lab, directory, durability):
    fleet = fleet_for(lab, directory)
    primary, stale = fleet.create_group("shop", 2, ["--appendonly", "yes"], backup=CONTINUOUS, durability=durability)
    [rescue] = fleet.create_group("rescue", 1)
    wait_restorable(fleet.api, "shop")
    primary.pipeline([("SET", "old", 1), ("WAIT", 1, 0)])
    stale.stop()
    fleet.wait_in_sync("shop", 1)
    primary.call("SET", "lost", 1)
    before = moment()
    wait_restorable(fleet.api, "shop", before)
    primary.kill()
    stale.start()
    eventually(lambda: fleet.api.post("/groups/shop/promote", to=stale.address))
    wait_restorable(fleet.api, "shop")
    for at, expected in ((moment(), {b"old"}), (before, {b"old", b"lost"})):
        restore(fleet.api, "shop", "rescue", at=at)
        assert set(strings(rescue)) == expected
        rescue.call("FLUSHALL")


def test_a_destination_that_is_emptied_is_noticed_and_filled_again(lab, directory):
    fleet = fleet_for(lab, directory)
    fleet.create_group("shop", 1, backup=CONTINUOUS)
    eventually(lambda: archive(fleet.api, "shop")["verified_at"])
    directory.root.rename(directory.root.with_name("away"))
    assert "has gone from the destination" in eventually(lambda: events(fleet.api, "backup_damaged"), 60)[-1]["message"]
    wait_restorable(fleet.api, "shop")


def test_snapshots_alone_hold_each_key_once_while_slots_move(lab, directory):
    fleet = fleet_for(lab, directory)
    shop = Shop(fleet, groups="abcdef", nodes=1)
    [rescue] = fleet.create_group("rescue", 1)
    with ClusterClient(shop.nodes) as client:
        assert {client.call("SET", f"key:{i}", i) for i in range(2000)} == {OK}
    with Background(lambda: [shop.move("0-1000", to) for to in "fa"]):
        taken = [take_backup(fleet.api, cluster="shop") for _ in range(10)]
    for backup in taken:
        assert restore(fleet.api, "shop", "rescue", backup=backup)["outcome"]["keys"] == 2000 == rescue.call("DBSIZE")
        rescue.call("FLUSHALL")


def test_a_frozen_store_neither_holds_writes_nor_keeps_a_snapshot_open(lab, bucket):
    fleet = fleet_for(lab, bucket)
    [node] = fleet.create_group("shop", 1, backup=CONTINUOUS)
    [rescue] = fleet.create_group("rescue", 1)
    wait_restorable(fleet.api, "shop")
    bucket.server.freeze()
    for _ in range(25):
        assert set(node.pipeline(("SET", f"key:{i}", os.urandom(1 << 20)) for i in range(20))) == {OK}
    node.call("SET", "last", 1)
    assert fleet.api.wait_job(fleet.api.post("/backups", group="shop"), "failed")["error"]
    assert node.info("stats")["replica_write_holds"] == 0
    assert node.info("memory")["mem_replication_backlog"] < 20 << 20
    if "asan" not in os.getenv("REDOUBT_BIN_DIR", ""):
        assert fleet.clusterd.resident_bytes() < 400 << 20
    eventually(lambda: {"backup_failing", "backup_behind"} <= set(findings(fleet.api)))
    assert metric(fleet.api, "backup_lag_seconds") > 5
    bucket.server.thaw()
    wait_restorable(fleet.api, "shop")
    restore(fleet.api, "shop", "rescue")
    assert rescue.call("DBSIZE") == 21
    eventually(lambda: not any(code.startswith("backup") for code in findings(fleet.api)))


@pytest.mark.parametrize("kind", ["redoubt", "redis"])
def test_a_group_that_follows_a_source_is_backed_up_through_its_cutover(lab, directory, kind):
    fleet = fleet_for(lab, directory)
    source = lab.of_kind(kind, "--repl-diskless-sync-delay", 0)
    primary, _ = fleet.create_group("shop", 2, source={"address": source.address}, backup=CONTINUOUS)
    [rescue] = fleet.create_group("rescue", 1)
    wait_restorable(fleet.api, "shop")
    source.call("SET", "copied", 1)
    eventually(lambda: primary.call("GET", "copied"))
    following = moment()
    fleet.api.post("/groups/shop/cutover")
    primary.call("SET", "own", 1)
    for at, expected in ((moment(), {b"copied", b"own"}), (following, {b"copied"})):
        restore(fleet.api, "shop", "rescue", at=at)
        assert set(strings(rescue)) == expected
        rescue.call("FLUSHALL")
