"""A writer that keeps its own log, by which any restore can be judged."""

import math

from e2e.backups.support import now_ms
from harness import eventually
from harness.background import Background
from harness.cluster import ClusterClient, tag_in

TAGS = [tag_in(first, first + 1023) for first in range(0, 16384, 1024)]
# One transaction: the entry joins a list, is counted, and replaces the key of the entry before it.
ENTER = """
local last = redis.call('LINDEX', KEYS[1], -1)
if last then redis.call('DEL', ARGV[2] .. ':' .. last) end
redis.call('RPUSH', KEYS[1], ARGV[1])
redis.call('SET', ARGV[2] .. ':' .. ARGV[1], 1)
return redis.call('INCR', KEYS[2])
"""


class Ledger(Background):
    def __init__(self, seeds):
        super().__init__(self._enter_next, rest=0.001)
        self._client = ClusterClient(seeds, timeout=10)
        self.entries = []  # When each was sent, and when acknowledged.

    def wait_for_progress(self, count=200):
        start = len(self.entries)
        eventually(lambda: sum(acked < math.inf for _, acked in self.entries[start:]) >= count, 60, "writes")

    def _wait_until_under_way(self):
        self.wait_for_progress()

    def _release(self):
        self._client.close()

    def _enter_next(self):
        number = len(self.entries)
        tag, sent = TAGS[number % len(TAGS)], now_ms()
        try:
            reply = self._client.call("EVAL", ENTER, 2, f"{tag}log", f"{tag}count", number, tag, key=tag)
        except OSError:
            reply = None
        if not isinstance(reply, int):
            self._client.close()
        self.entries.append((sent, now_ms() if isinstance(reply, int) else math.inf))

    def check(self, kept, restored, at):
        """`kept` is what the source ended with. Returns how many keys the restore must hold."""
        keys = 0
        with ClusterClient(kept) as source, ClusterClient(restored) as target:
            for tag in TAGS:
                whole, log = ([int(n) for n in side.call("LRANGE", f"{tag}log", 0, -1)] for side in (source, target))
                assert log == whole[: len(log)], f"{tag} at {at} is not a past state"
                assert all(self.entries[n][0] <= at for n in log), f"{tag} holds a write from after {at}"
                assert all(self.entries[n][1] >= at for n in whole[len(log) :]), f"{tag} lacks a write from before {at}"
                assert int(target.call("GET", f"{tag}count") or 0) == len(log), f"{tag} at {at} has half a transaction"
                if log:
                    assert target.call("GET", f"{tag}:{log[-1]}") == b"1"
                    keys += 3
        return keys
