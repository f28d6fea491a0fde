"""A team that replaces only its sentinels."""

import contextlib
from pathlib import Path

import pytest
import redis

from e2e.sentinel.support import (
    events_until,
    primary_port,
    replicas_of,
    start_sentinel,
    start_sentinels,
    subscribe_to_all,
    write_config,
)
from harness import COPY_AT_ONCE, OK, Background, eventually


def start_servers(lab, kind, *flags, replicas=2):
    flags = [*COPY_AT_ONCE, *flags]
    primary = lab.peer(kind, *flags)
    return [primary] + [lab.peer(kind, *flags, "--replicaof", primary.host, primary.port) for _ in range(replicas)]


def monitoring(server, quorum=2, down_after=2000):
    monitor = f"sentinel monitor g {server.host} {server.port} {quorum}\n"
    return monitor + f"sentinel down-after-milliseconds g {down_after}\n"


def wait_for_replicas(sentinels, count):
    for sentinel in sentinels:
        eventually(lambda: [r["master-link-status"] for r in replicas_of(sentinel).values()].count("ok") == count)


@contextlib.contextmanager
def losing_no_write(sentinel_addresses):
    """A Sentinel client writes before, during and after the block. Every write that was acknowledged must be kept."""
    client = redis.Sentinel(sentinel_addresses).master_for("g", socket_timeout=30)
    acknowledged = []

    def write():
        with contextlib.suppress(redis.RedisError):
            client.sadd("written", len(acknowledged))
            acknowledged.append(len(acknowledged))

    with Background(write):
        eventually(lambda: len(acknowledged) > 50)
        yield
        so_far = len(acknowledged)
        eventually(lambda: len(acknowledged) > so_far + 50)
    assert {int(member) for member in client.smembers("written")} >= set(acknowledged)


@pytest.mark.parametrize("kind", ["redis", "valkey", "debian"])
def test_failover_rejoining_and_a_switchover_that_loses_nothing(lab, kind):
    servers = start_servers(lab, kind)
    sentinels = start_sentinels(lab, config_text=monitoring(servers[0]))
    wait_for_replicas(sentinels, 2)
    servers[0].kill()
    second = eventually(lambda: next((s for s in servers[1:] if s.info()["role"] == "master"), None))
    servers[0].start()
    eventually(lambda: second.info()["connected_slaves"] == 2)
    wait_for_replicas(sentinels, 2)

    with losing_no_write([(s.host, s.port) for s in sentinels]):
        assert sentinels[1].call("SENTINEL", "FAILOVER", "g") == OK
        eventually(lambda: second.info()["role"] == "slave")
    assert primary_port(sentinels[0]) != second.port


def test_a_switchover_does_not_promote_a_replica_that_has_just_frozen(lab):
    primary, replica = start_servers(lab, "redis", replicas=1)
    sentinel = start_sentinel(lab, config=write_config(lab, monitoring(primary, 1, down_after=10000)))
    wait_for_replicas([sentinel], 1)
    replica.freeze()
    assert sentinel.call("SENTINEL", "FAILOVER", "g") == OK
    sentinel.wait_for_log("the target had not caught up")
    assert primary_port(sentinel) == primary.port and primary.call("SET", "k", 1) == OK


def test_events_and_scripts_match_stock_sentinel(lab):
    primary, replica = start_servers(lab, "redis", replicas=1)
    script = write_config(lab, '#!/bin/sh\nprintf "%s|" "$@" "$REDOUBT_FLEET_SECRET" > "$0.$1"\n', "a script")
    script.chmod(0o755)
    text = monitoring(primary, 1) + f'sentinel notification-script g "{script}"\nsentinel client-reconfig-script g "{script}"'
    sentinel = start_sentinel(lab, config=write_config(lab, text))
    wait_for_replicas([sentinel], 1)
    with subscribe_to_all(sentinel) as subscriber:
        primary.kill()
        events = events_until(subscriber, "+switch-master")
        role_change = events_until(subscriber, "+role-change")[-1][1]
    assert role_change == f"master g 127.0.0.1 {replica.port} new reported role is master"
    old, new = f"127.0.0.1 {primary.port}", f"127.0.0.1 {replica.port}"
    master, slave = f"master g {old}", f"slave {replica.address} {new} @ g {old}"
    assert events == [
        ("+sdown", master),
        ("+odown", f"{master} #quorum 1/1"),
        ("+new-epoch", "2"),
        ("+try-failover", master),
        ("+elected-leader", master),
        ("+failover-state-select-slave", master),
        ("+selected-slave", slave),
        ("+failover-state-send-slaveof-noone", slave),
        ("+failover-state-wait-promotion", slave),
        ("+promoted-slave", slave),
        ("+failover-state-reconf-slaves", master),
        ("+failover-end", master),
        ("+switch-master", f"g {old} {new}"),
    ]
    calls = {"+switch-master": f"g {old} {new}||", "g": f"leader start {old} {new}  ".replace(" ", "|")}
    for first, rest in calls.items():
        eventually(lambda: script.with_name(f"a script.{first}").read_text() == f"{first}|{rest}")

    assert sentinel.call("SENTINEL", "RESET", "g") == 1
    assert replicas_of(sentinel) == {}
    assert sentinel.call("SENTINEL", "REMOVE", "g") == OK
    sentinel.restart()
    sentinel.wait_for_log("was removed: SENTINEL MONITOR brings it back")
    assert sentinel.call("SENTINEL", "MASTERS") == []


def test_the_files_that_stock_sentinels_wrote_work_as_they_are(lab):
    primary = start_servers(lab, "redis", "--requirepass", "pass", "--masterauth", "pass", replicas=1)[0]
    stock = [lab.peer_sentinel("redis", monitoring(primary) + "sentinel auth-pass g pass") for _ in range(2)]
    for sentinel in stock:
        eventually(lambda: len(sentinel.call("SENTINEL", "SENTINELS", "g")) == 1)
        sentinel.call("SENTINEL", "FLUSHCONFIG")
    for sentinel in stock:
        sentinel.kill()
    files = {sentinel.port: Path(sentinel.command[1]) for sentinel in stock}
    before = [file.read_bytes() for file in files.values()]
    ours = [start_sentinel(lab, port=port, config=file) for port, file in files.items()]
    wait_for_replicas(ours, 1)
    assert [primary_port(sentinel) for sentinel in ours] == [primary.port] * 2
    assert "sentinel myid" in ours[0].log()
    assert [file.read_bytes() for file in files.values()] == before


def test_a_file_that_names_a_replica_leads_to_its_primary(lab):
    primary, replica = start_servers(lab, "valkey", replicas=1)
    sentinel = start_sentinel(lab, config=write_config(lab, monitoring(replica, 1)))
    eventually(lambda: primary_port(sentinel) == primary.port)
    wait_for_replicas([sentinel], 1)
    assert primary.info()["role"] == "master"


def test_priority_zero_is_not_promoted_and_the_restarted_primary_resumes(lab):
    primary, replica = start_servers(lab, "redis", "--replica-priority", 0, replicas=1)
    sentinel = start_sentinel(lab, config=write_config(lab, monitoring(primary, 1)))
    wait_for_replicas([sentinel], 1)
    assert sentinel.call("SENTINEL", "FAILOVER", "g").code == "NOGOODSLAVE"
    primary.kill()
    sentinel.wait_for_log("-failover-abort-no-good-slave")
    primary.start()
    eventually(lambda: "status=ok" in sentinel.info()["master0"])
    assert (primary_port(sentinel), replica.info()["role"]) == (primary.port, "slave")
