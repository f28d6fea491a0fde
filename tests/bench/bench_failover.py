"""The longest gap between acknowledged writes when the primary is killed, frozen or switched over.

Every system has three nodes and three sentinels with down-after 1000 ms, and is driven by the same client.
"""

import time
from dataclasses import dataclass
from typing import Callable, Optional

from harness import OK, Lab, Server, eventually
from harness.writer import Writer

from .fleets import DOWN_AFTER_MS, GROUP, start_peer_nodes, start_peer_sentinels
from .frame import NAMES, Bench, Row, compared


@dataclass
class Deployment:
    kind: str
    nodes: list[Server]  # The first is the primary.
    sentinels: list[Server]


def start_redoubt(lab: Lab) -> Deployment:
    fleet = lab.fleet()
    return Deployment("redoubt", fleet.create_group(GROUP, 3, down_after_ms=DOWN_AFTER_MS), fleet.sentinels)


def start_peer(lab: Lab, kind: str) -> Deployment:
    nodes = start_peer_nodes(lab, kind)
    return Deployment(kind, nodes, start_peer_sentinels(lab, kind, nodes[0]))


def kill(deployment: Deployment) -> None:
    deployment.nodes[0].kill()


def kill_with_sentinel(deployment: Deployment) -> None:
    deployment.sentinels[0].kill()
    deployment.nodes[0].kill()


def freeze(deployment: Deployment) -> None:
    deployment.nodes[0].freeze()


def switch_over(deployment: Deployment) -> None:
    options = ["COORDINATED"] if deployment.kind == "valkey" else []
    eventually(lambda: bool(deployment.sentinels[0].call("SENTINEL", "FAILOVER", GROUP, *options) == OK))


FAULTS = {
    "primary killed": kill,
    "primary and a sentinel killed": kill_with_sentinel,
    "primary frozen": freeze,
    "switchover": switch_over,
}


def trial(bench: Bench, kind: str, fault: Callable[[Deployment], None]) -> tuple[float, int]:
    """The longest gap in milliseconds, and the number of acknowledged writes lost."""
    with bench.lab() as lab:
        deployment = start_redoubt(lab) if kind == "redoubt" else start_peer(lab, kind)
        with Writer([(sentinel.host, sentinel.port) for sentinel in deployment.sentinels], GROUP) as writer:
            writer.wait_for_progress(500)
            fault(deployment)
            time.sleep(0.25)  # Polling now would compete with the failover for the processor.

            def announced() -> Optional[Server]:
                port = int(deployment.sentinels[-1].call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", GROUP)[1])
                return next((node for node in deployment.nodes[1:] if node.port == port), None)

            promoted = eventually(announced, 60, "a new primary")
            writer.wait_for_progress(500)
        return writer.longest_gap() * 1000, len(writer.lost_on(promoted))


def run(bench: Bench) -> None:
    rows: list[Row] = []
    losses: list[Row] = []
    for name, fault in list(FAULTS.items())[: bench.size(len(FAULTS), 1)]:
        kinds = ["redoubt", *bench.peers()[: bench.size(2, 1)]]
        results = bench.interleaved(kinds, 3, lambda kind: trial(bench, kind, fault))
        lost = {kind: sum(count for _, count in trials) for kind, trials in results.items()}
        gaps = {kind: [gap for gap, _ in trials] for kind, trials in results.items()}
        if fault is switch_over and lost.get("redis"):
            # It has no gap only because the old primary goes on taking writes that it then loses.
            del gaps["redis"]
        rows.append({"fault": name, **compared(gaps, "lower")})
        losses.append({"fault": name, **{NAMES[kind]: count for kind, count in lost.items()}})
    bench.table("Longest gap between acknowledged writes, in milliseconds", rows)
    bench.table("Acknowledged writes lost in those trials", losses)
