"""Vector sets answer as Redis's do, and travel whole."""

import random
import shlex
import struct

import pytest

from e2e.cluster.support import Shop
from e2e.persistence.support import crc64, rewrite
from harness import COPY_AT_ONCE, Double, Error, Map, eventually
from harness.cluster import tag_in

SCRIPT = """
VADD k VALUES 3 1 2 3 a SETATTR '{"x":1,"tags":["p","q"],"name":"anna","on":true}'
VADD k VALUES 3 1 2 3 a
VADD k VALUES 3 3 2 1 b CAS SETATTR '{"x":7,"name":"bo","on":false}'
VADD k VALUES 3 -3 2 -1 c SETATTR {x
VADD k VALUES 3 0 0 1 d
VADD k VALUES 2 3 2 e
VADD k VALUES 3 3 2 1 e NOQUANT
VADD k VALUES 3 3 2 1 e M 8
VADD k VALUES 3 3 2 1 e M 1
VADD k VALUES 3 3 2 1 e EF 0
VADD k VALUES 3 3 2 1 e foo
VADD k VALUES 3 3 x 1 e
VADD k VALUES 3 3 nan 1 e
VADD k VALUES 0 3 2 1 e
VADD k FP32 abc e
VADD k VALUES 3 3 2 1
VADD zero VALUES 2 0 0 a
VADD exact VALUES 2 3 4 a NOQUANT
VADD bits VALUES 3 3 -4 0 a BIN
VADD bits VALUES 3 3 4 0 b BIN
VADD small REDUCE 2 VALUES 4 1 2 3 4 a
VDIM small
VEMB zero a
VEMB exact a
VEMB exact a RAW
VEMB bits a
VEMB bits a RAW
VEMB k a
VEMB k a RAW
VEMB k a x
VEMB k no
VSIM bits ELE a WITHSCORES
VSIM k ELE a
VSIM k ELE a WITHSCORES WITHATTRIBS
VSIM k VALUES 3 3 1 1 WITHSCORES COUNT 2 TRUTH NOTHREAD
VSIM k ELE a WITHATTRIBS
VSIM k ELE a EPSILON 0.12
VSIM k ELE a EPSILON 0.2
VSIM k ELE no
VSIM no ELE no
VSIM k VALUES 2 1 1
VSIM k FOO 2 1 1
VSIM k ELE a COUNT 0
VSIM k ELE a EPSILON 0
VSIM k ELE a foo
VSIM k ELE a FILTER '.x == 1 or .y == 2'
VSIM k ELE a FILTER '.x > 1 && .x % 4 == 3'
VSIM k ELE a FILTER '2 ** 3 ** 2 == 512'
VSIM k ELE a FILTER '.x - 1 - 1 == 1 + 2 * 2'
VSIM k ELE a FILTER 'not .x == 2'
VSIM k ELE a FILTER '!(.x == 1)'
VSIM k ELE a FILTER '.x == "1"'
VSIM k ELE a FILTER '.x in [7, -2]'
VSIM k ELE a FILTER '"q" in .tags'
VSIM k ELE a FILTER '"nn" in .name'
VSIM k ELE a FILTER '.name != "bo" and .on'
VLINKS k no
VDIM no
VCARD k
VCARD no
VISMEMBER k a
VISMEMBER k no
VSETATTR k no x
VSETATTR k c ''
VGETATTR k c
VGETATTR k b
VRANDMEMBER exact
VRANDMEMBER exact -3
VRANDMEMBER exact 3
VRANDMEMBER no
VRANDMEMBER no 2
VRANDMEMBER k x
VRANGE k - +
VRANGE k - + 0
VRANGE k (a [c
VRANGE k [b (d 1
VRANGE k a + 1
VRANGE k + - 1
VRANGE k - + x
TYPE k
OBJECT ENCODING k
VREM k b
VREM k b
VSIM k ELE a
VREM exact a
EXISTS exact
SET text v
VCARD text
VADD text VALUES 1 1 a
"""


def flattened(reply):
    """With numbers as floats, to compare within a tolerance, and marks where the shape could differ."""
    if isinstance(reply, Map):
        return ["map", *flattened(reply.pairs)]
    if isinstance(reply, (list, tuple)):
        return ["[", *(leaf for item in reply for leaf in flattened(item)), "]"]
    if isinstance(reply, Double):
        return ["double", float(reply.text)]
    if isinstance(reply, bytes) and reply.lstrip(b"-").replace(b".", b"").isdigit():
        return [float(reply)]
    return [repr(reply)]


@pytest.mark.parametrize("protocol", [2, 3])
def test_replies_match_redis(lab, node, protocol):
    with node.raw(protocol) as ours, lab.peer("redis").raw(protocol) as theirs:
        replies = [(line, ours.call(*shlex.split(line)), theirs.call(*shlex.split(line))) for line in SCRIPT.strip().splitlines()]
    assert [each for each in replies if flattened(each[1]) != pytest.approx(flattened(each[2]), abs=1e-3)] == []


@pytest.mark.parametrize("protocol", [2, 3])
def test_redis_py(node, protocol):
    sets = node.client(protocol=protocol).vset()
    assert sets.vadd("k", [1.0, 0.0], "east", attributes={"n": 1})
    assert sets.vadd("k", struct.pack("2f", 0, 1), "north", attributes={"n": 2})
    assert sets.vsim("k", [1.0, 0.0], with_scores=True) == pytest.approx({"east": 1, "north": 0.5})
    assert sets.vsim("k", "east", filter=".n > 1") == ["north"]
    assert sets.vemb("k", "north") == pytest.approx([0, 1])
    assert sets.vgetattr("k", "east") == {"n": 1}
    assert sets.vlinks("k", "east", with_scores=True)[-1] == pytest.approx({"north": 0.5})
    assert sets.vinfo("k")["size"] == 2
    assert sorted(sets.vrandmember("k", 5)) == ["east", "north"]


def fill(server, key, *options, count=60, reduce=()):
    dice = random.Random(key)
    with server.raw() as connection:
        for i in range(count):
            vector = struct.pack("8f", *(dice.gauss(0, 1) for _ in range(8)))
            added = connection.call("VADD", key, *reduce, "FP32", vector, i, "SETATTR", f'{{"n":{i}}}', *options)
            assert added == 1
        for i in range(0, count, 7):
            assert connection.call("VREM", key, i) == 1


def contents(server, key):
    with server.raw() as connection:
        connection.call("READONLY")
        call = connection.call
        names = call("VRANGE", key, "-", "+")
        assert names and isinstance(names, list)
        described = [(name, call("VEMB", key, name, "RAW"), call("VGETATTR", key, name)) for name in names]
        return described, call("VINFO", key)[:10], call("VSIM", key, "ELE", 1, "COUNT", 1, "EF", 20, "WITHSCORES")[1]


@pytest.mark.parametrize("preamble", ["yes", "no"])
def test_sets_survive_a_full_copy_and_a_rewritten_log(lab, preamble):
    node = lab.node("--appendonly", "yes", "--aof-use-rdb-preamble", preamble, *COPY_AT_ONCE)
    fill(node, "int8", "M", 4, reduce=("REDUCE", 5))
    fill(node, "f32", "NOQUANT")
    fill(node, "bin", "BIN")
    replica = lab.replica(node)
    fill(node, "later")
    assert node.call("COPY", "f32", "copy") == 1
    keys = ["int8", "f32", "bin", "later", "copy"]
    before = [contents(node, key) for key in keys]
    eventually(lambda: replica.call("DBSIZE") == len(keys))
    assert [contents(replica, key) for key in keys] == before
    rewrite(node)
    node.restart()
    assert [contents(node, key) for key in keys] == before


def test_a_set_moves_with_its_slot(lab):
    shop = Shop(lab.fleet(sentinels=1), nodes=1, down_after_ms=10000)
    source, target, key = shop.groups["a"][0], shop.groups["b"][0], f"{tag_in(1)}set"
    shop.wait_settled()
    fill(source, key)
    before = contents(source, key)
    shop.move(1, "b")
    assert contents(target, key) == before


def test_a_set_survives_a_failover(fleet):
    old, *_ = fleet.create_group("g", down_after_ms=10_000)
    fill(old, "k")
    before = contents(old, "k")
    old.kill()
    new = fleet.wait_new_primary("g", old)
    assert contents(new, "k") == before
    assert new.call("VREM", "k", 2) == new.call("VADD", "k", "VALUES", 8, *range(8), "late") == 1
    old.start()
    fleet.wait_in_sync("g")
    assert contents(old, "k") == contents(new, "k") != before


@pytest.mark.parametrize("options", [("M", 4), ("NOQUANT", "M", 4), ("BIN", "M", 4)], ids=lambda options: options[0])
def test_a_damaged_payload_is_refused_or_gives_a_set_that_works(lab, options):
    node = lab.node("--rdbcompression", "no")
    fill(node, "whole", *options, count=9)
    body = node.call("DUMP", "whole")[:-8]
    dice, restored = random.Random(3), 0
    with node.raw() as connection:
        call = connection.call
        assert "checksum" in call("RESTORE", "k", 0, body + crc64(body[1:])).text
        for at in range(1, len(body) - 2):
            changed = body[:at] + bytes([body[at] ^ dice.choice([1, 2, 128, 255])]) + body[at + 1 :]
            cut = body[:at] + body[-2:]
            assert call("RESTORE", "k", 0, cut + crc64(cut)) == Error("ERR Bad data format")
            if isinstance(call("RESTORE", "k", 0, changed + crc64(changed)), Error):
                assert call("EXISTS", "k") == 0
                continue
            restored += 1
            names = call("VRANGE", "k", "-", "+")
            assert len(names) == call("VCARD", "k") == 7
            call("VADD", "k", "VALUES", 8, *range(8), "new", *options)
            for name in names:
                assert isinstance(call("VSIM", "k", "ELE", name, "FILTER", ".n > 2"), list)
                assert call("VREM", "k", name) == 1
            call("DEL", "k")
    assert 0 < restored < len(body) - 3


def test_stock_servers_are_refused_by_the_name_of_the_key(lab):
    node = lab.node(*COPY_AT_ONCE)
    redis = lab.replica(node, kind="redis")
    fill(node, "embeddings", count=3)
    node.wait_for_log('key "embeddings" is of type vectorset')
    redis.wait_for_log('key "embeddings" is of type vectorset')
    redis.call("REPLICAOF", "NO", "ONE")
    assert '"embeddings"' in node.call("MIGRATE", redis.host, redis.port, "embeddings", 0, 10000).text
    assert (node.call("VCARD", "embeddings"), redis.call("DBSIZE")) == (2, 0)


@pytest.mark.parametrize(
    "words, complaint",
    [
        (["VADD", "k", "FP32", struct.pack("2f", 1, float("nan")), "b"], "NaN"),
        (["VADD", "k", "VALUES", 2, 1, "inf", "b"], "infinitely long"),
        (["VADD", "k", "VALUES", 9, 1, 2, "b"], "invalid vector"),
        (["VADD", "k", "STORED", "\x01junk", "b"], "damaged"),
        (["VADD", "new", "REDUCE", 3, "VALUES", 2, 1, 2, "b"], "invalid vector"),
        (["VSIM", "k", "ELE", "a", "FILTER", ".x == )"], "at offset 6"),
        (["VSIM", "k", "ELE", "a", "FILTER", "(" * 5000], "nested too deeply"),
    ],
)
def test_bad_input_changes_nothing(shared_node, words, complaint):
    reply = shared_node.call(*words)
    assert isinstance(reply, Error) and complaint in reply.text
    assert (shared_node.call("VCARD", "k"), shared_node.call("DBSIZE")) == (1, 1)


@pytest.fixture(scope="module")
def shared_node(module_lab):
    node = module_lab.node()
    node.call("VADD", "k", "VALUES", 2, 1, 2, "a")
    return node
