"""redoubt-proxy beside HAProxy in TCP mode and twemproxy, each on one thread, in front of the same Redoubt group."""

import contextlib
import resource
import statistics
from dataclasses import dataclass
from typing import Callable, Sequence

import yaml

from harness import LOOPBACK, OK, Fleet, Lab, Server, Unavailable, tool

from .frame import NAMES, Bench, Row, compared, ratios
from .load import (
    GET, SET, VALUE, beside_generator, latency_micros, per_cpu_second, pinned, redis_benchmark, valkey_benchmark,
)

DIRECT = "direct"
# For each pipeline, the requests of a round.
ROUNDS = {1: 30_000, 16: 200_000}


def idle_clients() -> int:
    """HAProxy needs two descriptors for each, and some of its own."""
    return min(10_000, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2 - 100)


def start_peer(lab: Lab, name: str, flags: Sequence[object], config: str, port: int) -> Server:
    directory = lab.directory(name)
    (directory / "config").write_text(config)
    return lab.adopt(Server(directory.name, [tool(name), *flags, "config"], directory, {}, LOOPBACK.host, port))


def start_haproxy(fleet: Fleet, group: str) -> Server:
    port = fleet.lab.port()
    config = f"""
        global
            nbthread 1
            maxconn {idle_clients() + 10}
        listen redis
            mode tcp
            bind {LOOPBACK.host}:{port}
            timeout connect 10s
            timeout client 1h
            timeout server 1h
            server primary {fleet.primary(group).address}
    """
    return start_peer(fleet.lab, "haproxy", ["-db", "-f"], config.rstrip() + "\n", port)


def start_twemproxy(fleet: Fleet, group: str) -> Server:
    port = fleet.lab.port()
    pool = {"listen": f"{LOOPBACK.host}:{port}", "redis": True, "servers": [f"{fleet.primary(group).address}:1"]}
    flags = ["-a", LOOPBACK.host, "-s", fleet.lab.port(), "-o", "/dev/stderr", "-p", "pid", "-c"]
    return start_peer(fleet.lab, "nutcracker", flags, yaml.safe_dump({"pool": pool}), port)


STARTERS: dict[str, Callable[[Fleet, str], Server]] = {
    "redoubt": lambda fleet, group: fleet.start_proxy(group, maxclients=idle_clients() + 10),
    "haproxy": start_haproxy,
    "twemproxy": start_twemproxy,
}


@dataclass
class Group:
    nodes: list[Server]  # The primary is first.
    proxies: dict[str, Server]

    @property
    def ways_in(self) -> dict[str, Server]:
        return {DIRECT: self.nodes[0], **self.proxies}


def start_group(fleet: Fleet, name: str, size: int) -> Group:
    flags = ["--maxclients", idle_clients() + 100]
    group = Group(fleet.create_group(name, size, flags, detection="fixed", down_after_ms=30_000), {})
    for kind, start in STARTERS.items():
        try:
            group.proxies[kind] = start(fleet, name)
        except Unavailable as reason:
            print(f"Left out: {reason}")
    return group


def proxy_costs(bench: Bench, group: Group, options: Sequence[object]) -> list[Row]:
    beside_generator(group.nodes[0])
    proxies = {kind: pinned(proxy) for kind, proxy in group.proxies.items()}
    rows: list[Row] = []
    for pipeline, full_round in ROUNDS.items():
        requests = bench.size(full_round, 800)
        for words in (SET, GET):
            samples = bench.interleaved(
                list(proxies), 5, lambda kind: per_cpu_second(proxies[kind], words, requests, *options, "-P", pipeline)
            )
            rows.append({"command": f"{words[0]}, pipeline {pipeline}", **compared(samples, "higher")})
    return rows


def node_costs(bench: Bench, group: Group, titles: Sequence[str], options: Sequence[object]) -> list[Row]:
    """`titles` are those of the group's first nodes."""
    pinned(group.nodes[0])
    for process in [*group.nodes[1:], *group.proxies.values()]:
        beside_generator(process)
    rows: list[Row] = []
    for pipeline, full_round in ROUNDS.items():
        requests = bench.size(full_round * 2 // 3, 800)

        def micros(kind: str) -> list[float]:
            before = [node.cpu_seconds() for node in group.nodes]
            redis_benchmark(group.ways_in[kind], SET, "-n", requests, *options, "-P", pipeline)
            return [(node.cpu_seconds() - began) * 1e6 / requests for node, began in zip(group.nodes, before)]

        rounds = bench.interleaved(list(group.ways_in), 5, micros)
        for index, title in enumerate(titles):
            samples = {kind: [each[index] for each in values] for kind, values in rounds.items()}
            medians = {NAMES.get(kind, kind): statistics.median(values) for kind, values in samples.items()}
            over_direct = ratios(samples["redoubt"], samples[DIRECT], "Redoubt over direct")
            rows.append({"node": f"{title}, pipeline {pipeline}", **medians, **over_direct})
    return rows


def added_latency(bench: Bench, group: Group, keys: int) -> list[Row]:
    pinned(group.nodes[0])
    for proxy in group.proxies.values():
        beside_generator(proxy)
    options = ["-c", 1, "-n", bench.size(3000, 100), "-r", keys, "--precision", 3]
    rows: list[Row] = []
    for words in (SET, GET):
        reports = bench.interleaved(
            list(group.ways_in), 5, lambda kind: valkey_benchmark(group.ways_in[kind], words, *options)
        )
        for percentile in (50, 99):
            samples = {kind: [latency_micros(text, percentile) for text in texts] for kind, texts in reports.items()}
            micros = {kind: statistics.median(values) for kind, values in samples.items()}
            added = {f"{NAMES[kind]} adds": micros[kind] - micros[DIRECT] for kind in group.proxies}
            rows.append({"latency": f"{words[0]}, p{percentile}", DIRECT: micros[DIRECT], **added})
    return rows


def idle_memory(fleet: Fleet, kinds: Sequence[str], clients: int) -> list[Row]:
    """Each proxy is new, and so is its node, since neither gives back all that it has once used."""
    in_proxy, in_node = {}, {}
    for kind in kinds:
        (node,) = fleet.create_group(kind, 1, ["--maxclients", clients + 100])
        proxy = STARTERS[kind](fleet, kind)
        proxy_began, node_began = proxy.resident_bytes(), node.resident_bytes()
        with contextlib.ExitStack() as connections:
            for _ in range(clients):
                assert connections.enter_context(proxy.raw()).call("SET", "key", VALUE) == OK
            in_proxy[kind] = [(proxy.resident_bytes() - proxy_began) / 1e6]
            in_node[NAMES[kind]] = (node.resident_bytes() - node_began) / 1e6
        proxy.kill()
    return [{"in": "the proxy", **compared(in_proxy, "lower")}, {"in": "the node", **in_node}]


def run(bench: Bench) -> None:
    keys, clients = bench.size(100_000, 1000), bench.size(idle_clients(), 100)
    options = ["-c", 50, "-r", keys]
    with bench.lab() as lab:
        fleet = lab.fleet(sentinels=1)
        alone, three = start_group(fleet, "alone", 1), start_group(fleet, "three", 3)
        for group in (alone, three):
            redis_benchmark(group.nodes[0], SET, *options, "-n", 5 * keys, "-P", 100)
        bench.table("Requests for each second of the proxy's CPU", proxy_costs(bench, alone, options), "higher")
        rows = node_costs(bench, alone, ["a lone primary"], options)
        rows += node_costs(bench, three, ["the primary of three", "a replica"], options)
        bench.table("Microseconds of a node's CPU for each SET", rows)
        bench.table("Microseconds for a single client", added_latency(bench, alone, keys))
        bench.table(f"Megabytes for {clients:,} idle clients", idle_memory(fleet, list(alone.proxies), clients))
