"""What large fleets of simulated nodes cost their sentinels, and how long the API's main reads take there."""

import signal
import statistics
import time
from typing import Callable, Union

from harness import RestClient, Server, eventually

from .frame import Bench, Row
from .simulated_fleet import ZONES, SimulatedFleet

# All that the console's overview reads.
OVERVIEW = ["summary", "health?limit=5", "summary/groups?order=worst&limit=8", "events?limit=6"]
READS = [*(f"/api/v1/{path}" for path in OVERVIEW), "/metrics", "/api/v1/topology"]


def cpu_during(sentinels: list[Server], work: Callable[[], object]) -> tuple[list[float], float]:
    """The CPU seconds of each, and the seconds that passed."""
    before, began = [sentinel.cpu_seconds() for sentinel in sentinels], time.perf_counter()
    work()
    return [sentinel.cpu_seconds() - was for sentinel, was in zip(sentinels, before)], time.perf_counter() - began


def time_read(api: RestClient, path: str, rounds: int) -> Row:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        reply = api.request("GET", path, base="")
        times.append((time.perf_counter() - began) * 1000)
        assert reply.status == 200, reply.body
    return {"GET": path, "bytes": len(reply.body), "median ms": statistics.median(times), "slowest ms": max(times)}


def measure_sentinels(bench: Bench, simulated: SimulatedFleet, clustered: bool) -> Row:
    sentinels, groups = simulated.fleet.sentinels, len(simulated.names)
    idle, seconds = cpu_during(sentinels, lambda: time.sleep(bench.size(5, 0.5)))
    idle_rates = [used / seconds for used in idle]
    row: dict[str, Union[int, float]] = {
        "idle CPU, % of a core": max(idle_rates) * 100,
        "memory, MB": max(sentinel.resident_bytes() for sentinel in sentinels) / 1e6,
    }

    def cost(work: Callable[[], object]) -> tuple[int, float]:
        """Bytes, and the busiest sentinel's CPU seconds beyond its idle ones."""
        before = simulated.total("traffic")
        used, seconds = cpu_during(sentinels, work)
        return simulated.total("traffic") - before, max(each - rate * seconds for each, rate in zip(used, idle_rates))

    def wait_until_all_serve() -> None:
        eventually(lambda: simulated.total("serving") == groups, 60, "every group to serve")

    count = max(1, min(groups // 12, 10 if clustered else 80))

    def fail_over_in_turn() -> None:
        for number in range(count):
            simulated.kill_primary(number)
            time.sleep(0.3 if clustered else 0.02)  # So that no two share a broadcast.
        wait_until_all_serve()

    traffic, cpu = cost(fail_over_in_turn)
    row |= {"a failover: kB": traffic / count / 1e3, "its CPU, ms": cpu / count * 1000}

    lost = simulated.zones.pop(0)

    def lose_zone() -> None:
        began = time.perf_counter()
        for process in lost:
            process.signal(signal.SIGKILL)
        wait_until_all_serve()
        row["a lost zone: ms until all serve"] = (time.perf_counter() - began) * 1000
        time.sleep(0.5)  # For the rest of the cluster to hear.

    traffic, cpu = cost(lose_zone)
    # Zone 0 led every third group.
    failovers = sentinels[0].log().count(" failed over from ")
    return row | {"its MB": traffic / 1e6, "its CPU, s": cpu, "needless failovers": failovers - len(simulated.names[::ZONES])}


def run(bench: Bench) -> None:
    # Groups, whether they form a cluster, and sentinels. Two cores cannot play 15,000 nodes to three sentinels.
    full = [(500, False, 3), (500, False, 1), (5000, False, 1), (100, True, 3), (1000, True, 3)]
    sizes = bench.size(full, [(12, False, 1), (40, True, 3)])
    most_groups = max(groups for groups, clustered, _ in sizes if not clustered)
    rows: list[Row] = []
    reads: list[Row] = []
    for groups, clustered, sentinels in sizes:
        with bench.lab() as lab:
            simulated = SimulatedFleet(lab, groups, sentinels)
            api = simulated.fleet.api
            if clustered:
                simulated.form_cluster()
            time.sleep(bench.size(5, 0))  # Until the history of all this is archived.
            if (groups, clustered) == (most_groups, False):
                reads = [time_read(api, path, bench.size(5, 1)) for path in READS]
            label = f"a cluster of {groups:,} shards" if clustered else f"{groups:,} groups"
            rows.append({"fleet": label, "sentinels": sentinels, **measure_sentinels(bench, simulated, clustered)})
    bench.table("The busiest sentinel", rows)
    bench.table(f"Reads at {most_groups:,} groups", reads)
