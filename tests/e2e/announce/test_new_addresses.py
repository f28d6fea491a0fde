"""Members that return on other addresses."""

import shutil

import pytest

from e2e.announce.support import addresses_in, readdress, spares_of
from e2e.cluster.support import Shop
from e2e.sentinel.support import events_until, primary_port, subscribe_to_all
from harness import OK, eventually

KEEPS_FILES = ("--appendonly", "yes")


def wait_whole(fleet, group, nodes):
    eventually(lambda: addresses_in(fleet, group) == {node.address for node in nodes}, what="the new addresses")
    eventually(lambda: fleet.primary(group).call("SET", "again", "1") == OK)
    fleet.wait_in_sync(group)


def copy_of(fleet, original):
    copy = fleet.lab.node("--managed", "yes", "--sentinels", fleet.peers, env=fleet.env, start=False)
    shutil.copy(original.dir / "redoubt-node.json", copy.dir)
    copy.start()
    return copy


def test_members_get_their_places_back_from_empty_nodes_that_took_their_addresses(lab, fleet):
    flags = ("--sentinels", fleet.peers, *KEEPS_FILES)
    nodes = fleet.create_group("g", 3, flags, down_after_ms=2000)
    assert nodes[0].call("SET", "k", "v") == OK
    ids = {node["id"] for node in fleet.group("g")["nodes"]}
    for node in nodes:
        node.freeze()
    for node in nodes:
        node.kill()
        lab.node("--managed", "yes", *flags, port=node.port, env=fleet.env)
        readdress(node, lab.port())
    eventually(lambda: ids.isdisjoint(node["id"] for node in fleet.group("g")["nodes"]), what="the empty nodes to be recorded")
    for node in nodes:
        node.start()
    eventually(lambda: fleet.group("g")["primary"] in {node.address for node in nodes}, what="a member to take over")
    eventually(lambda: fleet.primary("g").call("GET", "k") == b"v")


def test_a_whole_group_returns_on_new_addresses_and_its_clients_follow(lab, fleet):
    nodes = fleet.create_group("g", 3, ("--sentinels", fleet.peers, *KEEPS_FILES))
    assert nodes[0].call("SET", "k", "v") == OK
    ids = {node["id"] for node in fleet.group("g")["nodes"]}
    for node in nodes:
        node.freeze()
    with subscribe_to_all(fleet.sentinels[1]) as events:
        for node in nodes:
            node.kill()
            readdress(node, lab.port())
        for node in nodes:
            node.start()
        wait_whole(fleet, "g", nodes)
        primary = fleet.primary("g")
        while not events_until(events, "+switch-master")[-1][1].endswith(f" {primary.port}"):
            pass
    assert primary.call("GET", "k") == b"v" and primary_port(fleet.sentinels[1]) == primary.port
    assert {node["id"] for node in fleet.group("g")["nodes"]} == ids and spares_of(fleet) == {}


def test_nodes_that_do_not_announce_themselves_trade_addresses_across_groups(fleet):
    groups = {name: fleet.create_group(name, 2, KEEPS_FILES) for name in "ab"}
    for name, nodes in groups.items():
        assert nodes[0].call("SET", "k", name) == OK
    ring = [*groups["a"], groups["b"][0]]
    for node in ring:
        node.kill()
    for node, port in zip(ring, [node.port for node in ring[1:] + ring[:1]]):
        readdress(node, port)
        node.start()
    for name, nodes in groups.items():
        wait_whole(fleet, name, nodes)
        assert fleet.primary(name).call("GET", "k") == name.encode()


def test_a_clusters_map_follows_a_node(lab, fleet):
    Shop(fleet, nodes=1, node_flags=("--sentinels", fleet.peers, *KEEPS_FILES)).wait_settled()
    here, there = fleet.nodes
    there.stop()
    readdress(there, lab.port())
    there.start()
    eventually(lambda: {entry[2][1] for entry in here.call("CLUSTER", "SLOTS")} == {here.port, there.port})


def test_node_add_gives_the_new_address_of_a_node_that_does_not_announce_itself(lab, fleet):
    nodes = fleet.create_group("g", 2, KEEPS_FILES)
    old = nodes[1].address
    nodes[1].kill()
    readdress(nodes[1], lab.port())
    nodes[1].start()
    (effect,) = fleet.api.post("/groups/g/nodes?dry_run=true", address=nodes[1].address)["effects"]
    assert "keeps its data" in effect and old in addresses_in(fleet, "g")
    fleet.api.post("/groups/g/nodes", address=nodes[1].address)
    wait_whole(fleet, "g", nodes)
    assert fleet.api.request("POST", "/groups/g/nodes", {"address": nodes[1].address}).status == 409


@pytest.mark.parametrize("index", [0, 1], ids=["primary", "replica"])
def test_a_copy_of_a_directory_never_takes_the_originals_place(lab, fleet, index):
    nodes = fleet.create_group("g", 3, ("--sentinels", fleet.peers, *KEEPS_FILES))
    original = nodes[index]
    copy = copy_of(fleet, original)
    copy.wait_for_log("runs on a copy of the directory")
    assert fleet.api.request("POST", "/groups/g/nodes", {"address": copy.address}).status == 409
    original.kill()
    fleet.wait_in_sync("g", 2)
    readdress(original, lab.port())
    original.start()
    wait_whole(fleet, "g", nodes)
    assert copy.info("replication").get("group") is None
    assert not any(f"is now at {copy.address}" in sentinel.log() for sentinel in fleet.sentinels)


def test_a_blank_node_at_a_members_address_takes_its_place(fleet):
    nodes = fleet.create_group("g", 2, ("--sentinels", fleet.peers))
    nodes[1].kill()
    (nodes[1].dir / "redoubt-node.json").unlink()
    nodes[1].start()
    new_id = str(nodes[1].info("replication")["node_id"])
    eventually(lambda: new_id in [node["id"] for node in fleet.group("g")["nodes"]])
    wait_whole(fleet, "g", nodes)
    assert spares_of(fleet) == {}
