"""A group or cluster of one fleet as the standby of another's."""

import pytest

from e2e.cli.support import environment, run_cli
from e2e.sources.support import PASSWORD, CheckedWriter, ask, cli, findings, info, put_source, start_nodes, wait_following
from harness import COPY_AT_ONCE, OK, PONG, eventually


@pytest.fixture
def other_fleet(lab):
    return lab.fleet()


def source_in(fleet, name="shop"):
    return {"sentinels": fleet.peers.split(","), "name": name, "password": PASSWORD}


def protect(node):
    assert node.call("ACL", "SETUSER", "default", f">{PASSWORD}") == OK


def full_copies(fleet):
    return sum(int(info(node, "stats")["sync_full"]) for node in fleet.nodes if node.running)


def test_regions_switch_over_and_back_and_lose_nothing(fleet, other_fleet):
    east, west = fleet, other_fleet
    protect(east.create_group("shop", node_flags=COPY_AT_ONCE)[0])
    assert ask(east.nodes[0], "ACL", "SETUSER", "leaver", "on", ">x") == OK
    addresses = [node.address for node in start_nodes(west)]
    with CheckedWriter([*east.nodes, *west.nodes]) as writer:
        cli(west, "import", "shop", *addresses, "--source-sentinels", east.peers, "--standby")
        assert ask(east.nodes[0], "ACL", "SETUSER", "app", "on", ">secret", "+get", "~*") == OK
        assert ask(east.nodes[0], "ACL", "DELUSER", "leaver") == 1
        eventually(lambda: ask(west.nodes[2], "ACL", "LIST") == ask(east.nodes[0], "ACL", "LIST"))
        [standby] = eventually(lambda: east.group("shop").get("standbys"))
        assert (standby["group"], standby["address"]) == ("shop", west.nodes[0].address)
        assert "copies it" in cli(east, "group", "show", "shop").stdout
        assert west.group("shop")["following"]["lag_ms"] is not None

        east.nodes[0].kill()
        eventually(lambda: east.primary("shop") is not east.nodes[0])
        east.nodes[0].start()
        wait_following(west, "shop", source=east.primary("shop"))

        for active, standby in ((east, west), (west, east), (east, west)):
            active.wait_in_sync("shop")
            copies = full_copies(east) + full_copies(west)
            assert "none was lost" in cli(standby, "group", "cutover", "shop").stdout
            taken_before = writer.count(active.nodes)
            writer.wait_for_writes(standby.nodes)
            wait_following(active, "shop", source=standby.primary("shop"))
            assert writer.count(active.nodes) == taken_before
            assert full_copies(east) + full_copies(west) == copies
            assert "former_source" not in standby.group("shop")

        # The old side knows the new one by its nodes, and follows it through a failover too.
        west.nodes[0].kill()
        eventually(lambda: west.primary("shop") is not west.nodes[0])
        wait_following(east, "shop", source=west.primary("shop"))
        writer.wait_for_writes(west.nodes)
    writer.assert_nothing_lost([west.primary("shop")])
    eventually(lambda: writer.held_by([east.primary("shop")]) == writer.held_by([west.primary("shop")]))


def test_a_lost_region_rejoins_with_its_unshared_writes_set_aside(lab, fleet, other_fleet):
    east, west = fleet, other_fleet
    protect(east.create_group("shop", node_flags=COPY_AT_ONCE)[0])
    assert ask(east.nodes[0], "SET", "shared", 1) == OK
    west.api.post("/groups", name="shop", nodes=[node.address for node in start_nodes(west)], source=source_in(east))
    wait_following(west, "shop")
    assert "copies it" in put_source(east, "/groups/shop", source_in(west), force=True).json["detail"]

    region = [*east.nodes, *east.sentinels, east.clusterd]
    for process in region:
        process.kill()
    assert "may lack the writes" in eventually(lambda: findings(west).get("source_link_down"))["detail"]
    assert west.api.request("POST", "/groups/shop/cutover").status == 409
    assert "It may lack the writes" in cli(west, "group", "cutover", "shop", "--force", "--yes").stdout
    assert ask(west.primary("shop"), "SET", "new", 1) == OK

    for process in region:
        process.start()
    eventually(lambda: ask(east.primary("shop"), "SET", "unshared", 1) == OK, 60)
    eventually(lambda: "former_source_writable" in findings(west))
    eventually(lambda: east.group("shop")["state"] == "healthy")
    rejoin = ("group", "follow", "shop", "--source-sentinels", west.peers)
    assert "has data of its own" in cli(east, *rejoin, status=1).stderr
    cli(east, *rejoin, "--force", "--yes")
    wait_following(east, "shop")
    for node in east.nodes:
        eventually(lambda asked=node: ask(asked, "MGET", "shared", "new", "unshared") == [b"1", b"1", None])
    eventually(lambda: "former_source" not in west.group("shop"))

    [kept] = east.primary("shop").dir.glob("set-aside-*")
    assert str(kept) in eventually(lambda: findings(east).get("data_set_aside"))["detail"]
    [rescue] = east.create_group("rescue", 1)
    run_cli(environment(east), "restore", kept, "--group", "rescue")
    assert rescue.call("GET", "unshared") == b"1"


def test_a_switch_that_the_old_fleet_cannot_record_leaves_it_serving(fleet, other_fleet):
    east, west = fleet, other_fleet
    primary, *_ = east.create_group("shop", node_flags=COPY_AT_ONCE)
    west.api.post("/groups", name="shop", nodes=[start_nodes(west, 1)[0].address], source={"address": primary.address})
    wait_following(west, "shop")
    for sentinel in east.sentinels:
        sentinel.freeze()
    refusal = west.api.request("POST", "/groups/shop/cutover")
    assert refusal.status == 409 and "did not stop its writes" in refusal.json["detail"]
    assert primary.call("SET", "key", 1) == OK

    # The order is still on its way, and must not stop the group for good when it arrives.
    for sentinel in east.sentinels:
        sentinel.thaw()
    eventually(lambda: "source_still_fenced" not in findings(west))
    eventually(lambda: east.primary("shop").call("SET", "key", 2) == OK)
    eventually(lambda: west.api.post("/groups/shop/cutover"))
    assert west.primary("shop").call("GET", "key") == b"2"


def test_clusters_switch_over_and_back_through_a_slot_move(fleet, other_fleet):
    east, west = fleet, other_fleet
    for region in (east, west):
        for name in ("a", "b"):
            region.create_group(name, 2, COPY_AT_ONCE)
    east.api.post("/clusters", name="shop", groups=["a", "b"])
    protect(east.nodes[0])
    eventually(lambda: east.nodes[3].call("PING") != PONG)
    with CheckedWriter([*east.nodes, *west.nodes]) as writer:
        west.api.post("/clusters", name="shop", groups=["a", "b"], source={"address": east.nodes[1].address, "password": PASSWORD})
        for active, standby, slots in ((east, west, "0-5000"), (west, east, "5001-7000")):
            wait_following(standby, "a", "b")
            writer.wait_for_writes(active.nodes)
            active.api.wait_job(active.api.post("/clusters/shop/migrations", slots=slots, to="b", force=True))
            cli(standby, "cluster", "cutover", "shop")
            writer.wait_for_writes(standby.nodes)
            assert standby.api.get("/clusters/shop")["slots"] == active.api.get("/clusters/shop")["slots"]
        wait_following(west, "a", "b")
    writer.assert_nothing_lost([east.primary("a"), east.primary("b")])


def test_a_standby_that_falls_behind_never_holds_the_active_side_up(lab, fleet):
    limits = ("--client-output-buffer-limit", "replica 4mb 0 0", "--repl-backlog-size", "1mb")
    active = lab.node(*COPY_AT_ONCE, *limits)
    [standby] = start_nodes(fleet, 1)
    fleet.api.post("/groups", name="shop", nodes=[standby.address], source={"address": active.address})
    wait_following(fleet, "shop")
    standby.freeze()
    active.pipeline([("SET", "key", "x" * 10_000)] * 3000)
    assert active.info("stats")["replica_write_holds"] == 0
    standby.thaw()
    assert active.call("SET", "last", 1) == OK
    eventually(lambda: standby.call("GET", "last") == b"1", 60)
