"""How nodes join and leave groups, and what a managed node refuses."""

import json

import pytest

from e2e.failover.support import wait_whole
from harness import COPY_AT_ONCE, OK, Error, eventually
from harness.writer import Writer


def test_a_managed_node_serves_nothing_until_it_has_a_role(fleet):
    node = fleet.start_node()
    assert node.call("ROLE")[0] == b"slave"
    assert [node.call(*words).code for words in (("GET", "k"), ("SET", "k", "v"))] == ["MASTERDOWN"] * 2
    assert "managed" in node.call("REPLICAOF", "NO", "ONE").text
    fleet.api.post("/groups", name="g", nodes=[node.address])
    assert node.call("SET", "k", "v") == OK


def test_a_running_primary_and_its_replica_are_adopted_with_their_data_and_clients(lab, fleet):
    primary, replica = (lab.node(*COPY_AT_ONCE, env=fleet.env) for _ in range(2))
    fleet.nodes += [primary, replica]
    with primary.raw() as client:
        client.call("SET", "k", "v")
        fleet.api.post("/groups", name="g", nodes=[primary.address, replica.address])
        wait_whole(fleet)
        assert client.call("GET", "k") == replica.call("GET", "k") == b"v"

    for sentinel in fleet.sentinels:
        sentinel.freeze()
    primary.restart()
    assert primary.call("GET", "k").code == "MASTERDOWN"


def test_the_fleets_links_need_no_password(fleet):
    primary, replica = fleet.create_group("g", 2, node_flags=("--requirepass", "secret"))
    primary.client(password="secret").set("k", "v")
    assert replica.client(password="secret").get("k") == "v"


def test_a_node_with_another_secret_cannot_be_put_in_a_group(lab, fleet):
    stranger = lab.node("--managed", "yes", env={"REDOUBT_FLEET_SECRET": "another fleet's secret"})
    reply = fleet.api.request("POST", "/groups", {"name": "g", "nodes": [stranger.address]})
    assert reply.status >= 400 and "secret" in reply.json["detail"]


@pytest.mark.parametrize(
    "identity, cause",
    [(None, "REDOUBT_FLEET_SECRET"), ("{torn", "is damaged"), (json.dumps({"format": 2}), "has format 2")],
)
def test_a_managed_node_that_cannot_know_itself_does_not_start(lab, identity, cause):
    node = lab.node("--managed", "yes", start=False, env={"REDOUBT_FLEET_SECRET": "s"} if identity else {})
    if identity:
        (node.dir / "redoubt-node.json").write_text(identity)
    node.spawn()
    assert node.wait() != 0
    assert cause in node.log()


def test_replicas_and_durability_change_under_load(fleet):
    primary, leaving, _ = fleet.create_group("g", 3)
    with Writer(fleet.sentinel_addresses, "g", pipeline=8) as writer:
        newcomer = fleet.start_node()
        fleet.api.post("/groups/g/nodes", address=newcomer.address)
        wait_whole(fleet)
        fleet.api.delete(f"/groups/g/nodes/{leaving.info('replication')['node_id']}")
        eventually(lambda: isinstance(leaving.call("SCARD", "written"), Error), what="the removed node to stop serving")
        fleet.nodes.remove(leaving)
        for durability in ("async", "sync"):
            fleet.api.patch("/groups/g", durability=durability)
            eventually(lambda: primary.info("replication")["durability"] == durability)
            writer.wait_for_progress()
        wait_whole(fleet)
        primary.kill()
        new = fleet.wait_new_primary("g", primary)
        writer.wait_for_progress()
    assert writer.lost_on(new) == []


def test_a_node_that_changes_groups_does_not_bring_its_epoch_along(fleet):
    primary, mover = fleet.create_group("g", 2, node_flags=("--save", "3600 1"))
    primary.call("SET", "k", "of the old group")
    assert mover.call("SAVE") == OK
    assert mover.info("replication")["data_epoch"] == 1
    fleet.api.delete(f"/groups/g/nodes/{mover.info('replication')['node_id']}")
    eventually(lambda: "group" not in mover.info("replication"))

    other = fleet.create_group("other", 1, down_after_ms=60_000)[0]
    other.freeze()
    fleet.api.post("/groups/other/nodes", address=mover.address, force=True)
    eventually(lambda: mover.info("replication").get("group") == "other")
    mover.restart()
    assert mover.info("replication")["data_epoch"] == 0
    other.thaw()
    eventually(lambda: mover.call("DBSIZE") == 0)
