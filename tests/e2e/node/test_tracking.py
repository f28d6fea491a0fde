"""Invalidations and messages, as Redis 8.8 sends them."""

import pytest
import redis

from harness import OK, PONG, Push, eventually, require_redis_py


@pytest.fixture(params=["redoubt", "redis"])
def server(request, lab):
    return lab.of_kind(request.param)


def invalidation(*keys):
    return Push([b"invalidate", [key.encode() for key in keys]])


def tracker(server, *options):
    client = server.raw(protocol=3)
    assert client.call("CLIENT", "TRACKING", "on", *options) == OK
    return client


def assert_quiet(client):
    assert client.call("PING") == PONG


def test_a_key_that_was_read_is_invalidated_once(server):
    client = tracker(server)
    client.call("MGET", "a", "b")
    server.call("MSET", "a", 1, "unread", 1)
    assert client.read() == invalidation("a")
    server.call("SET", "a", 2)
    assert_quiet(client)
    assert client.call("SET", "b", 1) == OK
    assert client.read() == invalidation("b")


def test_expiry_and_flushes_invalidate(server):
    client = tracker(server, "NOLOOP")
    client.send("MULTI"), client.send("SET", "a", 1, "PX", 30), client.send("GET", "a"), client.send("EXEC")
    assert [client.read() for _ in range(4)][-1] == [OK, b"1"]
    assert client.read() == invalidation("a")
    server.call("SET", "b", 1)
    server.call("FLUSHDB")
    assert client.read() == Push([b"invalidate", None])


@pytest.mark.parametrize("mode, word, tracked", [("OPTIN", "yes", "said"), ("OPTOUT", "no", "unsaid")])
def test_caching_applies_to_the_next_command_only(server, mode, word, tracked):
    client = tracker(server, mode)
    client.call("CLIENT", "CACHING", word), client.call("GET", "said"), client.call("GET", "unsaid")
    server.call("MSET", "said", 1, "unsaid", 1)
    assert client.read() == invalidation(tracked)
    assert_quiet(client)


def test_broadcasts_follow_prefixes_and_skip_the_clients_own_writes(server):
    client = tracker(server, "BCAST", "PREFIX", "user:", "NOLOOP")
    client.call("SET", "user:own", 1)
    server.call("MSET", "user:1", 1, "cart:1", 1, "user:2", 1)
    assert client.read() == invalidation("user:1", "user:2")
    assert_quiet(client)


def test_reads_inside_a_script_are_tracked(server):
    client = tracker(server)
    client.call("EVAL", "return redis.call('GET', 'a')", 0)
    server.call("SET", "a", 1)
    assert client.read() == invalidation("a")


def test_a_resp2_subscriber_takes_redirected_invalidations(server):
    listener = server.raw()
    listener_id = listener.call("CLIENT", "ID")
    listener.call("SUBSCRIBE", "__redis__:invalidate")
    client = tracker(server, "REDIRECT", listener_id)
    client.call("MGET", "a", "b")
    server.call("SET", "a", 1)
    assert listener.read() == [b"message", b"__redis__:invalidate", [b"a"]]
    server.call("CLIENT", "KILL", "ID", listener_id)
    server.call("SET", "b", 1)
    assert client.read() == Push([b"tracking-redir-broken", listener_id])


def test_hash_fields_are_named_in_subkey_notifications(server):
    server.call("CONFIG", "SET", "notify-keyspace-events", "hSTIV")
    listener = server.raw()
    listener.call("PSUBSCRIBE", "*")
    server.call("HSET", "cart", "a", 1, "bc", 2)
    assert [listener.read()[2:] for _ in range(5)] == [
        [b"__subkeyspace@0__:cart", b"hset|1:a,2:bc"],
        [b"__subkeyevent@0__:hset", b"4:cart|1:a,2:bc"],
        [b"__subkeyspaceitem@0__:cart\na", b"hset"],
        [b"__subkeyspaceitem@0__:cart\nbc", b"hset"],
        [b"__subkeyspaceevent@0__:hset|cart", b"1:a,2:bc"],
    ]


def test_redis_pys_client_side_cache_serves_hits_and_follows_changes(node):
    require_redis_py(6)
    from redis.cache import CacheConfig

    cached = redis.Redis(node.host, node.port, protocol=3, cache_config=CacheConfig())
    node.call("SET", "price", 1)
    assert [cached.get("price") for _ in range(5)] == [b"1"] * 5
    assert node.info("stats")["keyspace_hits"] == 1
    node.call("SET", "price", 2)
    eventually(lambda: cached.get("price") == b"2")
