"""A stock server's promotion is announced only if it happens."""

import time

import pytest

from e2e.sentinel.support import primary_port, replicas_of
from e2e.sentinel.test_stock_servers import losing_no_write, start_servers, wait_for_replicas
from harness import OK, eventually

# As Redis's manual gives them to Sentinel's user.
RIGHTS = (
    "allchannels +multi +slaveof +ping +exec +subscribe +config|rewrite +role +publish +info +client|setname "
    "+client|kill +script|kill"
).split()


def supervise(lab, fleet, *rights, kind="redis", replicas=1, down_after=2000):
    servers = start_servers(lab, kind, "--user", "sentinel", "on", ">pass", *(rights or ["+@all"]), replicas=replicas)
    sentinel = fleet.sentinels[0]
    assert sentinel.call("SENTINEL", "MONITOR", "g", servers[0].host, servers[0].port, 2) == OK
    settings = ("auth-user", "sentinel", "auth-pass", "pass", "down-after-milliseconds", down_after)
    assert sentinel.call("SENTINEL", "SET", "g", *settings) == OK
    for server in servers:
        eventually(lambda: server.call("CLIENT", "LIST").count(b"user=sentinel") >= 3)
    wait_for_replicas(fleet.sentinels, replicas)
    return servers


def findings(fleet):
    return {finding["code"]: finding for finding in fleet.api.get("/health")["findings"]}


def announced(fleet):
    return any("+switch-master" in sentinel.log() for sentinel in fleet.sentinels)


@pytest.mark.parametrize("kind", ["redis", "valkey", "debian"])
def test_the_rights_in_rediss_manual_are_enough(lab, fleet, kind):
    first, second = supervise(lab, fleet, *RIGHTS, kind=kind)
    with losing_no_write(fleet.sentinel_addresses):
        fleet.api.wait_job(fleet.api.post("/groups/g/switchover"))
        assert second.call("SET", "k", 1) == OK
    eventually(lambda: first.call("GET", "k") == b"1")
    wait_for_replicas(fleet.sentinels, 1)
    second.kill()
    eventually(lambda: first.call("SET", "k", 2) == OK)
    eventually(lambda: primary_port(fleet.sentinels[0]) == first.port)


def test_a_primary_that_could_not_be_paused_resumes_after_an_abort(lab, fleet):
    primary, replica = supervise(lab, fleet, *RIGHTS)
    fleet.api.patch("/groups/g", maintenance=True)
    replica.call("CLIENT", "PAUSE", 600000, "WRITE")
    primary.call("SET", "k", 1)
    fleet.api.wait_job(fleet.api.post("/groups/g/switchover", timeout_ms=1500), "failed")
    assert "cmdstat_slaveof" in primary.info("commandstats")
    eventually(lambda: primary.call("INCR", "k") == 2)
    assert primary_port(fleet.sentinels[0]) == primary.port and not announced(fleet)


def test_servers_that_nothing_would_keep_from_writing_are_not_switched_over(lab, fleet):
    primary, _ = supervise(lab, fleet, *RIGHTS)
    primary.call("CONFIG", "SET", "replica-read-only", "no")
    assert "CLIENT PAUSE" in fleet.api.wait_job(fleet.api.post("/groups/g/switchover"), "failed")["error"]
    eventually(lambda: primary.info()["role"] == "master")


def test_too_few_rights_block_every_promotion_and_say_so(lab, fleet):
    primary, replica = supervise(lab, fleet, "+@all", "-slaveof", "-replicaof")
    eventually(lambda: "replica_not_promotable" in findings(fleet))
    assert "SLAVEOF" in fleet.sentinels[1].call("SENTINEL", "FAILOVER", "g").text
    for path, body in [("switchover", {}), ("switchover", {"to": replica.address}), ("promote", {"to": replica.address})]:
        reply = fleet.api.request("POST", f"/groups/g/{path}", body)
        assert reply.status == 409 and "SLAVEOF" in reply.json["detail"]
    assert primary.call("SET", "k", 1) == OK

    primary.kill()
    eventually(lambda: "SLAVEOF" in str(findings(fleet).get("primary_down")))
    assert fleet.group("g")["epoch"] == 1 and not announced(fleet)
    replica.call("ACL", "SETUSER", "sentinel", "+replicaof")
    eventually(lambda: announced(fleet))
    assert replica.call("SET", "k", 2) == OK


def test_rights_that_were_taken_away_are_noticed_in_time(lab, fleet):
    primary, barred, other = supervise(lab, fleet, replicas=2)
    barred.call("CONFIG", "SET", "replica-priority", 1)
    eventually(lambda: replicas_of(fleet.sentinels[0])[barred.port]["slave-priority"] == "1")
    barred.call("ACL", "SETUSER", "sentinel", "-slaveof", "-replicaof")
    job = fleet.api.wait_job(fleet.api.post("/groups/g/switchover", to=barred.address), "failed")
    assert "SLAVEOF" in job["error"] and primary.call("SET", "k", 1) == OK
    primary.kill()
    eventually(lambda: other.call("SET", "k", 2) == OK)
    assert fleet.group("g")["epoch"] == 2


@pytest.mark.parametrize("how", ["switchover", "promote"])
def test_a_change_that_is_asked_for_during_maintenance_is_carried_out(lab, fleet, how):
    old, new, other = supervise(lab, fleet, replicas=2)
    fleet.api.patch("/groups/g", maintenance=True)
    fleet.api.post(f"/groups/g/{how}", to=new.address)
    eventually(lambda: new.call("SET", "k", 1) == OK)
    for server in (old, other):
        eventually(lambda: server.info().get("master_port") == new.port and server.call("GET", "k") == b"1")


def test_a_replica_that_was_frozen_for_long_is_promoted_only_by_force(lab, fleet):
    primary, replica = supervise(lab, fleet, down_after=300)
    replica.freeze()
    frozen_at = time.monotonic()
    # More than the sockets can hold for it.
    primary.pipeline([("SET", f"key:{number}", "x" * 1_000_000) for number in range(40)])
    eventually(lambda: time.monotonic() - frozen_at > 4.5)
    primary.kill()
    replica.thaw()
    eventually(lambda: any("cannot fail over" in sentinel.log() for sentinel in fleet.sentinels))
    eventually(lambda: "s_down" not in replicas_of(fleet.sentinels[0])[replica.port]["flags"])
    assert fleet.sentinels[0].call("SENTINEL", "FAILOVER", "g").code == "NOGOODSLAVE"
    assert (fleet.group("g")["epoch"], replica.info()["role"]) == (1, "slave")
    fleet.api.post("/groups/g/promote", to=replica.address)
    eventually(lambda: replica.call("SET", "k", 1) == OK)
