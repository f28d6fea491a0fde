"""The records of sessions, in the stream and in files, do no harm to a server that knows nothing of them."""

import subprocess

import pytest

from e2e.differential.contents import differences, read_contents
from e2e.failover.support import switch_over, wait_whole
from e2e.persistence.support import rewrite, started_from
from e2e.persistence.test_stock_files import FORMS
from e2e.upgrade.test_rolling import fleet as old_fleet  # noqa: F401
from harness import COPY_AT_ONCE, Error, peer_program

WRITES = [
    ("INCR", "count"),
    ("GET", "count"),
    ("SET", "text", b"\x00\r\n", "EX", 10_000),
    ("SADD", "set", "a", "b", "c"),
    ("SPOP", "set"),
    ("MULTI",),
    ("RPUSH", "list", "a", b"b\r\n" * 100),
    ("INCR", "count"),
    ("EXEC",),
    ("BLMOVE", "list", "moved", "RIGHT", "LEFT", 0),
    ("EVAL", "redis.call('HINCRBY', KEYS[1], 'n', 1) return redis.call('INCR', KEYS[2])", 2, "hash", "count"),
    ("PUBLISH", "news", "text"),
    ("SELECT", 1),
    ("XADD", "stream", "*", "field", "value"),
    ("SELECT", 0),
]


def write(connection):
    assert [reply for reply in connection.pipeline(WRITES) if isinstance(reply, Error)] == []


def assert_follows(primary, proxy, start_replica):
    """One session reaches the replica in its full copy, and another opens and ends in the stream."""
    with proxy.raw() as early:
        write(early)
        replica = start_replica()
        with proxy.raw() as late:
            write(late)
            assert primary.info("clients")["proxy_sessions"] == 2
        primary.wait_until(lambda: primary.info("clients")["proxy_sessions"] == 1, "to end a session")
        write(early)
        early.call("SET", "last", "write")
    replica.wait_until(lambda: replica.call("GET", "last") == b"write", "to catch up")
    assert replica.call("GET", "count") == b"9"
    assert not differences(read_contents(replica), read_contents(primary))
    assert primary.info("stats")["sync_full"] == 1, "a second full copy would hide a broken stream"
    return replica


@pytest.mark.parametrize("kind", ["redis", "valkey"])
def test_a_stock_replica_takes_the_proxys_writes(lab, fleet, kind):
    (primary,) = fleet.create_group("g", 1, COPY_AT_ONCE)
    strict = ("--propagation-error-behavior", "panic")
    replica = assert_follows(primary, fleet.start_proxy("g"), lambda: lab.replica(primary, *strict, kind=kind))
    assert replica.info("stats")["unexpected_error_replies"] == 0


def test_a_member_of_release_0_1_0_takes_the_proxys_writes(old_fleet, monkeypatch):  # noqa: F811
    old, primary = old_fleet.create_group("g", 2, COPY_AT_ONCE, down_after_ms=30_000)
    for process in [*old_fleet.sentinels, primary, old_fleet.clusterd]:
        old_fleet.upgrade(process)
    monkeypatch.undo()
    wait_whole(old_fleet)
    switch_over(old_fleet)
    old.kill()

    def start_empty():
        old.start()
        return old

    assert_follows(primary, old_fleet.start_proxy("g"), start_empty)
    assert "proxy_sessions" not in old.info("clients"), "it is not of the old release"


@pytest.mark.parametrize("form", FORMS)
def test_redis_checks_and_loads_files_that_hold_sessions(lab, fleet, form):
    (node,) = fleet.create_group("g", 1, FORMS[form])
    with fleet.start_proxy("g").raw() as connection:
        write(connection)
        if form == "rdb":
            node.call("SAVE")
        else:
            rewrite(node)
            write(connection)
        wanted = read_contents(node)
        assert node.stop() == 0

    checker, name = ("rdb", "dump.rdb") if form == "rdb" else ("aof", "appendonlydir/appendonly.aof.manifest")
    files = [node.dir / name] if form == "rdb" else [*node.dir.glob("*/*.base.*"), *node.dir.glob("*/*.incr.*")]
    assert len(files) == (1 if form == "rdb" else 2) and all(b"rs:r" in file.read_bytes() for file in files)
    subprocess.run([peer_program("redis", f"redis-check-{checker}"), node.dir / name], check=True, capture_output=True)
    redis = started_from(node.dir, lab.peer("redis", *FORMS[form], start=False))
    assert not differences(read_contents(redis), wanted)
    assert redis.info("stats")["unexpected_error_replies"] == 0
