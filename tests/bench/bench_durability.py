"""What waiting for replicas costs: a primary with two replicas and the load generator, all sharing this machine."""

import statistics

from harness import Lab, Server

from .fleets import start_peer_nodes
from .frame import Bench, Row, compared
from .load import GET, SET, Words, latency_micros, redis_benchmark, sequences_a_second, valkey_benchmark

ASYNC = "Redoubt async"
WAIT = ["WAIT", "2", "0"]


def start_primaries(bench: Bench, lab: Lab) -> dict[str, Server]:
    fleet = lab.fleet()
    primaries = {}
    for kind, durability in (("redoubt", "sync"), (ASYNC, "async")):
        nodes = [fleet.start_node() for _ in range(3)]
        fleet.api.post("/groups", name=durability, nodes=[node.address for node in nodes], durability=durability)
        for replica in nodes[1:]:
            replica.wait_for_link()
        primaries[kind] = nodes[0]
    fleet.wait_in_sync("sync")
    return primaries | {kind: start_peer_nodes(lab, kind)[0] for kind in bench.peers()}


def rates(bench: Bench, primaries: dict[str, Server], keys: int) -> list[Row]:
    rows: list[Row] = []
    for words in (SET, GET):
        for pipeline, requests in ((1, 30_000), (16, 200_000)):
            options = ["-c", 50, "-n", bench.size(requests, 800), "-P", pipeline, "-r", keys]
            samples = bench.interleaved(
                list(primaries), 5, lambda kind: redis_benchmark(primaries[kind], words, *options, pin=False)
            )
            rows.append({"load": f"{words[0]}, pipeline {pipeline}", **compared(samples, "higher")})
    return rows


def rates_beside_wait(bench: Bench, primaries: dict[str, Server], keys: int) -> list[Row]:
    rows: list[Row] = []
    for pipeline, requests in ((1, 30_000), (16, 100_000)):

        def confirmed_writes(kind: str) -> float:
            words: Words = SET if kind == "redoubt" else [*SET, ";", *WAIT]
            options = ["-c", 50, "-n", bench.size(requests, 1600), "-P", pipeline, "-r", keys]
            return sequences_a_second(primaries[kind], words, *options, pin=False)

        samples = bench.interleaved([kind for kind in primaries if kind != ASYNC], 5, confirmed_writes)
        rows.append({"load": f"SET, pipeline {pipeline}", **compared(samples, "higher")})
    return rows


def single_client(bench: Bench, primaries: dict[str, Server], keys: int) -> list[Row]:
    options = ["-c", 1, "-n", bench.size(5000, 100), "-r", keys, "--precision", 3]
    reports = bench.interleaved(
        list(primaries), 5, lambda kind: valkey_benchmark(primaries[kind], SET, *options, pin=False)
    )
    rows: list[Row] = []
    for percentile in (50, 99):
        samples = {kind: [latency_micros(text, percentile) for text in texts] for kind, texts in reports.items()}
        added = statistics.median(samples["redoubt"]) - statistics.median(samples[ASYNC])
        rows.append({"latency": f"SET, p{percentile}", **compared(samples, "lower"), "sync adds": added})
    return rows


def run(bench: Bench) -> None:
    keys = bench.size(1_000_000, 1000)
    with bench.lab() as lab:
        primaries = start_primaries(bench, lab)
        bench.table("Requests a second: sync beside the peers' async", rates(bench, primaries, keys), "higher")
        rows = rates_beside_wait(bench, primaries, keys)
        bench.table("Writes a second: sync beside the peers with WAIT 2 after each write", rows, "higher")
        bench.table("Microseconds for a single client of a group of three", single_client(bench, primaries, keys))
