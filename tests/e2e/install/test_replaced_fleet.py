"""The cluster daemon notices that its sentinels have founded another fleet, and its advice works."""

import contextlib
import http.client
import shutil

import pytest

from e2e.cli.support import environment, run_cli
from e2e.recovery.support import findings
from harness import OK, eventually


def replace_sentinels(fleet):
    """Returns where their directories went."""
    for sentinel in fleet.sentinels:
        sentinel.kill()
    saved = [shutil.move(sentinel.dir, f"{sentinel.dir}.saved") for sentinel in fleet.sentinels]
    for sentinel in fleet.sentinels:
        sentinel.dir.mkdir()
        sentinel.start()
    return saved


def status_of(fleet, path):
    connection = http.client.HTTPConnection(fleet.clusterd.address, timeout=30)
    connection.request("GET", path, headers={"Authorization": f"Bearer {fleet.token}"})
    with contextlib.closing(connection):
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


@pytest.mark.parametrize("watches_the_founding", [True, False])
def test_another_fleet_is_reported_and_followed_only_after_a_restart(lab, fleet, watches_the_founding):
    [primary] = fleet.create_group("main", 1)
    assert primary.call("SET", "k", "v") == OK
    env = environment(fleet)
    watches_the_founding or fleet.clusterd.freeze()
    replace_sentinels(fleet)
    eventually(lambda: all(each.info()["sentinel_topology_version"] for each in fleet.sentinels))
    watches_the_founding or fleet.clusterd.thaw()

    [finding] = eventually(lambda: findings(fleet, "fleet_replaced"))
    assert finding["severity"] == "critical"
    assert "belong to another fleet" in run_cli(env, "doctor", status=5).stdout
    assert fleet.api.get("/topology")["stale"] and fleet.group("main")["state"] == "unknown"
    assert status_of(fleet, "/readyz")[0] == 503
    assert "redoubt_quorum_up 0" in status_of(fleet, "/metrics")[1]

    assert primary.address in run_cli(env, "status", status=5).stdout
    run_cli(env, "backup", lab.dir / "rescue", "--node", primary.address)
    fleet.clusterd.restart()
    eventually(lambda: fleet.api.get("/topology")["groups"] == [])
    [fresh] = fleet.create_group("main", 1)
    run_cli(env, "restore", *(lab.dir / "rescue").iterdir(), "--group", "main")
    assert fresh.call("GET", "k") == b"v"

    assert fleet.clusterd.stop() == 0
    fleet.clusterd.start()
    eventually(lambda: fleet.group("main")["state"] == "healthy")
    assert fleet.clusterd.log().count("The fleet has changed") == 1


def test_the_old_directories_bring_the_fleet_back(fleet):
    fleet.create_group("main", 1)
    saved = replace_sentinels(fleet)
    eventually(lambda: findings(fleet, "fleet_replaced"))
    for sentinel, directory in zip(fleet.sentinels, saved):
        sentinel.kill()
        shutil.rmtree(sentinel.dir)
        shutil.move(directory, sentinel.dir)
    for sentinel in fleet.sentinels:
        sentinel.start()
    eventually(lambda: not fleet.api.get("/topology")["stale"] and fleet.group("main")["state"] == "healthy")
    assert findings(fleet, "fleet_replaced") == []
    fleet.create_group("next", 1)
