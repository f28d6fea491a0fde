"""Sets, hashes, lists and sorted sets: server CPU for each command as the value grows."""

import random
from typing import Callable, Iterator, Sequence

from harness import Server

from .frame import Bench, Row, compared
from .load import Words, encoded, pinned, send_all, start


def name(number: int) -> str:
    return f"m{number:010d}"


# The words that add one element, after the command and the key.
ELEMENTS: dict[str, tuple[str, Callable[[int], Words]]] = {
    "set": ("SADD", lambda n: [name(n)]),
    "hash": ("HSET", lambda n: [name(n), name(n)]),
    "list": ("RPUSH", lambda n: [name(n)]),
    "zset": ("ZADD", lambda n: [n * 7919 % 1_000_003, name(n)]),
}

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


def filling(value_type: str, key: str, size: int) -> Iterator[Words]:
    command, element = ELEMENTS[value_type]
    for first in range(0, size, 10):
        yield [command, key, *(word for n in range(first, min(first + 10, size)) for word in element(n))]


def micros_per_command(bench: Bench, servers: dict[str, Server], commands: Sequence[Words]) -> Row:
    """Every server runs the same commands, a fifth in each round."""
    requests = encoded(commands)
    share = len(commands) // 5
    rounds = {kind: iter(range(0, len(commands), share)) for kind in servers}

    def measure(kind: str) -> float:
        first = next(rounds[kind])
        before = servers[kind].cpu_seconds()
        send_all(servers[kind], requests[first : first + share])
        return (servers[kind].cpu_seconds() - before) * 1e6 / share

    return compared(bench.interleaved(list(servers), 5, measure), "lower")


def as_it_grows(bench: Bench, costs: Callable[[dict[str, Server], int], dict[str, Row]]) -> list[Row]:
    """The costs at a million elements, and how many times Redoubt's grew from a tenth of that."""
    measured = []
    for size in bench.size((100_000, 1_000_000), (200, 2000)):
        with bench.lab() as lab:
            measured.append(costs({kind: pinned(start(lab, kind)) for kind in ["redoubt", *bench.peers()]}, size))
    small, large = measured
    return [
        {"command": label, **row, "growth": float(row["Redoubt"] or 0) / float(small[label]["Redoubt"] or 1)}
        for label, row in large.items()
    ]


def run(bench: Bench) -> None:
    def costs(servers: dict[str, Server], size: int) -> dict[str, Row]:
        contents = encoded(words for value_type in ELEMENTS for words in filling(value_type, value_type, size))
        for server in servers.values():
            send_all(server, contents)
        rows = {}
        for label, make in WORKLOADS.items():
            samples = bench.size(2000 if label.startswith(("LRANGE", "LINDEX")) else 20_000, 100)
            commands = [words for _ in range(samples) for words in make(random.randrange(size))]
            rows[label] = micros_per_command(bench, servers, commands)
        return rows

    random.seed(1)
    bench.table("Microseconds of server CPU for each command on a collection", as_it_grows(bench, costs))
