"""Leased reads skip the round trip to the replicas, and still show nothing stale or unconfirmed."""

import pytest

from e2e.failover.support import outcome, wait_whole
from e2e.hosts.support import ADAPTIVE_ONLY, create_group
from harness import OK, Error, eventually

# No failover and no drop, however busy the machine is.
UNCHANGING = {"detection": "fixed", "down_after_ms": 600_000}


def leased_reads(node):
    return node.info("replication")["leased_reads"]


def wait_for_a_leased_read(node, key, value):
    before = leased_reads(node)

    def was_leased():
        if node.pipeline([("GET", key)] * 10) != [value] * 10:
            pytest.fail(f"{key} is not {value}")
        return leased_reads(node) > before

    eventually(was_leased, what="a read under a lease")


def distant_group(network, **settings):
    machines = network.add_machines(3)
    network.add_distance(0.006)
    fleet = network.fleet_on(machines)
    return fleet, create_group(fleet, machines, **UNCHANGING, **settings)


def test_reads_are_leased_only_once_the_group_says_so(network):
    fleet, (primary, *_) = distant_group(network)
    with primary.raw() as client:
        assert client.call("SET", "k", "v") == OK
        assert [client.call("GET", "k") for _ in range(20)] == [b"v"] * 20
    assert leased_reads(primary) == 0
    fleet.api.patch("/groups/g", reads="leased")
    wait_for_a_leased_read(primary, "k", b"v")


def test_a_leased_read_shows_no_write_that_a_replica_lacks(network):
    _, (primary, *replicas) = distant_group(network, reads="leased")
    with primary.raw() as writer, primary.raw() as reader, replicas[0].raw() as first, replicas[1].raw() as second:
        counts = []

        def race():
            """Whether the write was in time to be read, just after a read of another slot was leased."""
            before = leased_reads(primary)
            writer.send("INCR", "count")
            reader.call("GET", "other")
            seen = int(reader.call("GET", "count") or 0)
            # The test is next to each replica, so it asks them long before a write that has just left can arrive.
            counts.append((seen, [int(replica.call("GET", "count") or 0) for replica in (first, second)]))
            return writer.read() == seen and leased_reads(primary) > before

        for _ in range(30):
            eventually(race, what="a read that follows a write closely, under a lease")
    assert [(seen, held) for seen, held in counts if seen > min(held)] == []


@pytest.mark.parametrize("paused", [False, True], ids=["running", "paused"])
def test_an_old_primary_that_is_cut_off_answers_no_stale_read(network, paused):
    machines = network.add_machines(3)
    fleet = network.fleet_on(machines)
    old, *_ = create_group(fleet, machines, reads="leased", **ADAPTIVE_ONLY)
    with old.raw() as reader:
        assert reader.call("SET", "k", "old") == OK
        wait_for_a_leased_read(old, "k", b"old")
        if paused:
            old.freeze()
        network.cut(old)
        new = fleet.wait_new_primary("g", old)
        eventually(lambda: new.call("SET", "k", "new") == OK)
        reader.send("GET", "k")
        old.thaw()
        # By the second reply, the node has had its chance to answer the read while it is still cut off.
        assert [old.info("replication")["role"] for _ in range(2)] == ["master"] * 2
        network.heal(old)
        reply = outcome(reader)
        assert reply is None or isinstance(reply, Error)
    wait_whole(fleet)
    wait_for_a_leased_read(fleet.primary("g"), "k", b"new")
