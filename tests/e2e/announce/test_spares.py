"""Nodes that announce themselves, while they are in no group."""

import pytest

from e2e.announce.support import link_to, spares_of, standbys_of, stored, wait_spare
from e2e.cluster.support import Shop
from harness import OK, Error, eventually


def discard(fleet, node, run, home):
    with link_to(fleet, node) as link:
        link.send("RunCommand", id=1, arguments=["REDOUBT", "ADOPTION", "DISCARD", run, home])
        reply = link.next("CommandReply")["resp"]
        return bytes.fromhex(reply["hex"]).decode() if isinstance(reply, dict) else reply


def test_a_spare_is_listed_with_its_site_until_it_is_placed_and_again_once_it_is_removed(fleet):
    primary, spare = fleet.start_node(), fleet.start_spare(host="h1", zone="a")
    for sentinel in fleet.sentinels:
        site = wait_spare(fleet, spare, sentinel)["status"]["site"]
        assert (site["host"], site["zone"], site["announces"]) == ("h1", "a", True) and site["memory"] > 0

    fleet.api.post("/groups", name="g", nodes=[primary.address, spare.address])
    fleet.wait_in_sync("g")
    eventually(lambda: spares_of(fleet) == {})
    plain, placed = (node["site"] for node in stored(fleet)["groups"][0]["nodes"])
    assert placed == site and plain["memory"] == site["memory"] and not plain.get("announces")

    assert spare.call("CONFIG", "SET", "availability-zone", "b") == OK
    eventually(lambda: stored(fleet)["groups"][0]["nodes"][1]["site"]["zone"] == "b")

    assert primary.call("SET", "k", "v") == OK
    fleet.api.delete(f"/groups/g/nodes/{spare.address}")
    status = wait_spare(fleet, spare)["status"]
    assert status["holds_data"] and status["home"]


def test_a_silent_spare_is_unreachable_and_a_blank_one_takes_its_place(lab):
    fleet = lab.fleet(sentinels=1)
    spare = fleet.start_spare()
    first = wait_spare(fleet, spare)["status"]["node"]
    spare.freeze()
    eventually(lambda: not spares_of(fleet)[spare.address].get("reachable"))
    spare.kill()
    (spare.dir / "redoubt-node.json").unlink()
    spare.start()
    assert wait_spare(fleet, spare)["status"]["node"] != first


def test_a_spare_or_a_standby_that_listens_everywhere_is_listed_where_it_calls_from(network):
    first, second = network.add_machines(2)
    fleet = network.fleet_on([first])
    wait_spare(fleet, fleet.start_spare("--bind", "*", on=second))
    standby = fleet.start_standby("--bind", "*", on=second)
    eventually(lambda: standby.address in standbys_of(fleet, fleet.sentinels[0]))
    named = fleet.start_spare("--bind", "*", "--replica-announce-ip", "node.example", on=second)
    eventually(lambda: f"node.example:{named.port}" in spares_of(fleet))


def test_a_node_announces_itself_over_tls(lab):
    fleet = lab.fleet(sentinels=1, tls=lab.certificates())
    wait_spare(fleet, fleet.start_spare())


def test_a_node_with_another_secret_is_no_spare_and_says_why(lab):
    fleet = lab.fleet(sentinels=1)
    env = {"REDOUBT_FLEET_SECRET": "the secret of another fleet"}
    stranger = lab.node("--managed", "yes", "--sentinels", fleet.peers, env=env)
    stranger.wait_for_log("the fleet secrets differ")
    assert spares_of(fleet) == {} and stranger.log().count("No sentinel hears") == 1


@pytest.mark.parametrize(
    "flags, complaint",
    [
        (("--sentinels", "127.0.0.1:1"), "needs managed yes"),
        (("--managed", "yes", "--sentinels", "127.0.0.1"), "is not host:port"),
        (("--host-name", "a/b"), "a host's name"),
        (("--availability-zone", "z" * 200), "a zone's name"),
    ],
)
def test_a_bad_setting_stops_the_start(lab, flags, complaint):
    node = lab.node(*flags, env={"REDOUBT_FLEET_SECRET": "a secret for tests"}, start=False)
    node.spawn()
    assert node.wait() == 1 and complaint in node.log()


@pytest.mark.parametrize("files", [("--appendonly", "yes"), ("--appendonly", "no", "--save", "3600 1")])
def test_a_spare_discards_its_data_only_if_it_is_still_the_one_that_was_meant(lab, files):
    fleet = lab.fleet(sentinels=1)
    primary, spare = fleet.create_group("g", 2, ("--sentinels", fleet.peers, *files))
    assert primary.call("SET", "k", "precious") == OK
    eventually(lambda: spare.call("SAVE") == OK)
    assert "it is in group 'g'" in discard(fleet, spare, str(spare.info("server")["run_id"]), "")

    fleet.api.delete(f"/groups/g/nodes/{spare.address}")
    status = wait_spare(fleet, spare)["status"]
    assert "restarted" in discard(fleet, spare, "0" * 40, status["home"])
    assert "another group's" in discard(fleet, spare, status["run"], "0" * 40)
    assert isinstance(spare.call("REDOUBT", "ADOPTION", "DISCARD", status["run"], status["home"]), Error)
    assert discard(fleet, spare, status["run"], status["home"]) == ":0\r\n"
    assert not any(b"precious" in contents for contents in spare.files().values())

    spare.restart()
    assert not wait_spare(fleet, spare)["status"].get("holds_data")
    fleet.api.post("/groups/g/nodes", address=spare.address)
    fleet.wait_in_sync("g")
    eventually(lambda: spare.call("GET", "k") == b"precious")


def test_a_spare_keeps_writes_that_its_group_left_behind(lab):
    fleet = lab.fleet(sentinels=1)
    old, behind = fleet.create_group("g", 2, ("--sentinels", fleet.peers, "--appendonly", "yes"))
    behind.kill()
    fleet.wait_in_sync("g", 1)
    assert old.call("SET", "k", "only here") == OK
    old.kill()
    behind.start()
    eventually(lambda: fleet.api.request("POST", "/groups/g/promote", {"to": behind.address}).status == 200)
    # It learns of the promotion, and cannot take a copy.
    behind.kill()
    old.start()
    eventually(lambda: old.info("replication").get("group_epoch") == 2)
    fleet.api.delete("/groups/g")
    status = wait_spare(fleet, old)["status"]
    assert "last copy" in discard(fleet, old, status["run"], status["home"])
    assert any(b"only here" in contents for contents in old.files().values())


@pytest.mark.parametrize("kind", ["redoubt", "valkey"])
def test_the_zone_is_shown_as_valkey_shows_it(lab, kind):
    server = lab.of_kind(kind)
    assert server.info("server")["availability_zone"] == ""
    assert b"availability_zone" not in server.call("HELLO", 2)
    assert server.call("CONFIG", "SET", "availability-zone", "zone 1") == OK
    assert server.call("CONFIG", "GET", "availability-zone") == [b"availability-zone", b"zone 1"]
    assert server.info("server")["availability_zone"] == "zone 1"
    assert server.call("HELLO", 2)[-2:] == [b"availability_zone", b"zone 1"]


def test_a_clusters_map_has_each_nodes_zone(fleet):
    Shop(fleet, nodes=1).wait_settled()
    here, there = fleet.nodes
    assert there.call("CONFIG", "SET", "availability-zone", "b") == OK
    assert isinstance(there.call("CONFIG", "SET", "availability-zone", "b\r\nrole:master"), Error)
    expected = {here.port: [], there.port: [b"availability-zone", b"b"]}
    eventually(lambda: {entry[2][1]: entry[2][3] for entry in here.call("CLUSTER", "SLOTS")} == expected)
    nodes = [node for shard in here.call("CLUSTER", "SHARDS") for node in shard[3]]
    assert {node[3]: node[14:] for node in nodes} == expected
