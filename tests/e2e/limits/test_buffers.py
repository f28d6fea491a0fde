"""Buffers evict no key and refuse no write, and have bounds of their own."""

import contextlib
import re

import pytest

from harness import OK, encode, eventually

MB = 1 << 20
VALUE = b"v" * 500_000
KEYS = 80
CACHE = ("--maxmemory", "48mb", "--maxmemory-policy", "allkeys-lru")


def fill(node):
    with node.raw() as client:
        assert {client.call("SET", n, VALUE) for n in range(KEYS)} == {OK}


def buffered(node):
    return node.info("memory")["mem_not_counted_for_evict"]


def test_replies_that_wait_for_a_frozen_replica_evict_nothing(fleet):
    primary, replica, _ = fleet.create_group("g", node_flags=CACHE, down_after_ms=600_000)
    fill(primary)
    replica.freeze()
    with contextlib.ExitStack() as stack:
        readers = [stack.enter_context(primary.raw()) for _ in range(100)]
        for n, reader in enumerate(readers):
            reader.send("GET", n % KEYS)
        eventually(lambda: buffered(primary) > 50 * MB)
        replica.thaw()
        assert all(reader.read() == VALUE for reader in readers)
    assert (primary.call("DBSIZE"), primary.info("stats")["evicted_keys"]) == (KEYS, 0)


def names(count):
    return [b"%0200d" % n for n in range(count)]


HOARDS = {
    "unread replies": lambda: encode("GET", 0) * 100,
    "half a request": lambda: b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$9000000\r\n" + b"v" * 3_000_000,
    "a transaction": lambda: encode("MULTI") + encode("GET", "k" * 100) * 15_000,
    "subscriptions": lambda: encode("SUBSCRIBE", *names(10_000)),
    "watched keys": lambda: encode("WATCH", *names(10_000)),
    "tracked keys": lambda: encode("CLIENT", "TRACKING", "ON") + encode("EXISTS", *names(60_000)),
}


@pytest.mark.parametrize("requests", HOARDS.values(), ids=HOARDS)
def test_what_clients_hoard_does_not_count(lab, requests):
    node = lab.node(*CACHE)
    fill(node)
    before = node.info("memory")["mem_counted_for_evict"]
    with contextlib.ExitStack() as stack:
        for _ in range(10):
            stack.enter_context(node.raw()).send_bytes(requests())
        eventually(lambda: buffered(node) > 20 * MB)
        memory = node.info("memory")
        assert memory["used_memory"] > memory["maxmemory"]
        assert memory["mem_counted_for_evict"] == memory["used_memory"] - memory["mem_not_counted_for_evict"]
        assert abs(memory["mem_counted_for_evict"] - before) < MB
        assert node.pipeline([("CONFIG", "SET", "maxmemory-policy", "noeviction"), ("SET", 0, VALUE)]) == [OK, OK]
    eventually(lambda: buffered(node) < 2 * MB)
    assert node.call("DBSIZE") == KEYS


def test_many_clients_that_do_not_read_are_throttled_together(node):
    node.call("SET", "k", b"v" * 100_000)
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(node.raw()) for _ in range(60)]
        for client in clients:
            client.send_bytes(encode("GET", "k") * 200)
        eventually(lambda: node.call("CLIENT", "LIST").count(b"cmd=get") == len(clients))
        assert sum(map(int, re.findall(rb"omem=(\d+)", node.call("CLIENT", "LIST")))) < 100 * MB
        assert all(len(clients[-1].read()) == 100_000 for _ in range(200))


def test_a_pipeline_longer_than_the_bounds_may_be_written_before_it_is_read(lab):
    node = lab.node(*CACHE)
    assert node.pipeline([("ECHO", VALUE)] * 220) == [VALUE] * 220


def test_health_judges_the_memory_that_counts(fleet):
    (node,) = fleet.create_group("g", 1, node_flags=("--maxmemory", "48mb"))
    node.call("SET", "k", VALUE)
    with contextlib.ExitStack() as stack:
        for _ in range(10):
            stack.enter_context(node.raw()).send_bytes(encode("GET", "k") * 100)
        eventually(lambda: (fleet.group("g")["nodes"][0]["used_memory"] or 0) > 48 * MB)
        assert "memory_near_limit" not in [finding["code"] for finding in fleet.api.get("/health")["findings"]]
