"""Runs the manual's commands for moving a live Redis in and back out, under a client that never stops writing."""

import contextlib
import itertools
import os
import re
import subprocess

from e2e.replication.support import contents, start, write_some
from harness import COPY_AT_ONCE, ROOT, Background, eventually, tool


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


def test_the_manual_moves_a_live_redis_in_and_back_out(lab, fleet):
    page = (ROOT / "docs/moving-from-redis.md").read_text()
    helpers, copy_in, cut_in, copy_out, cut_out = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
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
        subprocess.run(["sh", "-ec", helpers + commands], env=variables, check=True, timeout=60)
        goal = len(acknowledged[then_writable]) + 50
        eventually(lambda: len(acknowledged[then_writable]) >= goal, what=f"{then_writable} to take writes")

    write_some(redis, "old")
    before = contents(redis)
    with writer:
        run(copy_in, then_writable=redis)
        assert not acknowledged[primary]
        run(cut_in, then_writable=primary)
        fleet.wait_in_sync("main")
        assert acknowledged[redis] <= replicas[0].client().smembers("live:set")
        run(copy_out, then_writable=primary)
        run(cut_out, then_writable=redis)
    assert acknowledged[redis] | acknowledged[primary] <= redis.client().smembers("live:set")
    redis.call("DEL", "live:set")
    assert contents(redis) == before
