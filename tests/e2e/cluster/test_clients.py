"""Stock cluster clients, with their default options, count through resharding. No error may reach them."""

import contextlib
import json
import signal
import subprocess

import redis.cluster

from e2e.cluster.support import Shop
from harness import Background, eventually, js_command, tool

KEYS = 12


class Counting(Background):
    """Calls `increment` with each key in turn."""

    def __init__(self, name, increment):
        super().__init__(self._count, rest=0.001)
        self.name, self.count, self._increment = name, 0, increment

    def _count(self):
        assert self._increment(f"{self.name}:{self.count % KEYS}") == self.count // KEYS + 1
        self.count += 1


class CountingInNode:
    def __init__(self, lab, name, seed):
        self.name = name
        self._process = lab.spawn(name, js_command("cluster_counter.js", name, seed.port, KEYS))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.signal(signal.SIGTERM)
        assert self._process.wait() == 0, self._process.log()
        self.count = json.loads(self._process.log().splitlines()[-1])


def test_counts_stay_exact_from_one_group_to_three_to_two(lab, fleet):
    shop = Shop(fleet, ["a"])
    seed = shop.nodes[0]
    python = redis.cluster.RedisCluster(seed.host, seed.port)

    def cli(key):
        return int(subprocess.check_output([tool("redis-cli"), "-c", "-p", str(seed.port), "INCR", key]))

    clients = [Counting("redis-py", python.incr), Counting("redis-cli", cli)]
    clients += [CountingInNode(lab, name, seed) for name in ("ioredis", "node-redis")]

    def wait_for_a_round():
        for key in [f"{client.name}:0" for client in clients]:
            goal = int(shop.call("GET", key) or 0) + 2
            eventually(lambda: int(shop.call("GET", key) or 0) >= goal, 60, f"{key} to reach {goal}")

    with contextlib.ExitStack() as stack:
        for client in clients:
            stack.enter_context(client)
        wait_for_a_round()
        shop.join("b", nodes=2)
        shop.move("8192-16383", "b")
        wait_for_a_round()
        shop.join("c")
        shop.finish(shop.api.post(f"{shop.path}/rebalance"))
        wait_for_a_round()
        shop.finish(shop.api.delete(f"{shop.path}/groups/a"))
        wait_for_a_round()

    for client in clients:
        assert client.count == sum(int(shop.call("GET", f"{client.name}:{i}")) for i in range(KEYS)), client.name
    assert sum(fleet.primary(group).call("DBSIZE") for group in "bc") == KEYS * len(clients)
    subprocess.run([tool("redis-cli"), "--cluster", "check", fleet.primary("b").address], check=True)
