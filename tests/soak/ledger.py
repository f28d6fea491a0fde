"""What was written, and whether what is read back agrees with it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Callable

Words = tuple[object, ...]


@dataclass(frozen=True)
class Kind:
    """A way to add an entry to a key, and to list the entries."""

    write: Callable[[str, str], Words]
    read: Callable[[str], Words]
    entries: Callable[[Any], list[bytes]] = list
    ordered: bool = False


_PUSH = "return redis.call('RPUSH', KEYS[1], ARGV[1])"
KINDS = {
    "set": Kind(lambda key, entry: ("SADD", key, entry), lambda key: ("SMEMBERS", key)),
    "hash": Kind(lambda key, entry: ("HSET", key, entry, "x" * 200), lambda key: ("HKEYS", key)),
    "sorted": Kind(lambda key, entry: ("ZADD", key, entry, entry), lambda key: ("ZRANGE", key, 0, -1)),
    "list": Kind(lambda key, entry: ("RPUSH", key, entry), lambda key: ("LRANGE", key, 0, -1), ordered=True),
    "script": Kind(lambda key, entry: ("EVAL", _PUSH, 1, key, entry), lambda key: ("LRANGE", key, 0, -1), ordered=True),
    "string": Kind(
        lambda key, entry: ("APPEND", key, f"{entry} "),
        lambda key: ("GET", key),
        lambda reply: (reply or b"").split(),
        ordered=True,
    ),
    "stream": Kind(
        lambda key, entry: ("XADD", key, "*", "entry", entry),
        lambda key: ("XRANGE", key, "-", "+"),
        lambda reply: [fields[1] for _, fields in reply],
        ordered=True,
    ),
}


@dataclass
class Ledger:
    """One key, with one writer. No entry is sent twice."""

    key: str
    kind: Kind
    acknowledged: list[bytes] = field(default_factory=list)
    in_doubt: set[bytes] = field(default_factory=set)  # Sent and not answered: these may run at any later time.

    def audit(self, reply: Any) -> list[str]:
        """Everything that is wrong with the reply to `kind.read`."""
        held = self.kind.entries(reply)
        acknowledged = set(self.acknowledged)
        wrongs = {
            "lost acknowledged writes": acknowledged - set(held),
            "holds writes that were refused or deleted": set(held) - acknowledged - self.in_doubt,
            "holds writes twice": {entry for entry, count in Counter(held).items() if count > 1},
        }
        findings = [f"{self.key} {what}: {sorted(map(int, entries))}" for what, entries in wrongs.items() if entries]
        if not findings and self.kind.ordered and [each for each in held if each in acknowledged] != self.acknowledged:
            findings.append(f"{self.key} holds writes out of order")
        return findings
