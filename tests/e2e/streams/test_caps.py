"""MAXCOUNT and MAXSIZE of Redis 8.10, which cap a read across all its streams."""

import pytest

from e2e.replication.support import start, start_replica, wait_caught_up
from harness import Error, eventually

KEYS = ("a", "b", "c")
GROUP = ("XREADGROUP", "GROUP", "g", "me")


@pytest.fixture
def node(lab):
    node = start(lab, "redoubt")
    for key in KEYS:
        node.pipeline([("XADD", key, f"{number}-1", "field", "v" * 1000) for number in range(1, 6)])
        node.call("XGROUP", "CREATE", key, "g", 0)
    return node


def counts(reply):
    return {key.decode(): len(entries) for key, entries in reply}


def pending(server):
    return [server.call("XPENDING", key, "g")[0] for key in KEYS]


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ("MAXCOUNT 7", {"a": 5, "b": 2}),
        ("COUNT 2 MAXCOUNT 3", {"a": 2, "b": 1}),
        ("COUNT 2 MAXCOUNT 4", {"a": 2, "b": 2}),
        ("MAXSIZE 1", {"a": 1}),
        ("MAXSIZE 6500", {"a": 5, "b": 2}),
        ("MAXCOUNT 2 MAXSIZE 6500", {"a": 2}),
        ("MAXCOUNT 99 MAXSIZE 99999", {"a": 5, "b": 5, "c": 5}),
    ],
)
def test_every_kind_of_read_stops_at_the_cap(lab, node, options, wanted):
    replica = start_replica(lab, "redis", node)
    capped = (*options.split(), "STREAMS", *KEYS)
    assert counts(node.call("XREAD", *capped, 0, 0, 0)) == wanted
    assert node.call("COMMAND", "GETKEYS", "XREAD", *capped, 0, 0, 0) == [b"a", b"b", b"c"]
    assert counts(node.call(*GROUP, *capped, ">", ">", ">")) == wanted
    wait_caught_up(replica, node)
    assert pending(node) == pending(replica) == [wanted.get(key, 0) for key in KEYS]

    node.call(*GROUP, "STREAMS", *KEYS, ">", ">", ">")
    assert counts(node.call(*GROUP, *capped, 0, 0, 0)) == wanted
    assert counts(node.call(*GROUP, "CLAIM", 0, *capped, ">", ">", ">")) == wanted
    deliveries = [entry[3] for key in KEYS for entry in node.call("XPENDING", key, "g", "-", "+", 9)]
    assert sum(deliveries) == 15 + 2 * sum(wanted.values())


def test_a_cap_counts_only_its_own_reply_and_lasts_through_a_wait(node):
    read = ("XREAD", "MAXSIZE", 2500, "STREAMS", "a", 0)
    assert counts(node.pipeline([("MULTI",), ("XRANGE", "a", "-", "+"), read, ("EXEC",)])[-1][1]) == {"a": 3}
    with node.raw() as reader:
        reader.send("XREAD", "MAXCOUNT", 1, "BLOCK", 0, "STREAMS", "a", "b", "$", "$")
        eventually(lambda: node.info("clients")["blocked_clients"] == 1)
        node.pipeline([("MULTI",), *(("XADD", key, "*", "f", "v") for key in "aab"), ("EXEC",)])
        assert counts(reader.read()) == {"a": 1}


def test_caps_that_make_no_sense_are_refused(node):
    for options, words in {
        "MAXCOUNT 0": "MAXCOUNT must be a positive integer",
        "MAXSIZE -1": "MAXSIZE must be a positive integer",
        "MAXSIZE big": "value is not an integer or out of range",
        "COUNT 3 MAXCOUNT 2": "MAXCOUNT must be greater than or equal to COUNT",
    }.items():
        assert node.call("XREAD", *options.split(), "STREAMS", "a", 0) == Error(f"ERR {words}")
