"""Writers that check each key some time after filling it, then delete it, so that the data keeps a steady size."""

import itertools
import random
import time
from collections import deque
from typing import Any, Sequence

from harness import Background, Error, Server
from harness.cluster import ClusterClient

from .ledger import KINDS, Ledger, Words

WRITES_PER_KEY = 20
KEYS_KEPT = 50
# What a node may answer while it starts, its group changes or its disk is bad. The command has not run.
REFUSALS = ("MASTERDOWN", "NOREPLICAS", "LOADING", "CLUSTERDOWN", "MISCONF")
UNANSWERED = object()


class Worker(Background):
    def __init__(self, name: str, nodes: Sequence[Server], seed: int, rate: float) -> None:
        super().__init__(self._work)
        self.ledgers: deque[Ledger] = deque()  # Of the keys that it has not deleted.
        self.deleted: list[Ledger] = []  # Only those that a write in doubt could bring back.
        self.acknowledged = self.refused = self.unanswered = 0
        self.findings: list[str] = []
        self._name = name
        self._client = ClusterClient(nodes, timeout=1)
        self._random = random.Random(f"{seed} {name}")
        self._period = 1 / rate
        self._numbers = itertools.count()

    def _release(self) -> None:
        self._client.close()

    def _work(self) -> None:
        try:
            name = self._random.choice(list(KINDS))
            self.ledgers.append(Ledger(f"{self._name}:{name}:{next(self._numbers)}", KINDS[name]))
            self._fill(self.ledgers[-1])
            self._check(self._random.choice(self.ledgers))
            while len(self.ledgers) > KEYS_KEPT and self._check(self.ledgers[0]) and self._delete_oldest():
                pass
        except Exception as failure:  # As a finding it stops the faults at once, and the report is still printed.
            self.findings.append(f"the writer {self._name} stopped: {failure!r}")
            self._stopping.set()

    def _fill(self, ledger: Ledger) -> None:
        for entry in range(WRITES_PER_KEY):
            due = time.monotonic() + self._period
            reply = self._call(ledger.key, ledger.kind.write(ledger.key, str(entry)))
            if reply is UNANSWERED:
                self.unanswered += 1
                ledger.in_doubt.add(b"%d" % entry)
            elif isinstance(reply, Error):
                self.refused += 1
            else:
                self.acknowledged += 1
                ledger.acknowledged.append(b"%d" % entry)
            if self._stopping.wait(due - time.monotonic()):
                return

    def _check(self, ledger: Ledger) -> bool:
        """False if the key could not be read."""
        reply = self._call(ledger.key, ledger.kind.read(ledger.key))
        if reply is UNANSWERED or isinstance(reply, Error):
            return False
        self.findings += ledger.audit(reply)
        return True

    def _delete_oldest(self) -> bool:
        ledger = self.ledgers[0]
        ledger.acknowledged, written = [], ledger.acknowledged
        if not isinstance(self._call(ledger.key, ("UNLINK", ledger.key)), int):
            ledger.in_doubt.update(written)
            return False
        self.ledgers.popleft()
        if ledger.in_doubt:
            self.deleted.append(ledger)
        return True

    def _call(self, key: str, words: Words) -> Any:
        try:
            reply = self._client.call(*words, key=key)
        except OSError:
            return UNANSWERED
        if isinstance(reply, Error):
            self._client.close()
            if reply.code not in REFUSALS:
                self.findings.append(f"{words[0]} of {key} got {reply.text}")
        return reply
