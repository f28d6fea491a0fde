"""The wire protocol, bad input, and the limits on a client."""


import pytest

from harness import OK, PONG, Error, encode, eventually


def assert_closed(connection):
    with pytest.raises(ConnectionError):
        while True:
            connection.read()


def test_inline_and_multibulk_requests_mix_in_one_pipeline(node):
    with node.raw() as client:
        client.send_bytes(b'\r\nSET "a b" \'c\\\'d\'\r\n*0\r\n' + encode("GET", "a b") + b"ping\n")
        assert [client.read() for _ in range(3)] == [OK, b"c'd", PONG]


def test_a_long_pipeline_is_answered_in_order_even_if_it_is_read_only_afterwards(node):
    node.call("SET", "large", b"x" * 100_000)
    with node.raw() as client:
        client.send_bytes((encode("GET", "large") + encode("INCR", "n")) * 300 + encode("INCR", "n") * 100_000)
        for count in range(1, 301):
            assert (len(client.read()), client.read()) == (100_000, count)
        assert [client.read() for _ in range(100_000)][-1] == 100_300


@pytest.mark.parametrize(
    "request_bytes",
    [b"*x\r\n", b"*3000000000\r\n", b"*1\r\n:1\r\n", b"*1\r\n$-2\r\n", b"*1\r\n$600000000\r\n", b'GET "a\r\n', b"a" * 70_000],
    ids=lambda request_bytes: repr(request_bytes[:16]),
)
def test_a_malformed_request_gets_the_same_error_as_from_redis_and_closes_only_its_connection(lab, node, request_bytes):
    def outcome(server):
        with server.raw() as bystander, server.raw() as client:
            client.send_bytes(encode("PING") + request_bytes)
            replies = [client.read(), client.read()]
            assert_closed(client)
            return replies, bystander.call("PING")

    (first, second), bystander = outcome(node)
    assert (first, bystander) == (PONG, PONG) and second.text.startswith("ERR Protocol error: ")
    assert outcome(lab.peer("redis")) == ([first, second], bystander)


def test_claimed_lengths_reserve_nothing(node):
    before = node.info("memory")["used_memory"]
    clients = [node.raw() for _ in range(20)]
    for client in clients:
        client.send_bytes(b"*2000000000\r\n$500000000\r\nabc")
    eventually(lambda: node.call("CLIENT", "LIST").count(b"qbuf=28 ") == 20)
    assert node.info("memory")["used_memory"] - before < 5_000_000


def test_an_http_request_runs_nothing(node):
    with node.raw() as client:
        client.send_bytes(b"POST / HTTP/1.1\r\nHost: x\r\n\r\nSET a b\r\n")
        assert_closed(client)
    assert node.call("EXISTS", "a") == 0


def test_a_client_that_never_reads_is_held_back_and_then_closed(lab):
    node = lab.node("--client-query-buffer-limit", "1mb")
    node.call("SET", "large", b"x" * 1_000_000)
    with node.raw() as client:
        client.send_bytes(encode("GET", "large") * 5000)
        eventually(lambda: node.info("stats")["keyspace_hits"] >= 8)
        assert node.info("memory")["used_memory"] < 60_000_000
        with pytest.raises(ConnectionError):
            for _ in range(1000):
                client.send_bytes(encode("GET", "large") * 5000)
    assert node.info("stats")["client_query_buffer_limit_disconnections"] == 1


def test_a_subscriber_that_never_reads_is_closed_at_its_limit(lab):
    node = lab.node("--client-output-buffer-limit", "pubsub 1mb 0 0")
    with node.raw() as subscriber, node.raw() as publisher:
        subscriber.call("SUBSCRIBE", "news")
        eventually(lambda: publisher.call("PUBLISH", "news", b"x" * 500_000) == 0)
    assert node.info("stats")["client_output_buffer_limit_disconnections"] == 1


def test_a_tracking_client_that_never_reads_is_closed(lab):
    node = lab.node("--client-output-buffer-limit", "pubsub 1mb 0 0")
    with node.raw(protocol=3) as tracker, node.raw() as writer:
        tracker.call("CLIENT", "TRACKING", "on", "BCAST")
        eventually(lambda: writer.call("SET", b"k" * 500_000, 1) and node.info("clients")["tracking_clients"] == 0)


def test_a_transaction_with_endless_replies_runs_whole_and_its_client_is_closed(lab):
    node = lab.node("--proto-max-bulk-len", "1mb")
    node.call("SET", "large", b"x" * 1_000_000)
    with node.raw() as client:
        client.send_bytes(encode("MULTI") + encode("GET", "large") * 50 + encode("SET", "end", 1) + encode("EXEC"))
        assert_closed(client)
    assert node.call("GET", "end") == b"1"


def test_the_client_limit_and_the_idle_timeout(lab):
    node = lab.node("--timeout", 1)
    with node.raw() as idle, node.raw() as subscriber:
        subscriber.call("SUBSCRIBE", "news")
        assert idle.call("CONFIG", "SET", "maxclients", 2) == OK
        with node.raw() as extra:
            assert extra.read() == Error("ERR max number of clients reached")
        assert_closed(idle)
        assert subscriber.call("PING") == [b"pong", b""]
