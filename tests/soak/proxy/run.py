from dataclasses import dataclass, field
from typing import Optional

from harness import LOOPBACK, Lab
from harness.cluster import ClusterClient
from harness.network import Network

from ..faults import DOWN_AFTER_MS
from ..healing import wait_until_whole
from ..run import network_if_permitted
from .applications import Applications
from .faults import CLUSTER, Faults

NODE_FLAGS = ("--appendonly", "yes", "--auto-aof-rewrite-min-size", "4mb")
# The small backlog gives one group's restarted nodes their sessions in a full copy.
GROUPS = {"g0": ("adaptive", "64mb"), "g1": ("fixed", "64kb")}
COUNTERS = {"resumes": "resumes", "stored replies": "stored_replies", "resent": "requests_resent"}
# Whether a kill comes between a write and its reply is a matter of chance.
MOST_EXTRA_KILLS = 30


@dataclass
class Tally:
    """Of one kind of fault."""

    faults: int = 0
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTERS, 0))
    longest_pause_ms: float = 0


@dataclass
class ProxyReport:
    tallies: dict[str, Tally]
    findings: list[str] = field(default_factory=list)
    during_moves: int = 0
    requests: int = 0
    connections: int = 0

    def total(self, counter: str) -> int:
        return sum(tally.counts[counter] for tally in self.tallies.values())

    def __str__(self) -> str:
        rows = [["fault", "count", *COUNTERS, "longest pause, ms"]]
        for kind, tally in self.tallies.items():
            figures = [tally.faults, *tally.counts.values(), round(tally.longest_pause_ms)]
            rows.append([kind, *(f"{figure:,}" for figure in figures)])
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = ["   ".join(map(str.rjust, row, widths)) for row in rows]
        lines.append(f"{self.during_moves} of the faults came just after a move was started.")
        lines.append(f"{self.requests:,} requests on {self.connections} connections.")
        lines += [f"FAILED: {finding}" for finding in self.findings]
        return "\n".join(lines if self.findings else [*lines, "Passed: no error, no reconnect, and every count is exact."])


def soak_proxy(lab: Lab, faults: int, seed: int) -> ProxyReport:
    """Stops at the first finding."""
    with network_if_permitted(lab, "silent hosts") as network:
        return _Run(lab, network, seed).run(faults)


class _Run:
    """Each of three hosts has a sentinel and a node of each group. The proxy and its clients are on a fourth."""

    def __init__(self, lab: Lab, network: Optional[Network], seed: int) -> None:
        hosts = network.add_machines(3) if network else [LOOPBACK] * 3
        self.fleet = network.fleet_on(hosts) if network else lab.fleet()
        self.groups = {
            name: self.fleet.create_group(
                name,
                hosts[place:] + hosts[:place],
                [*NODE_FLAGS, "--repl-backlog-size", backlog],
                down_after_ms=DOWN_AFTER_MS,
                detection=detection,
            )
            for place, (name, (detection, backlog)) in enumerate(GROUPS.items())
        }
        self.fleet.api.post("/clusters", name=CLUSTER, groups=list(self.groups))
        self.proxy = self.fleet.start_proxy(CLUSTER)
        self.applications = Applications(lab, self.proxy)
        self.faults = Faults(self.fleet, self.groups, network, self.applications, seed)
        self.report = ProxyReport({kind: Tally() for kind in self.faults.kinds})

    def run(self, faults: int) -> ProxyReport:
        report = self.report
        try:
            report.connections = self.count("clients_accepted")
            wait_until_whole(self.fleet, self.groups)
            for _ in range(faults):
                self.strike(self.faults.next_kind())
            for _ in range(MOST_EXTRA_KILLS):
                if not report.total("stored replies"):
                    self.strike("kill")
            assert report.total("stored replies"), "no fault came between a write and its reply"
            self.applications.stop()
            report.requests = self.count("requests")
            with ClusterClient(self.fleet.nodes) as direct:
                report.findings += self.applications.audit(direct.call)
        except (AssertionError, OSError, RuntimeError) as failure:
            report.findings.append(str(failure))
        if not self.proxy.running:
            report.findings.append(f"the proxy has ended:\n{self.proxy.log()[-2000:]}")
        report.during_moves = self.faults.during_moves
        return report

    def count(self, name: str) -> int:
        return int(self.proxy.metrics()[f"redoubt_proxy_{name}_total"])

    def strike(self, kind: str) -> None:
        tally = self.report.tallies[kind]
        before = {title: self.count(name) for title, name in COUNTERS.items()}
        self.applications.take_longest_pause_ms()
        self.faults.strike(kind)
        self.applications.wait_for_progress()
        tally.faults += 1
        tally.longest_pause_ms = max(tally.longest_pause_ms, self.applications.take_longest_pause_ms())
        for title, name in COUNTERS.items():
            tally.counts[title] += self.count(name) - before[title]
        # Some clients would hide these.
        assert self.count("clients_accepted") == self.report.connections, "a client has connected again"
        for name, value in self.proxy.metrics().items():
            assert value == 0 or not ("_closed_total" in name or "_timeouts_total" in name), f"{name} is {value:.0f}"
