"""Seconds to save, to load, and to give a replica a full copy of 2 million keys, beside the peers."""

import contextlib
import random
import time
from typing import Callable

from harness import COPY_AT_ONCE, OK, Lab, Server

from .frame import Bench, Row, compared

KEYS_PER_REQUEST = 1000
FLAGS = ("--repl-diskless-sync", "yes", *COPY_AT_ONCE)


def start(lab: Lab, kind: str) -> Server:
    if kind == "redoubt":
        return lab.node(*FLAGS)
    # Loading straight from the socket is the peers' quickest way to take a copy.
    return lab.peer(kind, *FLAGS, "--repl-diskless-load", "swapdb")


def populate(server: Server, keys: int) -> None:
    """11-byte names with 32-byte values, the same for every server."""
    rng = random.Random(1)
    with server.raw() as connection:
        for first in range(0, keys, KEYS_PER_REQUEST):
            pairs = ((b"key:%07d" % n, rng.randbytes(16).hex()) for n in range(first, first + KEYS_PER_REQUEST))
            assert connection.call("MSET", *(word for pair in pairs for word in pair)) == OK


def seconds_until(begin: Callable[[], object], done: Callable[[], bool]) -> float:
    began = time.monotonic()
    begin()
    while time.monotonic() - began < 120:
        with contextlib.suppress(OSError):
            if done():
                return time.monotonic() - began
        time.sleep(0.005)
    raise TimeoutError("the step did not finish")


def measure(lab: Lab, kind: str, server: Server, keys: int) -> tuple[float, float, float]:
    def saved() -> bool:
        info = server.info("persistence")
        return info["rdb_bgsave_in_progress"] == 0 and info["rdb_last_bgsave_status"] == "ok"

    save = seconds_until(lambda: server.call("SAVE"), saved)
    server.kill()
    load = seconds_until(server.spawn, lambda: bool(server.call("DBSIZE") == keys))
    replica = start(lab, kind)
    copy = seconds_until(
        lambda: replica.call("REPLICAOF", server.host, server.port),
        lambda: replica.info("replication").get("master_link_status") == "up",
    )
    assert replica.call("DBSIZE") == keys
    replica.kill()
    return save, load, copy


def run(bench: Bench) -> None:
    keys = bench.size(2_000_000, 5000)
    with bench.lab() as lab:
        servers = {kind: start(lab, kind) for kind in ["redoubt", *bench.peers()]}
        for server in servers.values():
            populate(server, keys)
        rounds = bench.interleaved(list(servers), 3, lambda kind: measure(lab, kind, servers[kind], keys))
    rows: list[Row] = [
        {"step": step, **compared({kind: [seconds[at] for seconds in rounds[kind]] for kind in servers}, "lower")}
        for at, step in enumerate(("save", "load", "full copy"))
    ]
    bench.table(f"Seconds for {keys:,} keys", rows)
