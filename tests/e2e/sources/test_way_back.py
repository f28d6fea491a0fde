"""A hand-back is refused while the source would not keep everything."""

import pytest

from e2e.sources.support import PASSWORD, Deployment, ask, cli, findings, info, start_nodes, stock_server, wait_following
from harness import OK, eventually


def take_over(fleet, source, **fields):
    [node] = start_nodes(fleet, 1)
    fleet.api.post("/groups", name="main", nodes=[node.address], source={"password": PASSWORD, "users": "all", **source}, **fields)
    return node, fleet.api.post("/groups/main/cutover")["cutover"]


def refusal(fleet):
    reply = fleet.api.request("POST", "/groups/main/handback")
    assert reply.status == 409, reply
    return reply.json["detail"]


def test_a_sentinel_and_a_replica_that_were_down_are_fenced_when_they_return(lab, fleet):
    stock = Deployment(lab, "redis")
    sentinel, replica = stock.sentinels[2], stock.servers[2]
    for process in (sentinel, replica):
        process.kill()
    _, cutover = take_over(fleet, stock.source)
    assert all(process.address in " ".join(cutover["notes"]) for process in (sentinel, replica))
    for process in (sentinel, replica):
        process.start()
    eventually(lambda: stock.view(sentinel)["quorum"] == "1000000")
    eventually(lambda: ask(replica, "CONFIG", "GET", "min-replicas-to-write")[1] == b"1000000")

    def monitor(server):
        assert stock.sentinels[1].pipeline([("SENTINEL", "REMOVE", "shop"), ("SENTINEL", "MONITOR", "shop", server.host, server.port, 1000000)]) == [OK, OK]

    monitor(replica)
    assert f"made {replica.address} its primary" in refusal(fleet)
    monitor(stock.servers[0])
    fleet.api.post("/groups/main/handback")
    eventually(lambda: stock.view(sentinel)["quorum"] == "2")
    assert ask(replica, "CONFIG", "GET", "min-replicas-to-write")[1] == b"0"


def test_a_source_that_failed_a_command_gets_every_key_again(lab, fleet):
    source = stock_server(lab, "valkey", "masterauth stale")
    node, _ = take_over(fleet, {"address": source.address})
    eventually(lambda: fleet.group("main")["former_source"]["connected"])
    node.pipeline([("AUTH", PASSWORD), ("MSET", "a", "xy", "b", "x"), ("BITOP", "DIFF", "difference", "a", "b")])
    fleet.api.post("/groups/main/handback")
    assert ask(source, "GET", "difference") == b"\0y"
    assert ask(source, "SET", "key", 1) == OK
    eventually(lambda: ask(node, "MGET", "key", "difference") == [b"1", b"\0y"])


@pytest.mark.parametrize("leave_behind", [False, True], ids=["following", "copied back"])
def test_a_source_without_room_is_refused(lab, fleet, leave_behind):
    source = stock_server(lab, "redis", "maxmemory 4mb", "maxmemory-policy allkeys-lru")
    node, _ = take_over(fleet, {"address": source.address, "leave_behind": leave_behind}, settings={"maxmemory": "100mb"})
    node.pipeline([("AUTH", PASSWORD), *(("SET", number, "x" * 10_000) for number in range(1000))])
    assert "maxmemory" in refusal(fleet)
    eventually(lambda: ask(node, "SET", "last", 1) == OK)
    assert ask(source, "CONFIG", "SET", "maxmemory", "100mb") == OK
    fleet.api.post("/groups/main/handback")
    assert ask(source, "DBSIZE") == 1001


def test_a_source_that_has_not_written_its_aof_is_refused(lab, fleet):
    source = stock_server(lab, "redis", "appendonly yes")
    node, _ = take_over(fleet, {"address": source.address})
    assert ask(node, "SET", "key", 1) == OK
    eventually(lambda: ask(source, "EXISTS", "key"))
    source.pipeline([("AUTH", PASSWORD), ("CONFIG", "SET", "rdb-key-save-delay", 1_000_000_000), ("BGREWRITEAOF",)])
    assert "has not written its AOF" in refusal(fleet)
    source.kill()
    eventually(lambda: "former_source_behind" in findings(fleet))


def test_a_side_that_was_cut_over_by_force_keeps_its_writes_when_it_follows_again(lab, fleet):
    source = stock_server(lab, "redis")
    [node] = start_nodes(fleet, 1)
    fleet.api.post("/groups", name="main", nodes=[node.address], source={"address": source.address, "password": PASSWORD})
    wait_following(fleet, "main")
    fleet.api.post("/groups/main/cutover", force=True)
    assert node.call("SET", "only-here", 1) == OK
    assert ask(source, "SET", "large", "x" * 100_000) == OK
    assert int(info(source)["master_repl_offset"]) > node.info()["master_repl_offset"]
    cli(fleet, "group", "follow", "main", "--source", source.address, "--force", "--yes")
    wait_following(fleet, "main")
    [kept] = node.dir.glob("set-aside-*")
    assert b"only-here" in kept.read_bytes()
