"""Stock cluster clients, with their default options, count through resharding. No error may reach them."""

import itertools
import json
import signal
import subprocess
import threading

import redis.cluster

from e2e.cluster.support import Shop
from harness import eventually, js_command, tool

KEYS = 12


class Counting:
    """Calls `increment` with each key in turn, from a thread, until stopped or until it fails."""

    def __init__(self, name, increment):
        self.name, self.increment = name, increment
        self.count, self.failure = 0, None
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self.run, daemon=True)
        self.thread.start()

    def run(self):
        try:
            for self.count in itertools.count():
                if self.stopping.wait(0.001):
                    return
                assert self.increment(f"{self.name}:{self.count % KEYS}") == self.count // KEYS + 1
        except Exception as failure:
            self.failure = failure

    def finish(self):
        self.stopping.set()
        self.thread.join()
        assert self.failure is None
        return self.count


class CountingInNode:
    def __init__(self, lab, name, seed):
        self.name = name
        self.process = lab.spawn(name, js_command("cluster_counter.js", name, seed.port, KEYS))

    def finish(self):
        self.process.signal(signal.SIGTERM)
        assert self.process.wait() == 0, self.process.log()
        return json.loads(self.process.log().splitlines()[-1])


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
        assert client.finish() == sum(int(shop.call("GET", f"{client.name}:{i}")) for i in range(KEYS)), client.name
    assert sum(fleet.primary(group).call("DBSIZE") for group in "bc") == KEYS * len(clients)
    subprocess.run([tool("redis-cli"), "--cluster", "check", fleet.primary("b").address], check=True)
