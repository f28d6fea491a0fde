"""Workers contend for a lock with a fencing counter while the primary is killed again and again."""

import contextlib
import itertools
import time
from dataclasses import dataclass

from e2e.failover.support import named_port, wait_whole
from harness import OK, Background, RespClient, eventually

FAILOVERS = 100
LEASE_MS = 30


@dataclass
class Grant:
    asked: float
    answered: float


class Contender(Background):
    """A lock is never released, only left to expire, so any two grants must lie a whole lease apart."""

    def __init__(self, fleet, name, grants, tokens):
        super().__init__(self._contend_until_refused, rest=0.002)
        self._sentinels = itertools.cycle(fleet.sentinels)
        self._name, self._grants, self._tokens = name, grants, tokens

    def _contend_until_refused(self):
        sentinel = next(self._sentinels)
        with contextlib.suppress(OSError), RespClient("127.0.0.1", named_port(sentinel) or 0, timeout=5) as client:
            while not self._stopping.is_set():
                asked = time.time()
                reply = client.call("SET", "lock", self._name, "NX", "PX", LEASE_MS)
                if reply == OK:
                    self._grants.append(Grant(asked, time.time()))
                    reply = client.call("INCR", "fence")
                if isinstance(reply, int):
                    self._tokens.append(reply)
                elif reply is not None:
                    return
                self._stopping.wait(0.002)


def test_a_lock_has_one_holder_and_no_token_repeats(fleet):
    fleet.create_group("g", 3)
    grants, tokens = [], []
    with contextlib.ExitStack() as stack:
        for name in "abc":
            stack.enter_context(Contender(fleet, name, grants, tokens))
        for _ in range(FAILOVERS):
            primary = fleet.primary("g")
            granted = len(tokens)
            eventually(lambda: len(tokens) > granted, what="the lock to be granted")
            primary.kill()
            fleet.wait_new_primary("g", primary)
            primary.start()
            wait_whole(fleet)

    assert len(set(tokens)) == len(tokens) >= FAILOVERS
    # Each grant was made at some moment between its request and its reply. Expiry is kept in whole milliseconds.
    for one, other in itertools.combinations(grants, 2):
        widest = max(one.answered - other.asked, other.answered - one.asked)
        assert widest >= (LEASE_MS - 1) / 1000, (one, other)
