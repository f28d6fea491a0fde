"""Scripts, functions and their effects reach replicas and survive restarts."""

import hashlib

import pytest

from e2e.persistence.support import wait_for_children
from harness import COPY_AT_ONCE, OK, eventually

LIBRARY = """#!lua name=lib
redis.register_function{function_name='peek', callback=function(k) return redis.call('GET', k[1]) end, flags={'no-writes'}}
redis.register_function('bump', function(keys) return redis.call('INCR', keys[1]) end)
"""


def sha(script):
    return hashlib.sha1(script.encode()).hexdigest()


def settle(primary, replica):
    marker = primary.call("INCR", "marker")
    eventually(lambda: replica.call("GET", "marker") == b"%d" % marker)


def test_a_promoted_replica_knows_every_script(lab):
    primary = lab.node(*COPY_AT_ONCE)
    scripts = [f"return {number}" for number in range(4)]
    primary.call("SCRIPT", "LOAD", scripts[0])
    primary.call("EVAL", scripts[1], 0)
    replica = lab.replica(primary)
    primary.call("SCRIPT", "LOAD", scripts[2])
    primary.call("EVAL_RO", scripts[3], 0)
    settle(primary, replica)
    replica.call("REPLICAOF", "NO", "ONE")
    assert [replica.call("EVALSHA", sha(script), 0) for script in scripts] == [0, 1, 2, 3]


@pytest.mark.parametrize("kind", ["redoubt", "redis", "valkey"])
def test_replicas_get_effects_scripts_and_functions(lab, kind):
    primary = lab.node(*COPY_AT_ONCE)
    primary.call("SCRIPT", "LOAD", "return 'in the copy'")
    primary.call("FUNCTION", "LOAD", LIBRARY)
    replica = lab.replica(primary, kind=kind)
    script = "redis.set_repl(redis.REPL_NONE) redis.call('SET', 'k', math.random(1e9) .. redis.call('TIME')[2])"
    primary.call("EVAL", script, 0)
    primary.call("FCALL", "bump", 1, "n")
    settle(primary, replica)
    assert replica.call("FCALL_RO", "peek", 1, "k") == primary.call("GET", "k")
    assert replica.call("FCALL", "peek", 1, "n") == b"1"
    assert replica.call("FCALL", "bump", 1, "n").code == "READONLY"
    assert replica.call("EVALSHA", sha(script), 0).code == "READONLY"
    assert "set_repl" in primary.log()

    primary.call("SCRIPT", "FLUSH")
    primary.call("FUNCTION", "DELETE", "lib")
    settle(primary, replica)
    assert replica.call("SCRIPT", "EXISTS", sha(script)) == [0]
    assert replica.call("FUNCTION", "LIST") == []
    assert "CRITICAL" not in replica.log()
    assert primary.info("stats")["sync_full"] == 1


def test_a_script_run_on_a_replica_leaves_its_offset_alone(lab):
    primary = lab.node(*COPY_AT_ONCE, "--repl-ping-replica-period", "3600")
    replica = lab.replica(primary)
    settle(primary, replica)
    assert replica.call("EVAL_RO", "return 1", 0) == 1
    assert replica.call("SCRIPT", "FLUSH") == OK
    assert replica.info("replication")["master_repl_offset"] == primary.info("replication")["master_repl_offset"]


def test_functions_arrive_from_a_stock_primary(lab, peer):
    peer.call("CONFIG", "SET", "repl-diskless-sync-delay", 0)
    peer.call("FUNCTION", "LOAD", LIBRARY)
    replica = lab.replica(peer)
    peer.call("FCALL", "bump", 1, "n")
    eventually(lambda: replica.call("FCALL_RO", "peek", 1, "n") == b"1")


@pytest.mark.parametrize(
    ("flags", "command"),
    [((), "SAVE"), (("--appendonly", "yes"), "PING"), (("--appendonly", "yes", "--aof-use-rdb-preamble", "no"), "BGREWRITEAOF")],
    ids=["rdb", "aof", "rewritten aof"],
)
def test_functions_survive_a_restart(lab, flags, command):
    node = lab.node("--appendfsync", "always", *flags)
    node.call("FUNCTION", "LOAD", LIBRARY)
    node.call("FCALL", "bump", 1, "n")
    node.call(command)
    wait_for_children(node)
    node.restart()
    assert node.call("FCALL", "bump", 1, "n") == 2


def test_what_the_cache_gains_and_loses_during_a_pause_reaches_the_replicas_after_it(lab):
    primary = lab.node("--repl-diskless-sync-delay", 0)
    replica = lab.replica(primary)
    old = primary.call("SCRIPT", "LOAD", "return 1")
    eventually(lambda: replica.call("SCRIPT", "EXISTS", old) == [1])
    primary.call("CLIENT", "PAUSE", 600_000, "WRITE")
    offset = primary.info("replication")["master_repl_offset"]
    flushed, _, kept = primary.pipeline([("SCRIPT", "LOAD", "return 2"), ("SCRIPT", "FLUSH"), ("SCRIPT", "LOAD", "return 3")])
    assert primary.info("replication")["master_repl_offset"] == offset
    primary.call("CLIENT", "UNPAUSE")
    eventually(lambda: replica.call("SCRIPT", "EXISTS", old, flushed, kept) == [0, 0, 1])
