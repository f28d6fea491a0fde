"""Cache-aside with a Bloom guard, null caching, a stampede lock and TTL jitter."""

import json
import random
import secrets
import time
from typing import Any, Callable

import locks
from connection import Client, connect, retried

TTL, NULL_TTL, LOAD_LEASE_MS = 600, 120, 30_000


@retried
def register(client: Client, *ids: str) -> None:
    """Call before inserting rows in the database, so that the guard never hides one."""
    client.execute_command("BF.MADD", "products:known", *ids)


@retried
def get(client: Client, product: str, load: Callable[[str], Any]) -> Any:
    if not client.execute_command("BF.EXISTS", "products:known", product):
        return None
    key, token = f"product:{product}", secrets.token_hex(16)
    while (cached := client.get(key)) is None:
        if not locks.acquire(client, key, token, LOAD_LEASE_MS):
            time.sleep(0.02)
            continue
        try:
            if not client.exists(key):  # The previous holder may have filled it.
                row = load(product)
                ttl = (NULL_TTL if row is None else TTL) * random.uniform(0.9, 1.1)
                client.set(key, json.dumps(row), ex=int(ttl))
        finally:
            locks.release(client, key, token)
    return json.loads(cached)


if __name__ == "__main__":
    primary = connect()
    register(primary, "kettle")
    print(get(primary, "kettle", lambda name: {"name": name, "price": 30}))
