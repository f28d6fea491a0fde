"""How long writes pause at a cut-over, and what a distant standby costs the active side."""

import contextlib
import itertools
import statistics
import time
from typing import Iterator, Sequence

from harness import COPY_AT_ONCE, LOOPBACK, OK, Background, Error, Fleet, Machine, Server, Unavailable, eventually
from harness.network import Network
from harness.writer import Writer

from .frame import Bench, Row, ratios
from .load import SET, redis_benchmark

GROUP = "bench"
ROUND_TRIP = 0.1


def wait_following(fleet: Fleet, name: str = GROUP) -> None:
    def follows() -> bool:
        group = fleet.group(name)
        return bool(group["state"] == "healthy" and group["following"]["state"] == "following")

    eventually(follows, 120, f"{name} to follow")


def gaps_of_takeovers(bench: Bench) -> list[float]:
    with bench.lab() as lab:
        fleet, primary = lab.fleet(), lab.peer("redis", *COPY_AT_ONCE)
        for _ in range(2):
            lab.replica(primary, kind="redis")
        assert fleet.sentinels[0].call("SENTINEL", "MONITOR", GROUP, primary.host, primary.port, 2) == OK
        fleet.api.post("/groups", name=GROUP, nodes=[fleet.start_node().address for _ in range(3)], source={"name": GROUP})
        gaps = []
        for number in range(bench.size(15, 1)):
            wait_following(fleet, f"{GROUP}.import")
            fleet.wait_in_sync(GROUP, 3)
            with Writer(fleet.sentinel_addresses, GROUP, key=f"written-{number}") as writer:
                fleet.api.post(f"/groups/{GROUP}/cutover")
                writer.wait_for_progress()
            assert not writer.lost_on(fleet.primary(GROUP))
            gaps.append(1000 * writer.longest_gap())
            fleet.api.post(f"/groups/{GROUP}/handback")
        return gaps


@contextlib.contextmanager
def two_regions(bench: Bench, distant: bool) -> Iterator[list[tuple[Fleet, Machine]]]:
    with bench.lab() as lab, contextlib.ExitStack() as stack:
        machines = [LOOPBACK] * 2
        if distant:
            network = stack.enter_context(Network(lab))
            machines = network.add_machines(2)
            network.add_distance(ROUND_TRIP)
        yield [(lab.fleet(sentinels=[machine] * 3, clusterd_on=machine), machine) for machine in machines]


def stand_by(fleet: Fleet, machines: Sequence[Machine], active: Server) -> None:
    nodes = [fleet.start_node(*COPY_AT_ONCE, on=machine).address for machine in machines]
    fleet.api.post("/groups", name=GROUP, nodes=nodes, source={"address": active.address})
    wait_following(fleet)


def gap_of_switch(sides: Sequence[Server], standby: Fleet) -> float:
    times: list[float] = []
    turns = itertools.cycle(sides)

    def write_until_refused() -> None:
        with contextlib.suppress(OSError), next(turns).raw() as connection:
            while len(times) < goal[0] and not isinstance(connection.call("INCR", "count"), Error):
                times.append(time.monotonic())

    goal = [1 << 60]
    with Background(write_until_refused, rest=0.001):
        eventually(lambda: times)
        standby.api.post(f"/groups/{GROUP}/cutover")
        goal[0] = len(times) + 50
        eventually(lambda: len(times) >= goal[0])
    return 1000 * max(later - earlier for earlier, later in itertools.pairwise(times))


def gaps_of_switches(bench: Bench, distant: bool) -> list[float]:
    with two_regions(bench, distant) as [(active, here), (standby, there)]:
        stand_by(standby, [there] * 3, active.create_group(GROUP, [here] * 3, COPY_AT_ONCE)[0])
        gaps = []
        for _ in range(bench.size(7 if distant else 15, 1)):
            gaps.append(gap_of_switch([active.primary(GROUP), standby.primary(GROUP)], standby))
            active, standby = standby, active
            wait_following(standby)
            time.sleep(bench.size(1.5, 0))  # A link that closes within its first second is redialled ever more slowly.
        return gaps


def write_rate(bench: Bench, standby_place: str) -> float:
    with two_regions(bench, standby_place == "distant") as [(active, here), (standby, there)]:
        primary = active.create_group(GROUP, [here] * 3, COPY_AT_ONCE)[0]
        if standby_place != "none":
            stand_by(standby, [there], primary)
        rate = redis_benchmark(primary, SET, "-n", bench.size(400_000, 2000), "-P", 16, pin=False)
        assert primary.info("stats")["replica_write_holds"] == 0
        return rate


def run(bench: Bench) -> None:
    if "redis" not in bench.peers():
        raise Unavailable("Redis 8.8 is not installed")
    gaps = {
        "Redis to Redoubt, under one name": gaps_of_takeovers(bench),
        "between two fleets, side by side": gaps_of_switches(bench, False),
        "between two fleets, 100 ms apart": gaps_of_switches(bench, True),
    }
    rows: list[Row] = [{"cut-over": name, "median": statistics.median(each), "worst": max(each)} for name, each in gaps.items()]
    bench.table("Milliseconds without a write", rows)
    rates = bench.interleaved(["none", "near", "distant"], 5, lambda place: write_rate(bench, place))
    names = {"none": "none", "near": "side by side", "distant": "100 ms away"}
    bench.table(
        "The active side's SETs a second",
        [{"standby": names[place], "rate": statistics.median(each), **ratios(each, rates["none"], "of the first row")} for place, each in rates.items()],
    )
