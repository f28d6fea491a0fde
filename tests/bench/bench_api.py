"""How long the API's main reads take in a fleet of 500 groups of three. The sentinels are real, the nodes simulated."""

import resource
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import eventually
from harness.rest import RestClient

from .frame import Bench, Row


def measure(api: RestClient, path: str, rounds: int) -> Row:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        reply = api.request("GET", path, base="")
        times.append((time.perf_counter() - began) * 1000)
        assert reply.status == 200, reply.body
    return {"GET": path, "bytes": len(reply.body), "median ms": statistics.median(times), "slowest ms": max(times)}


def run(bench: Bench) -> None:
    groups = bench.size(500, 10)
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # Each reserved port holds a socket.
    with bench.lab() as lab:
        fleet = lab.fleet()
        ports = [lab.port() for _ in range(3 * groups)]
        lab.listener("nodes", [sys.executable, Path(__file__).with_name("simulated_nodes.py"), *ports], ports[-1], fleet.env)

        def create(index: int) -> None:
            nodes = [f"127.0.0.1:{port}" for port in ports[3 * index : 3 * index + 3]]
            fleet.api.post("/groups", name=f"group-{index}", nodes=nodes, durability="async", down_after_ms=30_000)

        def settled() -> bool:
            shown = fleet.api.get("/topology")["groups"]
            return all(group["state"] == "healthy" and group["nodes"][0]["seen_at"] for group in shown)

        with ThreadPoolExecutor(20) as pool:
            list(pool.map(create, range(groups)))
        eventually(settled, 120, "every group to be healthy and measured")
        paths = ["/api/v1/topology", "/api/v1/health", "/metrics"]
        bench.table(f"Reads at {groups} groups", [measure(fleet.api, path, bench.size(100, 3)) for path in paths])
