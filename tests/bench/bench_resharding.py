"""How long moving slots takes, and the longest pause of a client that increments a key in one of them.

Each system has two primaries and no replicas. The time runs from the request until the source redirects.
"""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Iterator

import psutil

from harness import COPY_AT_ONCE, Background, Error, Lab, Server, encode, eventually
from harness.cluster import tag_in
from harness.counter import Counter

from .frame import Bench, Row, compared
from .load import RANDOM, redis_benchmark, send_silently

VALUE = b"v" * 100
TAG = tag_in(0)


@dataclass
class Deployment:
    source: Server  # It owns every slot.
    target: Server
    move: Callable[..., object]  # Starts moving the slots from 0 to this one. Redoubt's also takes a job's options.


def start_redoubt(lab: Lab) -> Deployment:
    fleet = lab.fleet()
    [source], [target] = (fleet.create_group(name, 1) for name in ("source", "target"))
    fleet.api.post("/clusters", name="bench", groups=["source"])
    fleet.api.post("/clusters/bench/groups", group="target")
    return Deployment(
        source,
        target,
        lambda last, **options: fleet.api.post("/clusters/bench/migrations", slots=f"0-{last}", to="target", **options),
    )


def start_peer(lab: Lab, kind: str) -> Deployment:
    bus = lab.port()
    flags = ("--cluster-enabled", "yes", *COPY_AT_ONCE, "--cluster-port")
    source, target = lab.peer(kind, *flags, lab.port()), lab.peer(kind, *flags, bus)
    source.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    source.call("CLUSTER", "MEET", target.host, target.port, bus)
    target_id = target.call("CLUSTER", "MYID")
    eventually(lambda: all(b"cluster_state:ok" in node.call("CLUSTER", "INFO") for node in (source, target)))
    eventually(lambda: target_id in source.call("CLUSTER", "NODES"))

    def move(last: int) -> None:
        if kind == "redis":
            reply = target.call("CLUSTER", "MIGRATION", "IMPORT", 0, last)
        else:
            reply = source.call("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", 0, last, "NODE", target_id)
        assert not isinstance(reply, Error), reply

    return Deployment(source, target, move)


def strings(count: int) -> Iterator[bytes]:
    """Commands, a thousand at a time."""
    template = b"*3\r\n$3\r\nSET\r\n$12\r\nkey:%08d\r\n$100\r\n" + VALUE + b"\r\n"
    for first in range(0, count, 1000):
        yield b"".join(template % number for number in range(first, min(first + 1000, count)))


def hash_fields(count: int) -> Iterator[bytes]:
    for first in range(0, count, 1000):
        numbers = range(first, min(first + 1000, count))
        yield encode("HSET", f"{TAG}hash", *(word for n in numbers for word in (b"field:%d" % n, b"value:%d" % n)))


def footprint(node: Server) -> int:
    """Resident bytes, with the pages that a forked child no longer shares."""
    total = node.resident_bytes()
    for child in psutil.Process(node.pid).children():
        try:
            lines = Path(f"/proc/{child.pid}/smaps_rollup").read_text().splitlines()
        except OSError:
            continue
        total += sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("Private_Dirty"))
    return total


def measure(deployment: Deployment, last_slot: int) -> dict[str, float]:
    source, target = deployment.source, deployment.target

    def contents(node: Server) -> int:
        fields = node.call("HLEN", f"{TAG}hash")
        return int(node.call("DBSIZE")) + (fields if isinstance(fields, int) else 0)

    sizes = [footprint(source)]
    memory_watch = Background(lambda: sizes.append(footprint(source)), rest=0.25)
    with Counter([source], [f"{TAG}counter"]) as counter, memory_watch:
        held = contents(source)
        counter.longest_pause = 0
        began = time.monotonic()
        deployment.move(last_slot)
        while not counter.client.redirects:
            assert time.monotonic() - began < 900 and not counter.failures, counter.failures
            time.sleep(0.005)
        seconds = time.monotonic() - began
        counter.wait_for_progress()
    assert not counter.wrong and not counter.failures, (counter.wrong, counter.failures)
    eventually(lambda: contents(source) + contents(target) == held, 300, "every key to be in one place")
    return {
        "Seconds to move slots": seconds,
        "Longest pause of a client of a moving slot, in milliseconds": counter.longest_pause * 1000,
        "Megabytes that the source grows by during a move": (max(sizes) - sizes[0]) / 1e6,
    }


def trial(bench: Bench, kind: str, data: Iterable[bytes], last_slot: int) -> dict[str, float]:
    with bench.lab() as lab:
        deployment = start_redoubt(lab) if kind == "redoubt" else start_peer(lab, kind)
        send_silently(deployment.source, data)
        return measure(deployment, last_slot)


def writers_under_a_limit(bench: Bench) -> Row:
    """The full run writes several times the 64 MB that a move lets writers get ahead, and ends before the copy does."""
    keys, writes, limit = bench.size((2_000_000, 2_000_000, 2_000_000), (20_000, 2000, 10_000))
    with bench.lab() as lab:
        deployment = start_redoubt(lab)
        source = deployment.source
        send_silently(source, strings(keys))

        def rate() -> float:
            return redis_benchmark(source, ["SET", f"hot:{RANDOM}", VALUE.decode()], "-r", 100_000, "-n", writes)

        def is_copying() -> bool:
            return b"cluster_outgoing_move:copying" in source.call("CLUSTER", "INFO")

        before = rate()
        deployment.move(16383, max_bytes_per_second=limit)
        eventually(is_copying)
        during = rate()
        assert is_copying()
    work = f"{keys:,} keys at {limit / 1e6:g} MB/s"
    return {"work": work, "with no move": before, "during the move": during, "share kept": during / before}


def run(bench: Bench) -> None:
    keys, fields = bench.size((2_000_000, 3_000_000), (2000, 3000))
    # Ten times the keys need about 6 GB. On a smaller machine, a tenth shows the same growth.
    other = keys * 10 if psutil.virtual_memory().available > 7e9 else keys // 10
    everyone = ["redoubt", *bench.peers()]
    cases = [
        (f"half of {keys:,} keys", strings, keys, 8191, everyone, 3),
        (f"a hash of {fields:,} fields", hash_fields, fields, 0, everyone, 3),
        (f"one slot out of {keys:,} keys", strings, keys, 0, everyone, 1),
        (f"half of {other:,} keys", strings, other, 8191, ["redoubt"], 1),
    ]
    tables: dict[str, list[Row]] = {}
    for label, data, count, last_slot, kinds, rounds in cases[: bench.size(len(cases), 1)]:
        trials = bench.interleaved(kinds, rounds, lambda kind: trial(bench, kind, data(count), last_slot))
        for title in trials["redoubt"][0]:
            samples = {kind: [figures[title] for figures in trials[kind]] for kind in kinds}
            tables.setdefault(title, []).append({"work": label, **compared(samples, "lower")})
    for title, rows in tables.items():
        bench.table(title, rows)
    bench.table("Writes a second to slots that move under a bandwidth limit", [writers_under_a_limit(bench)], "higher")
