"""Slots, and a plain client for any Redis-compatible cluster."""

import binascii
import functools
import itertools
from typing import Any, Callable, Optional, Sequence

from .machine import Address
from .resp import Error, RespClient
from .server import Listener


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

    def __init__(
        self, seeds: Sequence[Listener], timeout: float = 60, connect: Callable[..., RespClient] = RespClient
    ) -> None:
        self.redirects = 0
        self._timeout = timeout
        self._connect = connect
        self._seeds = itertools.cycle([(seed.host, seed.port) for seed in seeds])
        self._owners: dict[int, Address] = {}
        self._connections: dict[Address, RespClient] = {}

    def __enter__(self) -> "ClusterClient":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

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
                    self._connections[address] = self._connect(*address, timeout=self._timeout)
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
