"""A fleet of release 0.1.0 is upgraded under load. REDOUBT_OLD_BIN_DIR names that release's programs."""

import os
from pathlib import Path

import pytest

from e2e.cli.support import environment, run_cli
from e2e.failover.support import switch_over, wait_whole
from e2e.history.support import LOGS, everything, make_noise, wait_trimmed
from e2e.recovery.support import SNAPSHOTS, findings, kill_together, set_aside, wait_serving, write
from e2e.sentinel.support import primary_port
from harness import Unavailable, eventually, program
from harness.writer import Writer


@pytest.fixture
def fleet(lab, monkeypatch):
    """It starts the old programs, until `upgrade` is called on one."""
    if not os.getenv("REDOUBT_OLD_BIN_DIR"):
        raise Unavailable("REDOUBT_OLD_BIN_DIR does not name the programs of release 0.1.0")
    new = Path(program("redoubt")).parent
    monkeypatch.setenv("REDOUBT_BIN_DIR", os.environ["REDOUBT_OLD_BIN_DIR"])
    fleet = lab.fleet()

    def upgrade(process):
        assert process.stop() == 0
        process.command[0] = str(new / Path(process.command[0]).name)
        process.start()
        eventually(lambda: all(each["state"] == "up" for each in fleet.api.get("/sentinels")["items"]))

    fleet.upgrade = upgrade
    return fleet


@pytest.mark.parametrize("daemon_first", [False, True])
def test_a_rolling_upgrade_loses_nothing_and_needs_no_copy(fleet, daemon_first):
    primary, *replicas = nodes = fleet.create_group("g", 3, SNAPSHOTS, down_after_ms=5000)
    for process in [fleet.clusterd] * daemon_first + fleet.sentinels:
        fleet.upgrade(process)
    eventually(lambda: "format_raised" in str(fleet.api.get("/events")))
    with Writer(fleet.sentinel_addresses, "g", pipeline=8) as writer:
        for node in [*replicas, primary]:
            node is primary and switch_over(fleet)
            fleet.upgrade(node)
            wait_whole(fleet)
            writer.wait_for_progress()
    fleet.upgrade(fleet.clusterd)
    assert [writer.lost_on(node) for node in nodes] == [[]] * 3
    assert [(node.info("stats")["sync_full"], set_aside(node)) for node in nodes] == [(0, [])] * 3
    run_cli(environment(fleet), "group", "config", "g", "appendonly=yes")
    eventually(lambda: all(node.info()["aof_rewrites"] and not node.info()["aof_rewrite_in_progress"] for node in nodes))
    write(fleet.primary("g"), 10)
    kill_together(fleet, nodes)
    primary.start()
    assert wait_serving(fleet).call("DBSIZE") == 11 and findings(fleet, "possible_loss") == []


def test_a_group_made_of_old_nodes_during_the_upgrade_keeps_its_data(fleet):
    for process in fleet.sentinels:
        fleet.upgrade(process)
    eventually(lambda: "format_raised" in str(fleet.api.get("/events")))
    (node,) = fleet.create_group("g", 1, SNAPSHOTS)
    write(node, 100)
    fleet.upgrade(node)
    assert wait_serving(fleet).call("DBSIZE") == 100


def test_an_upgraded_sentinel_can_go_back_while_another_is_still_old(fleet):
    sentinel = fleet.sentinels[0]
    old_program, identity = sentinel.command[0], sentinel.call("SENTINEL", "MYID")
    fleet.upgrade(sentinel)
    primary, *_ = fleet.create_group("g", 3, SNAPSHOTS, down_after_ms=5000)
    eventually(lambda: primary_port(sentinel) == primary.port)
    for each in fleet.sentinels:
        each.kill()
    sentinel.command[0] = old_program
    sentinel.start()
    assert sentinel.call("SENTINEL", "MYID") == identity
    fleet.sentinels[1].start()
    eventually(lambda: primary_port(sentinel) == primary.port)


def test_a_full_history_outlasts_the_upgrade_and_says_what_the_old_release_dropped(fleet):
    fleet.create_group("g", 2, down_after_ms=5000)
    for priority in range(1, 301):
        fleet.api.patch(f"/nodes/{fleet.nodes[0].address}", priority=priority)
    fleet.api.wait_job(fleet.api.post("/groups/g/switchover"))
    fleet.wait_in_sync("g")
    eventually(lambda: fleet.api.get("/failovers")["items"][0]["steps"])
    before = {log: fleet.api.get(f"/{log}?limit=250")["items"] for log in LOGS}
    for process in fleet.sentinels:
        fleet.upgrade(process)
    eventually(lambda: "format_raised" in str(fleet.api.get("/events")))
    make_noise(fleet, "g", 600)
    wait_trimmed(fleet, past=before["events"][0]["id"])
    fleet.api.post("/tokens", name="through-the-old-daemon", role="viewer")
    fleet.upgrade(fleet.clusterd)

    for log, old in before.items():
        now = {item["id"]: item for item in everything(fleet.api, f"/{log}")}
        assert [{field: now[item["id"]][field] for field in item} for item in old] == old
    assert "through-the-old-daemon" in fleet.api.get("/audit")["items"][0]["request"]
    assert [fleet.api.get(f"/{log}")["dropped_until"] is None for log in ("events", "audit")] == [False, True]
