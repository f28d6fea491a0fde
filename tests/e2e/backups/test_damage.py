import pytest

from e2e.backups.support import (
    CONTINUOUS,
    archive,
    events,
    findings,
    fleet_for,
    metric,
    moment,
    refusal,
    restore,
    take_backup,
    wait_restorable,
)
from e2e.cluster.support import fill
from harness import eventually
from harness.background import Background


def flip(destination, name):
    body = bytearray(destination.read(name))
    body[len(body) * 3 // 4] ^= 1
    destination.write(name, bytes(body))


def truncate(destination, name):
    destination.write(name, destination.read(name)[:-20])


def delete(destination, name):
    destination.delete(name)


def largest(destination, part):
    return max(destination.objects(part), key=lambda name: len(destination.read(name)))


def backed_up(fleet):
    """Returns a moment that needs the one snapshot, and every segment."""
    [node] = fleet.create_group("shop", 1)
    fill(node, [f"old:{i}" for i in range(100)])
    fleet.api.patch("/groups/shop", backup=CONTINUOUS)
    wait_restorable(fleet.api, "shop")
    fill(node, [f"new:{i}" for i in range(100)])
    at = moment()
    wait_restorable(fleet.api, "shop", at)
    return at


def test_a_bad_object_is_named_before_the_target_is_touched(lab, destination):
    fleet = fleet_for(lab, destination)
    at = backed_up(fleet)
    fleet.api.patch("/groups/shop", backup=None)
    [rescue] = fleet.create_group("rescue", 1)
    for name in (largest(destination, ".snapshot"), largest(destination, ".segment")):
        sound = destination.read(name)
        for harm in (flip, truncate, delete):
            harm(destination, name)
            error = restore(fleet.api, "shop", "rescue", "failed", at=at)["error"]
            assert name in error and "Nothing was written" in error and rescue.call("DBSIZE") == 0
            assert name in refusal(fleet.api, "shop", "rescue", at=at)
            destination.write(name, sound)
            assert restore(fleet.api, "shop", "rescue", at=at)["outcome"]["keys"] == 200
            rescue.call("FLUSHALL")


@pytest.mark.parametrize("part", [".snapshot", ".segment", "/backup-"])
def test_reading_back_finds_damage_and_a_new_backup_mends_the_future(lab, directory, part):
    fleet = fleet_for(lab, directory, "--backup-verify-every", 200)
    at = backed_up(fleet)
    name = largest(directory, part)
    sound = directory.read(name)
    flip(directory, name)
    assert name in eventually(lambda: findings(fleet.api).get("backup_damaged"))["detail"]
    assert metric(fleet.api, "backup_damaged_objects") == 1
    assert name in eventually(lambda: events(fleet.api, "backup_damaged"))[0]["message"]
    assert not any(span["from"] <= at <= span["to"] for span in wait_restorable(fleet.api, "shop"))
    directory.write(name, sound)
    wait_restorable(fleet.api, "shop", at)
    eventually(lambda: "backup_damaged" not in findings(fleet.api))


def test_an_older_snapshot_stands_in_for_a_damaged_one(lab, directory):
    fleet = fleet_for(lab, directory)
    backed_up(fleet)
    newer = take_backup(fleet.api, group="shop")
    at = moment()
    eventually(lambda: wait_restorable(fleet.api, "shop", at)[0]["to"] >= at)
    fleet.api.patch("/groups/shop", backup=None)
    delete(directory, *directory.objects(f"{newer}/0.snapshot"))
    fleet.create_group("rescue", 1)
    assert restore(fleet.api, "shop", "rescue", at=at)["outcome"]["keys"] == 200
    assert newer in archive(fleet.api, "shop")["problems"][0]


def test_a_missing_segment_is_found_long_before_everything_is_read_back(lab, directory):
    fleet = fleet_for(lab, directory)
    backed_up(fleet)
    [name] = directory.objects("/0.segment")[-1:]
    delete(directory, name)
    with Background(lambda: fleet.nodes[0].call("INCR", "count"), rest=0.1):
        assert name in eventually(lambda: findings(fleet.api).get("backup_damaged"), 60)["detail"]
        wait_restorable(fleet.api, "shop")


def test_a_stream_that_has_lost_a_page_goes_on_from_a_new_snapshot(lab, directory):
    fleet = fleet_for(lab, directory, "--backup-verify-every", 200)
    backed_up(fleet)
    delete(directory, directory.objects("/stream-")[0])
    wait_restorable(fleet.api, "shop")


@pytest.mark.parametrize("key, cause", [("another key, just as long", "wrong key"), ("", "no key is set")])
def test_a_wrong_key_is_named(lab, directory, key, cause):
    at = backed_up(fleet_for(lab, directory, env={"REDOUBT_BACKUP_KEY": "the key that encrypts it"}))
    fleet = fleet_for(lab, directory, env={"REDOUBT_BACKUP_KEY": key} if key else {})
    fleet.create_group("rescue", 1)
    assert cause in refusal(fleet.api, "shop", "rescue", at=at)
    assert cause in archive(fleet.api, "shop")["problems"][0]


def test_wrong_credentials_are_named(lab, bucket):
    fleet = fleet_for(lab, bucket, env={"AWS_SECRET_ACCESS_KEY": "not-the-secret"})
    fleet.create_group("shop", 1, backup=CONTINUOUS)
    assert "AWS_SECRET_ACCESS_KEY" in eventually(lambda: findings(fleet.api).get("backup_failing"))["detail"]
    assert "wrong credentials" in fleet.api.wait_job(fleet.api.post("/backups", group="shop"), "failed")["error"]
    assert "wrong credentials" in refusal(fleet.api, "shop", "shop")
    assert "wrong credentials" in events(fleet.api, "backup_failed")[0]["message"]
    assert "not-the-secret" not in fleet.clusterd.log()
