"""A reliable queue on lists: a job waits in a working list until it is finished, or its lease ends."""

from typing import Optional

from connection import Client, connect, retried

# The reaper starts a lease when it first sees a job, which also covers a worker that died just after BLMOVE.
REAP = """
local time = redis.call('TIME')
local now, requeued = time[1] * 1000 + math.floor(time[2] / 1000), 0
for _, job in ipairs(redis.call('LRANGE', KEYS[2], 0, -1)) do
  redis.call('HSETNX', KEYS[3], job, now)
  if now - redis.call('HGET', KEYS[3], job) >= tonumber(ARGV[1]) then
    redis.call('LREM', KEYS[2], 1, job)
    redis.call('HDEL', KEYS[3], job)
    redis.call('RPUSH', KEYS[1], job)
    requeued = requeued + 1
  end
end
return requeued
"""
WAITING, WORKING, SEEN = "{jobs}:waiting", "{jobs}:working", "{jobs}:seen"


@retried
def submit(client: Client, job: str) -> None:
    client.lpush(WAITING, job)


@retried
def take(client: Client, seconds: float = 1) -> Optional[str]:
    job: Optional[str] = client.blmove(WAITING, WORKING, seconds, "RIGHT", "LEFT")
    return job


@retried
def finish(client: Client, job: str) -> None:
    client.pipeline().lrem(WORKING, 1, job).hdel(SEEN, job).execute()


@retried
def reap(client: Client, lease_ms: int) -> int:
    return int(client.eval(REAP, 3, WAITING, WORKING, SEEN, lease_ms))


if __name__ == "__main__":
    primary = connect()
    submit(primary, "resize:17")
    while taken := take(primary, 0.1):
        print("working on", taken)
        finish(primary, taken)
