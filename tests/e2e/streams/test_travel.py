"""Random streams, with their groups, stay the same through payloads, rewritten logs and stock replicas."""

import pytest

from e2e.differential.contents import differences, read_contents
from e2e.differential.families.streams import FAMILY
from e2e.differential.sequences import make_sequence, play, prepare
from e2e.persistence.support import rewrite
from harness import COPY_AT_ONCE, OK, eventually

NEWER_THAN_VALKEY = {b"XNACK", b"XCFGSET", b"XIDMPRECORD", b"IDMP", b"IDMPAUTO"}


def fill(server, label, without=frozenset()):
    sequence = make_sequence(FAMILY, label)
    sequence.steps = [step for step in sequence.steps if not without & {word.upper() for word in step[1]}]
    with server.raw() as connection:
        prepare(connection, sequence)
        play(connection, sequence)


def copy_keys(source, target):
    target.call("FLUSHALL")
    for key in source.call("KEYS", "*"):
        assert target.call("RESTORE", key, 0, source.call("DUMP", key)) == OK
    assert not differences(read_contents(target), read_contents(source))


def test_payloads_pass_to_and_from_redis_whole(lab, node):
    redis = lab.peer("redis")
    redis.call("CONFIG", "SET", "sanitize-dump-payload", "yes")
    for number, (source, target) in enumerate([(node, redis), (redis, node)] * 5):
        fill(source, number)
        copy_keys(source, target)
        described = [server.call("XINFO", "STREAM", "stream:0", "FULL", "COUNT", 0) for server in (source, target)]
        assert described[0][6:] == described[1][6:]


def test_payloads_pass_to_and_from_valkey(lab, node):
    valkey = lab.peer("valkey")
    for number, (source, target) in enumerate([(node, valkey), (valkey, node)] * 3):
        fill(source, number, without=NEWER_THAN_VALKEY)
        copy_keys(source, target)


def test_payloads_come_from_redis_7_0(lab, node):
    old = lab.peer("debian")
    for number in range(3):
        fill(old, number)
        copy_keys(old, node)


def test_a_log_of_commands_rebuilds_them(lab):
    node = lab.node("--appendonly", "yes", "--aof-use-rdb-preamble", "no")
    for number in range(6):
        fill(node, number)
        before = read_contents(node), node.call("XINFO", "GROUPS", "stream:0")
        rewrite(node)
        node.stop()
        node.start()
        assert not differences(read_contents(node), before[0])
        assert node.call("XINFO", "GROUPS", "stream:0") == before[1]


def test_a_log_of_commands_rebuilds_a_stream_that_has_a_pending_id_above_its_last(lab):
    node = lab.node("--appendonly", "yes", "--aof-use-rdb-preamble", "no")
    for request in [
        "XADD s 9-0 f v",
        "XGROUP CREATE s g 0",
        "XREADGROUP GROUP g c STREAMS s >",
        "XTRIM s MAXLEN 0",
        "XSETID s 1-0",
        "XADD s 2-0 f v",
    ]:
        node.call(*request.split())
    rewrite(node)
    node.stop()
    node.start()
    assert node.call("XADD", "s", "3-0", "f", "v") == b"3-0"
    assert node.call("XPENDING", "s", "g")[:2] == [1, b"9-0"]


@pytest.mark.parametrize("stock_is_primary", [False, True])
def test_our_replica_and_a_stock_one_end_alike(lab, stock_is_primary):
    primary = lab.of_kind("redis" if stock_is_primary else "redoubt", *COPY_AT_ONCE)
    replicas = lab.replica(primary), lab.replica(primary, kind="redis")
    for number in range(8):
        fill(primary, number)
        primary.call("SET", "round", number)
        eventually(lambda: all(replica.call("GET", "round") == b"%d" % number for replica in replicas))
        assert not differences(*map(read_contents, replicas))
    assert "CRITICAL" not in replicas[1].log()
