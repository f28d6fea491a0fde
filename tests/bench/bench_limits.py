"""The node's CPU time and peak memory for a job of a usual size and of ten times that. Linear growth is a ratio of 10."""

import contextlib
from pathlib import Path
from typing import Callable, Iterator

from harness import Error, RespClient, Server, encode, eventually

from .frame import Bench, Row
from .load import send_silently

# Prepares, yields, then does the work that is measured.
Job = Callable[[Server, int], Iterator[None]]


def read_until_end(client: RespClient) -> None:
    """Reads every reply without parsing it."""
    client.send("ECHO", "the end")
    tail = b""
    while not tail.endswith(b"the end\r\n"):
        data = client.socket.recv(1 << 20)
        assert data, "the node closed the connection"
        tail = tail[-16:] + data[-16:]


def exchange(node: Server, requests: bytes) -> None:
    with node.raw(timeout=120) as client:
        client.send_bytes(requests)
        read_until_end(client)


def value(node: Server, size: int) -> Iterator[None]:
    yield
    exchange(node, encode("SET", "k", b"x" * size) + encode("GET", "k"))


def arguments(node: Server, size: int) -> Iterator[None]:
    yield
    assert node.call("SADD", "k", *(b"m%d" % number for number in range(size))) == size


def unread_pipeline(node: Server, size: int) -> Iterator[None]:
    node.call("SET", "k", "x" * 100)
    yield
    exchange(node, encode("GET", "k") * size)


def transaction(node: Server, size: int) -> Iterator[None]:
    yield
    send_silently(node, [encode("MULTI") + encode("INCR", "k") * size + encode("EXEC")])
    assert node.call("GET", "k") == b"%d" % size


def watched_keys(node: Server, size: int) -> Iterator[None]:
    yield
    exchange(node, encode("WATCH", *range(size)) + encode("MULTI") + encode("EXEC"))


def subscriptions(node: Server, size: int) -> Iterator[None]:
    yield
    with node.raw(protocol=3) as client:
        client.send_bytes(encode("SUBSCRIBE", *range(size)) + encode("UNSUBSCRIBE"))
        read_until_end(client)


def script(node: Server, size: int) -> Iterator[None]:
    yield
    code = "local t = {} for i = 1, ARGV[1] do t[i] = 'n' .. redis.call('INCR', 'k') end return #t"
    assert node.call("EVAL", code, 0, size) == size


@contextlib.contextmanager
def connected(node: Server, count: int) -> Iterator[list[RespClient]]:
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(node.raw()) for _ in range(count)]


def clients(node: Server, size: int) -> Iterator[None]:
    yield
    with connected(node, size) as crowd:
        assert not any(isinstance(client.call("GET", "k"), Error) for client in crowd)
    eventually(lambda: node.info("clients")["connected_clients"] == 1)


def blocked_clients(node: Server, size: int) -> Iterator[None]:
    with connected(node, size) as crowd:
        for client in crowd:
            client.send("BLPOP", "jobs", 0)
        eventually(lambda: node.info("clients")["blocked_clients"] == size)
        yield
        send_silently(node, [encode("RPUSH", "jobs", "job") * size])
        assert all(client.read() == [b"jobs", b"job"] for client in crowd)


def eviction(node: Server, size: int) -> Iterator[None]:
    expiring = size // 1000
    send_silently(node, [b"".join(b"SET {slot}%d v\r\n" % number for number in range(size))])
    send_silently(node, [b"".join(b"SET {slot}t%d v EX 1000\r\n" % number for number in range(expiring))])
    yield
    node.call("CONFIG", "SET", "maxmemory-policy", "volatile-lru", "maxmemory", 1)
    eventually(lambda: node.info("stats")["evicted_keys"] == expiring)


JOBS: dict[str, tuple[Job, int]] = {
    "Bytes in one value, set and read": (value, 10_000_000),
    "Arguments of one SADD": (arguments, 100_000),
    "GETs sent before any reply is read": (unread_pipeline, 100_000),
    "Commands in one transaction": (transaction, 100_000),
    "Keys watched": (watched_keys, 20_000),
    "Channels subscribed to and left": (subscriptions, 20_000),
    "Commands in one script": (script, 50_000),
    "Clients that connect, read and leave": (clients, 900),
    "Clients blocked on one list, served in turn": (blocked_clients, 900),
    "Keys in one slot, 0.1% with a TTL, all of those evicted": (eviction, 100_000),
}


def peak_bytes(node: Server) -> int:
    lines = Path(f"/proc/{node.pid}/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith("VmHWM:"))


def measure(bench: Bench, job: Job, size: int) -> tuple[float, float]:
    """Milliseconds of CPU, and megabytes by which the peak of resident memory rose."""
    with bench.lab() as lab:
        node = lab.node()
        memory = peak_bytes(node)
        steps = job(node, size)
        next(steps)
        cpu = node.cpu_seconds()
        next(steps, None)
        return (node.cpu_seconds() - cpu) * 1000, (peak_bytes(node) - memory) / 1e6


def run(bench: Bench) -> None:
    rows: list[Row] = []
    for name, (job, usual) in JOBS.items():
        size = bench.size(usual, usual // 100)
        (time, memory), (tenfold_time, tenfold_memory) = (measure(bench, job, each) for each in (size, 10 * size))
        rows.append(
            {
                "Job": name,
                "Size": size,
                "CPU ms": time,
                "CPU ms at 10x": tenfold_time,
                # The kernel charges a process only at a tick or a switch, so a tiny job may show no time yet.
                "CPU ratio": tenfold_time / time if time else None,
                "MB": memory,
                "MB at 10x": tenfold_memory,
            }
        )
    bench.table("Growth with size", rows)
