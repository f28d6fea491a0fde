"""Commands of Redis 8.10, checked against its documentation and against what the older commands do on Redis 8.8."""

import itertools
import random

import pytest

from e2e.replication.support import start, start_replica, syncs, wait_caught_up
from harness import OK, Error, Status, eventually

ENDS = ("LEFT", "RIGHT")
FAR = 4_000_000_000_000


def words(text):
    return text.encode().split()


def wait_blocked(node, count):
    eventually(lambda: node.info("clients")["blocked_clients"] == count)


@pytest.mark.parametrize(
    ("options", "moved", "source", "target"),
    [
        ("b LEFT RIGHT", "1", "2 3 4", "x 1"),
        ("b LEFT LEFT COUNT 3 OBO", "3 2 1", "4", "3 2 1 x"),
        ("b LEFT LEFT COUNT 3 BULK", "1 2 3", "4", "1 2 3 x"),
        ("b RIGHT RIGHT EXACTLY 2 OBO", "4 3", "1 2", "x 4 3"),
        ("b RIGHT RIGHT EXACTLY 2 BULK", "3 4", "1 2", "x 3 4"),
        ("b RIGHT LEFT COUNT 9 OBO", "1 2 3 4", "", "1 2 3 4 x"),
        ("b LEFT RIGHT EXACTLY 5 BULK", None, "1 2 3 4", "x"),
        ("a LEFT LEFT EXACTLY 2 OBO", "2 1", "2 1 3 4", "x"),
        ("a LEFT RIGHT COUNT 3 BULK", "1 2 3", "4 1 2 3", "x"),
    ],
)
def test_lmovem_orders_what_it_moves(node, options, moved, source, target):
    node.pipeline([("RPUSH", "a", 1, 2, 3, 4), ("RPUSH", "b", "x")])
    assert node.call("LMOVEM", "a", *options.split()) == (moved and words(moved))
    assert [node.call("LRANGE", key, 0, -1) for key in "ab"] == [words(source), words(target)]
    assert node.call("EXISTS", "a") == bool(source)


def test_lmovem_changes_nothing_when_it_cannot_move(node):
    node.pipeline([("RPUSH", "a", 1), ("SET", "text", 1)])
    for options in ("COUNT 2", "COUNT 2 OBO more", "SOME 2 OBO", "COUNT 2 MIXED"):
        assert node.call("LMOVEM", "a", "b", *ENDS, *options.split()) == Error("ERR syntax error")
    assert node.call("LMOVEM", "a", "b", *ENDS, "COUNT", 0, "OBO") == Error("ERR count should be greater than 0")
    assert node.call("LMOVEM", "a", "text", *ENDS).code == node.call("LMOVEM", "text", "a", *ENDS).code == "WRONGTYPE"
    assert node.call("LMOVEM", "none", "b", *ENDS) is None
    assert node.call("BLMOVEM", "a", "b", *ENDS, 0.01, "EXACTLY", 2, "OBO") is None
    assert node.pipeline([("MULTI",), ("BLMOVEM", "none", "b", *ENDS, 0), ("EXEC",)])[-1] == [None]
    assert node.pipeline([("LLEN", "a"), ("EXISTS", "b")]) == [1, 0]


def test_blmovem_waits_until_there_is_enough(node):
    with node.raw() as three, node.raw() as any_two:
        three.send("BLMOVEM", "a", "b", *ENDS, 0, "EXACTLY", 3, "BULK")
        wait_blocked(node, 1)
        any_two.send("BLMOVEM", "a", "c", *ENDS, 0, "COUNT", 2, "BULK")
        wait_blocked(node, 2)
        node.call("RPUSH", "a", 1)
        assert any_two.read() == [b"1"]
        assert node.pipeline([("RPUSH", "a", 2, 4), ("EXISTS", "b")]) == [2, 0]
        node.call("LINSERT", "a", "BEFORE", 4, 3)
        assert three.read() == words("2 3 4")


def test_lmovem_tells_of_its_push_and_then_its_pop(lab):
    node = lab.node("--notify-keyspace-events", "Elg")
    node.call("RPUSH", "a", 1, 2)
    with node.raw() as listener:
        listener.call("PSUBSCRIBE", "*")
        node.call("LMOVEM", "a", "b", *ENDS, "COUNT", 2, "OBO")
        heard = [listener.read()[2:] for _ in range(3)]
    assert [(event.split(b":")[1], key) for event, key in heard] == [(b"rpush", b"b"), (b"lpop", b"a"), (b"del", b"a")]


def test_a_replica_of_redis_8_8_follows_every_move(lab):
    node = start(lab, "redoubt")
    replica = start_replica(lab, "redis", node)
    keys = []
    for number, (same, source_end, target_end, count, order, blocks) in enumerate(
        itertools.product((False, True), ENDS, ENDS, (2, 299, 300), ("OBO", "BULK"), (False, True))
    ):
        source, target = f"a{number}", f"a{number}" if same else f"b{number}"
        keys += [source, target]
        node.pipeline([("RPUSH", source, *range(300)), ("PEXPIREAT", source, FAR)])
        command, timeout = ("BLMOVEM", [0]) if blocks else ("LMOVEM", [])
        assert len(node.call(command, source, target, source_end, target_end, *timeout, "COUNT", count, order)) == count
    wait_caught_up(replica, node)
    reads = [read for key in keys for read in (("LRANGE", key, 0, -1), ("PEXPIRETIME", key))]
    assert replica.pipeline(reads) == node.pipeline(reads)
    assert node.call("PEXPIRETIME", keys[-1]) == FAR
    assert syncs(node) == (1, 0)


def test_the_counts_of_unions_and_differences(node):
    dice = random.Random(1)
    sets = {"none": set()}
    for size, prefix in itertools.product((3, 100, 2000), ("", "m")):
        members = sets[f"{prefix}{size}"] = {f"{prefix}{number}" for number in dice.sample(range(2 * size), size)}
        node.call("SADD", f"{prefix}{size}", *members)
    with node.raw() as client:
        for _ in range(300):
            keys = dice.choices(sorted(sets), k=dice.randint(1, 5))
            limit = dice.choice([0, 1, 50, 2100])
            for command, combine in (("SUNIONCARD", set.union), ("SDIFFCARD", set.difference)):
                count = len(combine(*(sets[key] for key in keys)))
                assert client.call(command, len(keys), *keys, "LIMIT", limit) == min(count, limit or count)


def test_an_approximate_union_is_what_a_hyperloglog_counts(lab, node):
    redis = lab.peer("redis")
    for key, members in (("a", range(30_000)), ("b", range(20_000, 70_000))):
        node.call("SADD", key, *members)
        redis.call("PFADD", "both", *members)
    estimate = redis.call("PFCOUNT", "both")
    assert node.call("SUNIONCARD", 2, "a", "b") == 70_000 != estimate
    assert node.call("SUNIONCARD", 2, "a", "b", "APPROX") == estimate
    assert node.call("SUNIONCARD", 2, "a", "b", "APPROX", "LIMIT", 60_000) == 60_000
    assert node.call("SUNIONCARD", 2, "a", "b", "LIMIT", 100_000, "APPROX") == estimate


@pytest.mark.parametrize("command", ["SUNIONCARD", "SDIFFCARD"])
def test_the_counts_refuse_what_sintercard_refuses(node, command):
    assert node.call("SET", "text", 1) == OK
    for arguments in ("0 a", "2 a", "1 a b", "1 a LIMIT", "1 a LIMIT -1", "2 a text"):
        refusal = node.call("SINTERCARD", *arguments.split())
        assert isinstance(refusal, Error) and node.call(command, *arguments.split()) == refusal
    assert node.call("SDIFFCARD", 1, "a", "APPROX") == Error("ERR syntax error")
    assert Status("readonly") in node.call("COMMAND", "INFO", command)[0][2]
