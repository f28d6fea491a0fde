"""Busy is not dead, but stuck is."""

import socket
import time

import pytest

from e2e.failover.support import outcome, wait_whole
from e2e.sentinel.support import fields
from e2e.stress.support import OK, SlowLink, events, run_for
from harness import eventually

DOWN_AFTER = 0.7


@pytest.fixture
def silent_port():
    """A server that lets MIGRATE connect, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def test_long_commands_and_a_fork_cause_no_failover_and_drop_no_replica(lab, silent_port):
    fleet = lab.fleet(sentinels=1)
    primary, _ = fleet.create_group("g", 2, down_after_ms=int(DOWN_AFTER * 1000), min_in_sync=2)
    with primary.raw() as client:
        for first in range(0, 100_000, 10_000):
            client.call("SADD", "set", *(f"m{number}" for number in range(first, first + 10_000)))
            client.call("MSET", *(number // 2 for number in range(2 * first, 2 * first + 20_000)))
        assert client.call("BGSAVE").text == "Background saving started"
        assert run_for(client, 2 * DOWN_AFTER, "KEYS", "s*t") == [b"set"]
        # The replica is silent while it repeats this one, which only the primary's own delay excuses.
        assert run_for(client, 5 * DOWN_AFTER, "SUNIONSTORE", "copy", "set", "set") == 100_000
        assert client.call("MIGRATE", *silent_port.getsockname(), "1", 0, int(2000 * DOWN_AFTER)).code == "IOERR"
        assert client.call("SET", "k", "v") == OK
    assert events(fleet, "failover") == events(fleet, "replica_out_of_sync") == []
    assert len(events(fleet, "replica_in_sync")) == 1


def test_a_long_script_causes_no_failover(lab):
    fleet = lab.fleet(sentinels=1)
    flags = ("--busy-reply-threshold", 100)
    primary, replica = fleet.create_group("g", 2, flags, down_after_ms=int(DOWN_AFTER * 1000), min_in_sync=2)
    script = "local last = os.clock() + ARGV[1] while os.clock() < last do end return redis.call('SET', 'k', 'v')"
    with primary.raw() as client:
        client.send("EVAL", script, 0, 4 * DOWN_AFTER)
        eventually(lambda: "BUSY" in str(primary.call("PING")))
        assert client.read() == OK
    assert replica.call("GET", "k") == b"v"
    assert events(fleet, "failover") == events(fleet, "replica_out_of_sync") == []


def test_a_long_load_causes_no_failover(lab):
    source = lab.node("--repl-diskless-sync-delay", 0, "--rdbcompression", "no")
    source.call("MSET", *(word for number in range(1000) for word in (number, "v" * 1000)))
    fleet = lab.fleet(sentinels=1)
    primary, replica = (fleet.start_node() for _ in range(2))
    with SlowLink(source, rate=int(1_000_000 / (4 * DOWN_AFTER))) as link:
        settings = {"source": {"address": link.address}, "down_after_ms": int(DOWN_AFTER * 1000)}
        fleet.api.post("/groups", name="g", nodes=[primary.address, replica.address], **settings)
        eventually(lambda: primary.info("replication")["master_sync_in_progress"])
        eventually(lambda: replica.call("DBSIZE") == 1000)
    assert events(fleet, "failover") == []
    assert "+sdown" not in fleet.sentinels[0].log()


@pytest.mark.parametrize("cause", ["script", "system call"])
def test_a_stuck_primary_is_replaced_after_its_own_time_and_returns_as_a_replica(lab, silent_port, cause):
    fleet = lab.fleet(sentinels=1)
    old, _ = fleet.create_group("g", 2, node_flags=("--busy-reply-threshold", 100), down_after_ms=500)
    with old.raw() as client:
        assert client.call("SET", "k", "v") == client.call("CONFIG", "SET", "stuck-timeout", 1000) == OK
        began = time.monotonic()
        if cause == "script":
            client.send("EVAL", "while true do end", 0)
        else:
            client.send("MIGRATE", *silent_port.getsockname(), "k", 0, 600_000)
        new = fleet.wait_new_primary("g", old, timeout=30)
        assert time.monotonic() - began > 1
        assert "its command thread has been stuck for" in str(fleet.api.get("/failovers"))
        assert new.call("APPEND", "k", "2") == 2

        old.call("SCRIPT", "KILL") if cause == "script" else silent_port.close()
        assert outcome(client) is None
    wait_whole(fleet)
    assert old.call("GET", "k") == b"v2"


def test_a_stuck_node_with_no_replica_is_down_only_until_it_is_free(lab, silent_port):
    fleet = lab.fleet(sentinels=1)
    (node,) = fleet.create_group("g", 1, node_flags=("--stuck-timeout", 250), down_after_ms=300)

    def is_down():
        return "s_down" in fields(fleet.sentinels[0].call("SENTINEL", "MASTER", "g"))["flags"]

    with node.raw() as client:
        assert client.call("SET", "k", "v") == OK
        client.send("MIGRATE", *silent_port.getsockname(), "k", 0, 600_000)
        eventually(is_down)
        silent_port.close()
        assert client.read().code == "IOERR"
        eventually(lambda: not is_down())
        assert client.call("GET", "k") == b"v"
