"""The scripts that release 0.1.0 documented for moving in and out still work, under a client that never stops."""

import contextlib
import itertools
import os
import subprocess

from e2e.replication.support import contents, start, write_some
from harness import COPY_AT_ONCE, Background, eventually, tool

HELPERS = r'''
stock() { redis-cli -h "$REDIS_HOST" -p "$REDIS_PORT" "$@"; }
node() { redis-cli -h "$NODE_HOST" -p "$NODE_PORT" "$@"; }
api() { curl -fsS -H "Authorization: Bearer $REDOUBT_ADMIN_TOKEN" -H "Content-Type: application/json" "$@"; }
field() { "$1" INFO replication | tr -d '\r' | sed -n "s/^$2://p"; }
catch_up() {
  goal=$(field "$1" master_repl_offset)
  until [ "$(field "$2" master_link_status)" = up ] && [ "$(field "$2" slave_repl_offset)" -ge "$goal" ]; do
    sleep 0.05
  done
}
'''
COPY_IN = r'''
api "$API/groups" -d '{
  "name": "main",
  "nodes": ["'"$NODE_HOST:$NODE_PORT"'", "'"$REPLICA_1"'", "'"$REPLICA_2"'"],
  "source": {"address": "'"$REDIS_HOST:$REDIS_PORT"'"}
}'
catch_up stock node
'''
CUT_IN = r'''
stock CLIENT PAUSE 600000 WRITE
catch_up stock node
api -X POST "$API/groups/main/cutover"
stock REPLICAOF "$NODE_HOST" "$NODE_PORT"
stock CLIENT UNPAUSE
'''
COPY_OUT = r'''
stock REPLICAOF "$NODE_HOST" "$NODE_PORT"
catch_up node stock
'''
CUT_OUT = r'''
node CLIENT PAUSE 600000 WRITE
catch_up node stock
stock REPLICAOF NO ONE
api -X DELETE "$API/groups/main"
'''


class RovingWriter(Background):
    """Writes to whichever server accepts. `acknowledged` has the numbers that each took."""

    def __init__(self, *servers):
        super().__init__(self._write_until_refused, rest=0.005)
        self.acknowledged = {server: set() for server in servers}
        self._servers, self._numbers = itertools.cycle(servers), itertools.count()

    def _write_until_refused(self):
        server = next(self._servers)
        with contextlib.suppress(OSError), server.raw() as client:
            while not self._stopping.is_set() and client.call("SADD", "live:set", number := next(self._numbers)) == 1:
                self.acknowledged[server].add(str(number))


def test_they_move_a_live_redis_in_and_back_out(lab, fleet):
    redis = start(lab, "redis")
    primary, *replicas = [fleet.start_node(*COPY_AT_ONCE) for _ in range(3)]
    variables = {
        "API": f"{fleet.url}/api/v1",
        "REDOUBT_ADMIN_TOKEN": fleet.token,
        "REDIS_HOST": redis.host,
        "REDIS_PORT": str(redis.port),
        "NODE_HOST": primary.host,
        "NODE_PORT": str(primary.port),
        "REPLICA_1": replicas[0].address,
        "REPLICA_2": replicas[1].address,
        "PATH": os.pathsep.join([*(os.path.dirname(tool(name)) for name in ("redis-cli", "curl")), os.defpath]),
    }
    writer = RovingWriter(redis, primary)
    acknowledged = writer.acknowledged

    def run(commands, then_writable):
        subprocess.run(["sh", "-ec", HELPERS + commands], env=variables, check=True, timeout=60)
        goal = len(acknowledged[then_writable]) + 50
        eventually(lambda: len(acknowledged[then_writable]) >= goal, what=f"{then_writable} to take writes")

    write_some(redis, "old")
    before = contents(redis)
    with writer:
        run(COPY_IN, then_writable=redis)
        assert not acknowledged[primary]
        run(CUT_IN, then_writable=primary)
        fleet.wait_in_sync("main")
        assert acknowledged[redis] <= replicas[0].client().smembers("live:set")
        run(COPY_OUT, then_writable=primary)
        run(CUT_OUT, then_writable=redis)
    assert acknowledged[redis] | acknowledged[primary] <= redis.client().smembers("live:set")
    redis.call("DEL", "live:set")
    assert contents(redis) == before
