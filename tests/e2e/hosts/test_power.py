"""A host with a node and a sentinel loses power, and nothing tells the others."""

import pytest

from e2e.hosts.support import ADAPTIVE_ONLY, create_group, failover_from, losing_nothing, wait_for_drop
from harness.history import History


def fleet_and_hosts(network, rank):
    """The first host has the sentinel of that rank."""
    fleet = network.fleet_on(network.add_machines(3))
    hosts = [network.machines[each["address"].split(":")[0]] for each in fleet.api.get("/topology")["sentinels"]]
    return fleet, hosts[rank:] + hosts[:rank]


@pytest.mark.parametrize("rank", [0, 2])
def test_the_primarys_host_loses_power(network, rank):
    fleet, hosts = fleet_and_hosts(network, rank)
    old, *_ = create_group(fleet, hosts, **ADAPTIVE_ONLY)
    with losing_nothing(fleet) as writer:
        network.power_off(old)
        new = fleet.wait_new_primary("g", old)
        writer.wait_for_progress()
        assert writer.lost_on(new) == []
        network.power_on(old)
    timeout = failover_from(fleet, old)["timeout"]
    assert 0 < timeout["length_ms"] < ADAPTIVE_ONLY["down_after_ms"] and timeout["reason"]


@pytest.mark.parametrize("rank", [0, 2])
def test_a_replicas_host_loses_power(network, rank):
    fleet, hosts = fleet_and_hosts(network, rank)
    *_, replica = create_group(fleet, hosts[::-1], **ADAPTIVE_ONLY)
    history = History(fleet.api)
    with losing_nothing(fleet) as writer:
        network.power_off(replica)
        wait_for_drop(history, replica)
        writer.wait_for_progress()
        network.power_on(replica)
