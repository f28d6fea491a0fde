"""Writes go to the cache and a stream at once. A worker carries them to the database later."""

import sqlite3

import stream_queue
from connection import Client, connect, retried

CHANGES = "{prices}:changes"
WRITE = """
local version = redis.call('INCR', KEYS[3])
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
redis.call('XADD', KEYS[2], '*', 'name', ARGV[1], 'price', ARGV[2], 'version', version)
"""
# A change that arrives twice, or late, does nothing.
UPSERT = """
INSERT INTO prices VALUES (:name, :price, :version) ON CONFLICT (name)
DO UPDATE SET price = excluded.price, version = excluded.version WHERE excluded.version > prices.version
"""


def open_database(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(path, isolation_level=None)
    database.execute("CREATE TABLE IF NOT EXISTS prices (name TEXT PRIMARY KEY, price INTEGER, version INTEGER)")
    return database


@retried
def write(client: Client, name: str, price: int) -> None:
    client.eval(WRITE, 3, "{prices}", CHANGES, "{prices}:version", name, price)


def flush(client: Client, database: sqlite3.Connection, idle_ms: int = 30_000) -> int:
    stream_queue.create(client, CHANGES)
    return stream_queue.work(client, CHANGES, "flusher", lambda change: database.execute(UPSERT, change), idle_ms)


if __name__ == "__main__":
    primary, prices = connect(), open_database(":memory:")
    write(primary, "kettle", 30)
    flush(primary, prices)
    print(prices.execute("SELECT * FROM prices").fetchall())
