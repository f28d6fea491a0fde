"""A reliable queue on a stream: abandoned jobs are claimed, and those that keep failing are set aside."""

import logging
from typing import Callable

import redis
from connection import Client, connect, retried

GROUP, MOST_ATTEMPTS = "workers", 3
Job = dict[str, str]

BURY = """
if redis.call('XACK', KEYS[1], ARGV[1], ARGV[2]) == 0 then return end
redis.call('XADD', KEYS[2], '*', unpack(redis.call('XRANGE', KEYS[1], ARGV[2], ARGV[2])[1][2]))
redis.call('XDEL', KEYS[1], ARGV[2])
"""


@retried
def create(client: Client, stream: str) -> None:
    try:
        client.xgroup_create(stream, GROUP, "0", mkstream=True)
    except redis.ResponseError as error:
        if "BUSYGROUP" not in str(error):
            raise


@retried
def submit(client: Client, stream: str, job_id: str, body: str) -> None:
    """The stream remembers recent ids, so a retry adds nothing."""
    client.execute_command("XADD", stream, "IDMP", "app", job_id, "*", "id", job_id, "body", body)


@retried
def work(client: Client, stream: str, worker: str, handle: Callable[[Job], object], idle_ms: int = 30_000) -> int:
    """Handles one batch, and returns its size. `stream` needs a hash tag in a cluster."""
    entries = client.xautoclaim(stream, GROUP, worker, idle_ms, "0-0", count=100)[1]
    for _, fresh in client.xreadgroup(GROUP, worker, {stream: ">"}, count=100):
        entries += fresh
    for entry, job in entries:
        pending = client.xpending_range(stream, GROUP, min=entry, max=entry, count=1)
        if pending and pending[0]["times_delivered"] > MOST_ATTEMPTS:
            client.eval(BURY, 2, stream, f"{stream}:dead", GROUP, entry)
            continue
        try:
            handle(job)
        except Exception:
            logging.exception("job %s failed, and stays pending", entry)
        else:
            client.pipeline().xack(stream, GROUP, entry).xdel(stream, entry).execute()
    return len(entries)


if __name__ == "__main__":
    primary = connect()
    create(primary, "{mail}")
    submit(primary, "{mail}", "welcome:17", "Hello")
    work(primary, "{mail}", "worker-1", print)
