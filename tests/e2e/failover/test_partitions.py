"""Real partitions, between network namespaces. The test's own clients reach every machine."""

import contextlib
import os
import socket
import time

import pytest

from e2e.failover.support import named_port, outcome, wait_whole
from harness import OK, Error, Machine, eventually, tool
from harness.network import OWN_HOST
from harness.writer import Writer

DOWN_AFTER_MS = 800


@pytest.fixture
def fleet(lab, network):
    return lab.fleet(sentinels=network.add_machines(3), clusterd_on=network.add_machine())


def create_group(fleet, network, durability="sync"):
    nodes = [fleet.start_node(on=machine) for machine in network.add_machines(3)]
    addresses = [node.address for node in nodes]
    fleet.api.post("/groups", name="g", nodes=addresses, durability=durability, down_after_ms=DOWN_AFTER_MS)
    for replica in nodes[1:]:
        replica.wait_for_link()
    if durability == "sync":
        wait_whole(fleet)
    return nodes


def test_a_sync_primary_that_is_cut_off_acknowledges_nothing(fleet, network):
    old = create_group(fleet, network)[0]
    with Writer(fleet.sentinel_addresses, "g") as writer, old.raw() as loyal, old.raw() as reader:
        assert loyal.call("SET", "k", "before") == OK
        network.cut(old)
        loyal.send("SET", "k", "cut off")
        reader.send("GET", "k")
        new = fleet.wait_new_primary("g", old)
        writer.wait_for_progress()
        network.heal(old)
        assert (outcome(loyal), outcome(reader)) == (None, None)
        wait_whole(fleet)
    assert writer.lost_on(new) == []
    assert old.call("GET", "k") == b"before"


def test_an_async_primary_that_is_cut_off_stops_accepting_writes(fleet, network):
    old = create_group(fleet, network, "async")[0]
    with old.raw() as client:
        network.cut(old)
        cut_at = time.monotonic()
        while (sent_at := time.monotonic()) and (reply := client.call("SET", "k", "v")) == OK:
            assert sent_at - cut_at < (DOWN_AFTER_MS + 100) / 1000
            time.sleep(0.005)
    assert reply.code == "NOREPLICAS"
    fleet.wait_new_primary("g", old)
    network.heal(old)
    old.wait_for_link()


def test_an_async_primary_that_still_has_its_replicas_goes_on(fleet, network):
    primary = create_group(fleet, network, "async")[0]
    for sentinel in fleet.sentinels:
        network.cut(sentinel)
    until = time.monotonic() + 2 * DOWN_AFTER_MS / 1000
    while time.monotonic() < until:
        assert primary.call("SET", "k", "v") == OK
        time.sleep(0.05)


def test_a_primary_cut_off_from_one_replica_drops_it_and_takes_it_back(fleet, network):
    primary, replica, _ = create_group(fleet, network)
    with Writer(fleet.sentinel_addresses, "g") as writer:
        network.cut(replica, [primary])
        fleet.wait_in_sync("g", 2)
        writer.wait_for_progress()
        network.heal(replica)
        wait_whole(fleet)
    assert fleet.primary("g") is primary
    assert writer.lost_on(replica) == []


@pytest.mark.parametrize("durability", ["sync", "async"])
def test_the_primary_dies_while_a_replica_loads_its_first_copy(fleet, network, durability):
    old, *replicas = create_group(fleet, network, durability)
    value = os.urandom(2_000_000)
    with old.raw() as client:
        assert client.call("SET", "large", value) == OK
        assert client.call("WAIT", 2, 0) == 2
    newcomer = fleet.start_node(on=network.add_machine())
    network.starve(newcomer, old, after_bytes=500_000)
    fleet.api.post("/groups/g/nodes", address=newcomer.address)
    eventually(lambda: newcomer.info("replication").get("master_sync_read_bytes"), what="the copy to begin")

    for node in [*replicas, old]:
        node.freeze()
    old.kill()
    eventually(lambda: "failover_blocked" in str(fleet.api.get("/events")), what="the sentinels to pass it over")
    assert newcomer.call("GET", "large").code == "MASTERDOWN"
    for replica in replicas:
        replica.thaw()
    assert fleet.wait_new_primary("g", old) in replicas
    eventually(lambda: newcomer.call("GET", "large") == value)


def test_a_sentinel_cut_off_during_a_failover_does_not_name_the_old_primary(fleet, network):
    old = create_group(fleet, network)[0]
    lonely = fleet.sentinels[0]
    with lonely.raw() as subscriber:
        subscriber.call("SUBSCRIBE", "+switch-master")
        network.cut(lonely, [*fleet.sentinels[1:], *fleet.nodes[1:], fleet.clusterd])
        network.cut(old, [*fleet.sentinels[1:], *fleet.nodes[1:], fleet.clusterd])
        new = fleet.wait_new_primary("g", old)
        eventually(lambda: named_port(lonely) != old.port, what="the lonely sentinel to stop naming the old primary")
        assert isinstance(lonely.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "g"), (Error, type(None)))

        with Writer([(each.host, each.port) for each in fleet.sentinels], "g") as writer:
            network.heal(lonely)
            assert subscriber.read()[2].decode() == f"g {old.host} {old.port} {new.host} {new.port}"
    assert writer.lost_on(new) == []


def test_a_name_lookup_that_hangs_does_not_hold_up_a_failover(lab, network):
    resolver = lab.dir / "resolv.conf"
    resolver.write_text(f"nameserver {OWN_HOST}\noptions timeout:30 attempts:5\n")
    with_resolver = (tool("unshare"), "--mount", "sh", "-c", 'mount --bind "$0" /etc/resolv.conf && exec "$@"', resolver)
    machines = [Machine(machine.host, (*machine.prefix, *with_resolver)) for machine in network.add_machines(3)]
    fleet = lab.fleet(sentinels=machines, clusterd_on=network.add_machine())
    old = create_group(fleet, network)[0]

    with socket.socket(type=socket.SOCK_DGRAM) as silent_name_server, contextlib.ExitStack() as askers:
        silent_name_server.bind((OWN_HOST, 53))
        silent_name_server.settimeout(30)
        for index, sentinel in enumerate(fleet.sentinels):
            askers.enter_context(sentinel.raw()).send("SENTINEL", "MONITOR", f"other{index}", "hangs.test", 6379, 2)
        hanging = set()
        while len(hanging) < len(machines):
            hanging.add(silent_name_server.recvfrom(512)[1][0])
        old.kill()
        new = fleet.wait_new_primary("g", old, timeout=20)
        assert new.call("SET", "k", "v") == OK
