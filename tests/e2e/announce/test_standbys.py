"""Sentinels that offer to vote, move, and leave."""

import shutil

import pytest

from e2e.announce.support import readdress, standbys_of, stored, wait_spare
from e2e.sentinel.etcd import Etcd
from e2e.sentinel.support import TRUST_LOOPBACK, primary_port, start_sentinel, voters_of
from harness import OK, eventually


def id_of(sentinel):
    return sentinel.call("SENTINEL", "MYID").decode()


def change_voters(sentinel, *words):
    """Until it is finished, which on a slow machine is later than the command's answer."""
    finished = sentinel.log().count("The change of sentinels is finished")

    def made():
        reply = sentinel.call("SENTINEL", "VOTER", *words)
        assert reply == OK or "still rewriting" in reply.text, reply
        return reply

    if eventually(made) != OK:
        eventually(lambda: sentinel.log().count("The change of sentinels is finished") > finished)


def remembers(process, sentinel):
    return any(sentinel.address in path.read_text() for path in process.dir.rglob("*sentinels*.json"))


def test_a_joining_sentinel_founds_no_fleet_and_refuses_clients_until_it_has_found_one(lab):
    lone = start_sentinel(lab, "--join", "yes")
    for question in ("GET-MASTER-ADDR-BY-NAME", "MASTER", "SLAVES", "SENTINELS"):
        assert lone.call("SENTINEL", question, "g").code == "IDONTKNOW"
    assert lone.call("SENTINEL", "MASTERS") == []  # An error would end redis-py's search.
    founder = start_sentinel(lab, *TRUST_LOOPBACK)
    eventually(lambda: founder.info()["sentinel_has_majority"])
    assert voters_of(lone) == []

    aimless = start_sentinel(lab, "--join", "yes", alone=False, start=False)
    aimless.spawn()
    assert aimless.wait() == 1 and "join needs" in aimless.log()


@pytest.mark.parametrize("store", ["quorum", "etcd"])
def test_a_standby_is_listed_with_its_site_before_it_votes_and_after(lab, store):
    store_flags = Etcd(lab).flags if store == "etcd" else ()
    fleet = lab.fleet(sentinel_flags=(*TRUST_LOOPBACK, *store_flags, "--availability-zone", "a"))
    (primary,) = fleet.create_group("g", 1)
    standby = fleet.start_standby(*store_flags, host="h4", zone="b")
    for sentinel in fleet.sentinels:
        site = eventually(lambda: standbys_of(fleet, sentinel).get(standby.address))["site"]
        assert (site["host"], site["zone"], site["announces"]) == ("h4", "b", True)
    eventually(lambda: primary_port(standby) == primary.port)

    first = fleet.sentinels[0]
    change_voters(first, "ADD", standby.host, standby.port)
    eventually(lambda: [voter.get("site", {}).get("zone") for voter in stored(fleet)["voters"]] == list("aaab"))
    assert standbys_of(fleet, first) == {}
    change_voters(first, "REMOVE", id_of(standby))
    standby.restart()
    eventually(lambda: list(standbys_of(fleet, first)) == [standby.address])


def test_a_sentinel_that_comes_back_blank_is_a_standby_at_its_old_address(fleet):
    first, _, blank = fleet.sentinels
    blank.kill()
    shutil.rmtree(blank.dir)
    blank.dir.mkdir()
    blank.start()
    standby = eventually(lambda: standbys_of(fleet, first).get(blank.address))
    assert standby["id"] == id_of(blank) and standby["id"] not in [voter["id"] for voter in voters_of(first)]


def test_the_first_voter_returns_on_another_address(lab, fleet):
    moved, second, third = fleet.sentinels
    moved.kill()
    readdress(moved, lab.port())
    moved.start()
    expected = [sentinel.address for sentinel in fleet.sentinels]
    eventually(lambda: [voter["address"] for voter in stored(fleet, second)["voters"]] == expected)
    third.kill()
    node = fleet.start_node()
    # Only with the vote of the one that moved.
    monitor = ("SENTINEL", "MONITOR", "g", node.host, node.port, 2)
    eventually(lambda: second.call(*monitor) == OK or second.call("SENTINEL", "MASTERS"))
    eventually(lambda: primary_port(moved) == node.port)


def test_nodes_and_clusterd_find_the_fleet_when_the_only_sentinel_that_they_were_given_has_gone(lab):
    fleet = lab.fleet(sentinels=1, sentinel_flags=TRUST_LOOPBACK)
    (first,) = fleet.sentinels
    (member,) = fleet.create_group("g", 1, ("--sentinels", fleet.peers, "--appendonly", "yes"))
    spare = fleet.start_spare()
    heir = fleet.start_standby()
    change_voters(first, "ADD", heir.host, heir.port)
    change_voters(first, "REMOVE", id_of(first))
    eventually(lambda: f"Following the sentinel at {heir.address}" in fleet.clusterd.log())
    eventually(lambda: all(remembers(process, heir) for process in (member, spare, fleet.clusterd)))
    first.kill()

    member.kill()
    readdress(member, lab.port())
    for process in (member, spare, fleet.clusterd):
        process.restart()
    wait_spare(fleet, spare, heir)
    eventually(lambda: fleet.group("g")["primary"] == member.address)
    eventually(lambda: member.call("SET", "k", "v") == OK)
