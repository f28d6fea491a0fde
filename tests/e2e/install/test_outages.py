"""The remedies of docs/outages.md, by its commands."""

import shutil

from e2e.cli.support import run_cli
from harness import OK, eventually


def redoubt(fleet, *words):
    return run_cli({"REDOUBT_TOKEN": fleet.token}, *words, "--url", fleet.url)


def lose_directory(process):
    process.kill()
    shutil.rmtree(process.dir)
    process.dir.mkdir()


def test_a_host_that_lost_its_disk_comes_back_at_the_same_addresses(fleet):
    old, *_ = fleet.create_group("main", down_after_ms=5000)
    assert old.call("SET", "k", "v") == OK
    sentinel = fleet.sentinels[0]
    for process in (old, sentinel):
        lose_directory(process)
    fleet.wait_new_primary("main", old)
    for process in (old, sentinel):
        process.start()
    eventually(lambda: redoubt(fleet, "sentinel", "add", sentinel.address, "--replaces", sentinel.address))
    eventually(lambda: [each["state"] for each in fleet.api.get("/sentinels")["items"]] == ["up"] * 3)
    fleet.wait_in_sync("main")
    assert old.call("GET", "k") == b"v"


def test_a_lone_survivor_takes_writes_once_told_to(fleet):
    primary, *replicas = fleet.create_group("main", down_after_ms=1000)
    for replica in replicas:
        replica.kill()
    fleet.wait_in_sync("main", 1)
    assert primary.call("SET", "k", "v").code == "NOREPLICAS"
    redoubt(fleet, "group", "set", "main", "--min-in-sync", 1)
    eventually(lambda: primary.call("SET", "k", "v") == OK)


def test_a_primary_is_backed_up_with_every_sentinel_gone(fleet, lab):
    primary, _ = fleet.create_group("main", 2, down_after_ms=5000)
    assert primary.call("SET", "k", "v") == OK
    for sentinel in fleet.sentinels:
        sentinel.kill()
    backups = lab.directory("backups")
    redoubt(fleet, "backup", backups, "--node", primary.address)
    fresh = lab.fleet(sentinels=1)
    [node] = fresh.create_group("main", 1)
    redoubt(fresh, "restore", next(backups.iterdir()), "--group", "main")
    assert node.call("GET", "k") == b"v"
