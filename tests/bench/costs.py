"""Server CPU for each command, as the value that it works on grows."""

from typing import Callable, Iterable, Sequence

from harness import Server

from .frame import Bench, Row, compared
from .load import Words, encoded, pinned, send_all

# For a size: the commands that build values of it, and each workload's label and commands.
Contents = Callable[[int], Iterable[Words]]
Workloads = Callable[[int], Iterable[tuple[str, Sequence[Words]]]]


def _micros_per_command(bench: Bench, servers: dict[str, Server], commands: Sequence[Words]) -> Row:
    """Every server runs the same commands, a fifth in each round."""
    requests = encoded(commands)
    share = len(commands) // 5
    rounds = {kind: iter(range(0, len(commands), share)) for kind in servers}

    def measure(kind: str) -> float:
        first = next(rounds[kind])
        before = servers[kind].cpu_seconds()
        send_all(servers[kind], requests[first : first + share])
        return (servers[kind].cpu_seconds() - before) * 1e6 / share

    return compared(bench.interleaved(list(servers), 5, measure), "lower")


def _costs_at(bench: Bench, size: int, contents: Contents, workloads: Workloads) -> dict[str, Row]:
    with bench.lab() as lab:
        servers = {kind: pinned(lab.of_kind(kind)) for kind in ["redoubt", *bench.peers()]}
        requests = encoded(contents(size))
        for server in servers.values():
            send_all(server, requests)
        return {label: _micros_per_command(bench, servers, commands) for label, commands in workloads(size)}


def as_it_grows(bench: Bench, contents: Contents, workloads: Workloads) -> list[Row]:
    """The costs at a million elements, and how many times Redoubt's grew from a tenth of that."""
    sizes = bench.size((100_000, 1_000_000), (200, 2000))
    small, large = (_costs_at(bench, size, contents, workloads) for size in sizes)
    return [
        {"command": label, **row, "growth": float(row["Redoubt"] or 0) / float(small[label]["Redoubt"] or 1)}
        for label, row in large.items()
    ]
