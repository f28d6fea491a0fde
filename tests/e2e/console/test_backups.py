"""Backups and restores in the console."""

import pytest

from e2e.backups.support import CONTINUOUS, Directory, events, fleet_for, moment, strings, take_backup, wait_restorable
from harness import eventually, run_browser

pytestmark = pytest.mark.timeout(600)


def test_backups_are_set_taken_and_restored_and_a_flush_is_undone(lab):
    fleet = fleet_for(lab, Directory(lab))
    [orders], [first], [last] = (fleet.create_group(name, 1) for name in ("orders", "first", "last"))
    orders.call("MSET", "x", 1, "y", 2)
    fleet.start_spare()
    fleet.api.post("/clusters", name="shop", groups=["first", "last"])
    take_backup(fleet.api, cluster="shop")
    moment()
    fleet.api.patch("/clusters/shop", backup=CONTINUOUS)
    wait_restorable(fleet.api, "shop")
    first.call("SET", "b", "early")
    last.call("SET", "a", "late")
    for shard in (first, last):
        moment()
        shard.call("FLUSHALL")
    eventually(lambda: len(events(fleet.api, "flushed")) == 2)

    first_flush = min(event["at"] for event in events(fleet.api, "flushed"))
    run_browser("backups.js", fleet, orders=orders.address, flushedLast="last", firstFlush=first_flush)
    assert (strings(first), strings(last)) == ({b"b": b"early"}, {b"a": b"late"})
    assert strings(fleet.primary("rescue")) == {b"x": b"1", b"y": b"2"}


def test_a_daemon_without_a_destination_says_so(lab):
    fleet = lab.fleet(sentinels=1)
    fleet.create_group("orders", 1)
    run_browser("no-destination.js", fleet)
