"""Resident memory: for each key and element, after deletions and under churn. And the CPU of an idle fleet."""

import time
from typing import Callable, Sequence

from harness import Lab, Process, Server

from .elements import ELEMENTS, filling, name
from .frame import Bench, Row, compared
from .load import VALUE, encoded, for_each_key, send_all


def growth(lab: Lab, kind: str, fill: Callable[[Server], None]) -> int:
    server = lab.of_kind(kind)
    before = server.resident_bytes()
    fill(server)
    grown = server.resident_bytes() - before
    server.kill()
    return grown


def sizes(bench: Bench, lab: Lab, kinds: list[str]) -> list[Row]:
    keys, elements = bench.size((2_000_000, 1_000_000), (2000, 200))
    rows: list[Row] = []

    def add(label: str, count: int, fill: Callable[[Server], None]) -> None:
        rows.append({"each": label, **compared({kind: [growth(lab, kind, fill) / count] for kind in kinds}, "lower")})

    add("key", keys, lambda server: for_each_key(server, f"SET {{}} {VALUE}", range(keys)))
    add("key with a TTL", keys, lambda server: for_each_key(server, f"SET {{}} {VALUE} EX 100000", range(keys)))
    for value_type in ELEMENTS:
        for size in bench.size((10, 100, elements), (10,)):
            commands = encoded(words for key in range(elements // size) for words in filling(value_type, name(key), size))
            add(f"element, {value_type} of {size:,}", elements, lambda server: send_all(server, commands))
    return rows


def life_cycle(bench: Bench, lab: Lab, kinds: list[str]) -> list[Row]:
    keys = bench.size(1_000_000, 1000)
    servers = {kind: lab.of_kind(kind) for kind in kinds}
    empty = {kind: server.resident_bytes() for kind, server in servers.items()}
    rows: list[Row] = []

    def step(label: str, *passes: tuple[str, range]) -> None:
        for server in servers.values():
            for template, numbers in passes:
                for_each_key(server, template, numbers)
        time.sleep(bench.size(12, 0))  # The peers' allocator takes ten seconds to return pages.
        held = {kind: [(server.resident_bytes() - empty[kind]) / 1e6] for kind, server in servers.items()}
        rows.append({"after": label, **compared(held, "lower")})

    step(f"writing {keys:,} keys", (f"SET {{}} {VALUE}", range(keys)))
    resizes = [(f"SET {{}} {'v' * size}", range(0, keys, stride)) for size, stride in ((90, 2), (10, 3), (200, 5), (60, 7))]
    step("changing their sizes, and back", *resizes, (f"SET {{}} {VALUE}", range(keys)))
    step("deleting nine in ten", *(("DEL {}", range(first, keys, 10)) for first in range(1, 10)))
    step("deleting the rest", ("DEL {}", range(0, keys, 10)))
    return rows


def idle_fleet(bench: Bench, lab: Lab) -> list[Row]:
    fleet = lab.fleet()
    parts: dict[str, Sequence[Process]] = {
        "three nodes": fleet.create_group("idle"),
        "three sentinels": fleet.sentinels,
        "clusterd": [fleet.clusterd],
    }
    seconds = bench.size(10, 0.1)
    before = {part: sum(each.cpu_seconds() for each in processes) for part, processes in parts.items()}
    time.sleep(seconds)
    spent = {part: sum(each.cpu_seconds() for each in processes) - before[part] for part, processes in parts.items()}
    return [{part: 100 * cpu / seconds for part, cpu in spent.items()}]


def run(bench: Bench) -> None:
    kinds = ["redoubt", *bench.peers()]
    with bench.lab() as lab:
        bench.table("Resident bytes", sizes(bench, lab, kinds))
    with bench.lab() as lab:
        bench.table("Megabytes held above an empty server's", life_cycle(bench, lab, kinds))
    with bench.lab() as lab:
        bench.table("Per cent of a core that an idle fleet uses", idle_fleet(bench, lab))
