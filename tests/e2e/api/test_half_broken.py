"""What an operator and a load balancer are told of a primary that is silent, or alive but unable to serve."""

import re

from e2e.cli.support import environment, run_cli
from e2e.persistence.support import last_increment, limit_file_size
from harness import OK, eventually

AOF = ["--appendonly", "yes"]
ALWAYS = [*AOF, "--appendfsync", "always"]
PATIENT = {"down_after_ms": 10_000}


def redoubt(fleet, *words, status=0):
    return run_cli(environment(fleet), *words, status=status).stdout


def findings(fleet, code):
    return [each for each in fleet.api.get("/health")["findings"] if each["code"] == code]


def wait_check(fleet, node, answer):
    def answered():
        reply = fleet.api.request("GET", f"/healthz/primary/{node.address}", base="")
        assert (reply.status, reply.body.decode()) == (200 if answer == "ok" else 503, answer + "\n")
        return True

    eventually(answered)


def fill_disk(node):
    assert node.call("SET", "before", 1) == OK
    eventually(lambda: b"before" in last_increment(node).read_bytes())
    limit_file_size(node, last_increment(node).stat().st_size)
    with node.raw() as writer:
        writer.send("SET", "during", 1)
        eventually(lambda: node.info("persistence")["aof_last_write_status"] == "err")


def test_a_frozen_primary_is_explained_with_its_timeout(fleet):
    old = fleet.create_group("g", 3)[0]
    old.freeze()
    fleet.wait_new_primary("g", old)
    failover = fleet.api.get("/failovers")["items"][0]
    length, reason = failover["timeout"]["length_ms"], failover["timeout"]["reason"]
    assert 0 < length <= fleet.group("g")["down_after_ms"] and reason and failover["cause"] is None
    assert f"Timeout: {length} ms; {reason}." in redoubt(fleet, "explain", "g")
    wait_check(fleet, old, "not the primary")
    eventually(lambda: findings(fleet, "node_down"))
    assert findings(fleet, "link_broken") == []


def test_a_primary_with_a_full_disk_is_replaced_explained_and_still_named(fleet):
    old = fleet.create_group("g", 3, AOF, **PATIENT)[0]
    fill_disk(old)
    new = fleet.wait_new_primary("g", old)
    failover = fleet.api.get("/failovers")["items"][0]
    assert "disk" in failover["cause"] and failover["timeout"] is None and failover["kind"] == "failover"
    assert f"Cause: the old primary still answered, but {failover['cause']}." in redoubt(fleet, "explain", "g")
    assert failover["cause"] in eventually(lambda: findings(fleet, "recent_failover"))[0]["detail"]
    (fault,) = eventually(lambda: findings(fleet, "disk_failing"))
    assert old.address in fault["summary"] and fault["failover"] == failover["id"]
    wait_check(fleet, new, "ok")


def test_a_primary_with_a_full_disk_and_no_successor_fails_its_check_until_there_is_room(fleet):
    primary, replica = fleet.create_group("g", 2, AOF, **PATIENT)
    fleet.api.patch(f"/nodes/{replica.address}", priority=0)
    wait_check(fleet, primary, "ok")
    fill_disk(primary)
    wait_check(fleet, primary, "its disk fails")
    why = f"No replica is fit to take over: {replica.address} (its priority is 0)."
    eventually(lambda: why in redoubt(fleet, "doctor", status=5))
    assert why in redoubt(fleet, "explain", "g")
    metrics = fleet.api.request("GET", "/metrics", base="").body.decode()
    assert f'redoubt_node_disk_fault{{group="g",node="{primary.address}"}} 1' in metrics
    limit_file_size(primary, None)
    wait_check(fleet, primary, "ok")
    eventually(lambda: findings(fleet, "disk_failing") == [])


def test_a_primary_whose_disk_hangs_fails_its_check_and_is_named(fleet, faulty_disk):
    fleet.env |= faulty_disk
    (primary,) = fleet.create_group("g", 1, ALWAYS)
    (primary.dir / "stall").touch()
    with primary.raw() as writer:
        writer.send("SET", "a", 1)
        wait_check(fleet, primary, "its disk hangs")
        assert "no replica to take over" in eventually(lambda: findings(fleet, "disk_hung"))[0]["detail"]
        (primary.dir / "stall").unlink()
        assert writer.read() == OK
    wait_check(fleet, primary, "ok")


def test_a_primary_whose_disk_hangs_is_still_named_once_replaced(fleet, faulty_disk):
    fleet.env |= faulty_disk
    old = fleet.create_group("g", 3, ALWAYS, down_after_ms=2000)[0]
    (old.dir / "stall").touch()
    with old.raw() as writer:
        writer.send("SET", "a", 1)
        wait_check(fleet, fleet.wait_new_primary("g", old), "ok")
    assert "hung" in fleet.api.get("/failovers")["items"][0]["cause"]
    eventually(lambda: [old.address in each["summary"] for each in findings(fleet, "disk_hung")] == [True])
    (old.dir / "stall").unlink()
    eventually(lambda: findings(fleet, "disk_hung") == [])


def test_a_primary_with_too_few_in_sync_fails_its_check_and_the_drop_is_explained(fleet):
    primary, replica = fleet.create_group("g", 2, min_in_sync=2, **PATIENT)
    replica.kill()
    wait_check(fleet, primary, "too few nodes in sync")
    story = redoubt(fleet, "explain", "g")
    assert "no failover" in story and re.search(rf"{replica.address} is no longer in sync: \w+", story)
    replica.start()
    wait_check(fleet, primary, "ok")


def test_without_sentinels_a_check_follows_the_primarys_own_word(fleet):
    groups = {mode: fleet.create_group(mode, 2, durability=mode, down_after_ms=2000) for mode in ("sync", "async")}
    for sentinel in fleet.sentinels:
        sentinel.kill()
    eventually(lambda: fleet.api.get("/topology")["stale"])
    for primary, replica in groups.values():
        wait_check(fleet, primary, "ok")
        replica.kill()
    wait_check(fleet, groups["sync"][0], "not confirmed by its replicas")
    wait_check(fleet, groups["async"][0], "it has fenced itself")
