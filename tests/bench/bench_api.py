"""How long the API's main reads take in a fleet of 500 groups of three. The sentinels are real, the nodes simulated."""

import statistics
import time

from harness import RestClient, eventually

from .fleets import create_simulated_groups, simulate_nodes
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
    with bench.lab() as lab:
        fleet = lab.fleet()
        ports = [lab.port() for _ in range(3 * groups)]
        simulate_nodes(fleet, ports)
        create_simulated_groups(fleet, ports, down_after_ms=30_000)

        def settled() -> bool:
            shown = fleet.api.get("/topology")["groups"]
            return all(group["state"] == "healthy" and group["nodes"][0]["seen_at"] for group in shown)

        eventually(settled, 120, "every group to be healthy and measured")
        paths = ["/api/v1/topology", "/api/v1/health", "/metrics"]
        bench.table(f"Reads at {groups} groups", [measure(fleet.api, path, bench.size(100, 3)) for path in paths])
