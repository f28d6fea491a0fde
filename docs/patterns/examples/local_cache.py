"""Hot keys kept in the process, and dropped when the server says that they changed. For use by one thread."""

from typing import Any, Optional

from connection import FAILOVER_ERRORS, Client, connect, retried

PREFIX, MOST_KEYS = "hot:", 10_000


class LocalCache:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.values: dict[str, Optional[str]] = {}
        self.listener: Any = None

    @retried
    def get(self, key: str) -> Optional[str]:
        try:
            self._apply_invalidations()
            if key not in self.values:
                if len(self.values) >= MOST_KEYS:
                    del self.values[next(iter(self.values))]
                self.values[key] = self.client.get(PREFIX + key)
            return self.values[key]
        except FAILOVER_ERRORS:
            # Invalidations may have been missed, and a new primary knows nothing of this cache.
            self.values.clear()
            if self.listener:
                self.listener.disconnect()
            self.listener = None
            raise

    def _apply_invalidations(self) -> None:
        if self.listener is None:
            self.listener = self.client.connection_pool.make_connection()
            self.listener.connect()  # This is what asks Sentinel for the address.
            identity = self._call("CLIENT", "ID")
            self._call("CLIENT", "TRACKING", "ON", "REDIRECT", identity, "BCAST", "PREFIX", PREFIX)
            self._call("SUBSCRIBE", "__redis__:invalidate")
        while self.listener.can_read():
            keys = self.listener.read_response()[2]
            if keys is None:  # The database was flushed.
                self.values.clear()
            for key in keys or ():
                self.values.pop(key.removeprefix(PREFIX), None)

    def _call(self, *words: object) -> Any:
        self.listener.send_command(*words)
        return self.listener.read_response()


if __name__ == "__main__":
    primary = connect()
    primary.set("hot:banner", "Sale")
    print(LocalCache(primary).get("banner"))
