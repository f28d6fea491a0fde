"""Vector sets beside Redis's: queries a second and recall@10 on clustered vectors, as the search widens."""

import random
import struct
import time
from typing import Iterator

from harness import Server

from .frame import Bench, Row, compared
from .load import encoded, send_all

DIMENSIONS = 128
BREADTHS = (10, 20, 40, 80, 160)
RECALLS = (0.9, 0.95)


def vectors(seed: int, count: int) -> Iterator[bytes]:
    dice = random.Random(0)
    centres = [[dice.gauss(0, 1) for _ in range(DIMENSIONS)] for _ in range(100)]
    dice.seed(seed)
    for _ in range(count):
        yield struct.pack(f"{DIMENSIONS}f", *(dice.gauss(middle, 1) for middle in dice.choice(centres)))


def curve(server: Server, queries: list[bytes], rounds: int) -> list[tuple[float, float]]:
    """Recall against the server's own exact search, and queries a second from one pipelining client."""
    points = []
    with server.raw(timeout=300) as connection:
        truths = [set(connection.call("VSIM", "set", "FP32", query, "TRUTH")) for query in queries]
        for breadth in BREADTHS:
            searches = [["VSIM", "set", "FP32", query, "EF", breadth, "NOTHREAD"] for query in queries]
            hits = sum(len(truth.intersection(connection.call(*words))) for truth, words in zip(truths, searches))
            requests = encoded(searches) * rounds
            began = time.perf_counter()
            send_all(server, requests)
            points.append((hits / (10 * len(queries)), len(queries) * rounds / (time.perf_counter() - began)))
    return points


def run(bench: Bench) -> None:
    size, asked, rounds = bench.size((100_000, 500, 10), (50, 3, 1))
    contents = encoded(["VADD", "set", "FP32", vector, n] for n, vector in enumerate(vectors(1, size)))
    curves = {}
    with bench.lab() as lab:
        for kind in ["redoubt", *(peer for peer in bench.peers() if peer == "redis")]:
            server = lab.of_kind(kind)
            send_all(server, contents)
            curves[kind] = curve(server, list(vectors(2, asked)), rounds)
            server.kill()
    rows: list[Row] = [
        {"server": kind, "EF": breadth, "recall@10": recall, "queries a second": rate}
        for kind, points in curves.items()
        for breadth, (recall, rate) in zip(BREADTHS, points)
    ]
    bench.table(f"VSIM on {size} vectors of {DIMENSIONS} dimensions", rows)

    rows = []
    for wanted in RECALLS:
        best = {kind: [max((rate for got, rate in points if got >= wanted), default=0)] for kind, points in curves.items()}
        rows.append({"recall@10": f"at least {wanted}", **compared(best, "higher")})
    bench.table("Vector queries a second at equal recall", rows, "higher")
