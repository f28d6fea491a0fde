"""A Sentinel client that writes without pause and remembers what was acknowledged, for any Sentinel-managed group."""

import contextlib
import itertools
import select
import time
from typing import Iterator, Optional, Sequence

from .background import Background
from .machine import Address
from .resp import RespClient
from .server import Server
from .waiting import eventually

RETRY_SECONDS = 0.001


class Writer(Background):
    """Adds 0, 1, 2... to a set, from a thread. It asks for the primary again on any failure or `+switch-master`."""

    def __init__(self, sentinels: Sequence[Address], group: str, key: str = "written", pipeline: int = 1) -> None:
        super().__init__(self._write_until_interrupted)
        self.key = key
        self.acknowledged: list[int] = []
        self.times: list[float] = []
        self._sentinels = itertools.cycle(sentinels)
        self._group = group
        self._pipeline = pipeline
        self._numbers = itertools.count()
        self._subscriptions = [RespClient(*address) for address in sentinels]
        for subscription in self._subscriptions:
            subscription.call("SUBSCRIBE", "+switch-master")
        self._announced: Optional[Address] = None

    def wait_for_progress(self, writes: int = 50, timeout: float = 60) -> None:
        goal = len(self.acknowledged) + writes
        eventually(lambda: len(self.acknowledged) >= goal, timeout, f"{writes} more acknowledged writes")

    def longest_gap(self) -> float:
        return max(later - earlier for earlier, later in itertools.pairwise(self.times))

    def lost_on(self, server: Server) -> list[int]:
        """The acknowledged writes that `server` lacks."""
        acknowledged = set(self.acknowledged)
        return sorted(acknowledged - {int(member) for member in server.call("SMEMBERS", self.key)})

    def _wait_until_under_way(self) -> None:
        self.wait_for_progress()

    def _release(self) -> None:
        for subscription in self._subscriptions:
            subscription.close()

    def _write_until_interrupted(self) -> None:
        with contextlib.suppress(OSError):
            address, self._announced = self._announced or self._ask(), None
            with RespClient(*address, timeout=1) as primary:
                self._write_to(primary, address)
        if not self._announced:
            self._wait_for_reply(None, None, RETRY_SECONDS)

    def _ask(self) -> Address:
        with RespClient(*next(self._sentinels), timeout=0.5) as sentinel:
            reply = sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._group)
        if not isinstance(reply, list):
            raise ConnectionError(reply)
        return reply[0].decode(), int(reply[1])

    def _write_to(self, primary: RespClient, address: Address) -> None:
        for batch in self._batches():
            primary.send_bytes(b"".join(b"SADD %b %d\r\n" % (self.key.encode(), number) for number in batch))
            for number in batch:
                while not primary.has_unread_bytes() and not self._wait_for_reply(primary, address, 0.05):
                    if self._announced or self._stopping.is_set():
                        return
                if primary.read() != 1:
                    return
                self.times.append(time.monotonic())
                self.acknowledged.append(number)

    def _batches(self) -> Iterator[list[int]]:
        while not self._stopping.is_set() and not self._announced:
            yield list(itertools.islice(self._numbers, self._pipeline))

    def _wait_for_reply(self, primary: Optional[RespClient], address: Optional[Address], seconds: float) -> bool:
        """Meanwhile notes any announcement of a primary other than `address`."""
        watched = self._subscriptions + ([primary] if primary else [])
        ready, _, _ = select.select([client.socket for client in watched], [], [], seconds)
        for subscription in [client for client in self._subscriptions if client.socket in ready]:
            try:
                name, _, _, host, port = subscription.read()[2].decode().split()
            except OSError:
                self._subscriptions.remove(subscription)
                subscription.close()
                continue
            if name == self._group and (host, int(port)) != address:
                self._announced = host, int(port)
        return primary is not None and primary.socket in ready
