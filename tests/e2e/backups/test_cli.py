"""`redoubt backups`, `restore` with no path, and the flags of the setting."""

import json
import re
from datetime import datetime, timezone
from zoneinfo import ZoneInfo

import pytest

from e2e.backups.support import CONTINUOUS, HOUR, SNAPSHOTS, fleet_for, moment, strings, take_backup, wait_restorable
from e2e.cli.support import environment, run_cli
from harness import eventually

ZONE = "Asia/Kolkata"


@pytest.fixture
def fleet(lab, directory):
    return fleet_for(lab, directory)


def cli(fleet, *words, status=0, zone=ZONE):
    return run_cli(environment(fleet) | {"TZ": zone}, *words, status=status)


def written(at, zone):
    return f"{datetime.fromtimestamp(at // 1000, zone):%Y-%m-%d %H:%M:%S}.{at % 1000:03}"


def add_spares(fleet, count):
    for _ in range(count):
        fleet.start_spare()
    eventually(lambda: [each["state"] for each in fleet.api.get("/spares")["items"]] == ["ready"] * count)


def test_a_local_time_is_restored_into_a_new_cluster(fleet):
    [primary] = fleet.create_group("shop", 1, backup=CONTINUOUS)
    add_spares(fleet, 2)
    wait_restorable(fleet.api, "shop")
    primary.call("MSET", "a", 1, "b", 2)
    at = moment()
    primary.call("FLUSHALL")
    wait_restorable(fleet.api, "shop", at)
    local = written(at, ZoneInfo(ZONE))
    words = ["restore", "--from", "shop", "--at", local.split()[1], "--into", "rescue", "--shards", 2, "--size", 1]

    reading = f"as {local} IST (+05:30), which is {written(at, timezone.utc)} UTC."
    preview = cli(fleet, *words, "--dry-run").stdout
    assert reading in preview.splitlines()[0] and "into cluster rescue" in preview
    assert f"which is {written(at, timezone.utc)} UTC" in cli(fleet, *words, "--dry-run", zone="IST-5:30").stdout
    assert fleet.api.get("/clusters")["items"] == []

    lines = cli(fleet, *words).stdout.splitlines()
    assert reading in lines[0] and "(succeeded)" in lines[1]
    assert lines[2:] == ["Wrote 2 keys, kept 0 that existed, and left out 0 that had expired.", "Users were restored."]
    assert [strings(fleet.primary(name)) for name in ("rescue-1", "rescue-2")] == [{b"b": b"2"}, {b"a": b"1"}]
    assert "Restore shop, as of" in cli(fleet, "job", "list", "--kind", "restore").stdout


def test_the_nearest_moment_of_a_refusal_can_be_pasted_back(fleet):
    [primary] = fleet.create_group("shop", 1)
    [target] = fleet.create_group("rescue", 1)
    primary.call("SET", "a", 1)
    take_backup(fleet.api, group="shop")
    words = ["restore", "--from", "shop", "--into", "rescue", "--users", "no", "--at"]
    nearest = re.search(r'give --at "(.* UTC)"$', cli(fleet, *words, "10m ago", status=1).stderr)[1]

    started = cli(fleet, *words, nearest, "--json", "--no-wait")
    assert nearest in started.stderr
    waited = cli(fleet, "job", "wait", json.loads(started.stdout)["id"]).stdout
    assert "Wrote 1 key," in waited and "Users were not restored." in waited and "slots" not in waited
    assert strings(target) == {b"a": b"1"}


def test_keys_are_copied_back_and_replaced_only_when_confirmed(fleet):
    [primary] = fleet.create_group("shop", 1)
    primary.call("MSET", "cart:1", "old", "cart:2", "old", "other", "old")
    backup = re.search(r"Backup (\S+) holds 3 keys\.", cli(fleet, "backups", "take", "--group", "shop").stdout)[1]
    primary.call("DEL", "cart:1", "other")
    primary.call("SET", "cart:2", "new")
    words = ["restore", "--backup", backup, "--into", "shop", "--match", "cart:*"]

    assert "Wrote 1 key, kept 1 that existed" in cli(fleet, *words).stdout
    asked = cli(fleet, *words, "--replace", status=2)
    assert "Keys that exist are replaced." in asked.stdout and "--yes" in asked.stderr
    assert strings(primary) == {b"cart:1": b"old", b"cart:2": b"new"}
    assert "Wrote 2 keys, kept 0" in cli(fleet, *words, "--replace", "--yes").stdout
    assert strings(primary) == {b"cart:1": b"old", b"cart:2": b"old"}


def test_the_setting_is_given_changed_and_shown(fleet):
    def policy(path):
        return fleet.api.get(path)["backup"]

    cli(fleet, "group", "create", "g", fleet.start_node().address, "--backup-every", "6h", "--backup-continuous", "no")
    assert policy("/groups/g") == {"every_ms": 6 * HOUR, "keep_ms": 168 * HOUR, "continuous": False}
    cli(fleet, "group", "set", "g", "--backup-keep", "1d12h")
    assert "\nBackups: every 6h, kept for 1d12h, snapshots only\n" in cli(fleet, "group", "show", "g").stdout
    cli(fleet, "group", "set", "g", "--backup", "off")
    assert policy("/groups/g") is None

    cli(fleet, "cluster", "create", "c", "g", "--backup", "on")
    assert "\nBackups: every 1d, kept for 7d, continuous\n" in cli(fleet, "cluster", "show", "c").stdout
    cli(fleet, "cluster", "set", "c", "--backup-every", "90m")
    assert "\nBackups, with its cluster: every 1h30m," in cli(fleet, "group", "show", "g").stdout
    assert "part of cluster 'c'" in cli(fleet, "group", "set", "g", "--backup", "off", status=1).stderr
    assert "stop" in cli(fleet, "cluster", "set", "c", "--backup", "off", "--dry-run").stdout
    assert policy("/clusters/c")["every_ms"] == 1.5 * HOUR
    cli(fleet, "cluster", "set", "c", "--backup", "off")
    assert policy("/clusters/c") is None


def test_the_list_gives_times_backups_and_problems(fleet, directory):
    assert "None was found." in cli(fleet, "backups", "list").stdout
    fleet.create_group("live", 1, backup=CONTINUOUS)
    fleet.create_group("shard", 1)
    fleet.api.post("/clusters", name="shop", groups=["shard"])
    older, newer = (take_backup(fleet.api, cluster="shop") for _ in range(2))
    start = written(wait_restorable(fleet.api, "live")[0]["from"], ZoneInfo(ZONE))

    def shows_both():
        text = cli(fleet, "backups", "list").stdout
        assert "group/live: every 1h, kept for 1h, continuous" in text and "cluster/shop: backups are off" in text
        assert f"Restorable from {start} to " in text and ", lag " in text
        return text.index(newer) < text.index(older)

    eventually(shows_both)
    text = cli(fleet, "backups", "list", "--cluster", "shop", "--limit", 1).stdout
    assert text.count("Restorable at") == 2 and "raise --limit" in text and older not in text and "group/live" not in text
    listing = json.loads(cli(fleet, "backups", "list", "--group", "shard", "--json").stdout)
    assert [each["id"] for each in listing["items"]] == [newer, older] and len(listing["archives"]) == 1

    [manifest] = [name for name in directory.objects(older) if "catalog/" in name]
    directory.write(manifest, b"torn")
    fleet.clusterd.restart()
    eventually(lambda: re.search(f"Problem: .*{re.escape(older)}", cli(fleet, "backups", "list").stdout))


def test_a_daemon_without_a_destination_says_so(lab):
    fleet = lab.fleet(sentinels=1)
    fleet.create_group("g", 1)
    assert "Set backup-to" in cli(fleet, "backups", "list").stdout
    assert "Set backup-to" in cli(fleet, "backups", "take", "--group", "g", status=1).stderr
    assert "Set backup-to" in cli(fleet, "restore", "--from", "g", "--into", "h", status=1).stderr


def test_bad_usage_is_explained_and_changes_nothing(fleet, lab):
    fleet.create_group("g", 1, backup=SNAPSHOTS)
    restore = ["restore", "--from", "g", "--into", "h"]
    for words, complaint in [
        (["restore"], "give --into"),
        (["restore", "--into", "h"], "--from or --backup"),
        (["restore", lab.dir, "--group", "g", "--at", "14:02"], "--at is for the cluster daemon's backups"),
        (["restore", lab.dir, "--group", "g", "--dry-run"], "--dry-run is for the cluster daemon's backups"),
        (["restore", "--from", "g", "--group", "h"], "--group needs the path"),
        ([*restore, "--at", "14:02", "--backup", "x"], "either --at or --backup"),
        ([*restore, "--replace"], "goes with --match"),
        ([*restore, "--at", "noon"], "is not a time"),
        ([*restore, "--at", "2026-10-25 02:30"], '"2026-10-25 02:30:00+02:00" for the first'),
        (["backups", "take"], "either --group or --cluster"),
        (["backups", "list", "--group", "g", "--cluster", "c"], "either --group or --cluster"),
        (["group", "set", "g", "--backup-every", "6"], "a length of time"),
        (["group", "set", "g", "--backup", "off", "--backup-keep", "1d"], "--backup off takes none"),
        (["cluster", "set", "c"], "give --backup"),
    ]:
        assert complaint in cli(fleet, *words, status=2, zone="Europe/Berlin").stderr, words
    assert fleet.group("g")["backup"] == SNAPSHOTS and fleet.api.get("/jobs?kind=restore")["items"] == []
