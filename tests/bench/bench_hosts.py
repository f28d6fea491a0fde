"""What a client sees when a host loses power, every link is cut or a replica is slow; distant reads, and idle CPU.

Three hosts are network namespaces, each with a node and a sentinel. Redoubt has default settings, and the peers
down-after 1000 ms.
"""

import contextlib
import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Callable, ContextManager, Iterator, Optional, Sequence

from harness import OK, Fleet, Machine, Server, eventually
from harness.disk import DiskFault, bad_disk, faulty_disk_env
from harness.history import History
from harness.network import Network
from harness.throttle import Throttle
from harness.writer import Writer

from .fleets import GROUP, start_peer_nodes, start_peer_sentinels
from .frame import NAMES, Bench, Row, compared
from .load import VALUE, redis_benchmark

CLIENT_TIMEOUT = 0.02
ROUND_TRIP = 0.002
READS = ("confirmed", "leased")
ALWAYS = ("--appendonly", "yes", "--appendfsync", "always")
# Without these a peer's primary goes on alone when it is cut off, and has nothing to recover from.
NEEDS_A_REPLICA = ("--min-replicas-to-write", 1, "--min-replicas-max-lag", 1)


@dataclass
class Hosts:
    """A node and a sentinel on each of three machines. Both lists are in the order of the sentinels' rank."""

    network: Network
    nodes: list[Server]
    sentinels: list[Server]

    def writer(self, timeout: Optional[float] = CLIENT_TIMEOUT, rest: float = 0) -> Writer:
        return Writer([(each.host, each.port) for each in self.sentinels], GROUP, timeout=timeout, rest=rest)

    def primary(self) -> Server:
        """As the sentinel that no trial switches off names it."""
        reply = self.sentinels[1].call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", GROUP)
        assert isinstance(reply, list), reply
        return next(node for node in self.nodes if node.port == int(reply[1]))


@contextlib.contextmanager
def three_machines(bench: Bench) -> Iterator[tuple[Network, list[Machine]]]:
    with bench.lab() as lab, Network(lab) as network:
        yield network, network.add_machines(3)


def redoubt_hosts(network: Network, fleet: Fleet, primary: int = 0, *flags: object, **settings: object) -> Hosts:
    """The primary is beside the sentinel of that rank."""
    ranks = [voter["address"] for voter in fleet.api.get("/topology")["sentinels"]]
    sentinels = sorted(fleet.sentinels, key=lambda sentinel: ranks.index(sentinel.address))
    machines = [network.machines[sentinel.host] for sentinel in sentinels]
    nodes = fleet.create_group(GROUP, _rotated(machines, primary), flags, **settings)
    return Hosts(network, sorted(nodes, key=lambda node: machines.index(network.machines[node.host])), sentinels)


@contextlib.contextmanager
def hosts_of(bench: Bench, kind: str, primary: int = 0, peer_flags: Sequence[object] = ()) -> Iterator[Hosts]:
    with three_machines(bench) as (network, machines):
        if kind == "redoubt":
            yield redoubt_hosts(network, network.fleet_on(machines), primary)
        else:
            nodes = start_peer_nodes(network.lab, kind, *peer_flags, on=_rotated(machines, primary))
            sentinels = start_peer_sentinels(network.lab, kind, nodes[0], machines)
            yield Hosts(network, sorted(nodes, key=lambda node: node.host), sentinels)


def _rotated(machines: list[Machine], first: int) -> list[Machine]:
    return machines[first:] + machines[:first]


# The ranks of the sentinels on the host that is lost, and on the primary's.
POWER_CUTS = {
    "primary's, with the first-ranked sentinel": (0, 0),
    "primary's, with another sentinel": (2, 2),
    "replica's, with the first-ranked sentinel": (0, 1),
    "replica's, with another sentinel": (2, 0),
}


def power_cut_trial(bench: Bench, kind: str, lost: int, primary: int) -> tuple[float, int]:
    """The longest gap in milliseconds, and the number of acknowledged writes lost."""
    for _ in range(5):
        with hosts_of(bench, kind, primary) as hosts:
            with hosts.writer() as writer:
                time.sleep(bench.size(1, 0))
                if hosts.primary() is not hosts.nodes[primary]:
                    print(f"{NAMES[kind]} failed over before the fault, so the trial starts again.")
                    continue
                began = time.monotonic()
                hosts.network.power_off(hosts.nodes[lost])
                time.sleep(0.25)  # Polling now would compete with the failover for the processor.
                writer.wait_for_progress(500)
            # A peer's sentinels learn of the new primary one by one.
            eventually(lambda: hosts.primary() is not hosts.nodes[lost])
            return writer.longest_gap(began) * 1000, eventually(lambda: [len(writer.lost_on(hosts.primary()))])[0]
    raise RuntimeError(f"{NAMES[kind]} keeps failing over with no fault")


def power_cuts(bench: Bench) -> None:
    gaps: list[Row] = []
    losses: list[Row] = []
    for name, (lost, primary) in list(POWER_CUTS.items())[:: bench.size(1, 3)]:
        kinds = ["redoubt", *bench.peers()[: bench.size(2, int(lost != primary))]]
        results = bench.interleaved(kinds, 3, lambda kind: power_cut_trial(bench, kind, lost, primary))
        gaps.append({"host": name, **compared({kind: [gap for gap, _ in results[kind]] for kind in kinds}, "lower")})
        losses.append({"host": name, **{NAMES[kind]: sum(count for _, count in results[kind]) for kind in kinds}})
    bench.table("Longest gap between acknowledged writes when a host loses power, in milliseconds", gaps)
    bench.table("Acknowledged writes lost in those trials", losses)


def distant_reads(bench: Bench) -> None:
    with three_machines(bench) as (network, machines):
        network.add_distance(ROUND_TRIP)
        fleet = network.fleet_on(machines)
        for reads in READS:
            fleet.create_group(reads, machines, reads=reads)
        peers = {kind: start_peer_nodes(network.lab, kind, on=machines)[0] for kind in bench.peers()}

        def mean_micros(name: str) -> float:
            primary = peers.get(name) or fleet.primary(name)
            assert primary.pipeline([("SET", "key", VALUE), ("WAIT", 2, 0)]) == [OK, 2]
            requests = bench.size(10_000, 500) // (50 if name == "confirmed" else 1)
            return 1e6 / redis_benchmark(primary, ["GET", "key"], "-c", 1, "-n", requests, pin=False)

        samples = bench.interleaved([*READS, *peers], 5, mean_micros)
    theirs = {kind: samples[kind] for kind in peers}
    rows: list[Row] = [{"reads": name, **compared({"redoubt": samples[name], **theirs}, "lower")} for name in READS]
    bench.table("Microseconds for one client's GET, with replicas 2 ms away", rows)


def healed_links(bench: Bench) -> None:
    seconds = bench.size(15, 0.5)

    def recovery_millis(kind: str) -> float:
        with hosts_of(bench, kind, peer_flags=NEEDS_A_REPLICA) as hosts, hosts.writer(rest=0.005) as writer:
            hosts.network.cut_all()
            time.sleep(seconds)
            healed = time.monotonic()
            hosts.network.heal_all()
            writer.wait_for_progress(timeout=120)
            return (next(moment for moment in writer.times if moment > healed) - healed) * 1000

    # Side by side, since they mostly wait. Each thread has a network of its own.
    kinds = ["redoubt", *bench.peers()[: bench.size(2, 0)]]
    with ThreadPoolExecutor() as pool:
        samples = {kind: [millis] for kind, millis in zip(kinds, pool.map(recovery_millis, kinds))}
    row: Row = {"fault": f"all links cut for {seconds} s", **compared(samples, "lower")}
    bench.table("Milliseconds from healing to the first acknowledged write", [row])


@contextlib.contextmanager
def lossy(network: Network, replica: Server) -> Iterator[None]:
    network.lose_packets(0.05, replica)
    yield
    network.lose_packets(0, replica)


Slowness = Callable[[Network, Server], ContextManager[object]]
# With the flags that every node needs for it.
SLOW_REPLICAS: dict[str, tuple[Slowness, Sequence[object]]] = {
    "loses 5% of its packets": (lossy, ()),
    "pauses 800 ms in each second": (lambda _, replica: Throttle(replica, paused=0.8, period=1), ()),
    "takes 500 ms to sync": (lambda _, replica: bad_disk(replica, DiskFault.SLOW_SYNCS), ALWAYS),
}


def slow_replica_trial(bench: Bench, slowness: Slowness, flags: Sequence[object]) -> Row:
    with three_machines(bench) as (network, machines):
        fleet = network.fleet_on(machines)
        fleet.env |= faulty_disk_env(network.lab.dir) if flags else {}
        hosts = redoubt_hosts(network, fleet, 0, *flags)
        history = History(fleet.api)
        with hosts.writer(timeout=None) as writer, slowness(network, fleet.replicas(GROUP)[-1]):
            began = time.monotonic()
            time.sleep(bench.size(15, 0.3))
            ended = time.monotonic()
        moments = [began, *(moment for moment in writer.times if began < moment < ended), ended]
        gaps = [later - earlier for earlier, later in itertools.pairwise(moments)]
        return {
            "% of the time stalled": sum(gap for gap in gaps if gap > CLIENT_TIMEOUT) / (ended - began) * 100,
            "longest stall, ms": max(gaps) * 1000,
            "drops": len(history.of_type("replica_out_of_sync")),
            "failovers": len(history.of_type("failover")),
        }


def slow_replicas(bench: Bench) -> None:
    rows: list[Row] = [{"the replica": name, **slow_replica_trial(bench, *how)} for name, how in SLOW_REPLICAS.items()]
    bench.table("One client of a group with one slow replica", rows)


def idle_trial(bench: Bench, detection: str) -> Row:
    seconds = bench.size(10, 0.2)
    with three_machines(bench) as (network, machines):
        hosts = redoubt_hosts(network, network.fleet_on(machines), detection=detection)

        def used() -> list[float]:
            return [sum(process.cpu_seconds() for process in part) for part in (hosts.nodes, hosts.sentinels)]

        time.sleep(seconds / 5)  # For the work of starting to be over.
        before = used()
        time.sleep(seconds)
        nodes, sentinels = ((now - was) / seconds * 100 for now, was in zip(used(), before))
    return {"detection": detection, "three nodes": nodes, "three sentinels": sentinels, "in all": nodes + sentinels}


def idle_cpu(bench: Bench) -> None:
    rows = [idle_trial(bench, detection) for detection in ("adaptive", "fixed")[: bench.size(2, 1)]]
    bench.table("Per cent of a core that an idle group uses", rows)


def run(bench: Bench) -> None:
    parts = {"power": power_cuts, "reads": distant_reads, "cut": healed_links, "slow": slow_replicas, "idle": idle_cpu}
    for part in bench.chosen(parts).values():
        part(bench)
