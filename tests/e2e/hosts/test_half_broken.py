"""Faults that leave every process alive. The group must take writes again while the fault lasts."""

import pytest

from e2e.hosts.support import (
    ADAPTIVE_ONLY, ALWAYS, create_group, failover_from, losing_nothing, passes_as_primary, wait_for_drop
)
from harness import eventually
from harness.disk import DiskFault, bad_disk
from harness.history import History
from harness.network import SUBNET, run
from harness.throttle import Throttle


@pytest.fixture
def machines(network):
    return network.add_machines(3)


@pytest.fixture
def fleet(network, machines):
    return network.fleet_on(machines)


def wait_until_replaced(fleet, old, writer):
    new = fleet.wait_new_primary("g", old)
    writer.wait_for_progress()
    eventually(lambda: passes_as_primary(fleet, new) and not passes_as_primary(fleet, old))
    return new


def test_a_primary_that_reaches_the_sentinels_but_no_replica_is_replaced(network, fleet):
    old, *replicas = create_group(fleet, network.add_machines(3), **ADAPTIVE_ONLY)
    with losing_nothing(fleet) as writer:
        network.cut(old, replicas)
        wait_until_replaced(fleet, old, writer)
        network.heal(old)
    assert "replica" in failover_from(fleet, old)["cause"]


@pytest.mark.parametrize(
    "fault, fsync",
    [
        (DiskFault.FULL, "everysec"),
        (DiskFault.FULL, "always"),
        (DiskFault.READ_ONLY, "everysec"),
        (DiskFault.HUNG_SYNCS, "always"),
    ],
)
def test_a_primary_with_a_bad_disk_is_replaced(fleet, machines, faulty_disk, fault, fsync):
    fleet.env |= faulty_disk
    old, *_ = create_group(fleet, machines, ("--appendonly", "yes", "--appendfsync", fsync), **ADAPTIVE_ONLY)
    with losing_nothing(fleet) as writer, bad_disk(old, fault):
        wait_until_replaced(fleet, old, writer)
    assert "disk" in failover_from(fleet, old)["cause"]


def test_a_replica_with_a_full_disk_is_not_the_successor(fleet, machines, faulty_disk):
    fleet.env |= faulty_disk
    old, full, sound = create_group(fleet, machines, ("--appendonly", "yes"), min_in_sync=1, **ADAPTIVE_ONLY)
    full_id = next(node["id"] for node in fleet.group("g")["nodes"] if node["address"] == full.address)
    fleet.api.patch(f"/nodes/{full_id}", priority=1)
    with losing_nothing(fleet) as writer, bad_disk(full, DiskFault.FULL):
        eventually(lambda: full.info("persistence")["aof_last_write_status"] == "err")
        old.kill()
        assert wait_until_replaced(fleet, old, writer) is sound
        old.start()


def test_a_replica_that_loses_packets_is_dropped(network, fleet, machines):
    *_, replica = create_group(fleet, machines, **ADAPTIVE_ONLY)
    history = History(fleet.api)
    with losing_nothing(fleet) as writer:
        network.lose_packets(0.05, replica)
        wait_for_drop(history, replica)
        writer.wait_for_progress()
        network.lose_packets(0, replica)


def test_a_replica_that_keeps_pausing_is_dropped(fleet, machines):
    *_, replica = create_group(fleet, machines, **ADAPTIVE_ONLY)
    history = History(fleet.api)
    with losing_nothing(fleet) as writer, Throttle(replica, paused=0.8, period=1):
        wait_for_drop(history, replica)
        writer.wait_for_progress()


def test_a_replica_that_syncs_slowly_is_dropped(fleet, machines, faulty_disk):
    fleet.env |= faulty_disk
    *_, replica = create_group(fleet, machines, ALWAYS, **ADAPTIVE_ONLY)
    history = History(fleet.api)
    with losing_nothing(fleet) as writer, bad_disk(replica, DiskFault.SLOW_SYNCS):
        wait_for_drop(history, replica)
        # At the replica's pace, these would take longer than the writer waits.
        writer.wait_for_progress(200)


def test_a_primary_that_is_cut_off_and_cannot_be_replaced_fails_its_health_check(network, fleet, machines):
    primary, *_ = create_group(fleet, machines, **ADAPTIVE_ONLY)
    eventually(lambda: passes_as_primary(fleet, primary))
    network.cut_all()
    eventually(lambda: not passes_as_primary(fleet, primary), what="the check to fail")
    network.heal_all()
    eventually(lambda: passes_as_primary(fleet, fleet.primary("g")), what="the check to pass again")


def test_links_that_heal_are_used_without_waiting_for_tcp_to_try_again(network, machines):
    # As after a long cut, TCP's next attempt on any connection that has lost a packet is minutes away.
    for machine in machines:
        run(*machine.prefix, network.ip, "-batch", "-", stdin=f"route replace {SUBNET}.0/24 dev eth0 rto_min 120s\n")
    fleet = network.fleet_on(machines)
    create_group(fleet, machines)
    with losing_nothing(fleet) as writer:
        network.cut_all()
        eventually(lambda: not any(sentinel.info()["sentinel_has_majority"] for sentinel in fleet.sentinels))
        network.heal_all()
        writer.wait_for_progress()
