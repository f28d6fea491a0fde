"""What several benchmarks start."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Sequence

from harness import COPY_AT_ONCE, LOOPBACK, Fleet, Lab, Machine, Process, Server, eventually

GROUP = "bench"
DOWN_AFTER_MS = 1000
ON_LOOPBACK = (LOOPBACK,) * 3


def start_peer_nodes(lab: Lab, kind: str, *flags: object, on: Sequence[Machine] = ON_LOOPBACK) -> list[Server]:
    """A stock primary, then its two replicas."""
    primary = lab.peer(kind, *COPY_AT_ONCE, *flags, on=on[0])
    return [primary, *(lab.replica(primary, *COPY_AT_ONCE, *flags, kind=kind, on=machine) for machine in on[1:])]


def start_peer_sentinels(lab: Lab, kind: str, primary: Server, on: Sequence[Machine] = ON_LOOPBACK) -> list[Server]:
    """Three, once they have found each other and both replicas."""
    config = (
        f"sentinel monitor {GROUP} {primary.host} {primary.port} 2\n"
        f"sentinel down-after-milliseconds {GROUP} {DOWN_AFTER_MS}\n"
        f"sentinel failover-timeout {GROUP} 5000\n"
    )
    sentinels = [lab.peer_sentinel(kind, config, machine) for machine in on]

    def knows_everyone(sentinel: Server) -> bool:
        return "slaves=2,sentinels=3" in str(sentinel.info("sentinel")["master0"])

    eventually(lambda: all(map(knows_everyone, sentinels)), 60, "the sentinels to find each other")
    return sentinels


def simulate_nodes(fleet: Fleet, ports: Sequence[int]) -> Process:
    command = [sys.executable, Path(__file__).with_name("simulated_nodes.py"), *(f"127.0.0.1:{port}" for port in ports)]
    return fleet.lab.listener("nodes", command, ports[-1], fleet.env)


def create_simulated_groups(fleet: Fleet, ports: Sequence[int], down_after_ms: int) -> None:
    """Groups of three. The first third of `ports` are their primaries."""
    groups = len(ports) // 3

    def create(index: int) -> None:
        nodes = [f"127.0.0.1:{port}" for port in ports[index::groups]]
        fleet.api.post("/groups", name=f"group-{index}", nodes=nodes, durability="async", down_after_ms=down_after_ms)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create, range(groups)))
