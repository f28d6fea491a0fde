"""Views that reach a node late. The test stands in for the sentinel that sends them."""

from types import SimpleNamespace

import pytest

from e2e.sentinel.support import Link
from harness import OK, eventually


@pytest.fixture
def scene(lab):
    """A replica that holds data of epoch 2, and hears from nobody else."""
    fleet = lab.fleet(sentinels=1)
    replica, primary = fleet.create_group("g", 2, down_after_ms=60_000)
    fleet.api.wait_job(fleet.api.post("/groups/g/switchover"))
    fleet.wait_in_sync("g")
    assert primary.call("SET", "k", "v") == OK
    assert replica.call("SAVE") == OK
    secret = fleet.env["REDOUBT_FLEET_SECRET"]
    watcher = Link(fleet.sentinels[0], secret)
    watcher.send("Watch")
    topology = watcher.next("TopologyUpdate")["patch"]["changed"]
    fleet.sentinels[0].kill()
    primary.kill()

    def show(later, group, *also):
        """Returns the epoch of the replica's data, once it has applied the view, which follows those in `also`."""
        link = Link(replica, secret, topology["fleet"], program="sentinel")
        for each, shown in [*also, (later, group)]:
            version = topology["version"] + each
            link.send("ViewUpdate", view={"fleet": topology["fleet"], "version": version, "group": shown})
        while (status := link.next("NodeStatus")).get("view") != version:
            pass
        return status["position"].get("epoch", 0)

    return SimpleNamespace(replica=replica, group=topology["groups"][0], show=show)


@pytest.mark.parametrize(
    "epoch, revisions, recorded, kept",
    [(2, +1, False, True), (3, +3, True, True), (3, +3, False, True), (2, +1, False, False)],
    ids=["in the same term", "recorded in a later one", "unrecorded in a later one", "a new group of that name"],
)
def test_a_node_that_is_added_again_keeps_its_epoch_only_in_the_same_group(scene, epoch, revisions, recorded, kept):
    group = scene.group | {"epoch": epoch, "revision": scene.group["revision"] + revisions}
    if not kept:
        group["created"] += 100
    if not recorded:
        group["in_sync"] = [group["primary"]]
    assert scene.show(1, None) == 2
    assert scene.show(2, group) == (2 if kept else 0)
    scene.replica.restart()
    assert scene.replica.info("replication")["data_epoch"] == (2 if kept else 0)


def test_a_view_from_before_a_restart_takes_no_epoch_away(scene):
    scene.replica.restart()
    assert scene.show(1, None, (-1, scene.group | {"epoch": 1})) == 2
    scene.replica.restart()
    eventually(lambda: scene.replica.info("replication")["data_epoch"] == 2)
