"""Slots move although some nodes are still of release 0.1.0, which takes part in one move at a time."""

import pytest

from e2e.cluster.support import Shop, fill, read
from e2e.upgrade.test_rolling import fleet  # noqa: F401
from harness import eventually
from harness.cluster import tag_in
from harness.counter import Counter

SLOTS = (100, 3000, 5000, 7000, 9000, 12000, 15000)


@pytest.mark.parametrize("upgraded", ["ab", "cd"])
def test_a_batch_with_old_nodes_loses_nothing(fleet, upgraded):  # noqa: F811
    shop = Shop(fleet, groups=("a", "b", "c", "d"), nodes=1, node_flags=["--appendonly", "yes"])
    for process in [*fleet.sentinels, *(shop.groups[group][0] for group in upgraded), fleet.clusterd]:
        fleet.upgrade(process)
    eventually(lambda: "format_raised" in str(fleet.api.get("/events")))
    eventually(lambda: all(fleet.group(group)["state"] == "healthy" for group in shop.groups))
    values = {slot: fill(shop.primary_of(slot), [f"{tag_in(slot)}{i}" for i in range(100)]) for slot in SLOTS}
    with Counter(shop.nodes, [f"{tag_in(slot)}count" for slot in SLOTS]) as counter:
        shop.finish(shop.api.delete(f"{shop.path}/groups/a"))
        shop.finish(shop.start_move("0-16383", "d"))
        counter.wait_for_progress()
    assert (counter.wrong, counter.failures) == ([], [])
    for expected in values.values():
        assert read(shop.groups["d"][0], expected) == expected
