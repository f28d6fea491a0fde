"""What a move carries, and what clients see of it."""

import pytest

from e2e.cluster.support import Shop, fill, read, stored_keys, wait_phase
from harness import OK, Error, Push, as_dict, eventually, tool
from harness.cluster import tag_in
from harness.counter import Counter

SLOW = {"max_bytes_per_second": 200}
IN_A_YEAR = 365 * 86400


@pytest.fixture(scope="module")
def shop(module_lab):
    """Each test moves slots of its own from group a to group b."""
    return Shop(module_lab.fleet(sentinels=1), down_after_ms=10000)


@pytest.fixture
def source(shop):
    return shop.groups["a"][0]


@pytest.fixture
def target(shop):
    return shop.groups["b"][0]


def start_slow_move(shop, source, slot):
    values = fill(source, [f"{tag_in(slot)}{i}" for i in range(500)])
    job = shop.start_move(slot, "b", **SLOW)
    wait_phase(source, "copying")
    return job, values


def test_big_keys_of_every_type_arrive_whole(shop, source):
    tag, many = tag_in(1), range(3000)
    built = source.pipeline(
        [
            ("SET", f"{tag}string", bytes(range(256)) * 4000),
            ("SET", f"{tag}short", "v"),
            ("HSET", f"{tag}hash", *(word for i in many for word in (f"field{i}", i))),
            ("HEXPIRE", f"{tag}hash", IN_A_YEAR, "FIELDS", 2, "field1", "field2"),
            ("RPUSH", f"{tag}list", *many),
            ("SADD", f"{tag}set", *(f"member{i}" for i in many)),
            ("ZADD", f"{tag}zset", *(word for i in many for word in (i / 7, f"member{i}"))),
            *(("XADD", f"{tag}stream", f"{i + 1}-0", "n", i) for i in many),
            ("XGROUP", "CREATE", f"{tag}stream", "workers", 0),
            ("XREADGROUP", "GROUP", "workers", "ann", "COUNT", 300, "STREAMS", f"{tag}stream", ">"),
            ("XDEL", f"{tag}stream", "3000-0"),
        ],
    )
    assert not [reply for reply in built if isinstance(reply, Error)]
    names = [f"{tag}{kind}" for kind in ("string", "short", "hash", "list", "set", "zset", "stream")]
    source.pipeline(("EXPIRE", name, IN_A_YEAR) for name in names)

    def contents(node):
        with node.raw() as connection:
            connection.call("READONLY")
            call = connection.call
            return [
                [call("PEXPIRETIME", name) for name in names],
                call("MGET", f"{tag}string", f"{tag}short"),
                as_dict(call("HGETALL", f"{tag}hash")),
                call("HPEXPIRETIME", f"{tag}hash", "FIELDS", 3, "field1", "field2", "field3"),
                call("LRANGE", f"{tag}list", 0, -1),
                sorted(call("SMEMBERS", f"{tag}set")),
                call("ZRANGE", f"{tag}zset", 0, -1, "WITHSCORES"),
                call("XRANGE", f"{tag}stream", "-", "+"),
                call("XINFO", "GROUPS", f"{tag}stream"),
                call("XPENDING", f"{tag}stream", "workers"),
            ]

    before = contents(source)
    shop.move(1, "b")
    assert [contents(node) for node in shop.groups["b"]] == [before, before]
    eventually(lambda: [stored_keys(node, 1) for node in shop.groups["a"]] == [0, 0])


def test_writes_during_the_copy_follow_it_and_the_target_shows_nothing_yet(shop, source, target):
    tag = tag_in(2)
    visible = target.call("DBSIZE")
    job, values = start_slow_move(shop, source, 2)
    shop.api.patch(f"/jobs/{job['id']}", max_bytes_per_second=8000)
    eventually(lambda: stored_keys(target, 2) > 0)
    shop.api.post(f"/jobs/{job['id']}/pause")
    assert target.call("DBSIZE") == visible
    assert target.call("KEYS", f"{tag}*") == []
    assert target.call("CLUSTER", "COUNTKEYSINSLOT", 2) == 0
    assert target.call("GET", f"{tag}0") == Error(f"MOVED 2 {source.address}")

    source.pipeline([("MULTI",), ("RENAME", f"{tag}0", f"{tag}new"), ("APPEND", f"{tag}1", "!"), ("EXEC",)])
    source.call("EVAL", "return redis.call('DEL', KEYS[1])", 1, f"{tag}2")
    values |= {f"{tag}new": values[f"{tag}0"], f"{tag}0": None, f"{tag}1": values[f"{tag}1"] + b"!", f"{tag}2": None}
    shop.api.post(f"/jobs/{job['id']}/resume")
    shop.finish(job)
    assert read(target, values) == values


def test_a_key_whose_first_deadline_passes_on_the_way_survives(shop, source, target):
    key, witness = f"{tag_in(3)}renewed", f"{tag_in(3)}witness"
    source.pipeline([("SET", key, "v", "PX", 2500), ("SET", witness, "v", "PX", 2500)])
    job, _ = start_slow_move(shop, source, 3)
    assert source.call("PERSIST", key) == 1
    eventually(lambda: source.call("EXISTS", witness) == 0)
    shop.finish(job)
    assert target.call("MGET", key, witness) == [b"v", None]


def test_waiting_clients_are_told_that_their_slot_left(shop, source, target):
    tag = tag_in(4)
    with source.raw() as blocked, shop.groups["a"][1].raw() as subscriber, source.raw(protocol=3) as tracking:
        subscriber.call("SSUBSCRIBE", tag)
        tracking.call("CLIENT", "TRACKING", "ON")
        tracking.call("GET", f"{tag}cached")
        blocked.send("BLPOP", f"{tag}queue", 0)
        eventually(lambda: source.info("clients")["blocked_clients"] == 1)
        shop.move(4, "b")
        assert blocked.read() == Error(f"MOVED 4 {target.address}")
        assert subscriber.read() == [b"sunsubscribe", tag.encode(), 0]
        assert tracking.read() in (Push([b"invalidate", [f"{tag}cached".encode()]]), Push([b"invalidate", None]))


def test_a_slot_written_as_fast_as_possible_still_moves(shop, lab, source, target):
    key = tag_in(5)
    source.call("CONFIG", "RESETSTAT")
    flood = [tool("redis-benchmark"), "-p", source.port, "-c", 4, "-P", 64, "-n", 2_000_000_000]
    with Counter(shop.nodes, [f"{key}count"]) as counter:
        writer = lab.spawn("flood", [*flood, "RPUSH", key, "x" * 100])
        eventually(lambda: source.call("LLEN", key) > 5000)
        at_start = source.call("LLEN", key)
        shop.move(5, "b")
        writer.wait()  # It stops at the first MOVED.
        counter.wait_for_progress()
    assert (counter.wrong, counter.failures) == ([], [])
    pushes = int(str(source.info("commandstats")["cmdstat_rpush"]).split(",")[0].removeprefix("calls="))
    assert at_start < target.call("LLEN", key) == pushes


def test_a_long_script_is_not_cut_by_the_handoff(shop, source, target):
    key = f"{tag_in(6)}steps"
    script = """
        local began = redis.call('TIME')[1]
        repeat redis.call('INCR', KEYS[1]) for _ = 1, 20000 do end until redis.call('TIME')[1] - began >= 2
        return tonumber(redis.call('GET', KEYS[1]))"""
    job, _ = start_slow_move(shop, source, 6)
    source.call("CONFIG", "SET", "busy-reply-threshold", 10)
    with source.raw() as connection:
        connection.send("EVAL", script, 1, key)
        eventually(lambda: isinstance(source.call("GET", key), Error))
        shop.api.patch(f"/jobs/{job['id']}", max_bytes_per_second=0)
        steps = connection.read()
    shop.finish(job)
    assert int(target.call("GET", key)) == steps


@pytest.mark.parametrize("slot, side", [(7, "b"), (8, "a")])
def test_a_flush_on_either_side_first_aborts_the_move(shop, source, target, slot, side):
    job, values = start_slow_move(shop, source, slot)
    assert shop.groups[side][0].call("FLUSHALL") == OK
    shop.finish(job)
    reason = f"a client flushed the {'source' if side == 'a' else 'target'}"
    assert any(reason in event["message"] for event in shop.api.get("/events")["items"])
    assert read(target, values) == (values if side == "b" else dict.fromkeys(values))


def test_a_joining_group_gets_functions_scripts_and_users(shop, source):
    tag = tag_in(9)
    library = "#!lua name=greetings\nredis.register_function('hello', function() return 'hi' end)"
    source.call("FUNCTION", "LOAD", library)
    digest = source.call("SCRIPT", "LOAD", "return 42")
    fill(source, [f"{tag}{i}" for i in range(500)])
    shop.join("c", nodes=2)
    job = shop.start_move(9, "c", **SLOW)
    wait_phase(source, "copying")
    source.call("ACL", "SETUSER", "ann", "on", ">secret", "~{*", "+get", "(+set ~other:*)")
    shop.finish(job)
    joined = shop.groups["c"][0]
    assert joined.call("FCALL", "hello", 1, tag) == b"hi"
    assert joined.call("EVALSHA", digest, 1, tag) == 42
    for node in shop.groups["c"]:
        assert node.call("ACL", "LIST") == source.call("ACL", "LIST")
        assert node.call("FUNCTION", "LIST") == source.call("FUNCTION", "LIST")
