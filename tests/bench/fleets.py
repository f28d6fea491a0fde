"""What several benchmarks start."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Sequence

from harness import COPY_AT_ONCE, Fleet, Lab, Process, Server


def start_peer_nodes(lab: Lab, kind: str) -> list[Server]:
    """A stock primary, then its two replicas."""
    primary = lab.peer(kind, *COPY_AT_ONCE)
    return [primary, *(lab.replica(primary, *COPY_AT_ONCE, kind=kind) for _ in range(2))]


def simulate_nodes(fleet: Fleet, ports: Sequence[int]) -> Process:
    command = [sys.executable, Path(__file__).with_name("simulated_nodes.py"), *ports]
    return fleet.lab.listener("nodes", command, ports[-1], fleet.env)


def create_simulated_groups(fleet: Fleet, ports: Sequence[int], down_after_ms: int) -> None:
    """Groups of three. The first third of `ports` are their primaries."""
    groups = len(ports) // 3

    def create(index: int) -> None:
        nodes = [f"127.0.0.1:{port}" for port in ports[index::groups]]
        fleet.api.post("/groups", name=f"group-{index}", nodes=nodes, durability="async", down_after_ms=down_after_ms)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create, range(groups)))
