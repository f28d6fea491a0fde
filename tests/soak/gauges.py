"""The memory and descriptors of each process. The data keeps a steady size, so lasting growth is a leak."""

from dataclasses import dataclass
from typing import Sequence

import psutil

from harness import Process, eventually

MEGABYTE = 1024 * 1024
# For buffers, backlogs and bounded histories to fill, and for the links that a change of role brings.
MEMORY_ALLOWANCE = 64 * MEGABYTE
DESCRIPTOR_ALLOWANCE = 32


@dataclass(frozen=True)
class Reading:
    memory: int
    descriptors: int

    @staticmethod
    def of(process: Process) -> "Reading":
        return Reading(process.resident_bytes(), psutil.Process(process.pid).num_fds())


class Gauges:
    def __init__(self, processes: Sequence[Process]) -> None:
        self._readings = {process: [Reading.of(process)] for process in processes}

    def check(self, patience: float = 30) -> None:
        for process, readings in self._readings.items():

            def within_bounds() -> Reading:
                first, now = readings[0], Reading.of(process)
                assert now.memory <= first.memory + MEMORY_ALLOWANCE, f"from {first} to {now}"
                assert now.descriptors <= first.descriptors + DESCRIPTOR_ALLOWANCE, f"from {first} to {now}"
                return now

            readings.append(eventually(within_bounds, patience, f"{process.name} to give back memory and descriptors"))

    def __str__(self) -> str:
        lines = [f"{'First, most, last':20}{'Resident MB':>21}{'Descriptors':>18}"]
        for process, readings in self._readings.items():
            memory = [reading.memory / MEGABYTE for reading in readings]
            descriptors = [reading.descriptors for reading in readings]
            lines.append(
                f"{process.name:20}{memory[0]:7.1f}{max(memory):7.1f}{memory[-1]:7.1f}"
                f"{descriptors[0]:6}{max(descriptors):6}{descriptors[-1]:6}"
            )
        return "\n".join(lines)
