"""The cut-over is refused while it would lose something."""

import pytest

from e2e.cli.support import environment, run_cli
from harness import COPY_AT_ONCE, OK, Background, eventually


def source_with_keys(lab, *flags, kind="redis"):
    source = lab.peer(kind, *COPY_AT_ONCE, *flags)
    source.pipeline([("SET", f"key:{number}", number) for number in range(100)])
    return source


def follow(fleet, source, nodes=1, login={}, **settings):
    members = [fleet.start_node(*COPY_AT_ONCE) for _ in range(nodes)]
    body = {"name": "main", "nodes": [node.address for node in members], **settings}
    fleet.api.request("POST", "/groups", body | {"source": {"address": source.address, **login}})
    return members


def refusal(fleet):
    reply = fleet.api.request("POST", "/groups/main/cutover")
    assert reply.status == 409, reply
    assert "source" in fleet.group("main")
    return reply.json["detail"]


def cut_over(fleet, keys=100):
    assert "source" not in fleet.api.post("/groups/main/cutover")
    primary = fleet.primary("main")
    assert primary.pipeline([("DBSIZE",), ("SET", "after", 1)]) == [keys, OK]


def test_a_group_that_was_never_let_in_needs_force_and_leaves_its_source_alone(lab, fleet):
    source = source_with_keys(lab)
    [node] = follow(fleet, source, login={"user": "nobody", "password": "wrong"})
    assert "refused the login" in run_cli(environment(fleet), "group", "cutover", "main", status=1).stderr

    run_cli(environment(fleet), "group", "cutover", "main", "--force", status=2)
    assert "no whole copy" in run_cli(environment(fleet), "group", "cutover", "main", "--force", "--yes").stdout
    assert node.call("SET", "after", 1) == OK
    assert source.pipeline([("DBSIZE",), ("SET", "after", 1)]) == [100, OK]


@pytest.mark.parametrize("durability", ["sync", "async"])
def test_the_last_writes_must_be_on_a_replica_too(lab, fleet, durability):
    source = source_with_keys(lab)
    primary, replica = follow(fleet, source, 2, durability=durability)
    fleet.wait_in_sync("main")
    replica.freeze()
    source.call("SET", "last", 1)
    assert "last writes" in refusal(fleet)
    replica.thaw()
    fleet.wait_in_sync("main")
    cut_over(fleet, 101)
    primary.kill()
    assert eventually(lambda: fleet.wait_new_primary("main", primary).call("GET", "last") == b"1")


def test_one_frozen_replica_of_two_does_not_block_it(lab, fleet):
    source = source_with_keys(lab)
    *_, frozen = follow(fleet, source, 3)
    fleet.wait_in_sync("main")
    frozen.freeze()
    source.call("SET", "last", 1)
    cut_over(fleet, 101)


def test_a_source_that_the_sentinels_supervise_is_refused_under_any_name(lab, fleet):
    source = source_with_keys(lab)
    assert fleet.sentinels[0].call("SENTINEL", "MONITOR", "old", "localhost", source.port, 2) == OK
    eventually(lambda: fleet.group("old")["nodes"][0]["run_id"])
    follow(fleet, source)[0].wait_for_link()
    assert "Delete group old" in refusal(fleet)
    assert len(fleet.group("old")["nodes"]) == 1
    fleet.api.delete("/groups/old")

    stock = lab.peer_sentinel("redis", f"sentinel monitor old {source.host} {source.port} 1\n")
    eventually(lambda: source.call("PUBSUB", "CHANNELS"))
    assert "stock sentinels" in refusal(fleet)
    stock.kill()
    cut_over(fleet)


@pytest.mark.parametrize("kind", ["redis", "valkey", "debian"])
def test_a_source_that_takes_writes_is_fenced(lab, fleet, kind):
    source = source_with_keys(lab, kind=kind)
    follow(fleet, source)[0].wait_for_link()
    with Background(lambda: source.call("INCR", "key:0"), rest=0.01):
        cut_over(fleet)
    assert fleet.primary("main").call("GET", "key:0") == source.call("GET", "key:0")
    # Debian's Redis 7.0 would empty itself, and then fail to load a copy.
    assert source.call("SET", "key", 1).code == ("NOREPLICAS" if kind == "debian" else "READONLY")


@pytest.mark.parametrize("kind", ["redis", "valkey", "debian"])
def test_a_source_that_cannot_be_fenced_must_be_paused(lab, fleet, kind):
    source = source_with_keys(lab, "--rename-command", "CONFIG", "", kind=kind)
    follow(fleet, source)[0].wait_for_link()
    with Background(lambda: source.call("INCR", "key:0"), rest=0.01):
        assert "still takes writes" in refusal(fleet)
    assert source.call("CLIENT", "PAUSE", 600000, "WRITE") == OK
    cut_over(fleet)
    assert fleet.primary("main").call("GET", "key:0") == source.call("GET", "key:0")


def test_a_link_that_is_down_and_a_source_that_is_a_replica_are_refused(lab, fleet):
    source = source_with_keys(lab, "--user", "copier", "on", ">pass", "+@all")
    [node] = follow(fleet, source, login={"user": "copier", "password": "pass"})
    node.wait_for_link()
    source.pipeline([("ACL", "SETUSER", "copier", "-psync"), ("CLIENT", "KILL", "TYPE", "replica"), ("SET", "last", 1)])
    assert "no link to its source" in refusal(fleet)
    source.call("ACL", "SETUSER", "copier", "+psync")
    node.wait_for_link()
    source.call("REPLICAOF", source.host, lab.port())
    assert "is a replica" in refusal(fleet)
    source.call("REPLICAOF", "NO", "ONE")
    eventually(lambda: node.info()["master_replid"] == source.info()["master_replid"])
    cut_over(fleet, 101)


def test_the_rights_of_a_stock_replica_are_enough(lab, fleet):
    user = ("--user", "copier", "on", ">pass", "+psync", "+replconf", "+ping")
    source = source_with_keys(lab, *user, "--repl-ping-replica-period", 1)
    follow(fleet, source, login={"user": "copier", "password": "pass"})[0].wait_for_link()
    with Background(lambda: source.call("INCR", "key:0"), rest=0.01):
        assert "still receives writes" in refusal(fleet)
    cut_over(fleet)
