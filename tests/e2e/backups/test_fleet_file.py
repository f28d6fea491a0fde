"""The `backup` key in `redoubt apply` and `export`."""

import yaml

from e2e.backups.support import CONTINUOUS, HOUR, SNAPSHOTS, fleet_for, take_backup
from e2e.cli.support import environment, run_cli
from harness import eventually


def apply(fleet, file, *flags, status=0):
    path = fleet.lab.dir / "fleet.yaml"
    path.write_text(yaml.dump(file))
    return run_cli(environment(fleet), "apply", path, *flags, status=status)


def export(fleet, *flags):
    return yaml.safe_load(run_cli(environment(fleet), "export", *flags).stdout)


def policies(fleet):
    return [fleet.api.get(path)["backup"] for path in ("/groups/solo", "/clusters/shop")]


def test_the_setting_is_made_changed_left_and_removed(lab, directory):
    fleet = fleet_for(lab, directory)
    solo, shard = ({"name": name, "nodes": [fleet.start_node().address]} for name in ("solo", "shard"))

    def file(**key):
        return {"groups": [shard, solo | key], "clusters": [{"name": "shop", "groups": ["shard"]} | key]}

    apply(fleet, file(backup=SNAPSHOTS))
    assert policies(fleet) == [SNAPSHOTS] * 2
    assert export(fleet) == file(backup=SNAPSHOTS)
    for same in (file(backup=SNAPSHOTS), file(backup=True), file()):
        apply(fleet, same, "--check")

    apply(fleet, file(backup={"keep_ms": 2 * HOUR}), "--check", status=6)
    assert "~ backups of cluster shop: keep_ms 3600000 -> 7200000" in apply(fleet, file(backup={"keep_ms": 2 * HOUR})).stdout
    assert policies(fleet) == [SNAPSHOTS | {"keep_ms": 2 * HOUR}] * 2

    assert "- backups of group solo" in apply(fleet, file(backup=None)).stdout
    assert policies(fleet) == [None] * 2 and export(fleet) == file()
    apply(fleet, file(backup=False), "--check")


def test_without_a_destination_nothing_is_made(lab):
    fleet = lab.fleet(sentinels=1)
    file = {"groups": [{"name": "solo", "nodes": [fleet.start_node().address], "backup": CONTINUOUS}]}
    refusal = apply(fleet, file, status=1).stderr
    assert "nothing was changed" in refusal and "backup-to" in refusal
    assert fleet.api.get("/groups")["items"] == []


def fleet_with_spares(lab, directory):
    fleet = fleet_for(lab, directory)
    for _ in range(3):
        fleet.start_spare()
    eventually(lambda: [each["state"] for each in fleet.api.get("/spares")["items"]] == ["ready"] * 3)
    return fleet


def test_a_lost_fleet_is_rebuilt_from_its_destination(lab, directory):
    file = {
        "groups": [{"name": "solo", "size": 1, "durability": "async", "settings": {"timeout": "77"}}],
        "clusters": [{"name": "shop", "shards": 2, "size": 1, "backup": SNAPSHOTS, "settings": {"hz": "20"}}],
    }
    lost = fleet_with_spares(lab, directory)
    apply(lost, file)
    lost.primary("solo").call("SET", "k", "v")
    backup = take_backup(lost.api, group="solo")
    for process in (lost.clusterd, *lost.sentinels, *lost.nodes):
        process.kill()

    fleet = fleet_with_spares(lab, directory)
    assert export(fleet, "--backup", backup) == file
    apply(fleet, file)
    run_cli(environment(fleet), "restore", "--backup", backup, "--into", "solo")
    assert fleet.primary("solo").call("GET", "k") == b"v"
    assert "no backup absent" in run_cli(environment(fleet), "export", "--backup", "absent", status=1).stderr
