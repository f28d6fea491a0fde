"""Workers contend for a lock with a fencing counter while the primary is killed again and again."""

import contextlib
import itertools
import threading
import time
from dataclasses import dataclass

from e2e.failover.support import OK, named_port, wait_whole
from harness import RespClient, eventually

FAILOVERS = 100
LEASE_MS = 30


@dataclass
class Grant:
    asked: float
    answered: float


def contend(fleet, name, grants, tokens, stopping):
    """A lock is never released, only left to expire, so any two grants must lie a whole lease apart."""
    for sentinel in itertools.cycle(fleet.sentinels):
        with contextlib.suppress(OSError), RespClient("127.0.0.1", named_port(sentinel) or 0, timeout=5) as client:
            while not stopping.is_set():
                asked = time.time()
                reply = client.call("SET", "lock", name, "NX", "PX", LEASE_MS)
                if reply == OK:
                    grants.append(Grant(asked, time.time()))
                    reply = client.call("INCR", "fence")
                if isinstance(reply, int):
                    tokens.append(reply)
                elif reply is not None:
                    break
                stopping.wait(0.002)
        if stopping.wait(0.002):
            return


def test_a_lock_has_one_holder_and_no_token_repeats(fleet):
    fleet.create_group("g", 3)
    grants, tokens, stopping = [], [], threading.Event()
    workers = [threading.Thread(target=contend, args=(fleet, name, grants, tokens, stopping)) for name in "abc"]
    for worker in workers:
        worker.start()
    try:
        for _ in range(FAILOVERS):
            primary = fleet.primary("g")
            granted = len(tokens)
            eventually(lambda: len(tokens) > granted, what="the lock to be granted")
            primary.kill()
            fleet.wait_new_primary("g", primary)
            primary.start()
            wait_whole(fleet)
    finally:
        stopping.set()
        for worker in workers:
            worker.join()

    assert len(set(tokens)) == len(tokens) >= FAILOVERS
    # Each grant was made at some moment between its request and its reply. Expiry is kept in whole milliseconds.
    for one, other in itertools.combinations(grants, 2):
        widest = max(one.answered - other.asked, other.answered - one.asked)
        assert widest >= (LEASE_MS - 1) / 1000, (one, other)
