"""Restores to random moments, after faults, match the writer's own log."""

import os
import random

import pytest

from e2e.backups.ledger import Ledger
from e2e.backups.support import (
    Bucket,
    events,
    findings,
    fleet_for,
    now_ms,
    restore,
    second_daemon,
    wait_restorable,
)
from e2e.cluster.support import Shop
from harness import OK, eventually
from harness.cluster import ClusterClient

RESTING_KEYS = 500


def fail_over(fleet, group):
    old = fleet.primary(group)
    old.kill()
    fleet.wait_new_primary(group, old)
    old.start()
    fleet.wait_in_sync(group)


def break_store(fleet, destination, meanwhile):
    if isinstance(destination, Bucket):
        destination.server.kill()
    else:
        destination.root.rename(destination.root.with_name("away"))
        destination.root.touch()
    meanwhile()
    eventually(lambda: "backup_behind" in findings(fleet.api), 60)
    if isinstance(destination, Bucket):
        destination.server.start()
    else:
        os.unlink(destination.root)
        destination.root.with_name("away").rename(destination.root)


@pytest.fixture
def dice():
    seed = int(os.getenv("REDOUBT_SEED", random.randrange(1 << 32)))
    print(f"REDOUBT_SEED={seed} picks the same moments")
    return random.Random(seed)


def test_twenty_moments_through_failovers_moves_dead_daemons_and_an_outage(lab, destination, dice):
    fleet = fleet_for(lab, destination)
    shop = Shop(fleet, nodes=3)
    rescue = Shop(fleet, groups=("x", "y", "z"), nodes=1, name="rescue")
    with ClusterClient(shop.nodes) as client:
        assert {client.call("SET", f"resting:{i}", i) for i in range(RESTING_KEYS)} == {OK}
    fleet.api.patch("/clusters/shop", backup={"every_ms": 10_000})
    began = wait_restorable(fleet.api, "shop")[-1]["to"]

    with Ledger(shop.nodes) as ledger:
        fail_over(fleet, "a")
        shop.move("0-3000", "b")
        ledger.wait_for_progress()
        other, other_api = second_daemon(fleet, destination)
        fleet.clusterd.kill()
        wait_restorable(other_api, "shop")
        fleet.clusterd.start()
        other.kill()
        wait_restorable(fleet.api, "shop")
        break_store(fleet, destination, lambda: fail_over(fleet, "b"))
        shop.join("c", nodes=2)
        fleet.api.wait_job(fleet.api.post("/clusters/shop/rebalance"))
        ledger.wait_for_progress()
        fleet.api.wait_job(fleet.api.post("/groups/c/switchover"))
        fleet.api.wait_job(fleet.api.delete("/clusters/shop/groups/a"))
        ledger.wait_for_progress()
    ended = now_ms()
    eventually(lambda: wait_restorable(fleet.api, "shop", began)[0]["to"] >= ended, 60, "one unbroken span")
    assert events(fleet.api, "backup_gap") == []

    handoffs = [event["at"] + step for event in events(fleet.api, "slots_moved") for step in (-1, 0, 1, 2)]
    for at in [dice.randint(began, ended) for _ in range(20)] + dice.sample(handoffs, 8):
        restore(fleet.api, "shop", "rescue", at=at)
        expected = RESTING_KEYS + ledger.check(shop.nodes, rescue.nodes, at)
        assert sum(node.call("DBSIZE") for node in rescue.nodes) == expected, at
        assert {node.call("FLUSHALL") for node in rescue.nodes} == {OK}
