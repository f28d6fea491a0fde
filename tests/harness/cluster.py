"""A plain cluster client, and a counter that checks every reply it gets, for any Redis-compatible cluster."""

import binascii
import functools
import itertools
import threading
import time
from typing import Any, Optional, Sequence

from .resp import Error, RespClient
from .server import Server
from .waiting import eventually

Address = tuple[str, int]


def slot_of(key: str) -> int:
    _, opened, rest = key.partition("{")
    tag, closed, _ = rest.partition("}")
    return binascii.crc_hqx((tag if opened and closed and tag else key).encode(), 0) % 16384


@functools.cache
def tag_in(first: int, last: Optional[int] = None) -> str:
    """A hash tag, braces included, whose slot is in this range."""
    tags = (f"{{{number}}}" for number in itertools.count())
    return next(tag for tag in tags if first <= slot_of(tag) <= (first if last is None else last))


class ClusterClient:
    """Follows MOVED and nothing else. A command's key is its second word, unless `key` is given."""

    def __init__(self, seeds: Sequence[Server], timeout: float = 60) -> None:
        self.redirects = 0
        self._timeout = timeout
        self._seeds = itertools.cycle([(seed.host, seed.port) for seed in seeds])
        self._owners: dict[int, Address] = {}
        self._connections: dict[Address, RespClient] = {}

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()
        self._connections.clear()
        self._owners.clear()

    def call(self, *words: object, key: Optional[str] = None) -> Any:
        """After an OSError the command may or may not have run."""
        slot = slot_of(key or str(words[1]))
        address = self._owners.get(slot) or next(self._seeds)
        try:
            for _ in range(1000):
                if address not in self._connections:
                    self._connections[address] = RespClient(*address, timeout=self._timeout)
                reply = self._connections[address].call(*words)
                if not (isinstance(reply, Error) and reply.code == "MOVED"):
                    self._owners[slot] = address
                    return reply
                host, _, port = reply.text.split()[2].rpartition(":")
                address = host, int(port)
                self.redirects += 1
            raise ConnectionError("the redirects do not end")
        except OSError:
            self.close()
            raise


class Counter:
    """Increments keys from a thread. It is their only writer, so it knows what each reply must be."""

    def __init__(self, seeds: Sequence[Server], keys: Sequence[str], rest: float = 0) -> None:
        self.client = ClusterClient(seeds)
        self.counts = {key: int(self.client.call("GET", key) or 0) for key in keys}
        self.acknowledged = 0
        self.longest_pause = 0.0
        self.failures: list[object] = []  # Errors and broken connections.
        self.wrong: list[str] = []  # Replies that show a lost or repeated write.
        self._in_doubt = dict.fromkeys(keys, 0)
        self._rest = rest
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> "Counter":
        self._thread.start()
        self.wait_for_progress()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self.client.close()

    def wait_for_progress(self) -> None:
        """Until every key has been incremented again."""
        before = dict(self.counts)
        eventually(lambda: all(self.counts[key] > before[key] + 1 for key in before), 60, "the counter to go on")

    def _run(self) -> None:
        for key in itertools.cycle(list(self.counts)):
            if self._stopping.wait(self._rest):
                return
            self._increment(key)

    def _increment(self, key: str) -> None:
        began = time.perf_counter()
        try:
            reply = self.client.call("INCR", key)
        except OSError as failure:
            reply = failure
            self._in_doubt[key] += not isinstance(failure, ConnectionRefusedError)
        if not isinstance(reply, int):
            self.failures.append(reply)
            self.client.close()
            self._stopping.wait(0.01)
            return
        self.longest_pause = max(self.longest_pause, time.perf_counter() - began)
        if not 1 <= reply - self.counts[key] <= 1 + self._in_doubt[key]:
            self.wrong.append(f"{key} went from {self.counts[key]} to {reply}")
        self.counts[key], self._in_doubt[key] = reply, 0
        self.acknowledged += 1
