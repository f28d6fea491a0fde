from dataclasses import dataclass

from .gauges import Gauges
from .load import Worker


@dataclass
class Report:
    findings: list[str]
    faults: dict[str, int]
    workers: list[Worker]
    gauges: Gauges

    @property
    def acknowledged(self) -> int:
        return sum(worker.acknowledged for worker in self.workers)

    def __str__(self) -> str:
        refused = sum(worker.refused for worker in self.workers)
        unanswered = sum(worker.unanswered for worker in self.workers)
        lines = [
            str(self.gauges),
            "Faults: " + ", ".join(f"{count} {kind}" for kind, count in self.faults.items()),
            f"Writes: {self.acknowledged} acknowledged, {refused} refused, {unanswered} unanswered",
            *(f"FAILED: {finding}" for finding in self.findings),
        ]
        return "\n".join(lines if self.findings else [*lines, "Passed: no acknowledged write was lost."])
