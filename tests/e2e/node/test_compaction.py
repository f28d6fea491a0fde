from pathlib import Path

import pytest

from harness import eventually

COUNT = 30_000
KEPT = range(0, COUNT, 10)

FILL = """
for n = 0, ARGV[1] - 1 do
  local name = string.format('%060d', n)
  redis.call('SET', 'string:' .. n, name, 'EXAT', 4e9 + n)
  redis.call('HSET', 'small:' .. n, 'name', name)
  redis.call('RPUSH', 'list:' .. n, name)
  redis.call('SADD', 'set', name)
  redis.call('ZADD', 'zset', n % 100, name)
  redis.call('HSETEX', 'hash', 'EXAT', 4e9 + n, 'FIELDS', 1, name, n)
end
"""
THIN = """
for n = 0, ARGV[1] - 1 do
  local name = string.format('%060d', n)
  if n % 10 ~= 0 then
    redis.call('DEL', 'string:' .. n, 'small:' .. n, 'list:' .. n)
    redis.call('SREM', 'set', name)
    redis.call('ZREM', 'zset', name)
    redis.call('HDEL', 'hash', name)
  end
end
"""


def test_values_of_every_shape_are_whole_after_being_moved_together(node):
    if "libasan" in Path(f"/proc/{node.pid}/maps").read_text():
        pytest.skip("AddressSanitizer sees each block by itself, so there are no slabs to compact")
    client = node.client()
    client.eval(FILL, 0, COUNT)
    client.eval(THIN, 0, COUNT)
    eventually(lambda: node.info("stats")["total_active_defrag_time"] > 0)
    eventually(lambda: node.info("memory")["active_defrag_running"] == 0)

    names = {n: f"{n:060d}" for n in KEPT}
    pipeline = client.pipeline(transaction=False)
    for n in KEPT:
        pipeline.get(f"string:{n}").expiretime(f"string:{n}").hget(f"small:{n}", "name").lindex(f"list:{n}", 0)
    assert pipeline.execute() == [each for n in KEPT for each in (names[n], 4e9 + n, names[n], names[n])]
    assert client.smembers("set") == set(names.values())
    assert client.zrange("zset", 0, -1) == [names[n] for n in sorted(KEPT, key=lambda n: (n % 100, n))]
    assert client.hgetall("hash") == {name: str(n) for n, name in names.items()}
    assert node.call("HEXPIRETIME", "hash", "FIELDS", len(names), *names.values()) == [4e9 + n for n in KEPT]
    assert (client.zrem("zset", *names.values()), client.hdel("hash", *names.values())) == (len(names), len(names))
