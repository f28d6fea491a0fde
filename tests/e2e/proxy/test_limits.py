"""Bad input, bounds, and reads from replicas."""

import socket

import pytest

from e2e.proxy.support import assert_closed, closed_for, wait_blocked
from harness import OK, PONG, eventually
from harness.resp import encode


@pytest.fixture
def primary(fleet):
    return fleet.create_group("g", 1)[0]


def test_nothing_is_popped_for_a_client_that_hung_up_with_much_behind_its_wait(fleet, primary):
    with fleet.start_proxy("g").raw() as client:
        client.send_bytes(encode("BLPOP", "list", 0) + encode("SET", "k", "x" * 6_000_000))
        wait_blocked(primary)
    wait_blocked(primary, 0)
    assert primary.pipeline([("RPUSH", "list", 1), ("LLEN", "list"), ("EXISTS", "k")]) == [1, 1, 0]


def test_a_first_write_is_told_of_a_long_script_and_holds_up_no_kill(fleet, primary):
    assert primary.call("CONFIG", "SET", "busy-reply-threshold", 10) == OK
    proxy = fleet.start_proxy("g")
    with proxy.raw() as looping, proxy.raw() as client:
        looping.send("EVAL", "while true do end", 0)
        eventually(lambda: client.call("PING") != PONG)
        refusal, killed = client.pipeline([("SET", "k", 1), ("SCRIPT", "KILL")])
        assert (refusal.code, killed) == ("BUSY", OK)
        assert "killed" in looping.read().text
        assert client.call("INCR", "k") == 1


def test_malformed_input_closes_only_its_own_connection(fleet, primary):
    proxy = fleet.start_proxy("g", proto_max_bulk_len="2mb")
    with proxy.raw() as other:
        assert other.call("INCR", "n") == 1
        for junk in [b"*x\r\n", b"*1\r\n:1\r\n", b"*2\r\n$3\r\nGET\r\n$3000000\r\n", b'GET "k\r\n']:
            with proxy.raw() as client:
                client.send_bytes(b"PING\r\n" + junk + b"INCR n\r\n")
                assert client.read() == PONG
                assert "Protocol error" in client.read().text
                assert_closed(client)
        with proxy.raw() as browser:
            browser.send_bytes(b"POST / HTTP/1.1\r\nHost: x\r\n\r\nINCR n\r\n")
            assert_closed(browser)
        assert other.call("INCR", "n") == 2
    assert closed_for(proxy, "protocol_error") == 5


def test_a_client_must_log_in_before_the_proxy_keeps_anything_for_it(fleet):
    fleet.create_group("g", 1, node_flags=("--requirepass", "secret"))
    proxy = fleet.start_proxy("g")
    value = b"x" * 100_000
    with proxy.raw() as client:
        for words in [("GET", "k"), ("SET", "k", 1), ("MULTI",), ("SUBSCRIBE", "a"), ("PING",)]:
            assert client.call(*words).code == "NOAUTH"
        client.send_bytes(encode("SET", "k", value)[:100])
        assert "unauthenticated" in client.read().text
    with proxy.raw() as client:
        assert client.pipeline([("AUTH", "secret"), ("SET", "k", value), ("STRLEN", "k")]) == [OK, OK, len(value)]


def test_a_client_that_does_not_read_holds_up_no_other_and_fills_no_memory(fleet, primary):
    proxy = fleet.start_proxy("g")
    value = b"x" * 100_000
    with proxy.raw() as slow:
        assert slow.call("SET", "k", value) == OK
        slow.send_bytes(encode("GET", "k") * 1000 + encode("INCR", "n"))
        eventually(lambda: proxy.metrics()["redoubt_proxy_buffer_bytes"] > 1_000_000)
        assert proxy.call("GET", "n") is None
        assert proxy.metrics()["redoubt_proxy_buffer_bytes"] < 4_000_000
        assert all(slow.read() == value for _ in range(1000))
        assert slow.read() == 1


def test_a_client_may_write_a_long_pipeline_before_it_reads(fleet, primary):
    value = b"x" * 1000
    with fleet.start_proxy("g").raw() as client:
        assert client.pipeline([("SET", "k", value), ("GET", "k")] * 20_000) == [OK, value] * 20_000
        large = bytes(range(256)) * 80_000
        assert client.pipeline([("SET", "k", large), ("GET", "k")]) == [OK, large]


def test_a_transaction_past_the_limit_closes_its_client_and_runs_nothing(fleet, primary):
    proxy = fleet.start_proxy("g", client_query_buffer_limit="1mb")
    with proxy.raw() as client, pytest.raises(ConnectionError):
        client.pipeline([("MULTI",), *[("APPEND", "k", b"x" * 1000)] * 3000, ("EXEC",)])
    assert (closed_for(proxy, "buffer_limit"), primary.call("DBSIZE")) == (1, 0)


def test_a_subscriber_that_does_not_read_is_closed(fleet, primary):
    primary.call("CONFIG", "SET", "client-output-buffer-limit", "pubsub 1mb 0 0")
    proxy = fleet.start_proxy("g")
    with proxy.raw() as subscriber:
        subscriber.call("SUBSCRIBE", "a")
        eventually(lambda: proxy.call("PUBLISH", "a", b"x" * 500_000) == 0)
        eventually(lambda: closed_for(proxy, "by_node") == 1)


def test_a_client_that_has_sent_its_last_request_gets_its_replies_and_pops_nothing_later(fleet, primary):
    proxy = fleet.start_proxy("g")
    with proxy.raw() as client:
        client.send_bytes(b"RPUSH list a\r\nSELECT 0\r\nBLPOP list 0\r\n")
        client.socket.shutdown(socket.SHUT_WR)
        assert [client.read() for _ in range(3)] == [1, OK, [b"list", b"a"]]
        assert_closed(client)
    with proxy.raw() as client:
        client.send("BLPOP", "list", 0)
        wait_blocked(primary)
    wait_blocked(primary, 0)
    assert proxy.pipeline([("RPUSH", "list", "b"), ("LLEN", "list"), ("QUIT",)]) == [1, 1, OK]


def test_a_long_script_can_be_killed_over_the_same_link(fleet, primary):
    primary.call("CONFIG", "SET", "busy-reply-threshold", 10)
    proxy = fleet.start_proxy("g")
    with proxy.raw() as runner:
        runner.send("EVAL", "while true do end", 0)
        primary.wait_for_log("is still running")  # A read that ran just before the script would wait for its end.
        assert proxy.call("GET", "k").code == "BUSY"
        assert proxy.call("SCRIPT", "KILL") == OK
        assert "killed" in runner.read().text


def test_the_nodes_limit_on_clients_reaches_the_client(fleet, primary):
    proxy = fleet.start_proxy("g")
    with primary.raw() as direct:
        direct.call("CONFIG", "SET", "maxclients", 1)
        assert "max number of clients" in proxy.call("PING").text


def test_a_name_that_the_sentinels_do_not_know_is_named_in_the_error(fleet, primary):
    proxy = fleet.start_proxy("typo", healthy=False, request_timeout_ms=200)
    eventually(lambda: "typo" in proxy.call("GET", "k").text)
    with proxy.raw() as client:
        assert client.call("SELECT", 1).code == "MASTERDOWN"
        assert_closed(client)


def test_reads_go_to_a_replica_in_the_zone_only_if_asked(fleet):
    nodes = [fleet.start_node("--availability-zone", zone) for zone in "abc"]
    fleet.api.post("/groups", name="g", nodes=[node.address for node in nodes])
    fleet.wait_in_sync("g")
    near = nodes[1]

    def gets():
        return near.info("commandstats").get("cmdstat_get")

    assert fleet.start_proxy("g", availability_zone="b").pipeline([("SET", "k", 1), ("GET", "k")]) == [OK, b"1"]
    assert gets() is None
    with fleet.start_proxy("g", availability_zone="b", replica_reads=True).raw() as client:
        eventually(lambda: client.call("GET", "k") == b"1" and gets())
        assert client.pipeline([("GET", "k"), ("INCR", "k"), ("GET", "k")]) == [b"1", 2, b"2"]
        near.kill()
        assert client.call("GET", "k") == b"2"
