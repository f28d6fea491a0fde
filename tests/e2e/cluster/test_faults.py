"""Processes die in each phase of a move, under writes. The job must end by itself, with exactly the data."""

import contextlib

import pytest

from e2e.cluster.support import Shop, cluster_info, fill, read, stored_keys, wait_phase
from harness import Error, eventually
from harness.cluster import slot_of, tag_in
from harness.counter import Counter

SLOT, SPARE_SLOT = 100, 101
TAG, STAYING = tag_in(SLOT), tag_in(200)
LATE_KEYS = [f"{TAG}late{i}" for i in range(200)]


class Scene:
    """Brings a move of SLOT to a phase and keeps it there. Frozen processes are slow, never suspected."""

    def __init__(self, shop):
        self.shop, self.fleet = shop, shop.fleet
        self.source_group = shop.owner(SLOT)
        self.target_group = "b" if self.source_group == "a" else "a"
        self.source, self.target = map(self.fleet.primary, (self.source_group, self.target_group))
        self.source.call("DEL", *LATE_KEYS)
        self.values = fill(self.source, [f"{TAG}{i}" for i in range(100)])
        self.frozen = []
        self.job = None

    def freeze(self, *processes):
        for process in processes:
            process.freeze()
            self.frozen.append(process)

    def thaw(self):
        while self.frozen:
            if (process := self.frozen.pop()).running:
                process.thaw()

    def start_move_with_frozen(self, *processes):
        """Planning needs them awake, so the job waits behind another until they are not."""
        if self.shop.owner(SPARE_SLOT) != self.source_group:
            self.shop.move(SPARE_SLOT, self.source_group)
        fill(self.source, [tag_in(SPARE_SLOT)], size=10000)
        ahead = self.shop.start_move(SPARE_SLOT, self.target_group, max_bytes_per_second=100)
        wait_phase(self.source, "copying")
        self.job = self.shop.start_move(SLOT, self.target_group)
        self.freeze(*processes)
        self.shop.api.post(f"/jobs/{ahead['id']}/cancel")

    def connecting(self):
        self.start_move_with_frozen(self.target)
        wait_phase(self.source, "connecting")

    def copying(self):
        self.job = self.shop.start_move(SLOT, self.target_group, max_bytes_per_second=100)
        wait_phase(self.source, "copying")

    def catching_up(self):
        """The target cannot confirm the writes, which are too many for the hold to begin."""
        self.copying()
        self.values |= fill(self.source, LATE_KEYS, size=1000)
        self.freeze(*self.fleet.replicas(self.target_group))
        self.shop.api.patch(f"/jobs/{self.job['id']}", max_bytes_per_second=0)
        wait_phase(self.source, "catching-up")

    def holding(self):
        """The slot is small enough to be held at once, and the target cannot confirm."""
        self.start_move_with_frozen(*self.fleet.replicas(self.target_group))
        wait_phase(self.source, "holding")
        wait_phase(self.target, "ended")

    def committing(self):
        self.holding()
        replicas, self.frozen = self.frozen, []
        self.freeze(*self.fleet.sentinels[1:])
        for replica in replicas:
            replica.thaw()
        wait_phase(self.source, "committing")

    def check_outcome(self):
        assert self.shop.owner(SLOT) == self.target_group
        assert self.shop.api.get(self.shop.path)["moves"] == []
        owner = self.fleet.primary(self.target_group)
        assert read(owner, self.values) == self.values
        keys = stored_keys(owner, SLOT)
        for group, expected in ((self.source_group, 0), (self.target_group, keys)):
            for node in self.shop.groups[group]:
                eventually(lambda: stored_keys(node, SLOT) == expected, 30, f"{node} to hold {expected} keys")
                if node is not owner:
                    assert node.call("GET", TAG) == Error(f"MOVED {SLOT} {owner.address}")


@pytest.fixture(scope="module")
def shop(module_lab):
    return Shop(module_lab.fleet(sentinel_flags=["--move-hold-timeout", 60000]), down_after_ms=30000)


@contextlib.contextmanager
def staged(shop, phase):
    """Runs the body in that phase of a move, then puts everything back and checks the outcome."""
    scene = Scene(shop)
    with Counter(shop.nodes, [f"{TAG}count", f"{STAYING}count"], rest=0.005) as counter:
        try:
            getattr(scene, phase)()
            yield scene
        finally:
            scene.thaw()
        for process in [shop.fleet.clusterd, *shop.fleet.sentinels]:
            if not process.running:
                process.start()
        eventually(lambda: not shop.api.get("/topology")["stale"])
        eventually(lambda: shop.finish(scene.job), 90, "the job to end")
        counter.wait_for_progress()
    assert counter.wrong == []
    for node in shop.nodes:
        if not node.running:
            node.start()
    for group in shop.groups:
        shop.fleet.wait_in_sync(group)
    shop.wait_settled()
    scene.check_outcome()
    scene.failures = counter.failures


@pytest.mark.parametrize("victim", ["source", "target", "sentinel", "clusterd"])
@pytest.mark.parametrize("phase", ["connecting", "copying", "catching_up", "holding", "committing"])
def test_kill(shop, phase, victim):
    """In "committing", killing a primary races its group's failover against the handoff."""
    with staged(shop, phase) as scene:
        others = {"sentinel": shop.fleet.sentinels[0], "clusterd": shop.fleet.clusterd}
        (others.get(victim) or getattr(scene, victim)).kill()
    if victim in others:
        assert scene.failures == []


@pytest.mark.parametrize("side", ["source_group", "target_group"])
def test_a_switchover_of_either_side(shop, side):
    with staged(shop, "copying") as scene:
        shop.api.wait_job(shop.api.post(f"/groups/{getattr(scene, side)}/switchover"))


def test_the_handoff_needs_no_clusterd(shop):
    with staged(shop, "holding") as scene:
        shop.fleet.clusterd.kill()
        scene.thaw()
        eventually(lambda: scene.source.call("GET", TAG) == Error(f"MOVED {SLOT} {scene.target.address}"))


def test_a_source_that_sleeps_through_the_outcome_serves_nothing_stale(shop):
    with staged(shop, "committing") as scene:
        with scene.source.raw() as waiting:
            waiting.send("GET", f"{TAG}0")
            scene.source.freeze()
            scene.thaw()
            scene.frozen.append(scene.source)
            scene.values |= eventually(lambda: fill(scene.target, [f"{TAG}0"], size=50))
            scene.thaw()
            assert waiting.read() == Error(f"MOVED {SLOT} {scene.target.address}")


def test_a_node_that_misses_updates_catches_up(shop):
    absent = shop.join("c", down_after_ms=30000)
    key = tag_in(300)
    shop.call("SET", key, "kept")
    absent.freeze()
    for group in ("b", "a", "b"):
        shop.api.wait_job(shop.start_move(slot_of(key), group))
    absent.thaw()
    eventually(lambda: absent.call("GET", key) == Error(f"MOVED 300 {shop.fleet.primary('b').address}"))
    assert shop.call("GET", key) == b"kept"
    assert cluster_info(absent)["cluster_size"] == "2"


def test_a_failover_disturbs_no_other_group(shop):
    healthy = shop.fleet.primary("a")
    with Counter([healthy], [f"{STAYING}count"], rest=0.001) as counter:
        old = shop.fleet.primary("b")
        old.kill()
        new = shop.fleet.wait_new_primary("b", old)
        eventually(lambda: healthy.call("GET", tag_in(16000)) == Error(f"MOVED 16000 {new.address}"))
        counter.wait_for_progress()
    old.start()
    shop.fleet.wait_in_sync("b")
    assert (counter.wrong, counter.failures) == ([], [])


def test_sentinels_end_a_hold_that_lasts_too_long(lab):
    shop = Shop(lab.fleet(sentinels=1, sentinel_flags=["--move-hold-timeout", 1000]), down_after_ms=30000)
    scene = Scene(shop)
    scene.holding()
    shop.fleet.clusterd.kill()
    assert scene.source.call("GET", f"{STAYING}other") is None
    assert read(scene.source, scene.values) == scene.values


def test_sentinels_remove_a_move_that_stands_still(lab):
    shop = Shop(lab.fleet(sentinels=1, sentinel_flags=["--move-stall-timeout", 2000]), nodes=1, down_after_ms=30000)
    scene = Scene(shop)
    scene.connecting()
    shop.fleet.clusterd.kill()
    shop.fleet.sentinels[0].wait_for_log("it made no progress for 2000 ms")
    eventually(lambda: cluster_info(scene.source)["cluster_outgoing_move"] == "none")
    scene.thaw()
    eventually(lambda: cluster_info(scene.target)["cluster_incoming_move"] == "none")
    eventually(lambda: stored_keys(scene.target, SLOT) == 0)
    assert read(scene.source, scene.values) == scene.values
    shop.fleet.clusterd.start()
    eventually(lambda: shop.finish(scene.job))
    scene.check_outcome()


def test_async_groups_move_slots_and_keep_them_through_a_failover(lab):
    shop = Shop(lab.fleet(sentinels=1), durability="async")
    values = fill(shop.groups["a"][0], [f"{TAG}{i}" for i in range(2000)], size=500)
    shop.api.wait_job(shop.start_move(SLOT, "b"))
    old = shop.groups["b"][0]
    old.kill()
    assert read(shop.fleet.wait_new_primary("b", old), values) == values
