"""Expiry that nobody asks for, eviction, and freeing on another thread."""

import pytest

from harness import OK, Error, eventually

VALUE = b"v" * 1000


def fill(node, prefix, count, *options):
    return node.pipeline(("SET", f"{prefix}{n}", VALUE, *options) for n in range(count))


def survivors(node, prefix, count):
    return node.call("EXISTS", *(f"{prefix}{n}" for n in range(count)))


def limit_to_about(node, keys, policy):
    limit = node.info("memory")["used_memory"] + keys * 1100
    assert node.call("CONFIG", "SET", "maxmemory", limit, "maxmemory-policy", policy) == OK
    return limit


@pytest.mark.parametrize("tag", ["", "{one slot}"])
def test_keys_expire_untouched_among_those_that_stay(node, tag):
    fill(node, f"{tag}stays", 3000)
    fill(node, f"{tag}later", 1000, "EX", 1000)
    fill(node, f"{tag}goes", 3000, "PX", 50)
    node.pipeline([("SELECT", 9), ("SET", "a", 1, "PX", 50), ("SWAPDB", 9, 3)])
    eventually(lambda: node.info("stats")["expired_keys"] == 3001)
    assert node.call("DBSIZE") == 4000


def test_without_eviction_writes_are_refused_and_reads_and_deletes_go_on(node):
    limit_to_about(node, 2000, "noeviction")
    replies = fill(node, "key", 6000)
    assert replies[0] == OK and replies[-1] == Error("OOM command not allowed when used memory > 'maxmemory'.")
    node.call("CONFIG", "SET", "maxmemory", 1)
    assert node.pipeline([("GET", "key0"), ("DEL", "key0")]) == [VALUE, 1]
    assert [reply.code for reply in node.pipeline([("MULTI",), ("SET", "a", 1), ("EXEC",)])[1:]] == ["OOM", "EXECABORT"]


@pytest.mark.parametrize("policy", ["lru", "lfu", "lrm", "random"])
def test_every_allkeys_policy_keeps_to_the_limit(node, policy):
    limit = limit_to_about(node, 4000, f"allkeys-{policy}")
    for prefix in "abcdefghijkl":
        assert set(fill(node, prefix, 1000)) == {OK}
    assert 2000 < node.call("DBSIZE") < 5000
    eventually(lambda: node.info("memory")["used_memory"] < limit + 100_000)
    assert node.info("stats")["evicted_keys"] + node.call("DBSIZE") == 12_000


def test_a_tiny_limit_still_leaves_room_for_keys(node):
    limit_to_about(node, 300, "allkeys-lru")
    with node.raw() as client:
        assert {client.call("SET", n, "v") for n in range(2000)} == {OK}


@pytest.mark.parametrize("policy", ["lru", "lfu", "lrm", "random", "ttl"])
def test_volatile_policies_take_only_keys_that_expire(node, policy):
    limit_to_about(node, 3000, f"volatile-{policy}")
    fill(node, "lasting", 1000)
    for prefix in "abcde":
        assert set(fill(node, prefix, 1000, "EX", 1000)) == {OK}
    assert survivors(node, "lasting", 1000) == 1000
    assert fill(node, "more", 5000)[-1].code == "OOM"


def test_the_few_keys_that_expire_in_a_huge_slot_are_found_in_the_policys_order(node):
    for first in range(0, 100_000, 10_000):
        node.call("MSET", *(word for n in range(first, first + 10_000) for word in (f"{{slot}}{n}", 1)))
    large = b"v" * 50_000
    node.pipeline([("SET", f"{{slot}}{name}{n}", large, "EX", ttl) for n in range(100) for name, ttl in [("soon", 500), ("late", 900)]])
    limit_to_about(node, -2000, "volatile-ttl")
    eventually(lambda: node.info("stats")["evicted_keys"] > 25)
    assert survivors(node, "{slot}late", 100) > 90
    node.call("CONFIG", "SET", "maxmemory", 1)
    eventually(lambda: node.call("DBSIZE") == 100_000)
    assert node.call("SET", "k", "v").code == "OOM"


@pytest.mark.parametrize("policy", ["allkeys-lru", "allkeys-lfu", "allkeys-lrm", "volatile-ttl"])
def test_a_policy_spares_the_keys_that_it_favours(node, policy):
    node.call("CONFIG", "SET", "maxmemory-policy", policy, "lfu-log-factor", 0)
    fill(node, "favoured", 500, "EX", 2000)
    fill(node, "other", 5000, "EX", 1000)
    if policy.endswith(("lru", "lrm")):
        eventually(lambda: node.call("OBJECT", "IDLETIME", "other4999") >= 1)
    use = ("APPEND", "") if policy.endswith("lrm") else ("GET",)
    node.pipeline((use[0], f"favoured{n}", *use[1:]) for n in list(range(500)) * 3)
    limit_to_about(node, -2500, policy)
    eventually(lambda: node.call("DBSIZE") < 3500)
    assert survivors(node, "favoured", 500) >= 490


def test_large_values_are_freed_on_another_thread_and_the_memory_comes_back(node):
    before = node.info("memory")["used_memory"]
    for key in "abc":
        node.call("SADD", key, *(f"member{n}" for n in range(50_000)))
    node.pipeline([("DEL", "a"), ("PEXPIRE", "b", 1)])
    eventually(lambda: node.info("memory")["lazyfreed_objects"] == 2)
    node.call("FLUSHALL")
    eventually(lambda: node.info("memory")["lazyfreed_objects"] == 3)
    eventually(lambda: node.info("memory")["used_memory"] < before + 1_500_000)
