"""The snippets of docs/clients.md, run as they stand, while the host of a primary and of a sentinel goes silent."""

import json
import re
import shutil
import sys

import pytest

from e2e.cluster.support import cluster_info
from harness import ROOT, Machine, eventually, js_command, require_redis_py
from harness.network import OWN_HOST

LIBRARIES = ("redis-py", "ioredis", "node-redis")

# Each of these follows a snippet. A writer reports the outcome of every number that it adds to the set KEY.
PYTHON_WRITER = """
import itertools

for number in itertools.count():
    try:
        client.sadd(KEY, number)
        print("acknowledged", number, flush=True)
    except (redis.RedisError, redis.exceptions.RedisClusterException) as error:
        print("failed", number, repr(error), flush=True)
"""
# Like a busy server, it does not wait for replies. That keeps a timeout on idle sockets from ever firing.
JS_WRITER = """
let next = 0;
setInterval(() => {
  const number = String(next++);
  const add = (client) => (client.sAdd ?? client.sadd).call(client, KEY, number);
  (typeof withCluster === "function" ? withCluster(add) : add(client)).then(
    () => console.log("acknowledged", number),
    (error) => console.log("failed", number, error.message),
  );
}, 10);
"""
PYTHON_WORKER = """
while True:
    try:
        print("took", client.blpop(KEY)[1].decode(), flush=True)
    except (redis.ConnectionError, redis.TimeoutError) as error:
        print("failed", repr(error), flush=True)
"""
JS_WORKER = 'console.log("took", (await client.blpop(KEY, 0))[1]);'


def snippet(library, caption):
    """The first code block in a library's section after a line that begins with `caption`."""
    page = (ROOT / "docs/clients.md").read_text()
    section = page.split(f"\n## {library}\n")[1].split("\n## ")[0]
    return re.search(rf"^{caption}.*?```\w+\n(.*?)```", section, re.DOTALL | re.MULTILINE)[1]


def start(lab, library, code, **servers):
    """Runs `code` with a list of addresses under each name in `servers`, and with the library's name as KEY."""
    if library == "redis-py":
        require_redis_py(6)
        names = {name: [(each.host, each.port) for each in listed] for name, listed in servers.items()}
        header = "".join(f"{name} = {value!r}\n" for name, value in (names | {"KEY": library}).items())
        return lab.spawn(library, [sys.executable, "-c", header + code])
    names = {name: [{"host": each.host, "port": each.port} for each in listed] for name, listed in servers.items()}
    header = "".join(f"const {name} = {json.dumps(value)};\n" for name, value in (names | {"KEY": library}).items())
    folder = lab.directory("script")
    for name in ("package.json", "package-lock.json"):
        shutil.copy(ROOT / "tests/clients" / name, folder)
    (folder / "main.js").write_text(header + code)
    return lab.spawn(library, js_command(folder / "main.js"))


def start_writers(lab, caption, **servers):
    def code(library):
        return snippet(library, caption) + (PYTHON_WRITER if library == "redis-py" else JS_WRITER)

    return {library: start(lab, library, code(library), **servers) for library in LIBRARIES}


def numbers(writer, outcome="acknowledged"):
    return {int(number) for number in re.findall(rf"^(?:{outcome}) (\d+)\s", writer.log(), re.MULTILINE)}


def wait_for_writes(writers):
    """Until each has had more writes acknowledged, and none of its earlier calls hangs."""
    for writer in writers.values():
        goal = len(numbers(writer)) + 20
        writer.wait_until(lambda: len(numbers(writer)) >= goal, "to write", 30)
        earlier = set(range(max(numbers(writer))))
        writer.wait_until(lambda: earlier <= numbers(writer, "acknowledged|failed"), "to end every call", 30)


def silence(network, server):
    """Nothing more comes from its machine, not even a reset, and that holds for the test's own clients too."""
    network.cut(server, [Machine(OWN_HOST, ()), *network.machines.values()])


def assert_writers_resume(fleet, network, writers):
    wait_for_writes(writers)
    fleet.wait_in_sync("main")
    old = fleet.primary("main")
    silence(network, old)
    fleet.wait_new_primary("main", old)
    wait_for_writes(writers)
    for key, writer in writers.items():
        writer.kill()
        assert numbers(writer) <= eventually(lambda: set(map(int, fleet.primary("main").client().smembers(key)))), key


@pytest.fixture
def fleet(lab, network):
    """Each machine has a sentinel and a node. The primary begins beside the sentinel that clients ask first."""
    machines = network.add_machines(3)
    fleet = lab.fleet(sentinels=machines, clusterd_on=network.add_machine())
    fleet.create_group("main", machines)
    return fleet


def test_writers_resume_through_sentinel(lab, network, fleet):
    assert_writers_resume(fleet, network, start_writers(lab, "With Sentinel", SENTINELS=fleet.sentinels))


def test_writers_resume_in_a_cluster(lab, network, fleet):
    fleet.api.post("/clusters", name="shop", groups=["main"])
    eventually(lambda: all(cluster_info(node)["cluster_state"] == "ok" for node in fleet.nodes))
    assert_writers_resume(fleet, network, start_writers(lab, "In a cluster", NODES=fleet.nodes))


def test_blocked_workers_move_to_the_new_primary(lab, network, fleet):
    programs = {
        "redis-py": snippet("redis-py", "With Sentinel") + snippet("redis-py", "For blocking") + PYTHON_WORKER,
        "ioredis": snippet("ioredis", "For blocking") + JS_WORKER,
    }
    workers = {library: start(lab, library, code, SENTINELS=fleet.sentinels) for library, code in programs.items()}
    eventually(lambda: fleet.primary("main").info("clients")["blocked_clients"] == len(workers))
    fleet.wait_in_sync("main")
    old = fleet.primary("main")
    silence(network, old)
    fleet.wait_new_primary("main", old)
    for key, worker in workers.items():
        eventually(lambda: fleet.primary("main").client().rpush(key, "job"))
        worker.wait_for_log("took job")
