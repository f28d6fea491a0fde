"""What a failover, a lost zone and a new shard cost in a cluster of real nodes, beside as many groups in no cluster."""

import signal
import statistics
import time
from pathlib import Path
from typing import Callable, Optional

from harness import OK, Fleet, Server, eventually
from harness.cluster import tag_in
from harness.network import Network
from harness.writer import Writer

from .frame import Bench, Row


class Shards:
    """Groups of three, which may form a cluster."""

    def __init__(self, fleet: Fleet, count: int, **settings: object) -> None:
        self.fleet = fleet
        self.settings = settings
        self.nodes: dict[str, list[Server]] = {}
        self.keys: dict[str, str] = {}
        self.add(count)

    def add(self, count: int) -> None:
        for _ in range(count):
            name = f"g{len(self.nodes):03}"
            self.nodes[name] = self.fleet.create_group(name, 3, (), **self.settings)
            self.keys[name] = "key"

    def form_cluster(self) -> None:
        for name in self.nodes:
            self.fleet.primary(name).call("FLUSHALL")
        self.fleet.api.post("/clusters", name="shop", groups=list(self.nodes))
        self.choose_keys()
        eventually(lambda: all(map(self.writes, self.nodes)), 120, "every shard to write")

    def choose_keys(self) -> None:
        for owned in self.fleet.api.get("/clusters/shop")["slots"]:
            self.keys[owned["group"]] = tag_in(owned["first"], owned["last"])

    def writes(self, name: str) -> bool:
        live = [node for node in self.nodes[name] if node.running and node.call("ROLE")[0] == b"master"]
        return any(node.call("SET", self.keys[name], 1) == OK for node in live)

    def mend(self) -> None:
        for node in self.fleet.nodes:
            if not node.running:
                node.start()
        for name in self.nodes:
            self.fleet.wait_in_sync(name)
        time.sleep(1)


def bytes_on_loopback() -> int:
    lines = Path("/proc/thread-self/net/dev").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.split()[0] == "lo:")


def traffic_of(work: Callable[[], object]) -> float:
    """In MB, with packet headers, less what the idle fleet sends in the same time."""

    def during(action: Callable[[], object]) -> tuple[int, float]:
        before, began = bytes_on_loopback(), time.perf_counter()
        action()
        # Periodic work repeats every second.
        time.sleep(1 - (time.perf_counter() - began) % 1)
        return bytes_on_loopback() - before, time.perf_counter() - began

    idle, idle_seconds = during(lambda: None)
    busy, seconds = during(work)
    return (busy - idle * seconds / idle_seconds) / 1e6


def gap_of_failover(shards: Shards, name: str) -> float:
    with Writer(shards.fleet.sentinel_addresses, name, key=shards.keys[name] + "written") as writer:
        writer.wait_for_progress(200)
        began = time.monotonic()
        shards.nodes[name][0].signal(signal.SIGKILL)
        time.sleep(0.3)  # Polling now would compete with the failover for the processor.
        writer.wait_for_progress(200)
    assert writer.lost_on(shards.fleet.primary(name)) == []
    return writer.longest_gap(since=began) * 1000


def time_to_redirect(shards: Shards, name: str) -> float:
    """Until the last replica of the last group, which hears last, names the new primary."""
    old = shards.nodes[name][0]
    with list(shards.nodes.values())[-1][-1].raw() as client:
        began = time.perf_counter()
        old.signal(signal.SIGKILL)
        while client.call("GET", shards.keys[name]).text.endswith(f":{old.port}"):
            assert time.perf_counter() - began < 60
            time.sleep(0.002)
        elapsed = time.perf_counter() - began
    time.sleep(0.3)
    return elapsed * 1000


def lose_a_third(shards: Shards) -> float:
    """One node of each group, and a third of them primaries. The seconds until every group has taken a write."""
    doomed = []
    for index, name in enumerate(shards.nodes):
        doomed.append(shards.fleet.primary(name) if index % 3 == 0 else shards.fleet.replicas(name)[0])
    began = time.perf_counter()
    for node in doomed:
        node.signal(signal.SIGKILL)
    for name in shards.nodes:
        eventually(lambda: shards.writes(name), 120, f"{name} to write")
    return time.perf_counter() - began


def add_shard(shards: Shards) -> float:
    api = shards.fleet.api
    shards.add(1)
    time.sleep(1)

    def join_and_rebalance() -> None:
        api.post("/clusters/shop/groups", group=list(shards.nodes)[-1])
        job = api.post("/clusters/shop/rebalance")
        while (state := api.get(f"/jobs/{job['id']}")["state"]) != "succeeded":
            assert state in ("pending", "running"), state
            time.sleep(0.5)

    return traffic_of(join_and_rebalance)


def measure(bench: Bench, shards: Shards, unused: list[str], clustered: bool) -> dict[str, Optional[float]]:
    """Each trial takes a group from `unused`, whose first node is still its primary."""
    rounds = range(bench.size(5, 1))

    def kill_next() -> None:
        shards.nodes[unused.pop()][0].signal(signal.SIGKILL)

    figures: dict[str, Optional[float]] = {
        "One failover: the client's gap, ms": statistics.median(gap_of_failover(shards, unused.pop()) for _ in rounds),
        "Until every node redirects to the new primary, ms": None,
        "Its traffic, MB": statistics.median(traffic_of(kill_next) for _ in rounds[:3]),
    }
    if clustered:
        figures["Until every node redirects to the new primary, ms"] = time_to_redirect(shards, unused.pop())
    shards.mend()
    return figures


def measure_size(bench: Bench, count: int, compare: bool) -> dict[str, dict[str, Optional[float]]]:
    columns = {}
    with bench.lab() as lab, Network(lab):
        shards = Shards(lab.fleet(), count, detection="fixed")
        unused = list(shards.nodes)[:-1]
        if compare:
            columns[f"{count} groups in no cluster"] = measure(bench, shards, unused, False)
        shards.form_cluster()
        time.sleep(1)
        figures = columns[f"{count} shards"] = measure(bench, shards, unused, True)
        figures["Adding one shard with no data, MB"] = add_shard(shards)
        shards.choose_keys()
        figures["A third of the nodes killed, until every shard writes, s"] = lose_a_third(shards)
    return columns


def measure_adaptive(bench: Bench) -> list[Row]:
    """More and more idle groups with default settings, until one fails over or drops a replica for no reason."""
    rows: list[Row] = []
    with bench.lab() as lab:
        shards = Shards(lab.fleet(), 0)

        def topology_version() -> int:
            return int(shards.fleet.sentinels[0].info()["sentinel_topology_version"])

        for count in bench.size([10, 25, 50, 75, 100], [2]):
            shards.add(count - len(shards.nodes))
            time.sleep(bench.size(2, 0))
            processes = [*shards.fleet.nodes, *shards.fleet.sentinels, shards.fleet.clusterd]
            version, cpu = topology_version(), sum(each.cpu_seconds() for each in processes)
            seconds = bench.size(10, 1)
            time.sleep(seconds)
            used = sum(each.cpu_seconds() for each in processes) - cpu
            changes = topology_version() - version
            rows.append({"groups of three": count, "CPU, % of a core": used / seconds * 100, "changes of the topology in 10 s": changes})
            if changes > 0:
                break
    return rows


def run(bench: Bench) -> None:
    columns: dict[str, dict[str, Optional[float]]] = {}
    for count, compare in bench.size([(10, False), (100, True)], [(6, True)]):
        columns |= measure_size(bench, count, compare)
    labels = dict.fromkeys(label for figures in columns.values() for label in figures)
    rows: list[Row] = []
    for label in labels:
        cells: Row = {title: figures.get(label) for title, figures in columns.items()}
        rows.append({"measure": label, **cells})
    bench.table("Real nodes in groups of three, with fixed detection", rows)
    bench.table("Idle groups with adaptive detection on one host", measure_adaptive(bench))
