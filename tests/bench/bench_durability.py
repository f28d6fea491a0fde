"""What waiting for replicas costs: requests a second to a primary with two replicas, all on this machine."""

import statistics

from harness import Lab, Server, eventually

from .bench_failover import start_peer_nodes
from .bench_throughput import RANDOM, VALUE, load
from .frame import Bench, Row

COMMANDS = {"SET": ["SET", f"key:{RANDOM}", VALUE], "GET": ["GET", f"key:{RANDOM}"]}
# Connections, pipeline depth, and requests in a full run.
LOADS = [(1, 1, 20_000), (50, 1, 100_000), (50, 16, 800_000)]


def start_primary(lab: Lab, system: str) -> Server:
    if system not in ("sync", "async"):
        return start_peer_nodes(lab, system)[0]
    fleet = lab.fleet()
    nodes = [fleet.start_node() for _ in range(3)]
    fleet.api.post("/groups", name="bench", nodes=[node.address for node in nodes], durability=system)
    eventually(lambda: all(node.info("replication")["master_link_status"] == "up" for node in nodes[1:]))
    if system == "sync":
        fleet.wait_in_sync("bench")
    return nodes[0]


def run(bench: Bench) -> None:
    rates: dict[tuple[str, int, int], dict[str, float]] = {}
    for system in ["sync", "async", *bench.peers()]:
        with bench.lab() as lab:
            primary = start_primary(lab, system)
            for clients, pipeline, requests in LOADS:
                for name, words in COMMANDS.items():
                    count = bench.size(requests, requests // 200)
                    runs = [load(primary, count, pipeline, 100_000, words, clients)[0] for _ in range(bench.size(3, 1))]
                    rates.setdefault((name, clients, pipeline), {})[system] = statistics.median(runs)
    rows: list[Row] = [
        {"command": name, "clients": clients, "pipeline": pipeline, **rate, "sync/async": rate["sync"] / rate["async"]}
        for (name, clients, pipeline), rate in rates.items()
    ]
    bench.table("Requests a second; the peers replicate asynchronously", rows)
