"""Replication between unmanaged nodes, with stock servers on either end."""

import socket
import subprocess

import pytest

from e2e.replication.support import assert_same, contents, start, start_replica, syncs, wait_caught_up, write_some
from harness import OK, Error, encode, eventually, tool

PAIRS = [("redoubt", "redoubt"), ("redoubt", "redis"), ("redis", "redoubt"), ("valkey", "redoubt"), ("debian", "redoubt")]


@pytest.mark.parametrize("diskless", ["yes", "no"])
@pytest.mark.parametrize("primary_kind, replica_kind", PAIRS)
def test_full_copy_then_stream_then_partial_resync(lab, primary_kind, replica_kind, diskless):
    primary = start(lab, primary_kind, "--repl-diskless-sync", diskless)
    write_some(primary, "copied")
    replica = start_replica(lab, replica_kind, primary)
    write_some(primary, "streamed")
    assert_same(replica, primary)

    writer = primary.client(db=3)
    writer.set("before", "the break")
    wait_caught_up(replica, primary)
    replica.freeze()
    assert primary.call("CLIENT", "KILL", "TYPE", "replica") == 1
    writer.set("after", "the break, with no SELECT")
    write_some(primary, "resumed")
    replica.thaw()
    assert_same(replica, primary)
    assert syncs(primary) == (1, 1)
    assert replica.info("stats")["unexpected_error_replies"] == 0
    assert replica.call("SET", "k", "v").code == "READONLY"


@pytest.mark.parametrize("kinds", [("redis", "redoubt", "redis"), ("redoubt", "redoubt", "redoubt")])
def test_a_chain_survives_the_promotion_of_its_middle_without_a_copy(lab, kinds):
    top = start(lab, kinds[0])
    middle = start_replica(lab, kinds[1], top)
    writer = top.client(db=3)
    writer.set("selects", "database 3")
    wait_caught_up(middle, top)
    bottom = start_replica(lab, kinds[2], middle)
    writer.set("relies on", "that SELECT")
    write_some(top, "chained")
    assert_same(middle, top)
    assert_same(bottom, middle)

    assert middle.call("REPLICAOF", "NO", "ONE") == OK
    write_some(middle, "promoted")
    assert_same(bottom, middle)
    assert syncs(middle) == (1, 1)


def test_a_replica_that_fell_out_of_the_backlog_takes_a_new_copy(lab):
    primary = start(lab, "redoubt", "--repl-backlog-size", "16kb")
    replica = start_replica(lab, "redoubt", primary)
    replica.freeze()
    primary.call("CLIENT", "KILL", "TYPE", "replica")
    write_some(primary, "overflow")
    replica.thaw()
    assert_same(replica, primary)
    assert syncs(primary) == (2, 0)


def test_a_replica_that_stops_reading_is_dropped_at_its_output_limit(lab):
    limits = ("--repl-backlog-size", "16kb", "--client-output-buffer-limit", "replica 1mb 0 0")
    primary = start(lab, "redoubt", *limits)
    start_replica(lab, "redoubt", primary).freeze()
    for _ in range(30):
        primary.call("SET", "key", "x" * 1_000_000)
    assert primary.info("replication")["connected_slaves"] == 0
    assert primary.info("memory")["mem_replication_backlog"] < 1_000_000


@pytest.mark.parametrize("persistence", [("--save", "3600 1"), ("--appendonly", "yes")])
def test_either_end_restarts_without_a_copy(lab, persistence):
    primary = start(lab, "redoubt", *persistence)
    replica = start_replica(lab, "redoubt", primary, *persistence)
    write_some(primary, "first")
    wait_caught_up(replica, primary)
    assert replica.stop() == 0
    write_some(primary, "second")
    replica.start()
    assert_same(replica, primary)
    assert syncs(primary) == (1, 1)

    assert primary.stop() == 0
    primary.start()
    write_some(primary, "third")
    assert_same(replica, primary)
    assert syncs(primary) == (0, 1)


@pytest.mark.parametrize("primary_kind, replica_kind", [("redis", "redoubt"), ("redoubt", "redis")])
def test_a_replica_logs_in_as_masteruser(lab, primary_kind, replica_kind):
    primary = start(lab, primary_kind)
    admin = primary.client()
    admin.execute_command("ACL", "SETUSER", "copier", "on", ">right", "+psync", "+replconf", "+ping")
    admin.set("key", "value")
    admin.config_set("requirepass", "other")
    login = ("--masteruser", "copier", "--masterauth", "wrong")
    replica = start(lab, replica_kind, "--replicaof", primary.host, primary.port, *login)
    replica.wait_for_log("WRONGPASS")
    assert replica.call("CONFIG", "SET", "masterauth", "right") == OK
    eventually(lambda: replica.call("GET", "key") == b"value")


@pytest.mark.parametrize("replica_kind", ["redoubt", "redis"])
def test_wait_counts_the_replicas_that_hold_this_connections_writes(lab, replica_kind):
    primary = start(lab, "redoubt")
    replica = start_replica(lab, replica_kind, primary)
    with primary.raw() as client:
        client.call("SET", "a", 1)
        assert client.call("WAIT", 1, 0) == 1
        assert client.call("WAIT", 2, 20) == 1
        replica.freeze()
        client.call("SET", "a", 2)
        assert client.call("WAIT", 1, 20) == 0
        assert primary.call("WAIT", 1, 0) == 1
        client.send("WAIT", 1, 0)
        replica.thaw()
        assert client.read() == 1

        client.send("WAIT", 2, 0)
        eventually(lambda: primary.info("clients")["blocked_clients"] == 1)
        primary.call("REPLICAOF", "127.0.0.1", lab.port())
        assert client.read().code == "UNBLOCKED"


def test_min_replicas_to_write(lab):
    primary = start(lab, "redoubt", "--min-replicas-to-write", 1, "--min-replicas-max-lag", 1)
    assert primary.call("SET", "k", "v") == Error("NOREPLICAS Not enough good replicas to write.")
    assert primary.call("GET", "k") is None
    replica = start_replica(lab, "redoubt", primary)
    eventually(lambda: primary.call("SET", "k", "v") == OK)
    replica.freeze()
    eventually(lambda: primary.call("SET", "k", "v") != OK)


@pytest.mark.parametrize("primary_kind, replica_kind", PAIRS[:3])
def test_failover_swaps_the_roles_without_a_copy(lab, primary_kind, replica_kind):
    old = start(lab, primary_kind)
    new = start_replica(lab, replica_kind, old)
    write_some(old, "before")
    assert old.call("FAILOVER") == OK
    eventually(lambda: old.info("replication")["master_failover_state"] == "no-failover")
    assert new.call("ROLE")[0] == b"master"
    write_some(new, "after")
    assert_same(old, new)
    assert syncs(new) == (0, 1)


def test_a_failover_that_times_out_lets_the_paused_writes_run(lab):
    primary = start(lab, "redoubt")
    assert primary.call("FAILOVER") == Error("ERR FAILOVER requires connected replicas.")
    start_replica(lab, "redoubt", primary).freeze()
    primary.call("SET", "unacknowledged", 1)
    with primary.raw() as client:
        client.send_bytes(encode("FAILOVER", "TIMEOUT", 100) + encode("SET", "paused", 1))
        assert [client.read(), client.read()] == [OK, OK]
    info = primary.info("replication")
    assert (info["role"], info["master_failover_state"]) == ("master", "no-failover")


def test_role_describes_both_ends(lab):
    primary = start(lab, "redoubt")
    replica = start_replica(lab, "redoubt", primary, "--replica-serve-stale-data", "no")
    assert replica.call("ROLE")[:4] == [b"slave", b"127.0.0.1", primary.port, b"connected"]
    eventually(lambda: [entry[:2] for entry in primary.call("ROLE")[2]] == [[b"127.0.0.1", b"%d" % replica.port]])
    primary.kill()
    eventually(lambda: replica.info("replication")["master_link_status"] == "down")
    assert replica.call("GET", "k").code == "MASTERDOWN"


def test_redis_cli_downloads_a_snapshot_from_a_replica(lab):
    primary = start(lab, "redoubt")
    write_some(primary, "saved")
    replica = start_replica(lab, "redoubt", primary)
    restored = lab.node(start=False)
    command = [tool("redis-cli"), "-p", str(replica.port), "--rdb", restored.dir / "dump.rdb"]
    subprocess.run(command, check=True, timeout=60, capture_output=True)
    restored.start()
    assert contents(restored) == contents(primary)


class ScriptedPrimary:
    """Takes a replica through the handshake, then sends what the test says."""

    def __init__(self, lab, replica):
        with socket.create_server(("127.0.0.1", lab.port())) as listener:
            listener.settimeout(30)
            replica.call("REPLICAOF", *listener.getsockname())
            self.socket = listener.accept()[0]
        self.socket.settimeout(30)
        while b"PSYNC" not in (requests := self.socket.recv(4096)):
            assert requests
            self.socket.sendall(b"+OK\r\n" * requests.count(b"REPLCONF"))
        self.request = requests

    def send_copy(self, snapshot, claimed_size=None):
        header = b"+FULLRESYNC %b 100\r\n$%d\r\n" % (b"a" * 40, claimed_size or len(snapshot))
        self.socket.sendall(header + snapshot)


EMPTY_SNAPSHOT = b"REDIS0009\xff" + bytes(8)


@pytest.mark.parametrize("snapshot, claimed_size", [(b"not a snapshot", None), (EMPTY_SNAPSHOT[:-3], None), (b"REDIS0009", 500)])
def test_a_bad_or_broken_copy_leaves_the_old_data(lab, node, snapshot, claimed_size):
    node.call("SET", "old", "data")
    primary = ScriptedPrimary(lab, node)
    primary.send_copy(snapshot, claimed_size)
    if claimed_size:
        primary.socket.close()
    node.wait_for_log("no link to the primary" if claimed_size else "its snapshot cannot be loaded")
    assert node.call("GET", "old") == b"data"


def test_half_a_transaction_is_neither_applied_nor_counted(lab, node):
    primary = ScriptedPrimary(lab, node)
    primary.send_copy(EMPTY_SNAPSHOT)
    whole = encode("SET", "whole", 1)
    primary.socket.sendall(whole + encode("MULTI") + encode("SET", "half", 1))
    eventually(lambda: node.call("GET", "whole") == b"1")
    assert node.info("replication")["slave_repl_offset"] == 100 + len(whole)
    assert node.call("GET", "half") is None
    primary.socket.sendall(encode("EXEC"))
    eventually(lambda: node.call("GET", "half") == b"1")


@pytest.mark.parametrize("length", [1, 5, 40])
def test_a_transaction_that_is_cut_anywhere_waits_behind_whole_ones(lab, node, length):
    primary = ScriptedPrimary(lab, node)
    primary.send_copy(EMPTY_SNAPSHOT)
    whole = encode("MULTI") + encode("INCR", "count") * length + encode("EXEC")
    sent, rest = 0, b""
    for cut in range(1, len(whole), 2 * length + 1):
        primary.socket.sendall(rest + whole * 3 + whole[:cut])
        sent += 4 if rest else 3
        rest = whole[cut:]
        eventually(lambda: node.info("replication")["slave_repl_offset"] == 100 + sent * len(whole))
        assert node.call("GET", "count") == b"%d" % (sent * length)


def test_a_stop_during_the_primarys_long_script_repeats_no_write(lab):
    node = lab.node("--appendonly", "yes", "--busy-reply-threshold", "10")
    primary = ScriptedPrimary(lab, node)
    primary.send_copy(EMPTY_SNAPSHOT)
    node.wait_for_link()
    eventually(lambda: not any(node.info("persistence")[f"aof_rewrite_{state}"] for state in ("scheduled", "in_progress")))
    primary.socket.sendall(encode("INCR", "counter") + encode("EVAL", "while true do end", 0))
    eventually(lambda: isinstance(reply := node.call("PING"), Error) and reply.code == "BUSY")
    with node.raw() as operator:
        operator.send("SHUTDOWN", "NOSAVE")
        node.wait()

    node.command += ["--replicaof", "127.0.0.1", str(lab.port())]
    node.start()
    assert node.call("GET", "counter") == b"1"
    assert b"a" * 40 not in ScriptedPrimary(lab, node).request, "it would be sent the INCR again"


def test_a_command_that_redoubt_lacks_stops_the_stream_by_name(lab, node):
    primary = ScriptedPrimary(lab, node)
    primary.send_copy(EMPTY_SNAPSHOT)
    primary.socket.sendall(encode("NOSUCH.SET", "key", 1) + encode("SET", "later", 1))
    node.wait_for_log('"NOSUCH.SET", a command that Redoubt lacks')
    assert node.info("replication")["slave_repl_offset"] == 100
    assert node.call("GET", "later") is None
