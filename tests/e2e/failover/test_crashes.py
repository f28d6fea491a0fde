"""Crashes, freezes and restarts of nodes. No acknowledged write may be lost."""


import pytest

from e2e.failover.support import outcome, switch_over, wait_whole
from e2e.recovery.support import reboot
from harness import OK, Error, encode, eventually
from harness.writer import Writer


def test_the_killed_primary_is_replaced_and_returns_as_a_replica(fleet):
    old = fleet.create_group("g", 3)[0]
    node_id = old.info("replication")["node_id"]
    with Writer(fleet.sentinel_addresses, "g", pipeline=8) as writer:
        old.kill()
        new = fleet.wait_new_primary("g", old)
        writer.wait_for_progress()
        old.start()
        wait_whole(fleet)
        writer.wait_for_progress()
    assert writer.lost_on(new) == writer.lost_on(old) == []
    assert old.info("replication")["node_id"] == node_id
    assert old.call("SET", "k", "v").code == "READONLY"


def test_the_new_primary_dies_right_after_a_failover(fleet):
    first = fleet.create_group("g", 3, min_in_sync=1, down_after_ms=30_000)[0]
    first.call("SET", "k", "v")
    first.kill()
    second = fleet.wait_new_primary("g", first, timeout=20)
    second.kill()
    third = fleet.wait_new_primary("g", second, timeout=20)
    assert third.call("GET", "k") == b"v"


def test_a_frozen_primary_acknowledges_nothing_and_serves_no_stale_read(fleet):
    old = fleet.create_group("g", 3, down_after_ms=500)[0]
    with old.raw() as reader, old.raw() as writer:
        assert writer.call("SET", "k", "old") == OK
        assert reader.call("GET", "k") == b"old"
        old.freeze()
        reader.send("GET", "k")
        writer.send("SET", "k", "from the past")
        new = fleet.wait_new_primary("g", old)
        assert new.call("SET", "k", "new") == OK
        with old.raw() as latecomer:
            latecomer.send("GET", "k")
            old.thaw()
            late = outcome(latecomer)
            assert late in (None, b"new") or late.code == "MASTERDOWN"
        assert outcome(reader) is None
        assert outcome(writer) is None
    wait_whole(fleet)
    assert old.call("GET", "k") == new.call("GET", "k") == b"new"


def test_a_busy_primary_is_not_taken_for_a_dead_one(fleet):
    primary = fleet.create_group("g", 3, down_after_ms=700)[0]
    epoch = fleet.group("g")["epoch"]
    spin = "local function now() local t = redis.call('TIME') return t[1] + t[2] / 1e6 end "
    spin += "local start = now() while now() < start + 2 do end return 1"
    assert primary.call("EVAL", spin, 0) == 1
    assert primary.call("SET", "k", "v") == OK
    assert fleet.group("g")["epoch"] == epoch


def test_a_reply_waits_for_a_frozen_replica_until_it_is_dropped(fleet):
    primary, frozen, other = fleet.create_group("g", 3, down_after_ms=30_000)
    frozen.freeze()
    with primary.raw(timeout=0.3) as client:
        client.send("SET", "k", "v")
        eventually(lambda: other.call("GET", "k") == b"v")
        with pytest.raises(TimeoutError):
            client.read()
        fleet.api.patch("/groups/g", down_after_ms=1000)
        assert eventually(client.read) == OK
    assert primary.info("replication")["in_sync_nodes"] == 2
    frozen.thaw()
    wait_whole(fleet)
    assert frozen.call("GET", "k") == b"v"


def test_with_too_few_holders_writes_are_refused_and_reads_go_on(fleet):
    primary, *replicas = fleet.create_group("g", 3, down_after_ms=500)
    assert primary.call("SET", "k", "safe") == OK
    for replica in replicas:
        replica.freeze()
    with primary.raw() as client:
        client.send("SET", "held", "by one node")
        assert outcome(client) is None
    assert primary.call("SET", "k", "unsafe") == Error("NOREPLICAS Not enough good replicas to write.")
    assert primary.call("GET", "k") == b"safe"
    replicas[0].thaw()
    eventually(lambda: primary.call("SET", "k", "safe again") == OK)


@pytest.mark.parametrize("durability", ["sync", "async"])
def test_a_switchover_under_load_loses_nothing_and_needs_no_copy(fleet, durability):
    nodes = [fleet.start_node() for _ in range(3)]
    fleet.api.post("/groups", name="g", nodes=[node.address for node in nodes], durability=durability)

    def all_follow():
        return sum(node.info("replication").get("master_link_status") == "up" for node in nodes) == 2

    eventually(all_follow)
    addresses = fleet.sentinel_addresses
    with Writer(addresses, "g", "a", pipeline=64) as first, Writer(addresses, "g", "b") as second:
        for _ in range(3):
            primary = switch_over(fleet)
            first.wait_for_progress()
            second.wait_for_progress()
            wait_whole(fleet) if durability == "sync" else eventually(all_follow)
    assert first.lost_on(primary) == second.lost_on(primary) == []
    assert sum(node.info("stats")["sync_full"] for node in nodes) == 2


def test_a_demoted_primary_closes_idle_blocked_and_subscribed_clients(fleet):
    old = fleet.create_group("g", 2)[0]
    with old.raw() as idle, old.raw() as subscriber, old.raw() as waiter:
        idle.call("PING")
        subscriber.call("SUBSCRIBE", "news")
        waiter.send_bytes(encode("PING") + encode("BLPOP", "list", 0))
        waiter.read()
        switch_over(fleet)
        assert [outcome(client) for client in (idle, subscriber, waiter)] == [None] * 3


def test_a_whole_group_with_fsync_always_restarts_by_itself(fleet):
    nodes = fleet.create_group("g", 3, node_flags=("--appendonly", "yes", "--appendfsync", "always"))
    with Writer(fleet.sentinel_addresses, "g", pipeline=8) as writer:
        for node in nodes:
            node.freeze()
        for node in nodes:
            node.kill()
        for node in reversed(nodes):
            node.start()
        wait_whole(fleet)
        writer.wait_for_progress()
    assert writer.lost_on(fleet.primary("g")) == []
    assert "recovered from a restart" in str(fleet.api.get("/events"))
    assert "May be lost" not in str(fleet.api.get("/events"))


@pytest.mark.parametrize(
    "first, live, second, may_lose",
    [
        ("everysec", None, "always", True),
        ("always", "everysec", "always", True),
        ("always", None, "everysec", False),
        ("everysec", "always", "everysec", False),
    ],
)
def test_recovery_from_a_power_cut_goes_by_how_the_data_was_written(lab, faulty_disk, first, live, second, may_lose):
    fleet = lab.fleet(sentinels=1, env=faulty_disk)
    nodes = fleet.create_group("g", 2, node_flags=("--appendonly", "yes", "--appendfsync", first))
    assert nodes[0].call("SET", "k", "early") == OK
    for node in nodes if live else ():
        assert node.call("CONFIG", "SET", "appendfsync", live) == OK
    assert nodes[0].call("SET", "k", "late") == OK
    fleet.sentinels[0].freeze()
    for node in nodes:
        node.kill()
        reboot(node)
        node.command[-1] = second
    for node in nodes:
        node.start()
        if may_lose:
            node.restart()  # A run with `always` and no role proves nothing either.
    fleet.sentinels[0].thaw()
    eventually(lambda: "recovered from a restart" in str(fleet.api.get("/events")))
    assert ("May be lost" in str(fleet.api.get("/events"))) == may_lose
    eventually(lambda: fleet.primary("g").call("GET", "k") == b"late")


def test_a_whole_group_with_snapshots_waits_for_every_node_and_keeps_the_newest(fleet):
    primary, *replicas = nodes = fleet.create_group("g", 3)
    primary.call("SET", "k", "old")
    assert [replica.call("SAVE") for replica in replicas] == [OK, OK]
    primary.call("SET", "k", "new")
    assert replicas[1].call("SAVE") == OK
    for node in nodes:
        node.freeze()
    for node in nodes:
        node.kill()
    for node in nodes[:2]:
        node.start()
    eventually(lambda: "may hold newer data" in str(fleet.api.get("/events")), what="the sentinels to hold back")
    assert [node.call("GET", "k").code for node in nodes[:2]] == ["MASTERDOWN"] * 2
    replicas[1].start()
    wait_whole(fleet)
    assert [node.call("GET", "k") for node in nodes] == [b"new"] * 3


def test_a_primary_that_restarts_empty_never_wipes_its_replicas(fleet):
    primary = fleet.create_group("g", 3)[0]
    assert primary.call("SET", "k", "v") == OK
    for sentinel in fleet.sentinels:
        sentinel.freeze()
    primary.restart()
    assert primary.info("replication")["role"] != "master"
    assert primary.call("GET", "k").code == "MASTERDOWN"
    assert primary.call("PSYNC", "?", -1).code == "NOMASTERLINK"
    for sentinel in fleet.sentinels:
        sentinel.thaw()
    wait_whole(fleet)
    assert [node.call("GET", "k") for node in fleet.nodes] == [b"v"] * 3
