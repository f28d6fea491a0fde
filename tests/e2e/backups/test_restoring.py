import pytest

from e2e.backups.support import (
    CONTINUOUS,
    SNAPSHOTS,
    archive,
    events,
    fleet_for,
    moment,
    now_ms,
    refusal,
    restore,
    second_daemon,
    start_restore,
    strings,
    take_backup,
    wait_restorable,
)
from e2e.cluster.support import Shop, fill
from harness import OK, Error, eventually
from harness.cluster import ClusterClient

LIBRARY = "#!lua name=greetings\nredis.register_function('hello', function() return 'hi' end)"


@pytest.fixture
def fleet(lab, directory):
    return fleet_for(lab, directory)


@pytest.fixture
def shop(fleet):
    primary, _ = fleet.create_group("shop", 2, backup=CONTINUOUS)
    primary.call("SET", "old", 1)
    take_backup(fleet.api, group="shop")
    wait_restorable(fleet.api, "shop")
    return primary


@pytest.fixture
def rescue(fleet):
    return fleet.create_group("rescue", 1)[0]


def test_a_flush_is_an_event_and_the_moment_before_it_has_every_write(fleet, shop, rescue):
    shop.call("ACL", "SETUSER", "intern", "on", ">x", "~*", "+@all")
    shop.pipeline([("AUTH", "intern", "x"), ("CLIENT", "SETNAME", "laptop"), ("SET", "new", 2), ("FLUSHALL",)])
    [flush] = eventually(lambda: events(fleet.api, "flushed"))
    assert (flush["actor"], flush["group"]) == ("intern", "shop")
    assert "(laptop), removed 2 keys of group shop with FLUSHALL" in flush["message"]
    restore(fleet.api, "shop", "rescue", at=flush["at"] - 1)
    assert strings(rescue) == {b"old": b"1", b"new": b"2"}
    rescue.call("FLUSHALL")
    restore(fleet.api, "shop", "rescue", at=flush["at"])
    assert strings(rescue) == {}


def test_every_kind_of_value_and_definition_comes_back(fleet, shop, rescue):
    def write(suffix):
        replies = shop.pipeline(
            [
                ("RPUSH", f"list{suffix}", 3, 1, 2),
                ("SORT", f"list{suffix}", "GET", "ol*", "GET", "#", "STORE", f"sorted{suffix}"),
                ("SADD", f"set{suffix}", "a", "b", "c"),
                ("SPOP", f"set{suffix}"),
                ("ZADD", f"zset{suffix}", 1.5, "a"),
                ("HSET", f"hash{suffix}", "f", 1, "g", 2),
                ("HEXPIRE", f"hash{suffix}", 5000, "FIELDS", 1, "f"),
                ("XADD", f"stream{suffix}", "*", "f", "v"),
                ("XGROUP", "CREATE", f"stream{suffix}", "readers", 0),
                ("BF.ADD", f"bloom{suffix}", "a"),
                ("VADD", f"vectors{suffix}", "VALUES", 2, 1, 0, "a"),
                ("SET", f"big{suffix}", b"\xff\x00" * 1_500_000, "EX", 5000),
            ]
        )
        assert not any(isinstance(reply, Error) for reply in replies), replies

    def dump(node):
        return {key: (node.call("DUMP", key), node.call("PEXPIRETIME", key)) for key in node.call("KEYS", "*")}

    write(":before")
    take_backup(fleet.api, group="shop")
    write(":after")
    shop.call("RENAME", "zset:before", "renamed")
    shop.call("FUNCTION", "LOAD", LIBRARY)
    shop.call("FT.CREATE", "numbers", "PREFIX", 1, "hash", "SCHEMA", "g", "NUMERIC")
    shop.pipeline([("SELECT", 3), ("SET", "elsewhere", 3), ("SWAPDB", 3, 4)])
    expected, at = dump(shop), moment()
    shop.call("FLUSHALL")
    restore(fleet.api, "shop", "rescue", at=at)
    assert dump(rescue) == expected
    assert (strings(rescue, 3), strings(rescue, 4)) == ({}, {b"elsewhere": b"3"})
    assert rescue.call("FCALL", "hello", 0) == b"hi"
    assert rescue.call("FT._LIST") == [b"numbers"]


def test_a_key_whose_time_was_extended_stays_and_one_that_has_expired_since_is_left_out(fleet, shop, rescue):
    deadline = now_ms() + 6000
    shop.pipeline([("SET", "extended", 1, "PXAT", deadline), ("SET", "brief", 1, "PXAT", deadline)])
    take_backup(fleet.api, group="shop")
    assert shop.call("PERSIST", "extended") == 1
    at = moment()
    eventually(lambda: now_ms() > deadline)
    job = restore(fleet.api, "shop", "rescue", at=at)
    assert set(strings(rescue)) == {b"old", b"extended"}
    assert (job["outcome"]["keys"], job["outcome"]["expired"]) == (2, 1)


def test_a_pattern_copies_keys_into_a_live_group_and_replaces_none_unless_asked(fleet, shop):
    shop.call("MSET", "{cart}:1", "a", "{cart}:2", "b", "user:1", "c")
    at = moment()
    shop.pipeline([("DEL", "{cart}:1", "user:1"), ("SET", "{cart}:2", "newer")])
    assert "is not empty" in refusal(fleet.api, "shop", "shop", at=at)
    outcome = restore(fleet.api, "shop", "shop", at=at, match="{cart}:*")["outcome"]
    assert (outcome["keys"], outcome["existing"]) == (1, 1)
    assert strings(shop) == {b"old": b"1", b"{cart}:1": b"a", b"{cart}:2": b"newer"}
    restore(fleet.api, "shop", "shop", at=at, match="{cart}:*", replace=True)
    assert strings(shop) == {b"old": b"1", b"{cart}:1": b"a", b"{cart}:2": b"b"}


def test_a_moment_that_cannot_be_served_is_refused_with_the_nearest(fleet, shop, rescue):
    first = archive(fleet.api, "shop")["restorable"][0]["from"]
    assert f"({first})" in refusal(fleet.api, "shop", "rescue", at=first - 1)
    assert "nearest moment" in refusal(fleet.api, "shop", "rescue", at=now_ms() + 60_000)
    assert "no backup of shoe" in refusal(fleet.api, "shoe", "rescue")
    assert "no backup nothing" in refusal(fleet.api, "shop", "rescue", backup="nothing")
    assert "cannot be made" in refusal(fleet.api, "shop", "absent")
    assert "replace goes with match" in refusal(fleet.api, "shop", "rescue", replace=True)
    assert rescue.call("DBSIZE") == 0 and fleet.api.get("/jobs?kind=restore")["items"] == []


def test_a_group_goes_into_a_cluster_though_its_commands_span_slots(fleet, shop):
    wide = Shop(fleet, nodes=1, name="wide")
    values = fill(shop, [f"key:{i}" for i in range(200)])
    shop.pipeline([("RENAME", "old", "moved"), ("COPY", "moved", "copied")])
    restore(fleet.api, "shop", "wide", at=moment())
    with ClusterClient(wide.nodes) as client:
        assert {key: client.call("GET", key) for key in values} == values
        assert [client.call("GET", key) for key in ("old", "moved", "copied")] == [None, b"1", b"1"]
    assert all(0 < node.call("DBSIZE") < 200 for node in wide.nodes)


@pytest.mark.parametrize("in_snapshot", [True, False])
def test_a_cluster_refuses_keys_of_another_database(fleet, shop, in_snapshot):
    wide = Shop(fleet, nodes=1, name="wide")
    shop.pipeline([("SELECT", 2), ("SET", "elsewhere", 1)])
    if in_snapshot:
        take_backup(fleet.api, group="shop")
    error = restore(fleet.api, "shop", "wide", "failed", at=moment())["error"]
    assert "database 2" in error
    assert sum(node.call("DBSIZE") for node in wide.nodes) == (0 if "Nothing was written" in error else 1)
    assert "Nothing was written" in error or not in_snapshot


def test_the_destination_alone_makes_a_cluster_of_spares_in_a_new_fleet(lab, destination):
    key = {"REDOUBT_BACKUP_KEY": "a key of more than sixteen characters"}
    old = fleet_for(lab, destination, env=key)
    shop = Shop(old, nodes=1)
    old.api.patch("/clusters/shop/settings", settings={"maxmemory": "300mb", "notify-keyspace-events": "Ex"})
    old.api.patch("/clusters/shop", backup=CONTINUOUS)
    wait_restorable(old.api, "shop")
    with ClusterClient(shop.nodes) as client:
        assert {client.call("SET", f"key:{i}", "plain-to-see") for i in range(100)} == {OK}
    shop.nodes[0].call("ACL", "SETUSER", "default", ">secret")
    eventually(lambda: isinstance(shop.nodes[1].call("PING"), Error))
    backup = take_backup(old.api, cluster="shop")
    for process in [old.clusterd, *old.sentinels, *old.nodes]:
        process.kill()
    assert not any(b"plain-to-see" in destination.read(name) for name in destination.objects())

    new = fleet_for(lab, destination, env=key)
    spares = [new.start_spare(host=host) for host in "abc"]
    eventually(lambda: len(new.api.get("/spares")["items"]) == 3)
    assert archive(new.api, "shop")["present"] is False
    assert [group["name"] for group in new.api.get(f"/backups/{backup}")["fleet"]["topology"]["groups"]] == ["a", "b"]
    restore(new.api, "shop", "shop", shards=3)
    assert all(spare.call("DBSIZE").code == "NOAUTH" for spare in spares)
    assert sum(spare.pipeline([("AUTH", "secret"), ("DBSIZE",)])[1] for spare in spares) == 100
    stored = new.api.get("/clusters/shop/settings")["stored"]
    assert (int(stored["maxmemory"]), set(stored["notify-keyspace-events"])) == (200 << 20, set("Ex"))


def test_a_name_that_has_been_used_twice_is_told_apart_by_the_moment(lab, directory, fleet, shop):
    then = moment()
    wait_restorable(fleet.api, "shop", then)
    rebuilt = fleet_for(lab, directory)
    [empty] = rebuilt.create_group("shop", 1, backup=CONTINUOUS)
    eventually(lambda: sum(bool(each["restorable"]) for each in rebuilt.api.get("/backups")["archives"]) == 2)
    assert "Name one by its id" in refusal(rebuilt.api, "shop", "shop")
    assert restore(rebuilt.api, "shop", "shop", at=moment())["outcome"]["keys"] == 0
    restore(rebuilt.api, "shop", "shop", at=then)
    assert strings(empty) == {b"old": b"1"}


def test_users_are_those_of_the_moment_whichever_shard_they_were_changed_on(fleet, rescue):
    shop = Shop(fleet, nodes=1)
    shop.call("SET", "key", 1)
    shop.nodes[0].call("ACL", "SETUSER", "former", "on", ">x", "+@all")
    fleet.api.patch("/clusters/shop", backup=CONTINUOUS)
    wait_restorable(fleet.api, "shop")
    shop.nodes[0].call("ACL", "DELUSER", "former")
    shop.nodes[1].call("ACL", "SETUSER", "default", ">secret")
    users = [("AUTH", "secret"), ("ACL", "USERS")]
    for node in shop.nodes:
        eventually(lambda: node.pipeline(users) == [OK, [b"default"]] and isinstance(node.call("PING"), Error))
    restore(fleet.api, "shop", "rescue", at=moment())
    assert rescue.call("GET", "key").code == "NOAUTH"
    assert rescue.pipeline([*users, ("GET", "key")]) == [OK, [b"default"], b"1"]


def test_a_target_keeps_the_users_that_it_was_given(fleet, shop, rescue):
    shop.call("ACL", "SETUSER", "former", "on", ">x", "+@all")
    backup = take_backup(fleet.api, group="shop")
    rescue.call("ACL", "SETUSER", "present", "on", ">y", "+@all")
    restore(fleet.api, "shop", "rescue", backup=backup)
    assert rescue.call("ACL", "USERS") == [b"default", b"present"]


def test_protected_data_goes_into_an_open_target_with_other_users_only_if_asked(fleet, shop, rescue):
    shop.call("ACL", "SETUSER", "default", ">secret")
    backup = take_backup(fleet.api, group="shop")
    rescue.call("ACL", "SETUSER", "present", "on", ">y", "+@all")
    assert "lets anyone in" in refusal(fleet.api, "shop", "rescue", backup=backup)
    restore(fleet.api, "shop", "rescue", backup=backup, users=True)
    assert rescue.call("DBSIZE").code == "NOAUTH"


def test_the_latest_moment_holds_what_was_written_before_the_request(fleet, shop, rescue):
    shop.call("SET", "just now", 1)
    restore(fleet.api, "shop", "rescue")
    assert rescue.call("GET", "just now") == b"1"


def test_a_flush_of_the_target_fails_the_job(fleet, shop, rescue):
    backup = take_backup(fleet.api, group="shop")
    assert rescue.call("CLIENT", "PAUSE", 120_000, "WRITE") == OK
    job = start_restore(fleet.api, "shop", "rescue", backup=backup, users=False)
    # By then the restore has taken its first look at the target, and waits with its first keys.
    eventually(lambda: b"cmd=msetnx" in rescue.call("CLIENT", "LIST"))
    assert rescue.pipeline([("CLIENT", "UNPAUSE"), ("FLUSHALL",)]) == [OK, OK]
    assert "was flushed during the restore" in fleet.api.wait_job(job, "failed")["error"]


def test_a_full_group_fits_one_with_the_same_limit(fleet, shop, rescue):
    for group in ("shop", "rescue"):
        fleet.api.patch(f"/groups/{group}/settings", settings={"maxmemory": "12mb"})
    assert shop.pipeline(("SET", f"key:{i}", "x" * 100) for i in range(120_000))[-1].code == "OOM"
    restore(fleet.api, "shop", "rescue", at=moment())
    assert rescue.call("DBSIZE") == shop.call("DBSIZE")


def test_a_target_that_is_too_small_fails_the_job(fleet, shop, rescue):
    fill(shop, [f"key:{i}" for i in range(3000)], size=10_000)
    backup = take_backup(fleet.api, group="shop")
    fleet.api.patch("/groups/rescue/settings", settings={"maxmemory": "10mb"})
    assert "OOM" in restore(fleet.api, "shop", "rescue", "failed", backup=backup)["error"]
    rescue.call("FLUSHALL")
    fleet.api.patch("/groups/rescue/settings", settings={"maxmemory-policy": "allkeys-lru"}, force=True)
    assert "evicted" in restore(fleet.api, "shop", "rescue", "failed", backup=backup)["error"]


@pytest.mark.parametrize("durability", ["sync", "async"])
def test_a_restore_survives_a_failover_of_its_target_and_the_death_of_its_daemon(fleet, directory, durability):
    [source] = fleet.create_group("shop", 1, backup=SNAPSHOTS)
    keys = 20_000
    fill(source, [f"key:{i}" for i in range(keys)], size=2000)
    backup = take_backup(fleet.api, group="shop")
    primary, *_ = nodes = fleet.create_group("rescue", 3, durability=durability)
    _, other_api = second_daemon(fleet, directory)
    # Each primary in turn stops taking writes partway, so that the faults come in the middle.
    assert {node.call("CLIENT", "PAUSE", 120_000, "WRITE") for node in nodes} == {OK}
    job = start_restore(fleet.api, "shop", "rescue", backup=backup, users=False)
    eventually(lambda: other_api.get(f"/jobs/{job['id']}")["progress"]["bytes_done"] > 0)
    assert primary.pipeline([("CLIENT", "UNPAUSE"), ("PING",)])[0] == OK
    eventually(lambda: primary.call("DBSIZE") > 0)
    primary.kill()
    primary = fleet.wait_new_primary("rescue", primary)
    fleet.clusterd.kill()
    assert primary.call("CLIENT", "UNPAUSE") == OK
    assert other_api.wait_job(job)["outcome"]["keys"] == keys == primary.call("DBSIZE")


def test_a_failover_does_not_hide_a_flush_of_the_target(fleet):
    [source] = fleet.create_group("shop", 1, backup=SNAPSHOTS)
    keys = 20_000
    fill(source, [f"key:{i}" for i in range(keys)], size=2000)
    backup = take_backup(fleet.api, group="shop")
    primary, *_ = fleet.create_group("rescue", 3, durability="sync")
    pause, unpause = ("CLIENT", "PAUSE", 120_000, "WRITE"), ("CLIENT", "UNPAUSE")
    assert primary.call(*pause) == OK
    job = start_restore(fleet.api, "shop", "rescue", backup=backup, users=False)
    # The node times each opening itself, so that a slow test cannot let the whole backup through.
    eventually(lambda: primary.pipeline([unpause, ("BLPOP", "absent", "0.001"), pause, ("DBSIZE",)])[-1] > 2000)
    assert primary.pipeline([unpause, ("FLUSHALL",), pause]) == [OK, OK, OK]
    primary.kill()
    primary = fleet.wait_new_primary("rescue", primary)
    assert fleet.api.wait_job(job)["outcome"]["keys"] == keys == primary.call("DBSIZE")
