"""Each pattern's promise. A scenario runs up to its `yield`, the primary is killed, and the same client goes on."""

import time
from concurrent.futures import ThreadPoolExecutor

import agent_memory
import cache_aside
import deduplication
import feature_store
import fraud_check
import leaderboards
import list_queue
import local_cache
import locks
import nearby_stores
import prefetching
import rate_limits
import recent_items
import semantic_cache
import sessions
import stream_queue
import unique_visitors
import write_behind
from connection import retried

from harness import eventually

HOUR = 3_600_000
SCENARIOS = []


def scenario(function):
    SCENARIOS.append(function)
    return function


def together(count, task):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(task, range(count)))


@scenario
def a_row_is_loaded_once_and_an_unknown_one_never(client):
    loads = []

    def load(name):
        loads.append(name)
        time.sleep(0.1)  # A slow database, so that callers pile up.
        return None if name == "deleted" else name.upper()

    cache_aside.register(client, "early", "late", "deleted")
    assert together(8, lambda _: cache_aside.get(client, "early", load)) == ["EARLY"] * 8
    assert cache_aside.get(client, "deleted", load) is None
    yield
    assert together(8, lambda _: cache_aside.get(client, "late", load)) == ["LATE"] * 8
    assert [cache_aside.get(client, name, load) for name in ("early", "deleted", "unknown")] == ["EARLY", None, None]
    assert loads == ["early", "deleted", "late"]
    assert 0 < client.ttl("product:deleted") <= 132 < client.ttl("product:late") <= 660


@scenario
def prefetched_rows_are_replaced_whole(client):
    prefetching.publish(client, "t", {"a": "1", "b": "1"})
    yield
    assert prefetching.lookup(client, "t", "a") == "1"
    prefetching.publish(client, "t", {"b": "2"})
    assert [prefetching.lookup(client, "t", name) for name in "ab"] == [None, "2"]


@scenario
def the_database_ends_with_the_last_write(client):
    database = write_behind.open_database(":memory:")
    write_behind.flush(client, database)
    write_behind.write(client, "a", 1)
    write_behind.write(client, "b", 1)
    client.xreadgroup(stream_queue.GROUP, "crashed", {write_behind.CHANGES: ">"})
    yield
    write_behind.write(client, "a", 2)
    assert write_behind.flush(client, database, idle_ms=HOUR) == 1
    assert write_behind.flush(client, database, idle_ms=0) == 2
    assert dict(database.execute("SELECT name, price FROM prices")) == {"a": 2, "b": 1}


@scenario
def a_local_copy_follows_changes(client):
    cache, write = local_cache.LocalCache(client), retried(client.set)
    write("hot:k", "1")
    assert cache.get("k") == "1"
    write("hot:k", "2")
    eventually(lambda: cache.get("k") == "2")
    assert cache.values == {"k": "2"}
    yield
    for value in "34":
        write("hot:k", value)
        eventually(lambda: cache.get("k") == value)


@scenario
def a_session_lasts_and_cart_lines_expire_alone(client):
    sessions.log_in(client, "s", {"user": "u"})
    sessions.set_quantity(client, "u", "brief", 1, hold_ms=300)
    for _ in range(2):
        sessions.set_quantity(client, "u", "kept", 2)
    yield
    assert sessions.resume(client, "s") == {"user": "u"}
    eventually(lambda: sessions.cart(client, "u") == {"kept": 2})


@scenario
def stale_features_are_not_served(client):
    feature_store.put(client, "e", {"daily": 1.5}, HOUR)
    feature_store.put(client, "e", {"live": 2}, 300)
    yield
    eventually(lambda: feature_store.fetch(client, ["e", "other"], ["daily", "live"]) == [[1.5, None], [None, None]])


@scenario
def no_limit_is_exceeded(client):
    def admitted(requests):
        def ask(i):
            return (
                rate_limits.fixed_window(client, "u", 5, HOUR),
                rate_limits.sliding_window(client, "u", 5, HOUR, requests[i]),
                rate_limits.token_bucket(client, "u", 5, HOUR),
            )

        return [sum(answers) for answers in zip(*together(len(requests), ask))]

    assert admitted("abc") == [3, 3, 3]
    yield
    assert admitted("defghi") == [2, 2, 2]
    assert admitted("a") == [0, 1, 0]
    for _ in range(2):
        eventually(lambda: rate_limits.fixed_window(client, "quick", 1, 50))
        eventually(lambda: rate_limits.sliding_window(client, "quick", 1, 50, str(time.time())))
        eventually(lambda: rate_limits.token_bucket(client, "quick", 1, 50))


@scenario
def the_reaper_returns_an_abandoned_job(client):
    for job in "abc":
        list_queue.submit(client, job)
    list_queue.finish(client, list_queue.take(client))
    assert list_queue.take(client) == "b"
    yield
    assert [list_queue.reap(client, HOUR), list_queue.reap(client, 0)] == [0, 1]
    assert [list_queue.take(client, 0.05) for _ in range(3)] == ["b", "c", None]


@scenario
def each_job_is_done_or_set_aside(client):
    handled = []

    def handle(job):
        handled.append(job["id"])
        int(job["body"])

    stream_queue.create(client, "q")
    stream_queue.submit(client, "q", "good", "1")
    client.xreadgroup(stream_queue.GROUP, "crashed", {"q": ">"})
    stream_queue.submit(client, "q", "poison", "not a number")
    yield
    stream_queue.submit(client, "q", "good", "1")
    eventually(lambda: stream_queue.work(client, "q", "w", handle, idle_ms=0) == 0)
    assert handled == ["good"] + ["poison"] * stream_queue.MOST_ATTEMPTS
    assert [job["id"] for _, job in client.xrange("q:dead")] == ["poison"]
    assert client.xlen("q") == 0


@scenario
def a_lock_has_one_holder_and_fences_rise(client):
    first = locks.acquire(client, "l", "mine", HOUR)
    yield
    assert locks.acquire(client, "l", "theirs", HOUR) is None
    assert not locks.release(client, "l", "theirs") and not locks.renew(client, "l", "theirs", HOUR)
    again = locks.acquire(client, "l", "mine", HOUR)
    assert locks.release(client, "l", "mine")
    assert first < again < locks.acquire(client, "l", "theirs", HOUR)


@scenario
def the_watchdog_renews_and_reports_a_loss(client):
    locks.acquire(client, "w", "mine", HOUR)
    yield
    with locks.watchdog(client, "w", "mine", 3000) as lost:
        eventually(lambda: 0 < client.pttl("lock:{w}") <= 3000)
        assert not lost.is_set()
        client.set("lock:{w}", "theirs")
        assert lost.wait(30)
    assert client.get("lock:{w}") == "theirs"


@scenario
def a_game_counts_once_in_a_merged_board(client):
    leaderboards.score(client, "mon", "g1", "red", 10)
    leaderboards.score(client, "mon", "g1", "blue", 12)
    yield
    leaderboards.score(client, "mon", "g1", "red", 10)
    leaderboards.score(client, "tue", "g2", "red", 5)
    assert leaderboards.top(client, ["mon", "tue"], 2) == [("red", 15), ("blue", 12)]
    assert leaderboards.top(client, ["mon"], 1) == [("blue", 12)]


@scenario
def a_repeat_is_recognised(client):
    assert deduplication.claim(client, "e", "first") and deduplication.probably_new(client, "d", "e")
    yield
    assert [deduplication.claim(client, "e", attempt) for attempt in ("second", "first")] == [False, True]
    assert [deduplication.probably_new(client, "d", event) for event in "ef"] == [False, True]


@scenario
def a_visitor_counts_once(client):
    unique_visitors.visit(client, "mon", *map(str, range(2000)))
    yield
    unique_visitors.visit(client, "tue", *map(str, range(1000, 3000)))
    assert abs(unique_visitors.count(client, "mon", "tue") - 3000) < 75


@scenario
def stores_come_nearest_first(client):
    for store, longitude in {"far": 11, "near": 10.02, "nearest": 10.01}.items():
        nearby_stores.place(client, store, longitude, 50)
    yield
    assert nearby_stores.nearest(client, 10, 50, 5) == ["nearest", "near"]


@scenario
def recent_items_are_few_and_distinct(client):
    for item in "abcdef":
        recent_items.view(client, "u", item)
    yield
    for item in "cc":
        recent_items.view(client, "u", item)
    assert recent_items.recent(client, "u") == list("cfedb")


@scenario
def fraud_signals_carry_over(client):
    fraud_check.trust_device(client, "c", "phone")
    fraud_check.block(client, "stolen")
    assert [fraud_check.check(client, payment, "c", "phone") for payment in "123"] == [[], [], []]
    yield
    assert [fraud_check.check(client, payment, "c", "phone") for payment in "34"] == [[], ["too many payments"]]
    assert fraud_check.check(client, "5", "stolen", "phone") == ["blocked card", "new device"]


@scenario
def only_a_similar_question_gets_a_live_answer(client):
    semantic_cache.store(client, "kept", [1, 0, 0], "yes")
    semantic_cache.store(client, "brief", [0, 1, 0], "no", ttl_ms=300)
    yield
    assert [semantic_cache.look_up(client, vector) for vector in ([1, 0.1, 0], [1, 0, 1])] == ["yes", None]
    eventually(lambda: semantic_cache.look_up(client, [0, 1, 0]) is None)
    assert client.execute_command("VCARD", semantic_cache.QUESTIONS) == 1


@scenario
def memories_are_recalled_by_meaning_for_their_user(client):
    agent_memory.remember(client, "u", "minor", [1, 0, 0], 1)
    agent_memory.remember(client, "u", "major", [1, 1, 0], 5)
    agent_memory.remember(client, "u", "private", [1, 0.1, 0], 5)
    agent_memory.forget(client, "u", "private")
    yield
    agent_memory.remember(client, "u", "minor", [1, 0, 0], 1)
    assert agent_memory.recall(client, "u", [1, 0, 0], 5) == ["minor", "major"]
    assert agent_memory.recall(client, "u", [1, 0, 0], 5, least_importance=3) == ["major"]
    assert agent_memory.recall(client, "other", [1, 0, 0], 5) == []
