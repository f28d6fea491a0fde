"""The time from kill -9 of a primary until an open console shows its successor."""

import statistics

from harness import run_browser

from .frame import Bench


def run(bench: Bench) -> None:
    delays = []
    with bench.lab() as lab:
        fleet = lab.fleet()
        fleet.create_group("orders")
        for _ in range(bench.size(9, 1)):
            primary = fleet.primary("orders")
            delays.append(run_browser("failover-delay.js", fleet, primary=primary.address))
            primary.restart()
            fleet.wait_in_sync("orders")
    row = {"failovers": len(delays), "median ms": statistics.median(delays), "worst ms": max(delays)}
    bench.table("From the kill to the drawn page", [row])
