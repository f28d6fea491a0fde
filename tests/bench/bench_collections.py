"""Sets, hashes, lists and sorted sets: server CPU for each command as the value grows."""

import random
from typing import Callable, Iterator

from .costs import as_it_grows
from .elements import ELEMENTS, filling, name
from .frame import Bench
from .load import Words

# A label with the cost that Redis documents, and the commands for a random element. Each leaves the size as it was.
WORKLOADS: dict[str, Callable[[int], list[Words]]] = {
    "SISMEMBER, O(1)": lambda n: [["SISMEMBER", "set", name(n)]],
    "SREM and SADD, O(1)": lambda n: [["SREM", "set", name(n)], ["SADD", "set", name(n)]],
    "SRANDMEMBER, O(1)": lambda n: [["SRANDMEMBER", "set"]],
    "HGET, O(1)": lambda n: [["HGET", "hash", name(n)]],
    "HSET, O(1)": lambda n: [["HSET", "hash", name(n), name(n + 1)]],
    "HEXPIRE, O(1)": lambda n: [["HEXPIRE", "hash", 100_000 + n, "FIELDS", 1, name(n)]],
    "LPUSH and RPOP, O(1)": lambda n: [["LPUSH", "list", name(n)], ["RPOP", "list"]],
    "LRANGE of the first 100, O(1)": lambda n: [["LRANGE", "list", 0, 99]],
    "LINDEX, O(N)": lambda n: [["LINDEX", "list", n]],
    "ZSCORE, O(1)": lambda n: [["ZSCORE", "zset", name(n)]],
    "ZADD, O(log N)": lambda n: [["ZADD", "zset", random.randrange(1_000_003), name(n)]],
    "ZRANK, O(log N)": lambda n: [["ZRANK", "zset", name(n)]],
    "ZRANGE of 10, O(log N)": lambda n: [["ZRANGE", "zset", n, n + 9]],
    "ZCOUNT, O(log N)": lambda n: [["ZCOUNT", "zset", n, "+inf"]],
}


def contents(size: int) -> Iterator[Words]:
    return (words for value_type in ELEMENTS for words in filling(value_type, value_type, size))


def run(bench: Bench) -> None:
    def workloads(size: int) -> Iterator[tuple[str, list[Words]]]:
        for label, make in WORKLOADS.items():
            samples = bench.size(2000 if label.startswith(("LRANGE", "LINDEX")) else 20_000, 100)
            yield label, [words for _ in range(samples) for words in make(random.randrange(size))]

    random.seed(1)
    bench.table("Microseconds of server CPU for each command on a collection", as_it_grows(bench, contents, workloads))
