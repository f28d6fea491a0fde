"""False failovers and drops of default groups of three, under a steady load and hard conditions that are no failure.

Each condition has three hosts and a fleet of its own. They run at the same time, and so share the cores.
"""

import contextlib
import os
import sys
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Callable, ContextManager, Iterator

from harness import Background, Fleet, eventually
from harness.history import History
from harness.network import Network
from harness.throttle import Throttle
from harness.writer import Writer

from .fleets import GROUP
from .frame import Bench, Row
from .load import for_each_key

WRITE_REST = 0.005
# It ends by itself if the benchmark is killed.
SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(100_000))"
BUSY_SCRIPT = "local last = os.clock() + ARGV[1] while os.clock() < last do end"


@dataclass
class Site:
    bench: Bench
    network: Network
    fleet: Fleet


@contextlib.contextmanager
def oversubscribed(site: Site) -> Iterator[None]:
    cores = len(os.sched_getaffinity(0))
    spinners = [site.network.lab.spawn("spinner", [sys.executable, "-c", SPIN]) for _ in range(4 * cores)]
    yield
    for spinner in spinners:
        spinner.kill()


def fill(site: Site) -> None:
    """300 MB in strings, which the snapshots do not compress, and a set that takes long to copy."""
    for node in site.fleet.nodes:
        node.call("CONFIG", "SET", "rdbcompression", "no")
    keys = site.bench.size(1_000_000, 5000)

    def filled() -> bool:
        primary = site.fleet.primary(GROUP)
        for_each_key(primary, "SET {} " + "v" * 280, range(keys))
        for_each_key(primary, "SADD members {}", range(keys))
        return bool(primary.call("DBSIZE") == keys + 1)

    eventually(filled, 300, "the group to be filled")


def snapshots_and_long_commands(site: Site) -> Background:
    def one_round() -> None:
        for node in site.fleet.nodes:
            node.call("BGSAVE")
        # A false failover closes this client. The history counts it.
        with contextlib.suppress(ConnectionError), site.fleet.primary(GROUP).raw(timeout=120) as client:
            client.call("KEYS", "*none*")
            client.call("EVAL", BUSY_SCRIPT, 0, site.bench.size(1, 0.1))
            client.call("SUNIONSTORE", "copy", "members", "members")  # The replicas repeat this one.

    return Background(one_round, rest=site.bench.size(10, 0.2))


@contextlib.contextmanager
def lossy(site: Site) -> Iterator[None]:
    site.network.lose_packets(0.01)
    yield
    site.network.lose_packets(0)


@dataclass(frozen=True)
class Condition:
    title: str
    during: Callable[[Site], ContextManager[object]] = lambda _: contextlib.nullcontext()
    prepare: Callable[[Site], None] = lambda _: None
    round_trip: float = 0  # From the start, as in a fleet that was built that way.


CONDITIONS = {
    "cores": Condition("cores oversubscribed fourfold", oversubscribed),
    "snapshots": Condition("snapshots and long commands", snapshots_and_long_commands, fill),
    "loss": Condition("1% packet loss on every link", lossy),
    "distance": Condition("20 ms of distance, with 10 ms of jitter", round_trip=0.02),
    "throttle": Condition(
        "the first primary throttled for 80 ms in every 100",
        lambda site: Throttle(site.fleet.primary(GROUP), paused=0.08, period=0.1),
    ),
}


@contextlib.contextmanager
def site_for(bench: Bench, condition: Condition) -> Iterator[Site]:
    with bench.lab() as lab, Network(lab) as network:
        machines = network.add_machines(3)
        if condition.round_trip:
            network.add_distance(condition.round_trip, jitter=condition.round_trip / 2)
        site = Site(bench, network, network.fleet_on(machines))
        site.fleet.create_group(GROUP, machines)
        condition.prepare(site)
        site.fleet.wait_in_sync(GROUP)
        yield site


class Trial:
    """Each condition runs in a thread, since that is what a network namespace belongs to."""

    def __init__(self, bench: Bench, conditions: dict[str, Condition], seconds: float) -> None:
        self._bench = bench
        self._conditions = conditions
        self._seconds = seconds
        self._all_ready = threading.Barrier(len(conditions))
        self._abandoned = threading.Event()

    def run(self) -> list[Row]:
        with ThreadPoolExecutor(len(self._conditions)) as pool:
            futures = [pool.submit(self._observe, *each) for each in self._conditions.items()]
            try:
                for ended in wait(futures, return_when=FIRST_EXCEPTION).done:
                    ended.result()
            finally:
                self._abandoned.set()
                self._all_ready.abort()
        return [future.result() for future in futures]

    def _observe(self, name: str, condition: Condition) -> Row:
        with site_for(self._bench, condition) as site:
            fleet = site.fleet
            with Writer(fleet.sentinel_addresses, GROUP, rest=WRITE_REST) as writer:
                try:
                    self._all_ready.wait()
                except threading.BrokenBarrierError:
                    return {}
                history, began = History(fleet.api), time.monotonic()
                with condition.during(site):
                    self._follow(name, history, began)
                counts = [len(history.of_type(kind)) for kind in ("failover", "replica_out_of_sync")]
                writer.wait_for_progress(1)
            return {
                "condition": condition.title,
                "false failovers": counts[0],
                "drops": counts[1],
                "longest gap, ms": writer.longest_gap(began) * 1000,
                "writes": sum(moment > began for moment in writer.times),
                "lost": eventually(lambda: [len(writer.lost_on(fleet.primary(GROUP)))])[0],
            }

    def _follow(self, name: str, history: History, began: float) -> None:
        while (left := began + self._seconds - time.monotonic()) > 0 and not self._abandoned.wait(min(left, 1)):
            for event in history.update():
                if event["type"] in ("failover", "replica_out_of_sync"):
                    print(f"{time.monotonic() - began:6.0f} s  {name}: {event['message']}", flush=True)


def run(bench: Bench) -> None:
    seconds = bench.minutes * 60 if bench.minutes else bench.size(1800, 2)
    rows = Trial(bench, bench.chosen(CONDITIONS), seconds).run()
    bench.table(f"False failovers and drops in {seconds / 60:.3g} min", rows)
