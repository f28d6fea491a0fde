"""Streams, bitmaps, HyperLogLogs and scripts: server CPU for each command as the value grows."""

import hashlib
import random
from typing import Callable, Iterator

from .costs import as_it_grows
from .elements import name
from .frame import Bench
from .load import Words

TRIVIAL = "return 1"
LIMITER = """
local used = redis.call('INCRBY', KEYS[1], ARGV[1])
if used == tonumber(ARGV[1]) then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
return {used, redis.call('PTTL', KEYS[1])}
"""
JSON = "local job = cjson.decode(ARGV[1]) job.tries = job.tries + 1 return cjson.encode(job)"
LIBRARY = f"#!lua name=bench\nredis.register_function('limit', function(KEYS, ARGV) {LIMITER} end)"
SHA = {script: hashlib.sha1(script.encode()).hexdigest() for script in (TRIVIAL, LIMITER, JSON)}

# A label with the cost that Redis documents, and the command for a random element of a value of this size.
WORKLOADS: dict[str, Callable[[int, int], Words]] = {
    "XRANGE of 10, O(1)": lambda n, size: ["XRANGE", "stream", n, "+", "COUNT", 10],
    "XREADGROUP of 1, O(1)": lambda n, size: ["XREADGROUP", "GROUP", "g", "c", "COUNT", 1, "STREAMS", "stream", ">"],
    "XCLAIM, O(log N)": lambda n, size: ["XCLAIM", "stream", "all-pending", "other", 0, n],
    "XACK, O(1)": lambda n, size: ["XACK", "stream", "all-pending", n],
    "XADD with MAXLEN ~, O(1)": lambda n, size: ["XADD", "stream", "MAXLEN", "~", size, "*", "field", name(n)],
    "SETBIT, O(1)": lambda n, size: ["SETBIT", "bits", n, n % 2],
    "BITFIELD INCRBY, O(1)": lambda n, size: ["BITFIELD", "bits", "INCRBY", "u8", n, 1],
    "BITCOUNT, O(N)": lambda n, size: ["BITCOUNT", "bits"],
    "PFADD, O(1)": lambda n, size: ["PFADD", "sketch", name(n)],
    "PFCOUNT of 2, O(1)": lambda n, size: ["PFCOUNT", "sketch", "sketch"],
    "EVALSHA, no call": lambda n, size: ["EVALSHA", SHA[TRIVIAL], 0],
    "EVALSHA, rate limiter": lambda n, size: ["EVALSHA", SHA[LIMITER], 1, name(n), 1, 600_000],
    "EVALSHA, JSON": lambda n, size: ["EVALSHA", SHA[JSON], 0, f'{{"id": {n}, "tries": 0, "tags": ["a", "b"]}}'],
    "FCALL, rate limiter": lambda n, size: ["FCALL", "limit", 1, name(-n), 1, 600_000],
}


def filling(size: int) -> Iterator[Words]:
    yield from (["XADD", "stream", n, "field", name(n)] for n in range(1, size + 1))
    yield from (["XGROUP", "CREATE", "stream", group, 0] for group in ("g", "all-pending"))
    for _ in range(0, size, 1000):
        yield ["XREADGROUP", "GROUP", "all-pending", "c", "COUNT", 1000, "STREAMS", "stream", ">"]
    yield ["SETBIT", "bits", size + 8, 1]
    yield from (["SCRIPT", "LOAD", script] for script in SHA)
    yield ["FUNCTION", "LOAD", LIBRARY]


def run(bench: Bench) -> None:
    def workloads(size: int) -> Iterator[tuple[str, list[Words]]]:
        for label, make in WORKLOADS.items():
            samples = bench.size(5000 if label.startswith(("XRANGE", "BITCOUNT", "PFCOUNT")) else 20_000, 100)
            numbers = random.Random(label).sample(range(1, size + 1), samples)
            yield label, [make(n, size) for n in numbers]

    rows = as_it_grows(bench, filling, workloads)
    bench.table("Microseconds of server CPU for each stream, bitmap, sketch and script command", rows)
