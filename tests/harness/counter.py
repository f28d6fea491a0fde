import itertools
import time
from typing import Any, Sequence

from .background import Background
from .cluster import ClusterClient
from .server import Listener
from .waiting import eventually


class Counter(Background):
    """Increments a cluster's keys in turn. It is their only writer, so it knows what each reply must be."""

    def __init__(self, seeds: Sequence[Listener], keys: Sequence[str], rest: float = 0, **client_options: Any) -> None:
        super().__init__(self._increment_next, rest)
        self.client = ClusterClient(seeds, **client_options)
        self.counts = {key: int(self.client.call("GET", key) or 0) for key in keys}
        self.longest_pause = 0.0
        self.failures: list[object] = []  # Errors and broken connections.
        self.wrong: list[str] = []  # Replies that show a lost or repeated write.
        self._in_doubt = dict.fromkeys(keys, 0)
        self._keys = itertools.cycle(keys)

    def wait_for_progress(self) -> None:
        """Until every key has been incremented again."""
        before = dict(self.counts)
        eventually(lambda: all(self.counts[key] > before[key] + 1 for key in before), 60, "the counter to go on")

    def _wait_until_under_way(self) -> None:
        self.wait_for_progress()

    def _release(self) -> None:
        self.client.close()

    def _increment_next(self) -> None:
        key = next(self._keys)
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
