import json
from contextlib import ExitStack
from pathlib import Path

import pytest

from e2e.recovery.support import findings
from e2e.sentinel.support import (
    TRUST_LOOPBACK,
    Link,
    fields,
    primary_port,
    replicas_of,
    start_sentinel,
    voters_of,
    wait_for_majority,
)
from harness import OK, Error, eventually
from harness.disk import DiskFault, bad_disk


def explanations(fleet, kind):
    link = Link(fleet.sentinels[-1], fleet.env["REDOUBT_FLEET_SECRET"])
    link.send("Watch")
    history = link.next("TopologyUpdate")["patch"]["changed"]["history"]
    return [event["explanation"] for event in history if event["kind"] == kind]


def test_a_failover_and_a_blocked_one_are_explained(fleet):
    first, barred, heir = fleet.create_group("g", down_after_ms=20_000, min_in_sync=1)
    fleet.api.patch(f"/nodes/{barred.address}", priority=0)
    first.kill()
    assert fleet.wait_new_primary("g", first) is heir
    (why,) = eventually(lambda: [each for each in explanations(fleet, "failover") if len(each["steps"]) == 5])
    assert [step["name"] for step in why["steps"]] == ["suspected", "quorum", "proposed", "committed", "serving"]
    assert len(why["suspicions"]) >= 2 and "refuses" in why["suspicions"][0]["reason"]
    assert [each["chosen"] for each in why["candidates"]] == [False, False, True]
    assert why["candidates"][1]["reason"] == "its priority is 0"

    heir.kill()
    (why,) = eventually(lambda: explanations(fleet, "failover_blocked"))
    assert "force" in why["advice"]
    fleet.api.patch(f"/nodes/{barred.address}", priority=1)
    assert fleet.wait_new_primary("g", heir) is barred


def test_maintenance_holds_a_failover_until_it_ends(fleet):
    nodes = fleet.create_group("g", down_after_ms=20_000)
    assert fleet.sentinels[1].call("SENTINEL", "SET", "g", "maintenance", "yes") == OK
    nodes[0].kill()
    eventually(lambda: explanations(fleet, "failover_blocked"))
    assert primary_port(fleet.sentinels[0]) == nodes[0].port
    assert fleet.sentinels[1].call("SENTINEL", "SET", "g", "maintenance", "no") == OK
    fleet.wait_new_primary("g", nodes[0])


def test_an_overdue_switchover_is_removed_and_the_primary_resumes(fleet):
    primary, target = fleet.create_group("g", 2, down_after_ms=20_000, durability="async")
    target_id = next(node["id"] for node in fleet.group("g")["nodes"] if node["address"] == target.address)
    target.freeze()
    link = Link(fleet.sentinels[0], fleet.env["REDOUBT_FLEET_SECRET"])
    assert "refusal" not in link.propose("BeginSwitchover", group="g", to=target_id, timeout=200)
    fleet.sentinels[0].kill()
    fleet.sentinels[1].wait_for_log("had not caught up after 200 ms")
    assert primary.call("SET", "key", "value") == OK


def test_a_node_that_comes_back_blank_takes_its_old_place(fleet):
    primary, replica = fleet.create_group("g", 2)
    primary.call("SET", "key", "value")
    replica.kill()
    for file in replica.dir.iterdir():
        file.unlink()
    replica.start()
    fleet.sentinels[0].wait_for_log("came back blank")
    eventually(lambda: replica.call("GET", "key") == b"value")


def test_a_lone_sentinel_names_only_a_primary_that_vouches_for_itself(fleet):
    primary = fleet.create_group("g", down_after_ms=2000)[0]
    lone = fleet.sentinels[2]
    eventually(lambda: all(replica["in-sync"] == "1" for replica in replicas_of(lone).values()))
    for sentinel in fleet.sentinels:
        sentinel.kill()
    lone.start()
    assert eventually(lambda: primary_port(lone)) == primary.port
    assert lone.call("SENTINEL", "CKQUORUM", "g").code == "NOQUORUM"
    assert lone.call("SENTINEL", "SET", "g", "quorum", 1).code == "NOQUORUM"
    for replica in fleet.nodes[1:]:
        replica.kill()
    eventually(lambda: isinstance(lone.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "g"), Error))
    # Predis asks the next sentinel only after this code.
    assert lone.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "g").code == "IDONTKNOW"
    assert "s_down" in fields(lone.call("SENTINEL", "MASTERS")[0])["flags"]


def test_a_lost_majority_is_recovered_by_force_even_by_a_sentinel_that_missed_a_failover(lab):
    fleet = lab.fleet(sentinel_flags=TRUST_LOOPBACK)
    nodes = fleet.create_group("g", down_after_ms=20_000, min_in_sync=1)
    survivor = fleet.sentinels[2]
    assert "can be reached" in survivor.call("SENTINEL", "VOTER", "RECOVER", "FORCE").text
    eventually(lambda: primary_port(survivor))
    survivor.kill()
    nodes[0].kill()
    second = eventually(lambda: fleet.wait_new_primary("g", nodes[0]))
    assert second.call("SET", "key", "after the failover") == OK
    for sentinel in fleet.sentinels[:2]:
        sentinel.kill()
    survivor.start()
    eventually(lambda: replicas_of(survivor)[second.port]["role-reported"] == "master")
    assert survivor.call("SENTINEL", "VOTER", "RECOVER", "FORCE") == OK
    assert primary_port(survivor) == second.port

    newcomer = start_sentinel(lab, "--peers", survivor.address, env=fleet.env)
    assert survivor.call("SENTINEL", "VOTER", "ADD", newcomer.host, newcomer.port) == OK
    for sentinel in fleet.sentinels[:2]:
        sentinel.start()
    for sentinel in fleet.sentinels:
        eventually(lambda: [voter["address"] for voter in voters_of(sentinel)] == [survivor.address, newcomer.address])
    eventually(lambda: [replica["in-sync"] for replica in replicas_of(survivor).values()].count("1") == 1)
    second.kill()
    third = eventually(lambda: fleet.wait_new_primary("g", second))
    assert third.call("GET", "key") == b"after the failover"


def test_a_change_of_voters_that_would_strand_the_quorum_is_refused(lab):
    fleet = lab.fleet(sentinel_flags=TRUST_LOOPBACK)
    first, _, last = fleet.sentinels
    alive, dead = (sentinel.call("SENTINEL", "MYID") for sentinel in (first, last))
    eventually(lambda: len(voters_of(first)) == 3)
    last.kill()
    eventually(lambda: "down" in [voter["state"] for voter in voters_of(first)])
    assert "too few" in first.call("SENTINEL", "VOTER", "REMOVE", alive).text
    assert first.call("SENTINEL", "VOTER", "REMOVE", dead) == OK
    assert len(voters_of(first)) == 2


@pytest.mark.parametrize("call", ["fdatasync", "getaddrinfo"])
def test_failover_goes_on_while_the_first_sentinels_disk_or_name_lookup_hangs(lab, preloading, call):
    fleet = lab.fleet()
    stuck = fleet.sentinels[0]
    stuck.env |= preloading(Path(__file__).with_name("hang.c"))
    stuck.restart()
    nodes = fleet.create_group("g", down_after_ms=20_000)
    (stuck.dir / call).touch()
    named = fleet.start_node()
    assert fleet.sentinels[1].call("SENTINEL", "MONITOR", "named", "localhost", named.port, 2) == OK
    nodes[0].kill()
    successor = fleet.wait_new_primary("g", nodes[0])
    eventually(lambda: successor.call("SET", "key", "value") == OK)
    eventually(lambda: primary_port(stuck) == successor.port)
    if call == "getaddrinfo":
        assert "disconnected" in fields(stuck.call("SENTINEL", "MASTER", "named"))["flags"]
    else:
        assert b'"epoch":2' not in (stuck.dir / "sentinel.state").read_bytes()


def restart_with(fleet, env):
    for sentinel in fleet.sentinels:
        sentinel.env |= env
        sentinel.restart()
    wait_for_majority(fleet.sentinels)
    link = Link(fleet.sentinels[0], fleet.env["REDOUBT_FLEET_SECRET"])
    eventually(lambda: "refusal" not in link.write("key", "before"))
    return link


def test_failover_goes_on_while_every_sync_of_the_other_keys_hangs(lab, preloading):
    fleet = lab.fleet()
    primary, *_ = fleet.create_group("g", down_after_ms=20_000)
    link = restart_with(fleet, preloading(Path(__file__).with_name("hang.c")))
    for sentinel in fleet.sentinels:
        (sentinel.dir / "keys").touch()
    pages = 50
    for number in range(pages):
        link.send("WriteKey", name=f"pages/test/{number}", value="x" * 65_536)
    primary.kill()
    eventually(lambda: primary_port(fleet.sentinels[1]) != primary.port)
    assert {link.next("Outcome")["refusal"]["kind"] for _ in range(pages)} == {"unavailable"}
    for sentinel in fleet.sentinels:
        (sentinel.dir / "keys").unlink()
    eventually(lambda: "refusal" not in link.write("key", "after"))


def test_full_disks_refuse_keys_and_failover_goes_on(lab, faulty_disk):
    fleet = lab.fleet()
    primary, *_ = fleet.create_group("g", down_after_ms=20_000)
    link = restart_with(fleet, faulty_disk)
    with ExitStack() as faults:
        for sentinel in fleet.sentinels:
            faults.enter_context(bad_disk(sentinel, DiskFault.FULL))
        for _ in range(20):
            assert "No space left" in link.write("key", "x" * 65_536)["refusal"]["reason"]
        assert link.read("key")["key"]["value"] == "before"
        eventually(lambda: len(findings(fleet, "sentinel_keys_unwritable")) == 3)
        primary.kill()
        fleet.wait_new_primary("g", primary)
    eventually(lambda: "refusal" not in link.write("key", "after"))
    eventually(lambda: findings(fleet, "sentinel_keys_unwritable") == [])
    assert all(sentinel.running for sentinel in fleet.sentinels)


def test_a_call_that_could_not_be_audited_is_stored_after_the_daemon_restarts(lab, faulty_disk):
    fleet = lab.fleet()
    fleet.create_group("g", 1, down_after_ms=20_000)
    restart_with(fleet, faulty_disk)
    eventually(lambda: fleet.api.patch("/groups/g", down_after_ms=21_000))
    with ExitStack() as faults:
        for sentinel in fleet.sentinels:
            faults.enter_context(bad_disk(sentinel, DiskFault.FULL))
        fleet.api.patch("/groups/g", down_after_ms=22_000)
        eventually(lambda: "22000" in (fleet.clusterd.dir / "audit-unstored.json").read_text())
        fleet.clusterd.kill()
    fleet.clusterd.start()
    eventually(lambda: sum("22000" in entry["request"] for entry in fleet.api.get("/audit")["items"]) == 1)
    eventually(lambda: (fleet.clusterd.dir / "audit-unstored.json").read_text() == "[]")


def test_the_audit_log_says_that_it_lacks_calls_which_could_not_wait(lab, faulty_disk):
    fleet = lab.fleet()
    fleet.create_group("g", 1, down_after_ms=20_000)
    restart_with(fleet, faulty_disk)
    eventually(lambda: fleet.api.patch("/groups/g", down_after_ms=21_000))
    assert fleet.api.get("/audit")["dropped_until"] is None
    waiting = fleet.clusterd.dir / "audit-unstored.json"
    with ExitStack() as faults:
        for sentinel in fleet.sentinels:
            faults.enter_context(bad_disk(sentinel, DiskFault.FULL))
        fleet.api.patch("/groups/g", down_after_ms=22_000)
        call = eventually(lambda: json.loads(waiting.read_text()))[-1]
        fleet.clusterd.kill()
        waiting.write_text(json.dumps([call | {"nonce": str(index)} for index in range(1001)]))
        fleet.clusterd.start()
        eventually(lambda: len(json.loads(waiting.read_text())) <= 1000)
    eventually(lambda: fleet.api.get("/audit")["dropped_until"])


def test_health_names_an_idle_sentinel_whose_disk_hangs(lab, preloading):
    fleet = lab.fleet()
    stuck = fleet.sentinels[1]
    stuck.env |= preloading(Path(__file__).with_name("hang.c"))
    stuck.restart()
    (stuck.dir / "fdatasync").touch()
    eventually(lambda: any(stuck.address in each["summary"] for each in findings(fleet, "sentinel_disk_slow")))
    metrics = fleet.api.request("GET", "/metrics", base="").body.decode()
    metric = f'redoubt_sentinel_slowest_sync_seconds{{sentinel="{stuck.address}"}} '
    assert float(metrics.split(metric)[1].split()[0]) >= 0.2
