"""A cluster as one server."""

import itertools

import pytest

from e2e.cluster.support import Shop
from e2e.proxy.support import assert_closed, closed_for, switch_over, wait_blocked
from harness import OK, eventually
from harness.background import Background
from harness.cluster import tag_in
from harness.resp import Status

A, B = tag_in(0, 99), tag_in(16000, 16383)
KEYS = [f"key:{number}".encode() for number in range(3000)]
QUEUED = Status("QUEUED")


@pytest.fixture(scope="module")
def shared(module_lab):
    shop = Shop(module_lab.fleet())
    return shop, shop.fleet.start_proxy("shop")


@pytest.fixture
def shop(shared):
    return shared[0]


@pytest.fixture
def proxy(shared):
    assert shared[1].call("FLUSHALL") == OK
    return shared[1]


@pytest.fixture
def client(proxy):
    with proxy.raw() as connection:
        yield connection


def fill(client):
    assert client.call("MSET", *itertools.chain.from_iterable(zip(KEYS, KEYS))) == OK


def scan(client, count=200):
    cursor, found = b"0", []
    while True:
        cursor, keys = client.call("SCAN", cursor, "COUNT", count)
        found += keys
        if cursor == b"0":
            return found


def move_to_the_other(shop, slots):
    shop.move(slots, "a" if shop.owner(int(slots.partition("-")[0])) == "b" else "b")


def test_it_looks_like_one_server(proxy, client):
    info = proxy.info()
    assert (info["redis_mode"], info["cluster_enabled"]) == ("standalone", 0)
    assert b"standalone" in client.call("HELLO")
    assert "cluster support disabled" in client.call("CLUSTER", "SLOTS").text


def test_commands_with_many_keys_are_split(shop, client):
    fill(client)
    assert all(shop.fleet.primary(group).call("DBSIZE") > 1000 for group in "ab")
    assert client.call("MGET", "missing", *KEYS, KEYS[0]) == [None, *KEYS, KEYS[0]]
    assert client.call("EXISTS", *KEYS[:10], KEYS[0], "missing") == 11
    assert client.call("TOUCH", *KEYS[:10]) == 10
    assert (client.call("DEL", *KEYS[:10], KEYS[0]), client.call("UNLINK", *KEYS[:20])) == (10, 10)
    assert "wrong number" in client.call("MSET", A, 1, B).text
    assert client.call("RANDOMKEY") in KEYS


def test_other_commands_that_cross_slots_are_refused(client):
    assert client.call("MSETNX", A, 1, B, 2).code == "CROSSSLOT"
    assert client.call("EVAL", "return 1", 2, A, B).code == "CROSSSLOT"
    for queued in [[("SET", A, 1), ("SET", B, 2)], [("SET", A, 1), ("DBSIZE",)], [("MSET", A, 1, B, 2)]]:
        assert client.pipeline([("MULTI",), *queued, ("EXEC",)])[-1].code == "CROSSSLOT"
    assert client.pipeline([("WATCH", A), ("MULTI",), ("SET", B, 1), ("EXEC",)])[-1].code == "CROSSSLOT"
    assert client.call("DBSIZE") == 0
    assert client.pipeline([("WATCH", B), ("MULTI",), ("SET", B, 1), ("EXEC",)])[-1] == [OK]


def test_every_command_whose_keys_move_finds_its_group(proxy, client):
    movable = {entry[0].decode() for entry in client.call("COMMAND") if Status("movablekeys") in entry[2]}
    samples = """msetex 1 K v|lmpop 1 K left|blmpop 0.01 1 K left|zmpop 1 K min|bzmpop 0.01 1 K min|sintercard 1 K
        |zunion 1 K|zinter 1 K|zdiff 1 K|zintercard 1 K|zunionstore K 1 K|zinterstore K 1 K|zdiffstore K 1 K
        |sort K|sort_ro K|georadius K 0 0 1 m|georadiusbymember K m 1 m|xread count 1 maxcount 1 streams K 0
        |xreadgroup group streams block noack streams K >|eval return 1 K|eval_ro return 1 K|evalsha 0 1 K
        |evalsha_ro 0 1 K|fcall f 1 K|fcall_ro f 1 K|migrate 127.0.0.1 1 K 0 1|sunioncard 1 K|sdiffcard 1 K"""
    samples = [sample.split() for sample in samples.split("|")]
    assert {words[0] for words in samples} == movable
    before = proxy.metrics()["redoubt_proxy_requests_resent_total"]
    for words, key in itertools.product(samples, (A, B)):
        client.call(*(key if word == "K" else word for word in words))
    assert proxy.metrics()["redoubt_proxy_requests_resent_total"] == before


def test_whole_answers_cover_each_slot_once_while_slots_move(shop, proxy, client):
    fill(client)

    def look():
        assert client.call("DBSIZE") == len(KEYS)
        assert sorted(client.call("KEYS", "*")) == sorted(KEYS)
        assert sorted(scan(client)) == sorted(KEYS)
        assert client.call("MGET", *KEYS[:100]) == KEYS[:100]

    with Background(look):
        for slots in ["1000-3000", "9000-9999", "1000-3000", "9000-9999"]:
            move_to_the_other(shop, slots)


def test_a_flush_by_a_proxy_with_an_old_map_reaches_each_slot_once(shop, proxy, client):
    fill(client)
    proxy.freeze()
    move_to_the_other(shop, "1000-3000")
    for sentinel in shop.fleet.sentinels:
        sentinel.freeze()
    client.send_bytes(b"FLUSHALL\r\nDBSIZE\r\n")
    proxy.thaw()
    for sentinel in shop.fleet.sentinels:
        sentinel.thaw()
    assert (client.read(), client.read()) == (OK, 0)
    eventually(lambda: [node.call("DBSIZE") for node in shop.nodes] == [0] * 4)
    move_to_the_other(shop, "1000-3000")


def test_scripts_and_functions_reach_every_group(shop, client):
    sha = client.call("SCRIPT", "LOAD", "return 7")
    assert client.call("EVAL", "return 8", 1, A) == 8
    evaluated = shop.primary_of(0).call("EVAL", "return redis.sha1hex('return 8')", 0)
    library = "#!lua name=lib\nredis.register_function('nine', function() return 9 end)"
    assert client.call("FUNCTION", "LOAD", library) == b"lib"
    for key in (A, B):
        calls = [("EVALSHA", sha, 1, key), ("EVALSHA", evaluated, 1, key), ("FCALL", "nine", 1, key)]
        assert client.pipeline(calls) == [7, 8, 9]
    assert "already exists" in client.call("FUNCTION", "LOAD", library).text
    assert client.call("SCRIPT", "EXISTS", sha, "0" * 40) == [1, 0]
    assert client.pipeline([("SCRIPT", "FLUSH"), ("FUNCTION", "DELETE", "lib")]) == [OK, OK]
    assert client.call("EVALSHA", sha, 1, B).code == "NOSCRIPT"
    assert client.call("SCRIPT", "KILL").code == "NOTBUSY"


def test_a_blocked_pop_a_watch_and_a_shard_subscription_meet_a_move(shop, proxy, client):
    with proxy.raw() as watcher, proxy.raw() as subscriber:
        assert subscriber.call("SSUBSCRIBE", A) == [b"ssubscribe", A.encode(), 1]
        assert subscriber.call("SSUBSCRIBE", B) == [b"ssubscribe", B.encode(), 2]
        assert watcher.call("WATCH", f"{A}watched") == OK
        client.send("BLPOP", A, 0)
        wait_blocked(shop.primary_of(0))
        move_to_the_other(shop, "0-99")
        assert proxy.call("RPUSH", A, "x") == 1
        assert client.read() == [A.encode(), b"x"]
        assert watcher.pipeline([("MULTI",), ("INCR", f"{A}watched"), ("EXEC",)]) == [OK, QUEUED, None]
        eventually(lambda: proxy.call("SPUBLISH", A, "moved") == 1)
        assert subscriber.read() == [b"smessage", A.encode(), b"moved"]
    move_to_the_other(shop, "0-99")


def test_keyspace_notifications_come_from_every_group_and_messages_once(shop, proxy, client):
    assert proxy.call("CONFIG", "SET", "notify-keyspace-events", "E$") == OK
    client.call("SUBSCRIBE", "__keyevent@0__:set", "news")
    client.read()
    for key in (A, B):
        assert proxy.call("SET", key, 1) == OK
        assert client.read() == [b"message", b"__keyevent@0__:set", key.encode()]
    assert proxy.call("CONFIG", "SET", "notify-keyspace-events", "") == OK
    assert proxy.pipeline([("PUBLISH", "news", 1), ("PUBLISH", "news", 2)]) == [1, 1]
    assert [client.read()[2], client.read()[2]] == [b"1", b"2"]


@pytest.mark.parametrize("pattern", ["*", "__*", "*:set", "_?key[e]vent@0__:*", "__keyevent@0__:set"])
def test_any_pattern_hears_each_notification_and_each_message_once(proxy, client, pattern):
    assert proxy.call("CONFIG", "SET", "notify-keyspace-events", "E$") == OK
    client.call("PSUBSCRIBE", pattern)
    for key in (A, B, A, B):
        assert proxy.call("PUBLISH", "__keyevent@0__:set", "sent") == 1
        assert client.read()[3] == b"sent"
        assert proxy.call("SET", key, 1) == OK
        assert client.read()[3] == key.encode()
    assert proxy.call("CONFIG", "SET", "notify-keyspace-events", "") == OK


def test_no_part_of_a_split_write_runs_if_the_user_lacks_one_key(proxy, client):
    assert proxy.call("ACL", "SETUSER", "narrow", "on", "nopass", f"~{A}*", f"~{B}x", "+@all") == OK
    assert proxy.call("MSET", A, 1, B, 2) == OK
    assert client.call("AUTH", "narrow", "any") == OK
    requests = [("MSET", A, 3, B, 3), ("DEL", A, f"{B}x", "other"), ("MSET", f"{A}x", 4, f"{B}x", 5), ("UNLINK", B, A)]
    assert [reply == OK or reply.code for reply in client.pipeline(requests)] == ["NOPERM", "NOPERM", True, "NOPERM"]
    assert proxy.call("MGET", A, B, f"{A}x", f"{B}x") == [b"1", b"2", b"4", b"5"]


def test_a_script_with_no_key_may_not_take_one_group_for_all(proxy):
    assert proxy.call("MSET", A, 1, B, 2) == OK
    for call in ("'flushall'", "'keys', '*'", "'dbsize'", "'scan', 0"):
        assert proxy.call("EVAL", f"return redis.call({call})", 0).code == "CROSSSLOT"
    assert len(proxy.call("EVAL", "return redis.call('time')", 0)) == 2
    assert proxy.call("EVAL", "return redis.call('keys', KEYS[1] .. '*')", 1, B) == [B.encode()]


def test_a_write_in_doubt_is_not_sent_again_to_a_group_that_may_have_lost_its_record(fleet):
    shop = Shop(fleet, nodes=1, node_flags=("--appendonly", "no", "--save", "3600 1"), durability="async")
    [node] = shop.groups["a"]
    proxy = fleet.start_proxy("shop")
    with proxy.raw() as in_doubt, proxy.raw() as idle:
        assert idle.call("INCR", f"{A}n") == 1
        in_doubt.send("BLPOP", A, 0)
        wait_blocked(node)
        assert node.call("SAVE") == OK
        node.restart()
        assert_closed(in_doubt)
        assert idle.call("INCR", f"{A}n") == 2
    assert "may have lost data since" in proxy.log()


def test_a_login_reaches_the_groups_that_the_client_has_used(shop, proxy, client):
    assert proxy.call("ACL", "SETUSER", "reader", "on", "nopass", "~*", "+@read") == OK
    assert client.pipeline([("SET", A, 1), ("SET", B, 2), ("WAIT", 1, 0)]) == [OK, OK, 1]
    assert client.call("AUTH", "reader", "any") == OK
    assert [reply.code for reply in client.pipeline([("SET", A, 3), ("SET", B, 3)])] == ["NOPERM"] * 2
    switch_over(shop.fleet, "b")
    assert client.call("MGET", A, B) == [b"1", b"2"]


def test_a_client_is_closed_if_only_a_part_of_its_write_can_run(shop, proxy, client):
    full = shop.primary_of(16000)
    full.call("CONFIG", "SET", "maxmemory", 1)
    client.send("MSET", A, 1, B, 2)
    assert_closed(client)
    full.call("CONFIG", "SET", "maxmemory", 0)
    assert closed_for(proxy, "partial_write") == 1


def test_an_application_goes_from_one_group_to_many_and_off_the_first(fleet):
    fleet.create_group("a", 1)
    proxy = fleet.start_proxy("a")
    counters = [f"counter:{number}" for number in range(20)]
    rounds = itertools.count(1)
    with proxy.raw() as client:
        fill(client)

        def work():
            count = next(rounds)
            requests = [*(("INCR", key) for key in counters), ("MGET", *counters), ("DBSIZE",)]
            expected = [*[count] * len(counters), [b"%d" % count] * len(counters), len(KEYS) + len(counters)]
            assert client.pipeline(requests) == expected

        with Background(work):
            fleet.api.post("/clusters", name="shop", groups=["a"])
            for group in "bc":
                fleet.create_group(group, 1)
                fleet.api.post("/clusters/shop/groups", group=group)
            fleet.api.wait_job(fleet.api.post("/clusters/shop/rebalance", force=True))
            fleet.api.wait_job(fleet.api.delete("/clusters/shop/groups/a"))
        work()
        assert sorted(scan(client)) == sorted(KEYS + [key.encode() for key in counters])


def test_a_spread_cluster_says_that_it_has_one_database(shop, proxy, node):
    for server in (proxy, shop.fleet.primary("a")):
        assert server.call("CONFIG", "GET", "databases") == [b"databases", b"1"]
    assert node.call("CONFIG", "GET", "databases") == [b"databases", b"16"]
