"""Requests for each second of the server's CPU, and latency at a fixed rate."""

from harness import Server

from .frame import Bench, Row, compared
from .load import GET, RANDOM, SET, VALUE, Words, latency_micros, per_cpu_second, pinned, redis_benchmark, valkey_benchmark

SCRIPT = "return redis.call('GET', KEYS[1])"
SCRIPT_SHA = "d3c21d0c2b9ca22f82737626a27bcaf5d288f99f"
FIXED_RATE = 20_000

# A label, the pipeline's depth, the requests in one round, and the command. Each read finds what a write before it left.
WORKLOADS: list[tuple[str, int, int, Words]] = [
    ("SET", 16, 250_000, SET),
    ("GET", 16, 250_000, GET),
    ("SET", 1, 40_000, SET),
    ("GET", 1, 40_000, GET),
    ("MGET of 10", 16, 50_000, ["MGET", *[f"key:{RANDOM}"] * 10]),
    ("EVALSHA", 16, 100_000, ["EVALSHA", SCRIPT_SHA, "1", f"key:{RANDOM}"]),
    ("HSET", 16, 200_000, ["HSET", "hash", f"field:{RANDOM}", VALUE]),
    ("SADD", 16, 200_000, ["SADD", "set", f"member:{RANDOM}"]),
    ("ZADD", 16, 120_000, ["ZADD", "zset", RANDOM, f"member:{RANDOM}"]),
    ("LPUSH", 16, 200_000, ["LPUSH", "list", VALUE]),
    ("LRANGE of 100", 16, 20_000, ["LRANGE", "list", "0", "99"]),
    ("XADD", 16, 150_000, ["XADD", "stream", "*", "field", VALUE]),
]


def speed(bench: Bench, servers: dict[str, Server], keys: int) -> list[Row]:
    rows: list[Row] = []
    for name, pipeline, full_round, words in WORKLOADS:
        requests = bench.size(full_round, 800)
        options = ["-c", 50, "-P", pipeline, "-r", keys]
        samples = bench.interleaved(list(servers), 7, lambda kind: per_cpu_second(servers[kind], words, requests, *options))
        rows.append({"command": f"{name}, pipeline {pipeline}", **compared(samples, "higher")})
    return rows


def latency(bench: Bench, servers: dict[str, Server], keys: int) -> list[Row]:
    rows: list[Row] = []
    options = ["-c", 50, "-n", bench.size(FIXED_RATE, 500), "-r", keys, "--rps", FIXED_RATE, "--precision", 3]
    for words in (SET, GET):
        reports = bench.interleaved(list(servers), 5, lambda kind: valkey_benchmark(servers[kind], words, *options))
        for percentile in (50, 99, 99.9):
            samples = {kind: [latency_micros(text, percentile) for text in texts] for kind, texts in reports.items()}
            rows.append({"command": f"{words[0]}, p{percentile}", **compared(samples, "lower")})
    return rows


def run(bench: Bench) -> None:
    keys = bench.size(1_000_000, 1000)
    with bench.lab() as lab:
        servers = {kind: pinned(lab.of_kind(kind)) for kind in ["redoubt", *bench.peers()]}
        for server in servers.values():
            assert server.call("SCRIPT", "LOAD", SCRIPT) == SCRIPT_SHA.encode()
            redis_benchmark(server, SET, "-n", 3 * keys, "-P", 200, "-r", keys)
        bench.table("Requests for each second of server CPU", speed(bench, servers, keys), "higher")
        bench.table(f"Microseconds of latency at {FIXED_RATE:,} requests a second", latency(bench, servers, keys))
