"""Moves between groups that are full, under a bandwidth limit, and of data that is hard to measure."""

import pytest

from e2e.cli.support import environment, run_cli
from e2e.cluster.support import Shop, cluster_info, fill, read, stored_keys, wait_phase
from harness import OK, Background, Error, eventually
from harness.cluster import ClusterClient, slot_of, tag_in

MB = 1 << 20
LIMIT = 16 * MB


def counted(node):
    return node.info("memory")["mem_counted_for_evict"]


def keys_of(shop, group, count, prefix="key"):
    owned = [range(each["first"], each["last"] + 1) for each in shop.api.get(shop.path)["slots"] if each["group"] == group]
    names = (f"{prefix}:{n}" for n in range(100 * count))
    mine = (name for name in names if any(slot_of(name) in slots for slots in owned))
    return [next(mine) for _ in range(count)]


def full_cache(lab, policy="allkeys-lru", *set_options):
    flags = ["--maxmemory", LIMIT, "--maxmemory-policy", policy]
    shop = Shop(lab.fleet(sentinels=1), node_flags=flags, down_after_ms=30000)
    for group, (primary, _) in shop.groups.items():
        primary.pipeline(("SET", key, "v" * 4000, *set_options) for key in keys_of(shop, group, 5000))
        assert counted(primary) > 0.9 * LIMIT
    return shop


def test_the_backlog_does_not_count_against_a_target(lab):
    shop = Shop(lab.fleet(sentinels=1), node_flags=["--maxmemory", LIMIT, "--repl-backlog-size", 2 * LIMIT])
    source, target = shop.groups["a"][0], shop.groups["b"][0]
    for _ in range(300):
        assert target.call("SET", tag_in(9000), "v" * 100_000) == OK
    assert target.info("memory")["used_memory"] > LIMIT
    values = fill(source, [tag_in(5)])
    shop.move(5, "b")
    assert read(target, values) == values


@pytest.mark.parametrize("policy, options", [("allkeys-lru", ()), ("volatile-lru", ("EX", 3600))])
def test_a_full_cache_is_drained_into_another(lab, policy, options):
    shop = full_cache(lab, policy, *options)
    target, replica = shop.groups["b"]
    plan = shop.api.delete(f"{shop.path}/groups/a?dry_run=true")
    moved = sum(move["bytes"] for move in plan["moves"])
    assert plan["evicted_bytes"] == plan["groups"][1]["evicted_bytes"] == pytest.approx(moved, rel=0.05)
    assert plan["groups"][1]["memory_after"] == LIMIT
    shown = run_cli(environment(shop.fleet), "cluster", "remove", "shop", "a", "--dry-run").stdout
    assert "MiB of keys will be evicted" in shown and "\\n" not in shown

    hot, sizes = tag_in(9000), []
    evicted_before = target.info("stats")["evicted_keys"]

    def use_the_target():
        assert target.call("SET", hot, "v", *options) == OK
        sizes.append(counted(target))

    with Background(use_the_target):
        job = shop.api.wait_job(shop.api.delete(f"{shop.path}/groups/a?plan={plan['id']}"))
    assert job["error"] is None and max(sizes) < LIMIT + MB / 2
    evicted = target.info("stats")["evicted_keys"] - evicted_before
    assert evicted == pytest.approx(sum(move["keys"] for move in plan["moves"]), rel=0.1)
    eventually(lambda: replica.call("DBSIZE") == target.call("DBSIZE") > 0)


@pytest.mark.parametrize("policy", ["noeviction", "volatile-lru"])
def test_a_full_target_that_may_evict_nothing_is_protected(lab, policy):
    shop = full_cache(lab, policy)
    reply = shop.api.request("DELETE", f"{shop.path}/groups/a?force=true")
    assert reply.status == 409 and "overfilled" in reply.json["detail"]


@pytest.fixture
def pair(lab):
    return Shop(lab.fleet(sentinels=1), nodes=1, down_after_ms=30000)


def test_a_limit_holds_back_the_copy_and_no_writer(pair):
    """These writes would take a day at the limit, and are twice what a move keeps for slots that it has yet to send."""
    source, target = pair.nodes
    values = fill(source, [f"{tag_in(slot)}{i}" for slot in range(100) for i in range(10)], size=10_000)
    logs = [f"{tag_in(slot)}log" for slot in range(0, 100, 3)]
    job = pair.start_move("0-99", "b", max_bytes_per_second=1000)
    wait_phase(source, "copying")
    for turn in range(65):
        source.pipeline(("APPEND", key, f"{turn},") for key in logs)
        # Much for a slot that has been sent would pile up behind a slow target, and then the limit does give way.
        values |= fill(source, [f"{tag_in(slot)}big" for slot in (0 if turn % 8 == 0 else 98, 99)], size=MB + turn)
    assert cluster_info(source)["cluster_outgoing_move"] == "copying"
    assert stored_keys(target, 0) > 0 and stored_keys(target, 25) == 0
    pair.finish(job)
    values |= dict.fromkeys(logs, "".join(f"{turn}," for turn in range(65)).encode())
    assert read(target, values) == values


def test_a_limit_gives_way_to_the_writers_of_one_large_slot(pair):
    source, target = pair.nodes
    values = fill(source, [f"{tag_in(5)}{i}" for i in range(500)], size=10_000)
    job = pair.start_move(5, "b", max_bytes_per_second=1000)
    wait_phase(source, "copying")
    with ClusterClient(pair.nodes) as client:
        for turn in range(100):
            values[tag_in(5)] = bytes([turn]) * MB
            assert client.call("SET", tag_in(5), values[tag_in(5)]) == OK
    pair.api.wait_job(job)
    assert read(target, values) == values


def test_writes_made_during_the_copy_travel_outside_the_limit(pair):
    source, target = pair.nodes
    values = fill(source, [tag_in(5)], size=10_000)
    job = pair.start_move(5, "b", max_bytes_per_second=100)
    wait_phase(source, "copying")
    values |= fill(source, [f"{tag_in(5)}{i}" for i in range(10)], size=MB)
    pair.api.patch(f"/jobs/{job['id']}", max_bytes_per_second=10_000)
    pair.api.wait_job(job)
    assert read(target, values) == values


def skewed_hash(key):
    return [("HSET", key, *(word for i in range(3000) for word in (i, "v" * (100_000 if i % 1000 == 0 else 1))))]


def skewed_set(key):
    return [("SADD", key, *(f"{i}".ljust(100_000 if i % 1000 == 0 else 5, "m") for i in range(3000)))]


def skewed_sorted_set(key):
    return [("ZADD", key, *(word for i in range(3000) for word in (i, f"{i}".ljust(100_000 if i % 1000 == 0 else 5, "m"))))]


def skewed_list(key):
    return [("RPUSH", key, *("v" * (300_000 if i == 1234 else 300) for i in range(3000)))]


def skewed_stream(key):
    return [("XADD", key, "*", "f", "v" * (1 if i < 1700 else 30_000)) for i in range(1720)]


def skewed_slot(key):
    return [("MSET", *(word for i in range(6000) for word in (f"{key}{i}", "v" * (1_000_000 if i == 0 else 1))))]


@pytest.mark.parametrize("build", [skewed_hash, skewed_set, skewed_sorted_set, skewed_list, skewed_stream, skewed_slot])
def test_a_plan_measures_skewed_data(pair, build):
    source = pair.nodes[0]
    empty = counted(source)
    for slot in range(6):
        assert not [reply for reply in source.pipeline(build(tag_in(slot))) if isinstance(reply, Error)]
    moves = [pair.start_move(slot, "b", dry_run=True)["moves"][0] for slot in range(6)]
    assert [move["bytes"] for move in moves] == pytest.approx([(counted(source) - empty) / 6] * 6, rel=0.1)


def test_a_slot_that_takes_many_turns_to_measure_is_counted_once(pair):
    source = pair.nodes[0]
    empty = counted(source)
    source.call("EVAL", "for i = 1, 300000 do redis.call('SET', KEYS[1] .. i, ARGV[1]) end", 1, tag_in(5), "v" * 200)
    [move] = pair.start_move("4-6", "b", dry_run=True)["moves"]
    assert (move["keys"], move["bytes"]) == (300_000, pytest.approx(counted(source) - empty, rel=0.1))


def test_a_rebalance_by_memory_evens_out_skewed_collections(lab):
    shop = Shop(lab.fleet(sentinels=1), groups=("a", "b", "c"), nodes=1, down_after_ms=30000)
    for slot in range(90):
        shop.nodes[0].pipeline((skewed_hash if slot < 45 else skewed_stream)(tag_in(slot)))
    shop.finish(shop.api.post(f"{shop.path}/rebalance", by="memory"))

    def even():
        sizes = [counted(node) for node in shop.nodes]
        assert max(sizes) < 1.1 * min(sizes), sizes
        return True

    eventually(even)


def test_a_plan_that_evicted_nothing_is_outdated_once_it_would(lab):
    shop = Shop(lab.fleet(sentinels=1), node_flags=["--maxmemory", LIMIT, "--maxmemory-policy", "allkeys-lru"])
    drain = f"{shop.path}/groups/a"
    harmless = shop.api.delete(f"{drain}?dry_run=true")
    for group, (primary, _) in shop.groups.items():
        primary.pipeline(("SET", key, "v" * 4000) for key in keys_of(shop, group, 3000))
    refused = shop.api.request("DELETE", f"{drain}?plan={harmless['id']}")
    assert (refused.status, "outdated" in refused.json["detail"]) == (409, True)
    evicting = shop.api.delete(f"{drain}?dry_run=true")
    assert shop.api.request("DELETE", f"{drain}?plan={evicting['id']}").status == 202


@pytest.mark.parametrize("policy, measure, figure", [("allkeys-lru", "IDLETIME", 5000), ("allkeys-lfu", "FREQ", 200)])
def test_a_key_of_a_cache_keeps_its_record_of_use_when_it_moves(lab, policy, measure, figure):
    shop = Shop(lab.fleet(sentinels=1), node_flags=["--maxmemory-policy", policy])
    source, target = shop.groups["a"][0], shop.groups["b"][0]
    keys = [f"{tag_in(5)}{number}" for number in range(300)]
    source.call("SET", keys[0], "v")
    source.call("HSET", keys[1], "f", "v")
    dumps = [source.call("DUMP", key) for key in keys[:2]]
    source.pipeline(("RESTORE", key, 0, dumps[n % 2], "REPLACE", measure, figure) for n, key in enumerate(keys))
    shop.move(5, "b")
    assert {target.call("OBJECT", measure, key) for key in keys} <= set(range(figure - 5, figure + 300))
