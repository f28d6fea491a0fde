"""A client that closes its sending side still gets its replies."""

import socket

import pytest

from harness import OK, encode, eventually


def send_last(client, requests):
    client.send_bytes(requests)
    client.socket.shutdown(socket.SHUT_WR)


def assert_ended(client):
    with pytest.raises(ConnectionError):
        client.read()


def test_replies_that_outgrow_every_buffer_arrive(node):
    node.call("SET", "large", b"x" * 1_000_000)
    with node.raw() as client:
        send_last(client, encode("GET", "large") * 30 + encode("INCR", "n") + b"*2\r\n$4\r\nINCR")
        assert [len(client.read()) for _ in range(30)] == [1_000_000] * 30
        assert client.read() == 1
        assert_ended(client)


def test_replies_that_are_held_for_a_replica_arrive(lab):
    primary, replica = lab.fleet(sentinels=1).create_group("g", 2, down_after_ms=30_000)
    replica.freeze()
    with primary.raw() as client:
        send_last(client, encode("SET", "k", "v") + encode("GET", "k"))
        eventually(lambda: primary.info("stats")["keyspace_hits"] == 1)
        replica.thaw()
        assert [client.read(), client.read()] == [OK, b"v"]
        assert_ended(client)


def test_a_request_that_would_have_to_wait_is_dropped_with_those_behind_it(node):
    with node.raw() as blocked, node.raw() as paused:
        send_last(blocked, encode("SET", "k", 1) + encode("BLPOP", "list", 0) + encode("INCR", "k"))
        assert blocked.read() == OK
        assert_ended(blocked)
        send_last(paused, encode("CLIENT", "PAUSE", 60_000, "WRITE") + encode("INCR", "k"))
        assert paused.read() == OK
        assert_ended(paused)
    assert node.call("CLIENT", "UNPAUSE") == OK
    assert [node.call("RPUSH", "list", 1), node.call("LLEN", "list"), node.call("GET", "k")] == [1, 1, b"1"]
