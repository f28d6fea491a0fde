import contextlib
import itertools
import time
from dataclasses import dataclass
from typing import Iterator, Optional, Sequence

from harness import LOOPBACK, Fleet, Lab, Machine, Server, Unavailable, eventually
from harness.cluster import ClusterClient
from harness.disk import faulty_disk_env
from harness.network import Network

from .audit import audit_groups
from .faults import DOWN_AFTER_MS, Faults
from .gauges import Gauges
from .healing import wait_until_whole
from .ledger import KINDS, Ledger
from .load import Worker
from .report import Report

WORKERS = 4
BALLAST_KEYS = 1000
# A small backlog and AOF bring full copies and rewrites into play.
NODE_FLAGS = ("--appendonly", "yes", "--auto-aof-rewrite-min-size", "1mb", "--repl-backlog-size", "64kb")
# The groups take these in turn: `detection` and `reads`.
GROUP_KINDS = (("adaptive", "leased"), ("fixed", "confirmed"), ("adaptive", "confirmed"), ("fixed", "leased"))


@dataclass(frozen=True)
class Plan:
    seconds: float
    seed: int
    groups: int = 3
    rate: float = 200


@contextlib.contextmanager
def network_if_permitted(lab: Lab, faults_that_need_it: str) -> Iterator[Optional[Network]]:
    with contextlib.ExitStack() as stack:
        network: Optional[Network] = None
        try:
            network = stack.enter_context(Network(lab))
        except Unavailable as reason:
            print(f"No {faults_that_need_it}: {reason}", flush=True)
        yield network


def soak(lab: Lab, plan: Plan) -> Report:
    """Stops at the first finding."""
    with network_if_permitted(lab, "partitions, silent hosts or lossy links") as network:
        return _Run(lab, plan, network).run()


class _Run:
    def __init__(self, lab: Lab, plan: Plan, network: Optional[Network]) -> None:
        def machines() -> Sequence[Machine]:
            return network.add_machines(3) if network else [LOOPBACK] * 3

        self.plan = plan
        env = faulty_disk_env(lab.directory("preload"))
        self.fleet: Fleet = network.fleet_on(machines(), env=env) if network else lab.fleet(env=env)
        self.groups: dict[str, list[Server]] = {}
        # The same everywhere, since slots may not move to a group that keeps them less safely.
        flags = (*NODE_FLAGS, "--appendfsync", "always" if plan.seed % 2 else "everysec")
        for number, (detection, reads) in zip(range(plan.groups), itertools.cycle(GROUP_KINDS)):
            self.groups[f"g{number}"] = self.fleet.create_group(
                f"g{number}", machines(), flags, down_after_ms=DOWN_AFTER_MS, detection=detection, reads=reads
            )
        self.fleet.api.post("/clusters", name="soak", groups=list(self.groups))
        self.processes = [*self.fleet.sentinels, self.fleet.clusterd, *self.fleet.nodes]
        self.ballast = [Ledger(f"ballast:{number}", KINDS["hash"], [b"0"]) for number in range(BALLAST_KEYS)]
        with ClusterClient(self.fleet.nodes) as client:
            for ledger in self.ballast:
                eventually(lambda: isinstance(client.call(*ledger.kind.write(ledger.key, "0")), int))
        self.workers = [Worker(f"w{i}", self.fleet.nodes, plan.seed, plan.rate / WORKERS) for i in range(WORKERS)]
        self.faults = Faults(self.fleet, list(self.groups), network, plan.seed)
        self.gauges = Gauges(self.processes)
        self.began = time.monotonic()

    def run(self) -> Report:
        findings = []
        try:
            with contextlib.ExitStack() as stack:
                for worker in self.workers:
                    stack.enter_context(worker)
                self.batter()
            eventually(self.audit_every_node, 30, "every node to hold what was acknowledged")
        except (AssertionError, OSError, RuntimeError) as failure:
            findings.append(str(failure))
        findings += [finding for worker in self.workers for finding in worker.findings]
        findings += [f"{process.name} is not running" for process in self.processes if not process.running]
        return Report(findings, self.faults.counts, self.workers, self.gauges)

    def batter(self) -> None:
        self.wait_until_healed()
        while time.monotonic() - self.began < self.plan.seconds or not all(self.faults.counts.values()):
            if any(worker.findings for worker in self.workers):
                return
            self.faults.strike()
            self.wait_until_healed()
            self.gauges.check()

    def wait_until_healed(self) -> None:
        wait_until_whole(self.fleet, self.groups)
        # About a second's worth, so that the next fault meets writes of every age.
        goals = {worker: worker.acknowledged + self.plan.rate / WORKERS for worker in self.workers}
        eventually(
            lambda: all(worker.findings or worker.acknowledged >= goal for worker, goal in goals.items()),
            60,
            "every writer to go on",
        )

    def audit_every_node(self) -> bool:
        ledgers = self.ballast + [ledger for worker in self.workers for ledger in (*worker.ledgers, *worker.deleted)]
        audit_groups(self.groups, self.fleet.api.get("/clusters/soak")["slots"], ledgers)
        return True
