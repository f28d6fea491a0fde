"""kill -9 at seeded points while the node writes, saves and rewrites. REDOUBT_TEST_SEED replays a run."""

import itertools
import os
import random

import pytest

from e2e.persistence.data import populate
from harness import Error, encode

BALLAST = 2000
POLICIES = {
    "always": (("--appendonly", "yes", "--appendfsync", "always"), ["BGREWRITEAOF", "BGSAVE"]),
    "everysec": (("--appendonly", "yes", "--aof-use-rdb-preamble", "no"), ["BGREWRITEAOF", "BGSAVE"]),
    "snapshots": ((), ["BGSAVE"]),
}


def step(number):
    """A transaction whose halves must agree after any crash."""
    return encode("MULTI") + encode("INCR", "count") + encode("RPUSH", "log", number) + encode("EXEC")


def write_and_kill(node, rng, done, chores):
    """Returns the last step that was acknowledged, and the last that was sent."""
    with node.raw() as writer, node.raw() as admin:
        for _ in range(rng.randint(1, 25)):
            if rng.random() < 0.3:
                admin.send(rng.choice(chores))
            batch = range(done + 1, done + 1 + rng.randint(1, 8))
            writer.send_bytes(b"".join(map(step, batch)))
            for done in batch:
                assert [writer.read() for _ in range(4)][-1] == [done, done]
        if rng.random() < 0.5:
            admin.send(rng.choice(chores))
        writer.send_bytes(b"".join(map(step, range(done + 1, done + 51))))
        acknowledged = done + rng.randint(0, 1)
        for _ in range(4 * (acknowledged - done)):
            assert not isinstance(writer.read(), Error)
        node.kill()
    return acknowledged, done + 50


@pytest.mark.parametrize("policy", POLICIES)
def test_a_kill_leaves_a_clean_prefix_of_the_writes(lab, policy):
    seed = int(os.environ.get("REDOUBT_TEST_SEED", 1))
    print(f"REDOUBT_TEST_SEED={seed}")
    rng = random.Random(f"{seed} {policy}")
    flags, chores = POLICIES[policy]
    node = lab.node(*flags)
    populate(node, BALLAST, size=200)
    node.call("SAVE")
    kept = 0
    for _ in range(15):
        acknowledged, sent = write_and_kill(node, rng, kept, chores)
        node.start()
        before, kept = kept, int(node.call("GET", "count") or 0)
        assert (before if policy == "snapshots" else acknowledged) <= kept <= sent
        assert node.call("LRANGE", "log", 0, -1) == [b"%d" % number for number in range(1, kept + 1)]
        assert node.call("DBSIZE") == BALLAST + (2 if kept else 0)


@pytest.mark.parametrize("chore", ["BGREWRITEAOF", "BGSAVE"])
def test_a_crash_at_every_disk_step_of_a_rewrite_or_save_loses_nothing(lab, faulty_disk, chore):
    node = lab.node(*(["--appendonly", "yes", "--appendfsync", "no"] if chore == "BGREWRITEAOF" else []), env=faulty_disk)
    populate(node, BALLAST)
    node.call("SAVE")
    acknowledged = 0
    for steps in itertools.count():
        (node.dir / "fuse").write_bytes(b"." * steps)
        try:
            acknowledged = node.call("INCR", "count")
            with node.raw() as connection:
                connection.call(chore)
                while b"in_progress:1" in connection.call("INFO", "persistence"):
                    acknowledged = connection.call("INCR", "count")
            break
        except ConnectionError:
            node.wait()
        (node.dir / "fuse").unlink()
        node.start()
        count, keys = node.pipeline([("INCRBY", "count", 0), ("DBSIZE",)])
        assert keys == BALLAST + 1
        assert count <= acknowledged + 1 and (chore == "BGSAVE" or count >= acknowledged)
    assert steps >= 4
