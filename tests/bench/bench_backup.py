"""What a continuous backup costs a group, how far it lags, and how long a restore takes beside Redis loading a file."""

import statistics
import time
from typing import Any, Callable, Optional

from harness import OK, Background, Fleet, Lab, Server, Unavailable, eventually

from .frame import Bench, Row, ratios
from .load import SET, VALUE, for_each_key, redis_benchmark

GROUP = "bench"
KEYS = 2_000_000


def start_fleet(lab: Lab) -> tuple[Fleet, str]:
    """With an S3 service on the same cores, or else a directory."""
    try:
        s3 = lab.s3()
    except Unavailable:
        return lab.fleet(clusterd_flags=["--backup-to", lab.directory("backups")]), "a directory"
    return lab.fleet(clusterd_flags=["--backup-to", f"s3://{s3.bucket}"], env=s3.env), "S3"


def archive(fleet: Fleet) -> Any:
    return fleet.api.get("/backups")["archives"][0]


def wait_restorable(fleet: Fleet) -> None:
    now = time.time() * 1000
    eventually(lambda: any(now < span["to"] for span in archive(fleet)["restorable"]), 300)


def lag_of(fleet: Fleet) -> Optional[float]:
    lines = fleet.api.request("GET", "/metrics", base="").body.decode().splitlines()
    return next((float(line.split()[-1]) for line in lines if line.startswith("redoubt_backup_lag_seconds")), None)


def measure_cost(bench: Bench) -> None:
    rows: list[Row] = []
    with bench.lab() as lab:
        fleet, where = start_fleet(lab)
        primary, *_ = fleet.create_group(GROUP)
        for pipeline, requests in ((1, 300_000), (16, 2_000_000)):
            lags: list[float] = []
            cpu: dict[str, list[float]] = {"without": [], "with": []}

            def rate(kind: str) -> float:
                fleet.api.patch(f"/groups/{GROUP}", backup={} if kind == "with" else None)
                if kind == "with":
                    wait_restorable(fleet)
                else:
                    eventually(lambda: primary.info("replication")["backup_taps"] == 0)
                with Background(lambda: lags.extend(filter(None, [lag_of(fleet)])), rest=0.25):
                    options = ["-n", bench.size(requests, 20_000), "-P", pipeline, "-r", 1_000_000]
                    before = primary.cpu_seconds()
                    measured = redis_benchmark(primary, SET, *options, pin=False)
                    cpu[kind].append(primary.cpu_seconds() - before)
                    return measured

            rates = bench.interleaved(["without", "with"], 7, rate)
            row: Row = {"pipeline": str(pipeline), **{kind: statistics.median(each) for kind, each in rates.items()}}
            lag = {"lag, median (s)": statistics.median(lags), "worst": max(lags)} if lags else {}
            burden = {"primary's CPU": sum(cpu["with"]) / sum(cpu["without"])}
            rows.append({**row, **ratios(rates["with"], rates["without"], "with over without"), **burden, **lag})
    bench.table(f"SET requests a second to a sync group of three, with a continuous backup to {where} and without", rows)


def fill(server: Server, numbers: range) -> None:
    for_each_key(server, f"SET {{}} {VALUE}", numbers)


def seconds_to_load(peer: Server, keys: int) -> float:
    peer.kill()
    began = time.perf_counter()
    peer.spawn()
    eventually(lambda: bool(peer.call("DBSIZE") == keys), 300)
    return time.perf_counter() - began


def seconds_to_restore(fleet: Fleet, keys: int, size: int, **moment: object) -> float:
    nodes = fleet.create_group("rescue", size)
    began = time.perf_counter()
    job = fleet.api.post("/restores", **{"from": GROUP}, into="rescue", **moment)
    while fleet.api.get(f"/jobs/{job['id']}?wait=30")["state"] == "running":
        pass
    seconds = time.perf_counter() - began
    assert fleet.api.wait_job(job)["outcome"]["keys"] == keys == nodes[0].call("DBSIZE")
    fleet.api.delete("/groups/rescue")
    for node in nodes:
        node.kill()
    return seconds


def restore_rows(bench: Bench, keys: int, rounds: int) -> list[Row]:
    with bench.lab() as lab:
        fleet, _ = start_fleet(lab)
        [source] = fleet.create_group(GROUP, 1)
        fill(source, range(keys))
        fleet.api.patch(f"/groups/{GROUP}", backup={})
        wait_restorable(fleet)
        fill(source, range(0, keys, 20))
        at = int(time.time() * 1000)
        wait_restorable(fleet)
        backup = fleet.api.get("/backups")["items"][0]["id"]
        fleet.api.patch(f"/groups/{GROUP}", backup=None)
        measures: dict[str, Callable[[], float]] = {
            "a backup, into one node": lambda: seconds_to_restore(fleet, keys, 1, backup=backup),
            "a moment, into one node": lambda: seconds_to_restore(fleet, keys, 1, at=at),
            "a moment, into three": lambda: seconds_to_restore(fleet, keys, 3, at=at),
        }
        if "redis" in bench.peers():
            peer = lab.peer("redis")
            fill(peer, range(keys))
            with peer.raw(timeout=300) as client:
                assert client.call("SAVE") == OK
            measures["redis"] = lambda: seconds_to_load(peer, keys)
        times = bench.interleaved(list(measures), rounds, lambda kind: measures[kind]())
    theirs = times.pop("redis", [])
    return [
        {
            "restore": f"{keys:,} keys, {kind}",
            "Redoubt": statistics.median(ours),
            "Redis": statistics.median(theirs) if theirs else None,
            **ratios(ours, theirs, "times Redis's"),
        }
        for kind, ours in times.items()
    ]


def measure_restores(bench: Bench) -> None:
    rows = restore_rows(bench, bench.size(KEYS, 2000), 5) + restore_rows(bench, bench.size(10 * KEYS, 20_000), 2)
    bench.table("Seconds to restore, and for Redis to start from a file of the same keys", rows)


def run(bench: Bench) -> None:
    for measure in bench.chosen({"cost": measure_cost, "restore": measure_restores}).values():
        measure(bench)
