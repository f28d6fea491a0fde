"""A Sentinel client that writes without pause and remembers what was acknowledged, for any Sentinel-managed group."""

import contextlib
import itertools
import math
import select
import time
from collections import deque
from typing import Iterator, Optional, Sequence

from .background import Background
from .machine import Address
from .resp import RespClient
from .server import Server
from .waiting import eventually

RETRY_SECONDS = 0.001
# How long a sentinel that was silent is passed over.
SHUN_SECONDS = 5


class Writer(Background):
    """Adds 0, 1, 2... to a set, from a thread. It asks for the primary again on any failure or `+switch-master`.

    With a `timeout`, it also gives up on a connection or a reply after that many seconds. It rests for `rest` seconds
    after each batch and each failure.
    """

    def __init__(
        self,
        sentinels: Sequence[Address],
        group: str,
        key: str = "written",
        pipeline: int = 1,
        timeout: Optional[float] = None,
        rest: float = 0,
    ) -> None:
        super().__init__(self._write_until_interrupted)
        self.key = key
        self.acknowledged: list[int] = []
        self.times: list[float] = []
        self._sentinels = deque(sentinels)
        self._shunned_until = dict.fromkeys(sentinels, 0.0)
        self._timeout = timeout
        self._rest_between_batches = rest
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

    def longest_gap(self, since: float = 0) -> float:
        """Of those that ended after `since`, on the clock of `times`."""
        return max(later - earlier for earlier, later in itertools.pairwise(self.times) if later > since)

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
            with RespClient(*address, timeout=self._timeout or 1) as primary:
                self._write_to(primary, address)
        if not self._announced:
            self._wait_for_reply(None, None, max(RETRY_SECONDS, self._rest_between_batches))

    def _ask(self) -> Address:
        now = time.monotonic()
        address = min(self._sentinels, key=lambda each: max(self._shunned_until[each], now))
        self._sentinels.remove(address)
        self._sentinels.append(address)
        try:
            with RespClient(*address, timeout=self._timeout or 0.5) as sentinel:
                reply = sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._group)
        except TimeoutError:
            self._shunned_until[address] = now + SHUN_SECONDS
            raise
        if not isinstance(reply, list):
            raise ConnectionError(reply)
        return reply[0].decode(), int(reply[1])

    def _write_to(self, primary: RespClient, address: Address) -> None:
        for batch in self._batches():
            primary.send_bytes(b"".join(b"SADD %b %d\r\n" % (self.key.encode(), number) for number in batch))
            for number in batch:
                if not self._is_answered(primary, address) or primary.read() != 1:
                    return
                self.times.append(time.monotonic())
                self.acknowledged.append(number)

    def _is_answered(self, primary: RespClient, address: Address) -> bool:
        left = self._timeout or math.inf
        deadline = time.monotonic() + left
        while not primary.has_unread_bytes() and not self._wait_for_reply(primary, address, min(left, 0.05)):
            left = deadline - time.monotonic()
            if left <= 0 or self._announced or self._stopping.is_set():
                return False
        return True

    def _batches(self) -> Iterator[list[int]]:
        while not self._stopping.is_set() and not self._announced:
            yield list(itertools.islice(self._numbers, self._pipeline))
            if self._rest_between_batches:
                self._stopping.wait(self._rest_between_batches)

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
