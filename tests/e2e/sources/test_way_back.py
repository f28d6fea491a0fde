"""A hand-back is refused while the source would not keep everything."""

import contextlib
import random
from pathlib import Path

import pytest

from e2e.sources.support import (
    PASSWORD, Deployment, Tripwire, ask, cli, findings, info, refuses_writes, start_nodes, stock_server, wait_following,
)  # fmt: skip
from harness import OK, eventually
from harness.disk import DiskFault, bad_disk


def take_over(fleet, source, **fields):
    [node] = start_nodes(fleet, 1)
    fleet.api.post("/groups", name="main", nodes=[node.address], source={"password": PASSWORD, "users": "all", **source}, **fields)
    return node, fleet.api.post("/groups/main/cutover")["cutover"]


def refusal(fleet):
    reply = fleet.api.request("POST", "/groups/main/handback")
    assert reply.status == 409, reply
    return reply.json["detail"]


@contextlib.contextmanager
def unwritable_config(server):
    folder = Path(server.command[1]).parent
    aside = folder.rename(folder.with_suffix(".aside"))
    yield
    aside.rename(folder)


def wait_connected(fleet):
    eventually(lambda: fleet.group("main")["former_source"]["connected"])


def send_what_valkey_lacks(node):
    assert node.pipeline([("AUTH", PASSWORD), ("MSET", "a", "xy", "b", "x"), ("BITOP", "DIFF", "difference", "a", "b")])[2] == 2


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
    wait_connected(fleet)
    send_what_valkey_lacks(node)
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


def test_a_handback_is_no_success_until_the_source_takes_writes(lab, fleet):
    source = stock_server(lab, "redis")
    take_over(fleet, {"address": source.address, "users": "none"})
    wait_connected(fleet)
    assert ask(source, "ACL", "SETUSER", "default", "-replicaof") == OK
    reply = fleet.api.request("POST", "/groups/main/handback")
    assert reply.status == 504 and source.address in reply.json["detail"]
    assert refuses_writes(source)
    assert fleet.group("main")["following"]["fenced"] == [source.address]
    assert ask(source, "ACL", "SETUSER", "default", "+replicaof") == OK
    eventually(lambda: fleet.group("main")["following"]["fenced"] == [])
    assert ask(source, "SET", "key", 1) == OK


def test_a_source_whose_disk_fills_during_the_copy_back_is_refused(lab, fleet, faulty_disk):
    source = stock_server(lab, "redis", "appendonly yes", env=faulty_disk)
    node, _ = take_over(fleet, {"address": source.address, "leave_behind": True})
    assert ask(node, "SET", "key", 1) == OK
    with bad_disk(source, DiskFault.FULL):
        detail = refusal(fleet)
    assert "cannot write its files" in detail and "only some of" in detail
    assert ask(source, "GET", "key") == b"1"
    assert "at the cut-over" not in cli(fleet, "group", "show", "main").stdout
    eventually(lambda: ask(node, "SET", "key", 2) == OK)
    fleet.api.post("/groups/main/handback")
    assert ask(source, "INCR", "key") == 3


def test_a_source_that_cannot_save_is_refused(lab, fleet, faulty_disk):
    source = stock_server(lab, "redis", "save 3600 1", env=faulty_disk)
    take_over(fleet, {"address": source.address})
    eventually(lambda: info(source)["master_link_status"] == "up")
    with bad_disk(source, DiskFault.READ_ONLY):
        eventually(lambda: ask(source, "BGSAVE").text == "Background saving started")
        eventually(lambda: info(source, "persistence")["rdb_last_bgsave_status"] == "err")
        assert "cannot write its files" in refusal(fleet)


@pytest.mark.parametrize("kind", ["redis", "valkey"])
def test_a_link_that_breaks_amid_the_functions_leaves_the_source_fenced(lab, fleet, kind):
    source = stock_server(lab, kind)
    with contextlib.closing(Tripwire(lab, source)) as wire:
        node, _ = take_over(fleet, {"address": wire.address, "leave_behind": True})
        padding = random.Random(1).randbytes(100_000).hex()
        library = f"#!lua name=large\n--{padding}\nredis.register_function('answer', function() return 42 end)"
        assert ask(node, "FUNCTION", "LOAD", library) == b"large"
        wire.arm(b"\r\nFLUSH\r\n", lambda: None, delivers=False)
        refusal(fleet)
        assert refuses_writes(source)
        fleet.api.post("/groups/main/handback")
        assert ask(source, "FCALL", "answer", 0) == 42


@pytest.mark.parametrize("leave_behind", [False, True], ids=["following", "copied back"])
def test_a_fence_that_stays_in_the_config_file_is_lifted_again_after_a_restart(lab, fleet, leave_behind):
    source = stock_server(lab, "redis")
    take_over(fleet, {"address": source.address, "leave_behind": leave_behind})
    with unwritable_config(source):
        said = cli(fleet, "group", "handback", "main").stdout
        assert ask(source, "SET", "key", 1) == OK
        source.kill()
    source.start()
    eventually(lambda: ask(source, "SET", "key", 2) == OK)
    assert "takes writes again" in said and f"{source.address} could not write its config file" in said
    eventually(lambda: "source_still_fenced" not in findings(fleet))
    source.restart()
    assert ask(source, "SET", "key", 3) == OK


def test_a_source_that_could_not_save_its_new_role_restarts_fenced(lab, fleet):
    source = stock_server(lab, "redis")
    with contextlib.closing(Tripwire(lab, source)) as wire:
        with contextlib.ExitStack() as faults:
            wire.arm(b"\r\nREPLICAOF\r\n", lambda: faults.enter_context(unwritable_config(source)), delivers=True)
            take_over(fleet, {"address": wire.address})
            assert info(source)["role"] == "slave"
            source.kill()
        source.start()
        assert ask(source, "SET", "key", 1).code == "NOREPLICAS"
        eventually(lambda: fleet.group("main")["former_source"]["state"] == "fenced")


def test_a_source_that_was_detached_and_restarts_as_a_replica_is_detached_again(lab, fleet):
    source = stock_server(lab, "valkey")
    node, _ = take_over(fleet, {"address": source.address})
    wait_connected(fleet)
    with unwritable_config(source):
        send_what_valkey_lacks(node)
        eventually(lambda: fleet.group("main")["former_source"]["state"] == "fenced")
        source.kill()
    source.start()
    assert refuses_writes(source)
    fleet.api.post("/groups/main/handback")
    assert ask(source, "GET", "difference") == b"\0y"


def test_a_restart_of_the_source_does_not_hide_a_command_that_it_failed(lab, fleet):
    source = stock_server(lab, "valkey")
    node, _ = take_over(fleet, {"address": source.address})
    eventually(lambda: info(source)["master_link_status"] == "up")
    fleet.clusterd.kill()
    send_what_valkey_lacks(node)
    eventually(lambda: info(source, "stats")["unexpected_error_replies"] == "1")
    eventually(lambda: ask(source, "SAVE") == OK)
    source.restart()
    eventually(lambda: info(source)["master_link_status"] == "up")
    assert ask(source, "MGET", "a", "difference") == [b"xy", None]
    fleet.clusterd.start()
    eventually(lambda: fleet.group("main"))
    fleet.api.post("/groups/main/handback")
    assert ask(source, "GET", "difference") == b"\0y"


def test_a_server_that_is_down_at_the_handback_keeps_the_group_until_its_fence_is_lifted(lab, fleet):
    stock = Deployment(lab, "redis")
    replica = stock.servers[2]
    replica.kill()
    take_over(fleet, stock.source)
    replica.start()
    eventually(lambda: "min-replicas-to-write 1000000" in Path(replica.command[1]).read_text())
    replica.kill()
    fleet.api.post("/groups/main/handback")
    assert replica.address in findings(fleet)["source_still_fenced"]["summary"]
    kept = fleet.api.request("DELETE", "/groups/main")
    assert kept.status == 409 and replica.address in kept.json["detail"]
    assert "go on refusing writes" in cli(fleet, "group", "delete", "main", "--force", "--dry-run").stdout
    replica.start()
    eventually(lambda: "source_still_fenced" not in findings(fleet))
    assert ask(replica, "CONFIG", "GET", "min-replicas-to-write")[1] == b"0"
    fleet.api.delete("/groups/main")
