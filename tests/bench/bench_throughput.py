"""Requests for each second of the server's CPU, and resident bytes for each key, under redis-benchmark."""

import os
import statistics
import subprocess
from pathlib import Path
from typing import Sequence

import psutil

from harness import Lab, Server, Unavailable, peer_program, tool

from .bench_collections import start
from .frame import Bench, Row

VALUE = "v" * 32
RANDOM = "__rand_int__"
SCRIPT = "return redis.call('GET', KEYS[1])"
SCRIPT_SHA = "d3c21d0c2b9ca22f82737626a27bcaf5d288f99f"

# In order: each read finds what the write before it left.
WORKLOADS: list[tuple[str, int, Sequence[str]]] = [
    ("SET", 16, ["SET", f"key:{RANDOM}", VALUE]),
    ("GET", 16, ["GET", f"key:{RANDOM}"]),
    ("SET", 1, ["SET", f"key:{RANDOM}", VALUE]),
    ("GET", 1, ["GET", f"key:{RANDOM}"]),
    ("MGET of 10", 16, ["MGET", *[f"key:{RANDOM}"] * 10]),
    ("EVALSHA", 16, ["EVALSHA", SCRIPT_SHA, "1", f"key:{RANDOM}"]),
    ("INCR", 16, ["INCR", f"counter:{RANDOM}"]),
    ("HSET", 16, ["HSET", "hash", f"field:{RANDOM}", VALUE]),
    ("SADD", 16, ["SADD", "set", f"member:{RANDOM}"]),
    ("ZADD", 16, ["ZADD", "zset", RANDOM, f"member:{RANDOM}"]),
    ("LPUSH", 16, ["LPUSH", "list", VALUE]),
    ("LRANGE of 100", 16, ["LRANGE", "list", "0", "99"]),
    ("XADD", 16, ["XADD", "stream", "*", "field", VALUE]),
]
# These take about this many times longer for each request, so they send fewer.
HEAVINESS = {"MGET of 10": 4, "LRANGE of 100": 20, "ZADD": 2, "EVALSHA": 2}


def generator() -> str:
    try:
        return str(Path(peer_program("redis")).with_name("redis-benchmark"))
    except Unavailable:
        return tool("redis-benchmark")


def pin(server: Server) -> None:
    """To the first core, leaving the last to the load generator."""
    for thread in psutil.Process(server.pid).threads():
        os.sched_setaffinity(thread.id, {min(os.sched_getaffinity(0))})


def load(server: Server, requests: int, pipeline: int, keys: int, words: Sequence[str], clients: int = 50) -> list[float]:
    """Runs redis-benchmark, and returns its figures: requests a second, then mean, least, p50, p95, p99 and most ms."""
    options = ["-p", server.port, "-c", clients, "-n", requests, "-P", pipeline, "-r", keys, "--csv"]
    command = ["taskset", "-c", max(os.sched_getaffinity(0)), generator(), *options, *words]
    output = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout
    return [float(cell.strip('"')) for cell in output.splitlines()[-1].split(",")[-7:]]


def per_cpu_second(server: Server, requests: int, pipeline: int, keys: int, words: Sequence[str]) -> float:
    before = server.cpu_seconds()
    load(server, requests, pipeline, keys, words)
    return requests / max(server.cpu_seconds() - before, 0.001)


def compared(label: Row, samples: dict[str, list[float]], higher_is_better: bool) -> Row:
    medians = {kind: statistics.median(values) for kind, values in samples.items()}
    peers = [value for kind, value in medians.items() if kind != "redoubt"]
    best = (max if higher_is_better else min)(peers, default=0)
    ours = samples["redoubt"]
    spread = {"spread": f"{(max(ours) - min(ours)) / max(medians['redoubt'], 1e-9):.0%}"} if len(ours) > 1 else {}
    return {**label, **medians, "to the better peer": medians["redoubt"] / best if best else None, **spread}


def speed(bench: Bench, lab: Lab, kinds: list[str]) -> list[Row]:
    keys = bench.size(1_000_000, 1000)
    servers = {kind: start(lab, kind) for kind in kinds}
    for server in servers.values():
        pin(server)
        assert server.call("SCRIPT", "LOAD", SCRIPT) == SCRIPT_SHA.encode()
        load(server, 3 * keys, 100, keys, WORKLOADS[0][2])
    rows = []
    for name, pipeline, words in WORKLOADS:
        requests = bench.size((1_000_000 if pipeline > 1 else 150_000) // HEAVINESS.get(name, 1), 800)
        samples: dict[str, list[float]] = {kind: [] for kind in kinds}
        for _ in range(bench.size(3, 1)):
            for kind, server in servers.items():
                samples[kind].append(per_cpu_second(server, requests, pipeline, keys, words))
        rows.append(compared({"command": name, "pipeline": pipeline}, samples, higher_is_better=True))
    for server in servers.values():
        server.kill()
    return rows


def fill(server: Server, keys: int, options: str = "") -> None:
    """Keys with 11-byte names and 32-byte values."""
    with server.raw(timeout=300) as connection:
        for first in range(0, keys, 1000):
            lines = "".join(f"SET k{n:010d} {VALUE} {options}\r\n" for n in range(first, min(keys, first + 1000)))
            connection.send_bytes(f"CLIENT REPLY OFF\r\n{lines}CLIENT REPLY ON\r\n".encode())
            connection.read()


def bytes_per_key(lab: Lab, kind: str, keys: int, options: str) -> float:
    server = start(lab, kind)
    before = server.resident_bytes()
    fill(server, keys, options)
    assert server.call("DBSIZE") == keys
    grown = server.resident_bytes() - before
    server.kill()
    return grown / keys


def run(bench: Bench) -> None:
    kinds = ["redoubt", *bench.peers()]
    keys = bench.size(2_000_000, 2000)
    with bench.lab() as lab:
        bench.table("Requests for each second of server CPU", speed(bench, lab, kinds))
        sizes = [
            compared({"key": label}, {kind: [bytes_per_key(lab, kind, keys, options)] for kind in kinds}, False)
            for label, options in (("plain", ""), ("with a TTL", "EX 100000"))
        ]
        bench.table("Resident bytes for each key", sizes)
