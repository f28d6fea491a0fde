"""The topology's format. REDOUBT_OLD_BIN_DIR names the programs of release 0.1.0, for the tests that mix the two."""

import os
from pathlib import Path

import pytest

from e2e.cluster.support import Shop
from e2e.sentinel.etcd import Etcd
from e2e.sentinel.support import (
    SECRET,
    TRUST_LOOPBACK,
    Link,
    create_empty_groups,
    start_sentinel,
    start_sentinels,
    topology_of,
    wait_for_majority,
)
from harness import OK, Unavailable, eventually, program


@pytest.fixture
def old():
    if not os.getenv("REDOUBT_OLD_BIN_DIR"):
        raise Unavailable("REDOUBT_OLD_BIN_DIR does not name the programs of release 0.1.0")
    return Path(os.environ["REDOUBT_OLD_BIN_DIR"])


@pytest.fixture(params=["quorum", "etcd"])
def store_flags(request, lab):
    return [*TRUST_LOOPBACK, *(Etcd(lab).flags if request.param == "etcd" else [])]


def format_of(sentinel, secret=SECRET, known=2):
    link = Link(sentinel, secret)
    link.send("Watch", format=known)
    return link.next("TopologyUpdate")["patch"]["changed"]["format"]


def upgrade(process):
    process.command[0] = program(Path(process.command[0]).name)
    process.restart()


def test_a_new_fleet_is_in_the_newest_format_and_an_older_watcher_can_read_it(lab):
    sentinel = start_sentinels(lab)[0]
    assert (format_of(sentinel), format_of(sentinel, known=1)) == (2, 1)


def test_a_rolling_upgrade_raises_the_format_after_the_last_sentinel(lab, old, store_flags, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("REDOUBT_BIN_DIR", str(old))
        fleet = lab.fleet(sentinel_flags=store_flags)
        shop = Shop(fleet, down_after_ms=20_000)
    secret = fleet.env["REDOUBT_FLEET_SECRET"]
    assert shop.call("SET", "b", "kept") == OK
    for sentinel in fleet.sentinels[:2]:
        upgrade(sentinel)
        wait_for_majority(fleet.sentinels)
    daemon = fleet.start_clusterd()
    api = type(fleet.api)(daemon.address, fleet.token)

    def unfinished():
        return [each["action"] for each in api.get("/health")["findings"] if each["code"] == "upgrade_unfinished"]

    eventually(lambda: unfinished() == [f"Upgrade, start or remove {fleet.sentinels[2].address}."])
    assert format_of(fleet.sentinels[0], secret) == 1
    upgrade(fleet.sentinels[2])
    for sentinel in fleet.sentinels:
        eventually(lambda: format_of(sentinel, secret) == 2)
    eventually(lambda: not unfinished())
    daemon.kill()

    fleet.clusterd.restart()
    eventually(lambda: not fleet.api.get("/topology")["stale"])
    shop.move("0-8000", "b")
    deposed = fleet.primary("b")
    deposed.kill()
    fleet.wait_new_primary("b", deposed)
    upgrade(deposed)
    fleet.wait_in_sync("b")
    shop.move("0-4000", "a")
    assert shop.call("GET", "b") == b"kept"


def test_keys_and_a_large_topology_outlast_an_upgrade_that_is_cut_short(lab, old, store_flags, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("REDOUBT_BIN_DIR", str(old))
        sentinels = start_sentinels(lab, *store_flags)
    create_empty_groups(Link(sentinels[0]), 200, lab.port(), run="r" * 1700)
    for number, sentinel in enumerate(sentinels):
        for writer in sentinels:
            link = Link(writer)
            for name in range(10):
                eventually(lambda: "refusal" not in link.write(f"kept/{number}/{writer.port}/{name}", "value"))
        assert "refusal" not in Link(sentinel).write(f"kept/{number}/{sentinel.port}/0", None)
        keys, groups = Link(sentinel).read("kept/"), topology_of(sentinel)["groups"]
        upgrade(sentinel)
        wait_for_majority(sentinels)
    assert (len(keys), len(groups)) == (87, 200)
    for sentinel in sentinels:
        sentinel.kill()
    for sentinel in sentinels:
        sentinel.start()
    for sentinel in sentinels:
        eventually(lambda: format_of(sentinel) == 2)
        assert eventually(lambda: Link(sentinel).read("kept/")) == keys
        assert [group["primary"] for group in topology_of(sentinel)["groups"]] == [group["primary"] for group in groups]
    name, entry = keys.popitem()
    assert Link(sentinels[1]).write(name, "new", entry["version"])["version"] > entry["version"]


def test_a_fleet_is_founded_in_the_format_of_its_oldest_founder(lab, old, store_flags):
    ports = [lab.port(), lab.port()]
    flags = ["--peers", ",".join(f"127.0.0.1:{port}" for port in ports), *store_flags]
    newer = start_sentinel(lab, *flags, port=ports[0])
    older = lab.server("old", str(old / "redoubt-sentinel"), *flags, port=ports[1], env=newer.env)
    wait_for_majority([newer, older])
    assert format_of(newer) == 1


def test_an_older_sentinel_is_not_admitted(lab, old, store_flags):
    voter = start_sentinel(lab, *store_flags)
    wait_for_majority([voter])
    older = lab.server("old", str(old / "redoubt-sentinel"), "--peers", voter.address, *store_flags, env=voter.env)
    assert "upgrade it first" in voter.call("SENTINEL", "VOTER", "ADD", older.host, older.port).text
    upgrade(older)
    eventually(lambda: voter.call("SENTINEL", "VOTER", "ADD", older.host, older.port) == OK)


def test_a_node_announces_itself_quietly_to_an_old_sentinel_and_is_heard_once_that_is_upgraded(lab, old):
    port = lab.port()
    env = {"REDOUBT_FLEET_SECRET": SECRET}
    sentinel = lab.server("sentinel", str(old / "redoubt-sentinel"), "--peers", f"127.0.0.1:{port}", port=port, env=env)
    wait_for_majority([sentinel])
    node = lab.node("--managed", "yes", "--sentinels", sentinel.address, env=env)
    node.wait_for_log("No sentinel hears")
    assert sentinel.info()["sentinel_has_majority"] and len(sentinel.log().splitlines()) < 8
    upgrade(sentinel)
    node.wait_for_log("A sentinel has heard")
    assert node.log().count("No sentinel hears") == 1
