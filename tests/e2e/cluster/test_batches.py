"""Small moves into one group, or out of one, run side by side."""

import pytest

from e2e.cluster.support import Shop, fill, read, stored_keys
from harness import OK, eventually
from harness.cluster import tag_in
from harness.counter import Counter

GROUPS = ("a", "b", "c", "d")
SLOTS = (4095, 8191, 12287)  # The last of a, b and c.
LIBRARY = "#!lua name=greetings\nredis.register_function('hello', function() return 'hi' end)"


@pytest.fixture
def shop(lab):
    return Shop(lab.fleet(sentinels=1), groups=GROUPS, down_after_ms=30000)


def fill_slots(shop, slots):
    return {slot: fill(shop.primary_of(slot), [f"{tag_in(slot)}{i}" for i in range(20)], size=1000) for slot in slots}


def states(shop, job):
    return [move["state"] for move in shop.api.get(f"/jobs/{job['id']}")["moves"]]


def check_data(shop, values):
    for slot, expected in values.items():
        assert read(shop.primary_of(slot), expected) == expected
        eventually(lambda: sum(stored_keys(node, slot) > 0 for node in shop.nodes if node.running) <= 2)


def test_a_batch_into_one_group_is_one_attempt_and_survives_its_failover(shop):
    values = fill_slots(shop, SLOTS)
    with Counter(shop.nodes, [f"{tag_in(slot)}count" for slot in SLOTS], rest=0.001) as counter:
        job = shop.start_move(",".join(map(str, SLOTS)), "d", max_bytes_per_second=300)
        for _ in range(4):
            eventually(lambda: states(shop, job) == ["running"] * 3)
            shop.api.wait_job(shop.api.post("/groups/d/switchover"))
            shop.fleet.wait_in_sync("d")
        shop.finish(job)
        counter.wait_for_progress()
    assert (counter.wrong, counter.failures) == ([], [])
    check_data(shop, values)


def test_a_drain_sends_to_every_group_at_once_and_a_flush_aborts_them_all(shop):
    slots = (0, 2000, 4000)
    fill_slots(shop, slots)
    job = shop.api.delete(f"{shop.path}/groups/a?max_bytes_per_second=300")
    eventually(lambda: states(shop, job) == ["running"] * 3)
    shop.api.post(f"/jobs/{job['id']}/pause")
    assert shop.groups["a"][0].call("FLUSHALL") == OK
    eventually(lambda: states(shop, job) == ["pending"] * 3)  # The daemon may hear of it after the node.
    values = fill_slots(shop, slots)
    shop.api.post(f"/jobs/{job['id']}/resume")
    shop.finish(job)
    assert [shop.owner(slot) for slot in slots] == ["b", "c", "d"]
    check_data(shop, values)


def test_a_new_group_takes_one_move_and_then_the_rest_together(shop):
    for group in GROUPS:
        shop.groups[group][0].call("FUNCTION", "LOAD", LIBRARY)
    values = fill_slots(shop, SLOTS[1:] + (16383,))
    joined = shop.join("e", nodes=2, down_after_ms=30000)
    job = shop.api.post(f"{shop.path}/rebalance", max_bytes_per_second=1000)
    eventually(lambda: states(shop, job) == ["done", "running", "running", "running"])
    shop.finish(job)
    assert joined.call("FCALL", "hello", 1, tag_in(4095)) == b"hi"
    check_data(shop, values)


def test_a_job_that_is_given_a_number_of_moves_keeps_to_it(shop):
    fill_slots(shop, SLOTS)
    job = shop.start_move(",".join(map(str, SLOTS)), "d", max_bytes_per_second=300, max_parallel_moves=1)
    eventually(lambda: "running" in states(shop, job))
    assert states(shop, job) == ["running", "pending", "pending"]
