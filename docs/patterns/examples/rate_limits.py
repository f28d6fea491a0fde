"""Three rate limits. Each uses the server's clock, and says whether the request may go ahead."""

from connection import Client, connect, retried

NOW = "local time = redis.call('TIME'); local now = time[1] * 1000 + math.floor(time[2] / 1000)"
SLIDING = f"""{NOW}
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - ARGV[2])
if redis.call('ZSCORE', KEYS[1], ARGV[3]) then return 1 end
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[1]) then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('PEXPIRE', KEYS[1], ARGV[2])
return 1
"""
BUCKET = f"""{NOW}
local burst, refill_ms = tonumber(ARGV[1]), tonumber(ARGV[2])
local tokens, at = unpack(redis.call('HMGET', KEYS[1], 'tokens', 'at'))
tokens = math.min(burst, (tokens or burst) + math.max(0, now - (at or now)) / refill_ms)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('PEXPIRE', KEYS[1], burst * refill_ms)
return 1
"""


@retried
def fixed_window(client: Client, user: str, limit: int, window_ms: int) -> bool:
    _, added = client.execute_command("INCREX", f"fixed:{user}", "UBOUND", limit, "PX", window_ms, "ENX")
    return bool(added)


@retried
def sliding_window(client: Client, user: str, limit: int, window_ms: int, request: str) -> bool:
    return bool(client.eval(SLIDING, 1, f"sliding:{user}", limit, window_ms, request))


@retried
def token_bucket(client: Client, user: str, burst: int, refill_ms: int) -> bool:
    """One token returns every `refill_ms`."""
    return bool(client.eval(BUCKET, 1, f"bucket:{user}", burst, refill_ms))


if __name__ == "__main__":
    primary = connect()
    for attempt in "abc":
        fixed, sliding = fixed_window(primary, "17", 2, 1000), sliding_window(primary, "17", 2, 1000, attempt)
        print(fixed, sliding, token_bucket(primary, "17", 2, 500))
