"""Sets, hashes, lists and sorted sets: server CPU for each command as the value grows, and bytes for each element."""

import random
from typing import Callable, Iterable, Iterator, Sequence

from harness import Error, Lab, Server, encode

from .frame import Bench, Row

Words = Sequence[object]
PIPELINE = 200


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


def start(lab: Lab, kind: str) -> Server:
    return lab.node() if kind == "redoubt" else lab.peer(kind)


def send_all(server: Server, commands: Iterable[Words]) -> None:
    requests = [encode(*words) for words in commands]
    with server.raw(timeout=300) as connection:
        for first in range(0, len(requests), PIPELINE):
            batch = requests[first : first + PIPELINE]
            connection.send_bytes(b"".join(batch))
            for _ in batch:
                reply = connection.read()
                assert not isinstance(reply, Error), reply


def filling(value_type: str, key: str, size: int) -> Iterator[Words]:
    command, element = ELEMENTS[value_type]
    for first in range(0, size, 10):
        yield [command, key, *(word for n in range(first, min(first + 10, size)) for word in element(n))]


def micros_per_command(lab: Lab, kind: str, size: int, samples: int) -> dict[str, float]:
    server = start(lab, kind)
    for value_type in ELEMENTS:
        send_all(server, filling(value_type, value_type, size))
    costs = {}
    for label, make in WORKLOADS.items():
        random.seed(label)
        commands = [words for _ in range(samples) for words in make(random.randrange(size))]
        before = server.cpu_seconds()
        send_all(server, commands)
        costs[label] = (server.cpu_seconds() - before) * 1e6 / len(commands)
    server.kill()
    return costs


def bytes_per_element(lab: Lab, kind: str, value_type: str, size: int, total: int) -> float:
    server = start(lab, kind)
    before = server.resident_bytes()
    send_all(server, (words for key in range(total // size) for words in filling(value_type, name(key), size)))
    grown = server.resident_bytes() - before
    server.kill()
    return grown / total


def beside_peers(figures: dict[str, float]) -> Row:
    best_peer = min((figure for kind, figure in figures.items() if kind != "redoubt"), default=0)
    return {**figures, "ours / better peer": figures["redoubt"] / best_peer if best_peer > 0 else None}


def run(bench: Bench) -> None:
    kinds = ["redoubt", *bench.peers()]
    sizes = bench.size((100_000, 1_000_000), (200, 2000))
    large = sizes[-1]
    samples = bench.size(20_000, 100)
    with bench.lab() as lab:
        costs = {(size, kind): micros_per_command(lab, kind, size, samples) for size in sizes for kind in kinds}
        rows: list[Row] = [
            {"command": label, "elements": size, **beside_peers({kind: costs[size, kind][label] for kind in kinds})}
            for label in WORKLOADS
            for size in sizes
        ]
        bench.table("Microseconds of server CPU for each command", rows)

        rows = [
            {
                "type": value_type,
                "elements in a key": size,
                **beside_peers({kind: bytes_per_element(lab, kind, value_type, size, large) for kind in kinds}),
            }
            for value_type in ELEMENTS
            for size in (10, 100, large)
        ]
        bench.table("Resident bytes for each element, with 11-byte names and values", rows)
