"""Requests for each second of the server's CPU, over TLS."""

from .frame import Bench, Row, compared
from .load import GET, SET, per_cpu_second, pinned, redis_benchmark


def run(bench: Bench) -> None:
    keys = bench.size(100_000, 1000)
    with bench.lab() as lab:
        certs = lab.certificates()
        servers = {kind: pinned(lab.of_kind(kind, tls=certs)) for kind in ["redoubt", *bench.peers()]}
        options = ["--tls", *certs.cli_flags, "-c", bench.size(50, 2), "-r", keys]
        for server in servers.values():
            redis_benchmark(server, SET, *options, "-n", 3 * keys, "-P", 200)
        rows: list[Row] = []
        for pipeline, full_round in [(16, 500_000), (1, 60_000)]:
            requests = bench.size(full_round, 800)
            for words in (SET, GET):
                samples = bench.interleaved(
                    list(servers), 5, lambda kind: per_cpu_second(servers[kind], words, requests, *options, "-P", pipeline)
                )
                rows.append({"command": f"{words[0]}, pipeline {pipeline}", **compared(samples, "higher")})
        bench.table("Requests over TLS for each second of server CPU", rows, "higher")
