"""Three sentinels watch 500 groups of three simulated nodes: their idle CPU, and the time to fail over 100 at once."""

import signal
import statistics
import time

from harness import Server, eventually

from .fleets import create_simulated_groups, simulate_nodes
from .frame import Bench


def idle_cpu_percent(sentinels: list[Server], seconds: float) -> float:
    before = [sentinel.cpu_seconds() for sentinel in sentinels]
    time.sleep(seconds)
    return max(sentinel.cpu_seconds() - was for sentinel, was in zip(sentinels, before)) / seconds * 100


def run(bench: Bench) -> None:
    groups, failing = bench.size((500, 100), (10, 3))
    with bench.lab() as lab:
        fleet = lab.fleet()
        ports = [lab.port() for _ in range(3 * groups)]
        doomed = simulate_nodes(fleet, ports[:failing])
        simulate_nodes(fleet, ports[failing:])
        create_simulated_groups(fleet, ports, down_after_ms=1000)
        eventually(lambda: all(group["state"] == "healthy" for group in fleet.api.get("/topology")["groups"]), 120)
        fleet.clusterd.kill()  # It would share the simulated nodes' one thread with the sentinels.
        idle = idle_cpu_percent(fleet.sentinels, bench.size(10, 1))

        with fleet.sentinels[-1].raw() as subscriber:
            subscriber.call("SUBSCRIBE", "+switch-master")
            began = time.perf_counter()
            doomed.signal(signal.SIGKILL)
            times: dict[bytes, float] = {}
            while len(times) < failing:
                name, _, old_port = subscriber.read()[2].split()[:3]
                if int(old_port) in ports[:failing]:
                    times[name] = (time.perf_counter() - began) * 1000
        row = {
            "idle CPU of the busiest sentinel, % of a core": idle,
            "its memory, MB": max(sentinel.resident_bytes() for sentinel in fleet.sentinels) / 1e6,
            "median ms to +switch-master": statistics.median(times.values()),
            f"ms until all {failing} have failed over": max(times.values()),
        }
        bench.table(f"{groups} groups, down-after 1000 ms", [row])
