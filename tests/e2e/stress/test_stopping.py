"""A primary that is told to stop hands over first."""

import signal

import pytest

from e2e.failover.support import outcome, wait_whole
from e2e.stress.support import events, run_for
from harness import OK, Error, Status, eventually
from harness.writer import Writer


@pytest.mark.parametrize("durability", ["sync", "async"])
def test_a_restart_under_load_is_a_switchover_that_loses_nothing(fleet, durability):
    old, other, heir = nodes = [fleet.start_node("--save", "3600 1") for _ in range(3)]
    fleet.api.post("/groups", name="g", nodes=[node.address for node in nodes], durability=durability)
    fleet.api.patch(f"/nodes/{heir.info('replication')['node_id']}", priority=1)
    fleet.wait_in_sync("g")
    with Writer(fleet.sentinel_addresses, "g", pipeline=64) as writer, old.raw() as in_transaction:
        assert [in_transaction.call("MULTI"), in_transaction.call("SET", "k", 1)] == [OK, Status("QUEUED")]
        assert old.stop() == 0
        assert fleet.wait_new_primary("g", old) is heir
        writer.wait_for_progress()
        old.start()
        fleet.wait_in_sync("g")
        old.wait_for_link()
    assert writer.lost_on(heir) == []
    assert (len(events(fleet, "switchover")), events(fleet, "failover")) == (1, [])
    assert heir.info("stats")["sync_full"] == 0


def test_a_replica_that_is_repeating_a_long_write_is_waited_for(lab):
    fleet = lab.fleet(sentinels=1)
    old, heir = fleet.create_group("g", 2, ("--shutdown-timeout", 60), durability="async", down_after_ms=300)
    with old.raw() as client:
        for first in range(0, 100_000, 10_000):
            client.call("SADD", "set", *(f"m{number}" for number in range(first, first + 10_000)))
        run_for(client, 2, "SUNIONSTORE", "copy", "set", "set")
    assert old.stop() == 0
    assert fleet.wait_new_primary("g", old) is heir
    assert (len(events(fleet, "switchover")), events(fleet, "failover")) == (1, [])


def test_a_frozen_replica_is_passed_over_however_it_ranks(lab):
    fleet = lab.fleet(sentinels=1)
    old, frozen, other = fleet.create_group("g", 3, down_after_ms=500)
    fleet.api.patch(f"/nodes/{frozen.address}", priority=1)
    frozen.freeze()
    assert old.stop() == 0
    assert fleet.wait_new_primary("g", old) is other
    assert (len(events(fleet, "switchover")), events(fleet, "failover")) == (1, [])


def test_shutdown_hands_over_unless_it_is_told_now(lab):
    fleet = lab.fleet(sentinels=1)
    first, second = fleet.create_group("g", 2)
    with first.raw() as in_transaction, first.raw() as client:
        assert [in_transaction.call("MULTI"), in_transaction.call("SET", "k", 1)] == [OK, Status("QUEUED")]
        client.send("SHUTDOWN", "SAVE")
        assert outcome(client) is None
        assert (first.dir / "dump.rdb").exists() and first.wait() == 0
    assert fleet.wait_new_primary("g", first) is second
    first.start()
    wait_whole(fleet)
    with pytest.raises(ConnectionError):
        second.call("SHUTDOWN", "NOW")
    assert fleet.wait_new_primary("g", second) is first
    assert len(events(fleet, "switchover")) == len(events(fleet, "failover")) == 1


def test_a_primary_that_cannot_hand_over_serves_on_for_a_bounded_time(lab):
    fleet = lab.fleet(sentinels=1)
    primary, _ = fleet.create_group("g", 2, node_flags=("--shutdown-timeout", 1))
    fleet.sentinels[0].freeze()
    assert primary.stop() == 0
    assert "stopping without a handover: shutdown-timeout has passed" in primary.log()


def test_a_shutdown_that_is_waiting_can_be_aborted_or_hastened(lab):
    fleet = lab.fleet(sentinels=1)
    primary, _ = fleet.create_group("g", 2)
    fleet.sentinels[0].freeze()
    with primary.raw() as client:
        client.send("SHUTDOWN")
        primary.wait_for_log("handing over")
        assert primary.call("SET", "k", "v") == primary.call("SHUTDOWN", "ABORT") == OK
        assert client.read() == Error("ERR Errors trying to SHUTDOWN. Check logs.")
    assert primary.call("SHUTDOWN", "ABORT") == Error("ERR No shutdown in progress.")
    primary.signal(signal.SIGINT)
    eventually(lambda: primary.log().count("handing over") == 2)
    primary.signal(signal.SIGINT)
    assert primary.wait() == 0
    assert "without a handover" not in primary.log()


@pytest.mark.parametrize(
    "obstacle, reason",
    [("replica", "no replica that could take over"), ("sentinel", "no sentinel is connected"), ("maintenance", "the group is in")],
)
def test_it_does_not_wait_when_that_is_of_no_use(lab, obstacle, reason):
    fleet = lab.fleet(sentinels=1)
    primary, replica = fleet.create_group("g", 2, node_flags=("--shutdown-timeout", 600))
    if obstacle == "maintenance":
        before = primary.info("replication")["topology_version"]
        fleet.api.patch("/groups/g", maintenance=True)
        eventually(lambda: primary.info("replication")["topology_version"] > before)
    else:
        (replica if obstacle == "replica" else fleet.sentinels[0]).kill()
    assert primary.stop() == 0
    assert f"stopping without a handover: {reason}" in primary.log()
