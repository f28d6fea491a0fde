"""The longest wait of a bystander, who sends a PING every millisecond, while the server does something big."""

import time
from typing import Callable

from harness import Background, Lab, Server, eventually

from .frame import Bench, Row, compared
from .load import RANDOM, SET, VALUE, valkey_benchmark


def longest_wait(server: Server, work: Callable[[], object]) -> float:
    waits = [0.0]
    with server.raw(timeout=300) as connection:

        def ping() -> None:
            began = time.perf_counter()
            connection.call("PING")
            waits.append(time.perf_counter() - began)

        with Background(ping, rest=0.001):
            work()
    return max(waits) * 1000


def count_up(server: Server, count: int, *words: object) -> None:
    valkey_benchmark(server, words, "--sequential", "-r", count, "-n", count, "-c", 2, "-P", 100, "-q", pin=False)


def snapshot(server: Server) -> None:
    server.call("BGSAVE")
    eventually(lambda: server.info("persistence")["rdb_bgsave_in_progress"] == 0, 600, "the snapshot")


def growth_and_snapshot(lab: Lab, kind: str, keys: int) -> tuple[float, ...]:
    server = lab.of_kind(kind)
    waits = longest_wait(server, lambda: count_up(server, keys, *SET)), longest_wait(server, lambda: snapshot(server))
    server.kill()
    return waits


def expiry(lab: Lab, kind: str, keys: int) -> tuple[float, ...]:
    server = lab.of_kind(kind)
    deadline = time.time() + 0.1 + keys / 250_000
    count_up(server, keys, *SET, "PXAT", int(deadline * 1000))
    time.sleep(max(0, deadline - 0.05 - time.time()))
    wait = longest_wait(server, lambda: eventually(lambda: not server.call("DBSIZE"), 300, "every key to expire"))
    server.kill()
    return (wait,)


def deletion(lab: Lab, kind: str, fields: int) -> tuple[float, ...]:
    server = lab.of_kind(kind)

    def delete(command: str) -> float:
        count_up(server, fields, "HSET", "huge", f"field:{RANDOM}", VALUE)

        def work() -> None:
            assert server.call(command, "huge") == 1
            eventually(lambda: server.info("memory")["lazyfree_pending_objects"] == 0, 300, "the key to be freed")

        return longest_wait(server, work)

    waits = delete("DEL"), delete("UNLINK")
    server.kill()
    return waits


def run(bench: Bench) -> None:
    kinds = ["redoubt", *bench.peers()]
    keys, expiring, fields = bench.size((20_000_000, 1_000_000, 1_000_000), (2000, 2000, 2000))
    with bench.lab() as lab:
        grown = bench.interleaved(kinds, 1, lambda kind: growth_and_snapshot(lab, kind, keys))
        expired = bench.interleaved(kinds, 3, lambda kind: expiry(lab, kind, expiring))
        deleted = bench.interleaved(kinds, 3, lambda kind: deletion(lab, kind, fields))
    cases = [
        (f"growing to {keys:,} keys", grown, 0),
        ("a snapshot of them", grown, 1),
        (f"{expiring:,} keys expiring at once", expired, 0),
        (f"DEL of a hash of {fields:,} fields", deleted, 0),
        ("UNLINK of it", deleted, 1),
    ]
    rows: list[Row] = [
        {"during": label, **compared({kind: [waits[at] for waits in samples[kind]] for kind in kinds}, "lower")}
        for label, samples, at in cases
    ]
    bench.table("Longest stall in milliseconds", rows)
