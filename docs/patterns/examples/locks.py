"""A lease that only its holder can renew or release, with a fencing number, a watchdog and Redlock."""

import contextlib
import secrets
import threading
import time
from typing import Iterator, Optional, Sequence

from connection import FAILOVER_ERRORS, Client, connect, retried

# The holder may ask again, so that a retry does not lock its own caller out.
ACQUIRE = """
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then return false end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return redis.call('INCR', KEYS[2])
"""
RELEASE = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0"


@retried
def acquire(client: Client, name: str, token: str, lease_ms: int) -> Optional[int]:
    """Returns the fencing number, or None if another holds the lock."""
    fence: Optional[int] = client.eval(ACQUIRE, 2, f"lock:{{{name}}}", f"fence:{{{name}}}", token, lease_ms)
    return fence


@retried
def renew(client: Client, name: str, token: str, lease_ms: int) -> bool:
    return bool(client.execute_command("SET", f"lock:{{{name}}}", token, "IFEQ", token, "PX", lease_ms))


@retried
def release(client: Client, name: str, token: str) -> bool:
    return bool(client.execute_command("DELEX", f"lock:{{{name}}}", "IFEQ", token))


@contextlib.contextmanager
def watchdog(client: Client, name: str, token: str, lease_ms: int) -> Iterator[threading.Event]:
    """Renews a held lock during the block, then releases it. The event is set if the lock is found lost."""
    done, lost = threading.Event(), threading.Event()

    def keep() -> None:
        try:
            while not done.wait(lease_ms / 3000) and renew(client, name, token, lease_ms):
                pass
        finally:
            if not done.is_set():
                lost.set()

    thread = threading.Thread(target=keep, daemon=True)
    thread.start()
    try:
        yield lost
    finally:
        done.set()
        thread.join()
        release(client, name, token)


def redlock(clients: Sequence[Client], name: str, token: str, lease_ms: int) -> bool:
    """Takes the lock on a majority of independent groups, with time to spare, or on none."""
    began, granted = time.monotonic(), 0
    for client in clients:
        with contextlib.suppress(*FAILOVER_ERRORS):
            granted += bool(client.set(f"lock:{{{name}}}", token, nx=True, px=lease_ms))
    if granted > len(clients) // 2 and (time.monotonic() - began) * 1000 < lease_ms * 0.9:
        return True
    for client in clients:
        with contextlib.suppress(*FAILOVER_ERRORS):
            client.eval(RELEASE, 1, f"lock:{{{name}}}", token)
    return False


if __name__ == "__main__":
    primary, mine = connect(), secrets.token_hex(16)
    if number := acquire(primary, "report", mine, 10_000):
        with watchdog(primary, "report", mine, 10_000):
            print("holding the lock with fencing number", number)
