"""Each request runs once, whatever becomes of the primary."""

import socket

import pytest

from e2e.proxy.support import PATIENT, assert_closed, closed_for, switch_over, wait_blocked
from harness import OK, eventually
from harness.resp import Status, encode

QUEUED = Status("QUEUED")


def crash_with_replies_held(fleet, nodes, send, has_arrived):
    """What `send` asks for runs and reaches a replica, and the primary dies without answering."""
    primary, holder, frozen = nodes
    frozen.freeze()
    send()
    eventually(lambda: has_arrived(holder))
    primary.kill()
    frozen.thaw()


def test_a_pipeline_whose_replies_were_lost_gets_them_from_the_record(fleet):
    nodes = fleet.create_group("g", **PATIENT)
    proxy = fleet.start_proxy("g")
    pipeline = [
        (("GET", "n"), b"1"),
        (("INCR", "n"), 2),
        (("SETNX", "n", 0), 0),
        (("SELECT", 0, "extra"), None),
        (("MULTI",), OK),
        (("INCR", "n"), QUEUED),
        (("GET", "n"), QUEUED),
        (("EXEC",), [3, b"3"]),
        (("EVAL", "return redis.call('INCR', KEYS[1])", 1, "n"), 4),
        (("GET", "n"), b"4"),
    ]
    with proxy.raw() as client:
        assert client.call("INCR", "n") == 1
        requests = b"".join(encode(*words) for words, _ in pipeline)
        crash_with_replies_held(fleet, nodes, lambda: client.send_bytes(requests), lambda r: r.call("GET", "n") == b"4")
        replies = [client.read() for _ in pipeline]
        assert "wrong number of arguments" in replies[3].text
        assert replies[:3] + replies[4:] == [reply for _, reply in pipeline[:3] + pipeline[4:]]
        assert client.call("INCR", "n") == 5
    assert proxy.metrics()["redoubt_proxy_stored_replies_total"] == 5


def test_an_element_that_was_popped_for_a_blocked_client_is_not_lost(fleet):
    nodes = fleet.create_group("g", **PATIENT)
    proxy = fleet.start_proxy("g")
    with proxy.raw() as consumer, proxy.raw() as producer:
        assert producer.call("SET", "first", 1) == OK
        consumer.send("BLMOVE", "todo", "doing", "LEFT", "LEFT", 0)
        wait_blocked(nodes[0])
        crash_with_replies_held(
            fleet, nodes, lambda: producer.send("RPUSH", "todo", "a", "b"), lambda r: r.call("LLEN", "doing") == 1
        )
        assert (consumer.read(), producer.read()) == (b"a", 2)
        assert producer.pipeline([("LRANGE", "todo", 0, -1), ("LRANGE", "doing", 0, -1)]) == [[b"b"], [b"a"]]


def test_a_transaction_on_record_outranks_its_broken_watch(fleet):
    nodes = fleet.create_group("g", **PATIENT)
    with fleet.start_proxy("g").raw() as client:
        assert client.pipeline([("SET", "n", 1), ("WATCH", "n"), ("MULTI",), ("INCR", "n")]) == [OK, OK, OK, QUEUED]
        crash_with_replies_held(fleet, nodes, lambda: client.send("EXEC"), lambda r: r.call("GET", "n") == b"2")
        assert client.read() == [2]


@pytest.mark.parametrize("files", ["aof", "rewritten aof", "rdb"])
def test_a_session_outlasts_a_restart_of_its_only_node(fleet, files):
    flags = ("--save", "3600 1") if files == "rdb" else ("--appendonly", "yes")
    [node] = fleet.create_group("g", 1, node_flags=flags)
    proxy = fleet.start_proxy("g")
    with proxy.raw() as client:
        assert client.call("INCR", "n") == 1
        if files == "rewritten aof":
            node.call("CONFIG", "SET", "aof-use-rdb-preamble", "no")
            node.call("BGREWRITEAOF")
            eventually(lambda: node.info("persistence")["aof_rewrite_in_progress"] == 0)
        node.stop()
        client.send("INCR", "n")
        node.start()
        assert client.read() == 2
    assert proxy.metrics()["redoubt_proxy_resumes_total"] == 1


def test_a_full_copy_brings_the_sessions_and_a_closed_client_takes_its_own_away(fleet):
    [primary] = fleet.create_group("g", 1)
    proxy = fleet.start_proxy("g")
    with proxy.raw() as writer, proxy.raw() as reader:
        assert (writer.call("INCR", "n"), reader.call("GET", "n")) == (1, b"1")
        replica = fleet.start_node()
        fleet.api.post("/groups/g/nodes", address=replica.address)
        fleet.wait_in_sync("g")
        assert replica.info("clients")["proxy_sessions"] == 1
        switch_over(fleet)
        assert writer.call("INCR", "n") == 2
    eventually(lambda: [node.info("clients")["proxy_sessions"] for node in (primary, replica)] == [0, 0])


def test_a_large_reply_is_forgotten_once_the_proxy_has_it(fleet):
    nodes = fleet.create_group("g", 2)
    with fleet.start_proxy("g").raw() as client:
        value = b"x" * 1_000_000
        requests = [("SET", "k", value)] + [("GETSET", "k", value)] * 12
        assert client.pipeline(requests) == [OK] + [value] * 12
        eventually(lambda: [node.info("clients")["proxy_session_bytes"] for node in nodes] == [0, 0])


def test_a_client_is_closed_if_its_reply_was_too_long_to_keep(fleet):
    nodes = fleet.create_group("g", **PATIENT)
    proxy = fleet.start_proxy("g")
    with proxy.raw() as client:
        assert client.call("SETRANGE", "k", 17 << 20, "x") == (17 << 20) + 1
        crash_with_replies_held(fleet, nodes, lambda: client.send("GETDEL", "k"), lambda r: r.call("EXISTS", "k") == 0)
        assert_closed(client)
    assert closed_for(proxy, "unknown_outcome") == 1
    assert "has not kept a reply" in proxy.log()


def test_a_client_whose_answered_write_was_lost_is_closed(fleet):
    [node] = fleet.create_group("g", 1, node_flags=("--save", "3600 1"), durability="async")
    proxy = fleet.start_proxy("g")
    with proxy.raw() as loser, proxy.raw() as other:
        assert (loser.call("INCR", "a"), other.call("INCR", "b")) == (1, 1)
        assert node.call("SAVE") == OK
        assert loser.call("INCR", "a") == 2
        node.restart()
        assert other.call("INCR", "b") == 2
        loser.send("GET", "a")
        assert_closed(loser)
    assert "lost a write that was answered" in proxy.log()


@pytest.mark.parametrize("outage", ["no primary", "no replicas", "paused"])
def test_nothing_begins_later_for_a_client_that_has_given_up(fleet, outage):
    primary, *replicas = nodes = fleet.create_group("g", node_flags=("--appendonly", "yes"))
    proxy = fleet.start_proxy("g")
    down = {"no primary": nodes, "no replicas": replicas, "paused": []}[outage]
    with proxy.raw() as new, proxy.raw() as old:
        assert old.call("INCR", "n") == 1
        for node in down:
            node.kill()
        if outage == "no replicas":
            eventually(lambda: getattr(primary.call("DEL", "none"), "code", "") == "NOREPLICAS")
        if outage == "paused":
            assert primary.call("CLIENT", "PAUSE", 600_000, "WRITE") == OK
        for client in (new, old):
            client.send("INCR", "n")
            client.socket.settimeout(0.2)
            with pytest.raises(TimeoutError):
                client.read()
    eventually(lambda: proxy.metrics()["redoubt_proxy_clients"] == 0, 10)
    for node in down:
        node.start()
    if outage == "paused":
        assert primary.call("CLIENT", "UNPAUSE") == OK
    assert proxy.call("INCR", "n") == 2


def test_a_hang_up_during_an_outage_is_seen_behind_a_long_pipeline(fleet):
    [node] = fleet.create_group("g", 1, node_flags=("--appendonly", "yes"))
    proxy = fleet.start_proxy("g")
    with proxy.raw() as client:
        assert client.call("INCR", "n") == 1
        node.kill()
        client.send_bytes(encode("INCR", "n") * 100_000)
    eventually(lambda: closed_for(proxy, "gave_up") == 1, 10)
    node.start()
    assert proxy.call("INCR", "n") == 2


def test_a_half_closed_client_gets_every_reply_behind_a_slow_command(fleet):
    fleet.create_group("g", 1)
    slow = "local t = redis.call('time')[1]; while redis.call('time')[1] - t < 4 do end; return 0"
    with fleet.start_proxy("g").raw() as client:
        client.send_bytes(encode("EVAL_RO", slow, 0) + encode("INCR", "n") * 3000)
        client.socket.shutdown(socket.SHUT_WR)
        assert [client.read() for _ in range(3001)] == list(range(3001))


def test_a_client_that_wrote_is_closed_when_its_group_is_made_again(fleet):
    fleet.create_group("g", 1)
    proxy = fleet.start_proxy("g")
    with proxy.raw() as writer, proxy.raw() as reader:
        assert (writer.call("INCR", "n"), reader.call("GET", "n")) == (1, b"1")
        fleet.api.delete("/groups/g")
        fleet.create_group("g", 1)
        assert_closed(writer)
        assert reader.call("GET", "n") is None


def test_with_no_primary_only_a_request_that_has_not_run_gets_an_error(fleet):
    primary, replica = fleet.create_group("g", 2, node_flags=("--appendfsync", "always"), **PATIENT)
    proxy = fleet.start_proxy("g", request_timeout_ms=1500)
    with proxy.raw() as in_doubt, proxy.raw() as later:
        assert (in_doubt.call("INCR", "a"), later.call("INCR", "b")) == (1, 1)
        replica.freeze()
        in_doubt.send("INCR", "a")
        eventually(lambda: "calls=3," in primary.info("commandstats")["cmdstat_incr"])
        for sentinel in fleet.sentinels:
            sentinel.freeze()
        primary.kill()
        assert_closed(in_doubt)
        refusal = later.call("INCR", "b")
        assert refusal.code == "MASTERDOWN"
        assert all(words in refusal.text for words in ("has not run", "group g", "1500 ms", primary.address))
        replica.thaw()
        for sentinel in fleet.sentinels:
            sentinel.thaw()
        eventually(lambda: later.call("GET", "b") == b"1")


def test_a_blocked_request_keeps_what_is_left_of_its_timeout(fleet):
    primary, *replicas = fleet.create_group("g", 2)
    with fleet.start_proxy("g").raw() as client, replicas[0].raw() as direct:
        assert direct.call("MONITOR") == OK
        client.send("BLPOP", "list", 1000)
        wait_blocked(primary)
        wait_blocked(switch_over(fleet))
        while '"BLPOP"' not in (line := direct.read().text):
            pass
        assert 700 < float(line.split('"')[-2]) < 1000
        replicas[0].call("RPUSH", "list", "a")
        assert client.read() == [b"list", b"a"]


def test_a_reader_of_new_entries_misses_none_that_come_during_a_failover(fleet):
    primary, _ = fleet.create_group("g", 2)
    proxy = fleet.start_proxy("g")
    with proxy.raw() as client:
        client.send("XREAD", "BLOCK", 0, "STREAMS", "s", "$")
        wait_blocked(primary)
        assert proxy.call("DBSIZE") == 0  # Its reply comes after the node's word on what `$` meant.
        proxy.freeze()
        switch_over(fleet).call("XADD", "s", "1-1", "f", "v")
        proxy.thaw()
        assert client.read() == [[b"s", [[b"1-1", [b"f", b"v"]]]]]


def test_a_session_opens_at_maxmemory_so_that_a_full_group_can_be_emptied(fleet):
    [node] = fleet.create_group("g", 1)
    node.call("SET", "k", "v")
    node.call("CONFIG", "SET", "maxmemory", 1)
    with fleet.start_proxy("g").raw() as client:
        assert client.call("SET", "other", "v").code == "OOM"
        aborted = client.pipeline([("MULTI",), ("SET", "other", "v"), ("DEL", "k"), ("EXEC",)])[-1]
        assert aborted.code == "EXECABORT" and "OOM" in aborted.text
        assert client.call("DEL", "k") == 1


def test_a_script_cannot_pass_its_error_off_as_a_refusal(fleet):
    fleet.create_group("g", 1)
    script = "redis.call('INCR', KEYS[1]) return redis.error_reply('MOVED 1 127.0.0.1:1')"
    with fleet.start_proxy("g").raw() as client:
        assert client.call("EVAL", script, 1, "n").code == "MOVED"
        assert client.call("GET", "n") == b"1"


def test_it_serves_with_no_sentinel_and_no_cluster_daemon(fleet):
    fleet.create_group("g")
    proxy = fleet.start_proxy("g")
    for process in [fleet.clusterd, *fleet.sentinels]:
        process.kill()
    assert proxy.pipeline([("INCR", "n"), ("GET", "n")]) == [1, b"1"]


def test_it_finds_a_new_primary_that_no_sentinel_could_tell_it_of(fleet):
    fleet.create_group("g")
    proxy = fleet.start_proxy("g")
    with proxy.raw() as client:
        assert client.call("INCR", "n") == 1
        proxy.freeze()
        switch_over(fleet)
        for sentinel in fleet.sentinels:
            sentinel.kill()
        proxy.thaw()
        assert client.call("INCR", "n") == 2
