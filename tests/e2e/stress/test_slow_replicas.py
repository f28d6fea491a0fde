"""Replicas that are slow, frozen, or given more than their buffer limits allow."""

import time

import pytest

from e2e.replication.support import start, start_replica, syncs, wait_caught_up
from e2e.stress.support import Flood, SlowLink, events
from harness import OK, eventually

TIGHT = ("--repl-backlog-size", "16kb", "--client-output-buffer-limit", "replica 1mb 256kb 1")


def group_behind(fleet, link, nodes, **settings):
    """The last node is the slow one."""
    link.marked = nodes[-1].info("replication")["node_id"].encode()
    fleet.api.post("/groups", name="g", nodes=[link.address, *(node.address for node in nodes[1:])], **settings)
    fleet.wait_in_sync("g")


def offset(node):
    return node.info("replication")["master_repl_offset"]


def test_a_slow_replica_delays_writes_only_until_it_is_dropped(lab):
    fleet = lab.fleet(sentinels=1)
    primary, _, slow = nodes = [fleet.start_node() for _ in range(3)]
    with SlowLink(primary) as link, primary.raw() as client:
        group_behind(fleet, link, nodes, down_after_ms=700)
        link.rate = 20_000  # It confirms a write every 50 ms, and would need a minute for all.
        assert client.pipeline(("SET", number, "x" * 1000) for number in range(1200)) == [OK] * 1200
        assert offset(slow) < offset(primary)
        assert [node["in_sync"] for node in fleet.group("g")["nodes"]] == [True, True, False]
        link.rate = None
        fleet.wait_in_sync("g")
    assert slow.call("DBSIZE") == 1200
    assert len(events(fleet, "replica_out_of_sync")) == 1
    assert syncs(primary) == (2, 0)


def test_a_replica_that_freezes_again_must_keep_up_for_a_while_before_it_is_waited_for(lab):
    fleet = lab.fleet(sentinels=1)
    primary, replica = fleet.create_group("g", 2, down_after_ms=500)
    for _ in range(2):
        replica.freeze()
        assert primary.call("SET", "k", "v") == OK
        fleet.wait_in_sync("g", 1)
        thawed = time.monotonic()
        replica.thaw()
        fleet.wait_in_sync("g")
    assert time.monotonic() - thawed > 1.5


def test_a_write_that_takes_long_to_arrive_drops_nobody_from_the_in_sync_set(lab):
    fleet = lab.fleet(sentinels=1)
    primary, replica = nodes = [fleet.start_node(*TIGHT) for _ in range(2)]
    with SlowLink(primary) as link:
        group_behind(fleet, link, nodes, down_after_ms=700, min_in_sync=2)
        link.rate = 8_000_000
        assert primary.call("SET", "large", b"x" * 20_000_000) == OK
        assert replica.call("STRLEN", "large") == 20_000_000
    assert events(fleet, "replica_out_of_sync") == []
    assert syncs(primary) == (1, 0)


@pytest.mark.parametrize("kind", ["redoubt", "redis"])
def test_writes_far_larger_than_the_buffer_limit_cut_off_no_replica(lab, kind):
    primary = start(lab, "redoubt", *TIGHT)
    replica = start_replica(lab, kind, primary)
    with primary.raw() as client:
        for number in range(4):
            assert client.call("SETRANGE", "small", number, "x") == number + 1
            assert client.call("SET", number, b"x" * 20_000_000) == OK
    wait_caught_up(replica, primary)
    assert syncs(primary) == (1, 0)


@pytest.mark.parametrize("kind", ["redoubt", "redis"])
def test_writers_that_outrun_a_full_copy_are_slowed_so_that_one_copy_is_enough(lab, kind):
    primary = start(lab, "redoubt", *TIGHT, "--rdbcompression", "no")
    primary.call("MSET", *(word for number in range(200) for word in (number, b"x" * 100_000)))
    with SlowLink(primary, rate=20_000_000) as link, Flood(primary) as flood:
        replica = start(lab, kind, "--replicaof", link.host, link.port)
        replica.wait_for_link()
        goal = offset(primary) + 5_000_000
        eventually(lambda: offset(replica) > goal)
        assert primary.info("memory")["mem_replication_backlog"] < 25_000_000
    eventually(lambda: replica.call("GET", "flood:3") == primary.call("GET", "flood:3"))
    assert flood.written > 5_000_000 and primary.info("stats")["replica_write_holds"] > 0
    assert syncs(primary) == (1, 0)


def test_a_replica_that_is_cut_off_again_gets_its_next_copy_once_the_load_has_fallen(lab):
    primary = start(lab, "redoubt", *TIGHT)
    replica = start_replica(lab, "redoubt", primary)
    with Flood(primary):
        for cuts in (1, 2):
            eventually(lambda: syncs(primary)[0] == cuts and replica.info("replication")["master_link_status"] == "up")
            replica.freeze()
            eventually(lambda: primary.info("stats")["client_output_buffer_limit_disconnections"] == cuts)
            replica.thaw()
        primary.wait_for_log("its copy waits for a lighter load")
        assert primary.info("stats")["total_forks"] == 2
    eventually(lambda: primary.info("stats")["total_forks"] == 3, timeout=20)
    wait_caught_up(replica, primary)
