"""The longest gap between acknowledged writes when the primary is killed, while the sentinels' disk is busy."""

import contextlib
import itertools
import os
import random
import statistics
import time
from pathlib import Path
from typing import Callable, ContextManager, Iterator

from harness import OK, Error, Lab, Server, eventually
from harness.background import Background
from harness.writer import Writer

from .frame import Bench, Row

GROUP = "bench"
MB = 1 << 20
VALUE_BYTES = 64 * 1024
Disturbance = Callable[[Lab, int], ContextManager[object]]


def filled_node(lab: Lab, megabytes: int) -> Server:
    """Its values do not compress, so its files are as large as its data."""
    node = lab.node()
    value = random.Random(1).randbytes(VALUE_BYTES)
    with node.raw() as connection:
        for number in range(megabytes * MB // VALUE_BYTES):
            assert connection.call("SET", number, value) == OK
    return node


def write_file(node: Server, command: str) -> None:
    def finished() -> bool:
        info = node.info("persistence")
        assert info["rdb_last_bgsave_status"] == info["aof_last_bgrewrite_status"] == "ok"
        return info["rdb_bgsave_in_progress"] == info["aof_rewrite_in_progress"] == 0

    assert not isinstance(node.call(command), Error)
    eventually(finished, 300, f"{command} to finish")


@contextlib.contextmanager
def nodes_saving(lab: Lab, megabytes: int) -> Iterator[None]:
    saver, rewriter = (filled_node(lab, megabytes // 2) for _ in range(2))
    with Background(lambda: write_file(saver, "BGSAVE")), Background(lambda: write_file(rewriter, "BGREWRITEAOF")):
        yield


def write_and_sync(path: Path, megabytes: int) -> None:
    block = random.Random(1).randbytes(MB)
    with path.open("wb") as file:
        file.writelines(itertools.repeat(block, megabytes))
        file.flush()
        os.fsync(file.fileno())


def process_writing(lab: Lab, megabytes: int) -> ContextManager[object]:
    path = lab.directory("other") / "large"
    return Background(lambda: write_and_sync(path, megabytes))


DISTURBANCES: dict[str, Disturbance] = {
    "idle": lambda lab, megabytes: contextlib.nullcontext(),
    "one node saves and another rewrites": nodes_saving,
    "another process writes and syncs": process_writing,
}


def gaps_during(bench: Bench, disturbance: Disturbance, megabytes: int) -> list[float]:
    """In milliseconds, for one failover after another."""
    gaps: list[float] = []
    moments = random.Random(1)
    with bench.lab() as lab:
        fleet = lab.fleet()
        # The group keeps no files, so that only the sentinels wait for the disk.
        fleet.create_group(GROUP, 3, ("--appendonly", "no", "--save", ""))
        with disturbance(lab, megabytes):
            for _ in range(bench.size(15, 1)):
                primary = fleet.primary(GROUP)
                with Writer(fleet.sentinel_addresses, GROUP, key=f"written-{len(gaps)}") as writer:
                    time.sleep(moments.uniform(0, bench.size(1, 0)))  # To fall anywhere in the writing of a file.
                    began = len(writer.times) - 1
                    primary.kill()
                    time.sleep(0.25)  # Polling now would compete with the failover for the processor.
                    promoted = fleet.wait_new_primary(GROUP, primary)
                    writer.wait_for_progress()
                assert not writer.lost_on(promoted)
                gaps.append(1000 * max(later - earlier for earlier, later in itertools.pairwise(writer.times[began:])))
                primary.start()
                fleet.wait_in_sync(GROUP, 3)
    return gaps


def run(bench: Bench) -> None:
    megabytes = bench.size(1024, 8)
    rows: list[Row] = []
    for name, disturbance in DISTURBANCES.items():
        gaps = gaps_during(bench, disturbance, megabytes)
        rows.append({"the disk": name, "median": statistics.median(gaps), "worst": max(gaps)})
    bench.table(f"Milliseconds without a write after kill -9, beside {megabytes:,} MB of files", rows)
