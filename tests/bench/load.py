"""Putting load on the systems under measurement."""

import os
import re
import subprocess
from typing import Iterable, Sequence

import psutil

from harness import Error, Server, Unavailable, encode, peer_program, tool

Words = Sequence[object]
VALUE = "v" * 32
RANDOM = "__rand_int__"
SET = ["SET", f"key:{RANDOM}", VALUE]
GET = ["GET", f"key:{RANDOM}"]


def _pin(server: Server, core: int) -> Server:
    for thread in psutil.Process(server.pid).threads():
        os.sched_setaffinity(thread.id, {core})
    return server


def pinned(server: Server) -> Server:
    """To the first core, leaving the last to the load generator."""
    return _pin(server, min(os.sched_getaffinity(0)))


def beside_generator(server: Server) -> Server:
    """To the last core, leaving the first to what is measured."""
    return _pin(server, max(os.sched_getaffinity(0)))


def encoded(commands: Iterable[Words]) -> list[bytes]:
    return [encode(*words) for words in commands]


def send_all(server: Server, requests: Sequence[bytes], pipeline: int = 200) -> None:
    with server.raw(timeout=300) as connection:
        for first in range(0, len(requests), pipeline):
            batch = requests[first : first + pipeline]
            connection.send_bytes(b"".join(batch))
            for _ in batch:
                reply = connection.read()
                assert not isinstance(reply, Error), reply


def send_silently(server: Server, batches: Iterable[bytes]) -> None:
    """Returns once the server has run them all, with its replies switched off."""
    with server.raw(timeout=600) as connection:
        connection.send("CLIENT", "REPLY", "OFF")
        for batch in batches:
            connection.send_bytes(batch)
        connection.call("CLIENT", "REPLY", "ON")


def for_each_key(server: Server, template: str, numbers: range) -> None:
    """Runs an inline command for each number, where {} stands for an 11-byte name."""
    line = template.format("k%010d") + "\r\n"
    with server.raw(timeout=300) as connection:
        for first in range(0, len(numbers), 1000):
            lines = "".join([line % number for number in numbers[first : first + 1000]])
            connection.send_bytes(f"CLIENT REPLY OFF\r\n{lines}CLIENT REPLY ON\r\n".encode())
            connection.read()


def _generate(program: str, server: Server, words: Words, options: Words, pin: bool) -> str:
    command = [program, "-h", server.host, "-p", server.port, *options, *words]
    if pin:
        command = ["taskset", "-c", max(os.sched_getaffinity(0)), *command]
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def redis_benchmark(server: Server, words: Words, *options: object, pin: bool = True) -> float:
    """Requests a second."""
    try:
        program = peer_program("redis", "redis-benchmark")
    except Unavailable:
        program = tool("redis-benchmark")
    return _rate(_generate(program, server, words, [*options, "--csv"], pin))


def per_cpu_second(server: Server, words: Words, requests: int, *options: object) -> float:
    """Requests for each second of the server's CPU."""
    before = server.cpu_seconds()
    redis_benchmark(server, words, "-n", requests, *options)
    return requests / (server.cpu_seconds() - before)


def valkey_benchmark(server: Server, words: Words, *options: object, pin: bool = True) -> str:
    """Its whole report. Unlike redis-benchmark, it can hold a rate, count upwards, and send a sequence of commands."""
    return _generate(peer_program("valkey", "valkey-benchmark"), server, words, options, pin)


def sequences_a_second(server: Server, words: Words, *options: object, pin: bool = True) -> float:
    return _rate(valkey_benchmark(server, words, *options, "--csv", pin=pin)) / (1 + words.count(";"))


def latency_micros(report: str, percentile: float) -> float:
    steps = re.findall(r"([\d.]+)% <= ([\d.]+) milliseconds", report)
    return min(float(millis) for share, millis in steps if float(share) >= percentile) * 1000


def _rate(csv: str) -> float:
    return float(csv.splitlines()[-1].split(",")[-7].strip('"'))
