"""What /resilience foretells is what a real loss does."""

import pytest

from e2e.cli.support import environment, run_cli
from e2e.zones.support import A, B, C, D, findings, fleet_with_sentinels_on, kill_host
from harness import OK, Error, eventually

# Only the kills may be taken for failures, however slow the machine.
PATIENT = {"down_after_ms": 20_000}


def forecast(fleet, machine):
    """By the name of each group that is affected: whether it fails over, stops writes and loses data."""
    (host,) = fleet.api.get(f"/resilience?host={machine.host}")["hosts"]
    return host, {each["name"]: (each["fails_over"], each["stops_writes"], each["loses_data"]) for each in host["groups"]}


def wait_healthy(fleet):
    eventually(lambda: all(group["state"] == "healthy" for group in fleet.api.get("/groups")["items"]))


def takes_a_write(node, patience=30):
    try:
        with node.raw(timeout=patience) as client:
            return client.call("SET", "after", 1) == OK
    except OSError:
        return False


def test_each_group_fares_as_foretold_while_the_quorum_holds(lab):
    fleet = fleet_with_sentinels_on(lab, A, B, C)
    groups = {
        "led": fleet.create_group("led", [A, B, C], **PATIENT),
        "follows": fleet.create_group("follows", [B, A, C], **PATIENT),
        "crowded": fleet.create_group("crowded", [A, A, B], **PATIENT),
        "cache": fleet.create_group("cache", [A, A, B], durability="async", **PATIENT),
        "paused": fleet.create_group("paused", [A, B], **PATIENT),
        "unanimous": fleet.create_group("unanimous", [A, B], quorum=3, **PATIENT),
        "alone": fleet.create_group("alone", [A], **PATIENT),
    }
    fleet.api.patch("/groups/paused", maintenance=True)
    expected = {
        "led": (True, False, False),
        "cache": (True, False, False),
        "crowded": (True, True, False),
        "paused": (False, True, False),
        "unanimous": (False, True, False),
        "alone": (False, True, True),
    }
    wait_healthy(fleet)
    eventually(lambda: forecast(fleet, A)[1] == expected)
    host = forecast(fleet, A)[0]
    assert (host["quorum_holds"], host["fail_over"], host["stop_writes"], host["lose_data"]) == (True, 3, 4, 1)
    told = run_cli(environment(fleet), "resilience").stdout
    assert "crowded: It would fail over, but stop taking writes: fewer nodes than its min_in_sync" in told

    kill_host(fleet, A)
    for name in ("led", "cache", "crowded"):
        fleet.wait_new_primary(name, groups[name][0])
    for name in ("led", "follows", "cache"):
        eventually(lambda name=name: takes_a_write(fleet.primary(name)))
    stopped = {(name, "primary_down") for name in ("paused", "unanimous", "alone")} | {("crowded", "writes_refused")}
    eventually(lambda: {(each["group"], each["code"]) for each in findings(fleet, "critical")} == stopped)
    fleet.api.patch("/groups/crowded", down_after_ms=1000)  # A write waits this long to be refused.
    refusal = fleet.primary("crowded").call("SET", "after", 1)
    assert isinstance(refusal, Error) and refusal.code == "NOREPLICAS"
    assert all(fleet.primary(name) is groups[name][0] for name in ("paused", "unanimous", "alone"))


def test_each_group_fares_as_foretold_when_the_quorum_goes_too(lab):
    fleet = fleet_with_sentinels_on(lab, A, A, B)
    held = fleet.create_group("held", [B, A, C], **PATIENT)
    apart = fleet.create_group("apart", [B, C, D], **PATIENT)
    wait_healthy(fleet)
    eventually(lambda: forecast(fleet, A)[1] == {"held": (False, True, False)})
    assert not forecast(fleet, A)[0]["quorum_holds"]
    assert [each["code"] for each in findings(fleet) if each["host"] == A.host] == ["host_at_risk"]

    kill_host(fleet, A)
    eventually(lambda: fleet.api.get("/resilience")["stale"])
    assert takes_a_write(apart[0])
    assert not takes_a_write(held[0], patience=1)
    fleet.sentinels[0].start()
    eventually(lambda: takes_a_write(held[0]))


@pytest.mark.parametrize("machines, status", [([A, B, C], 0), ([A, B, B], 5)])
def test_a_strict_doctor_fails_two_of_three_nodes_on_one_host(lab, machines, status):
    fleet = fleet_with_sentinels_on(lab, A, B, C)
    fleet.create_group("g", machines, **PATIENT)
    wait_healthy(fleet)
    # A slow sync of a sentinel is a warning for a minute.
    told = eventually(lambda: run_cli(environment(fleet), "doctor", "--strict", status=status), 100).stdout
    assert (f"The loss of host {B.host} would stop writes to group g." in told) == (status == 5)
