"""Scripts, functions and their effects reach replicas and survive restarts."""

import hashlib

import pytest

from harness import Status, eventually

LIBRARY = """#!lua name=lib
redis.register_function{function_name='peek', callback=function(k) return redis.call('GET', k[1]) end, flags={'no-writes'}}
redis.register_function('bump', function(keys) return redis.call('INCR', keys[1]) end)
"""
PROMPT = ("--repl-diskless-sync-delay", "0")


def sha(script):
    return hashlib.sha1(script.encode()).hexdigest()


def follow(lab, kind, primary):
    flags = ("--replicaof", primary.host, str(primary.port))
    replica = lab.node(*flags) if kind == "redoubt" else lab.peer(kind, *flags)
    eventually(lambda: replica.info("replication")["master_link_status"] == "up")
    return replica


def settle(primary, replica):
    marker = primary.call("INCR", "marker")
    eventually(lambda: replica.call("GET", "marker") == b"%d" % marker)


def test_a_promoted_replica_knows_every_script(lab):
    primary = lab.node(*PROMPT)
    scripts = [f"return {number}" for number in range(4)]
    primary.call("SCRIPT", "LOAD", scripts[0])
    primary.call("EVAL", scripts[1], 0)
    replica = follow(lab, "redoubt", primary)
    primary.call("SCRIPT", "LOAD", scripts[2])
    primary.call("EVAL_RO", scripts[3], 0)
    settle(primary, replica)
    replica.call("REPLICAOF", "NO", "ONE")
    assert [replica.call("EVALSHA", sha(script), 0) for script in scripts] == [0, 1, 2, 3]


@pytest.mark.parametrize("kind", ["redoubt", "redis", "valkey"])
def test_replicas_get_effects_scripts_and_functions(lab, kind):
    primary = lab.node(*PROMPT)
    primary.call("SCRIPT", "LOAD", "return 'in the copy'")
    primary.call("FUNCTION", "LOAD", LIBRARY)
    replica = follow(lab, kind, primary)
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
    primary = lab.node(*PROMPT, "--repl-ping-replica-period", "3600")
    replica = follow(lab, "redoubt", primary)
    settle(primary, replica)
    assert replica.call("EVAL_RO", "return 1", 0) == 1
    assert replica.call("SCRIPT", "FLUSH") == Status("OK")
    assert replica.info("replication")["master_repl_offset"] == primary.info("replication")["master_repl_offset"]


def test_functions_arrive_from_a_stock_primary(lab, peer):
    peer.call("CONFIG", "SET", "repl-diskless-sync-delay", 0)
    peer.call("FUNCTION", "LOAD", LIBRARY)
    replica = follow(lab, "redoubt", peer)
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
    eventually(lambda: node.info("persistence")["aof_rewrite_in_progress"] == 0)
    node.kill()
    node.restart()
    assert node.call("FCALL", "bump", 1, "n") == 2
