"""The history outlasts noise, restarts and outages, and is the same on every cluster daemon."""

import pytest

from e2e.api.wire import EventStream
from e2e.cli.support import environment, run_cli
from e2e.history.support import LOGS, everything, link_to, make_noise, outbox, wait_trimmed, write_audit_list
from e2e.sentinel.etcd import Etcd
from e2e.sentinel.support import primary_port
from harness import RestClient, eventually


def of_kind(api, kind):
    return api.get(f"/events?kind={kind}")["items"]


def explained_failover(api, group):
    (failover,) = [each for each in api.get(f"/failovers?group={group}")["items"] if each["outcome"] == "promoted"]
    return failover["steps"][-1]["name"] == "serving" and failover


def test_ninety_restarts_of_a_replica_fold_and_leave_another_groups_failover_explained(fleet):
    primary, *_ = fleet.create_group("quiet")
    _, replica = fleet.create_group("noisy", 2, down_after_ms=20_000)
    primary.kill()
    fleet.wait_new_primary("quiet", primary)
    failover = eventually(lambda: explained_failover(fleet.api, "quiet"))
    plain = RestClient(fleet.clusterd.address, fleet.token)
    for restarts in range(1, 91):
        replica.restart()
        eventually(lambda: sum(each.get("count", 1) for each in of_kind(plain, "node_restarted")) == restarts)
        eventually(lambda: all(node["in_sync"] for node in plain.get("/groups/noisy")["nodes"]))

    events = fleet.api.get("/events?group=noisy")["items"]
    (restarted,) = [event for event in events if event["type"] == "node_restarted"]
    assert restarted["count"] == 90 and restarted["first_at"] < restarted["at"] and len(events) < 10
    assert "(90 times since " in run_cli(environment(fleet), "events").stdout

    make_noise(fleet, "noisy", 600)
    wait_trimmed(fleet, past=restarted["id"])
    fleet.clusterd.restart()
    assert eventually(lambda: fleet.api.get(f"/failovers/{failover['id']}")) == failover
    assert failover["summary"] in run_cli(environment(fleet), "explain", "quiet").stdout
    eventually(lambda: failover["id"] in [finding["failover"] for finding in fleet.api.get("/health")["findings"]])


def test_a_thousand_identical_calls_are_one_change_and_one_audit_entry(lab):
    fleet = lab.fleet(sentinels=1)
    fleet.create_group("g", 1)
    fleet.api.patch("/groups/g/settings", settings={"slowlog-max-len": "64"})
    events, version = fleet.api.get("/events"), fleet.api.get("/topology")["version"]
    assert events["items"][0]["changes"] == [{"field": "slowlog-max-len", "from": None, "to": "64"}]
    for _ in range(999):
        fleet.api.patch("/groups/g/settings", settings={"slowlog-max-len": "64"})
    assert (fleet.api.get("/events"), fleet.api.get("/topology")["version"]) == (events, version)
    audit = fleet.api.get("/audit")
    assert [(each["method"], each.get("count")) for each in audit["items"]] == [("PATCH", 1000), ("POST", None)]
    assert audit["dropped_until"] is None


@pytest.mark.parametrize("store", ["quorum", "etcd"])
def test_every_daemon_shows_what_happened_while_none_ran_and_after_every_restart(lab, store):
    fleet = lab.fleet(sentinel_flags=Etcd(lab).flags if store == "etcd" else [])
    fleet.create_group("g", down_after_ms=5000)
    job = fleet.api.wait_job(fleet.api.post("/groups/g/switchover"))
    fleet.wait_in_sync("g")
    primary = fleet.primary("g")
    fleet.clusterd.kill()
    primary.kill()
    eventually(lambda: primary_port(fleet.sentinels[0]) != primary.port)
    make_noise(fleet, "g", 600)
    wait_trimmed(fleet, past=100)
    assert len(link_to(fleet).read("pages/events/")) > 1

    fleet.clusterd.start()
    other = RestClient(fleet.start_clusterd().address, fleet.token)

    def shown(api, limit=1000):
        return {log: everything(api, f"/{log}?until={until}", limit) for log in LOGS}

    until = eventually(lambda: fleet.api.get("/events"))["items"][0]["at"]
    history = shown(fleet.api)
    assert sum(each.get("count", 1) for each in history["events"]) == history["events"][0]["id"]
    assert [each["kind"] for each in history["failovers"]] == ["failover", "switchover"]
    assert history["jobs"] == [job] and len(history["audit"]) == 2
    assert eventually(lambda: shown(other, limit=37)) == history

    for process in [*fleet.sentinels, fleet.clusterd]:
        process.kill()
    for process in [*fleet.sentinels, fleet.clusterd]:
        process.start()
    assert eventually(lambda: shown(fleet.api)) == history

    noise = [each["id"] for each in reversed(history["events"]) if each["type"] == "group_configured"]
    assert len(noise) == 600 and noise[1] < outbox(fleet)[0]
    with EventStream(fleet.api, "?kind=group_configured", last_event_id=noise[0]) as stream:
        messages = iter(stream)
        assert [next(messages)[1]["id"] for _ in noise[1:]] == noise[1:]


def test_a_job_is_found_long_after_it_has_left_the_topology(lab):
    fleet = lab.fleet(sentinels=1)
    fleet.create_group("g", 2, down_after_ms=20_000)
    jobs = []
    for _ in range(70):
        jobs.append(fleet.api.wait_job(eventually(lambda: fleet.api.post("/groups/g/switchover"))))
        fleet.wait_in_sync("g")
    assert fleet.api.get(f"/jobs/{jobs[0]['id']}") == jobs[0] and jobs[0]["actor"] == "admin"
    assert everything(fleet.api, "/jobs", limit=30) == jobs[::-1]


def test_lost_sentinels_and_lost_quorum_are_recorded_once_with_no_daemon_running(fleet):
    fleet.create_group("g", 1)
    first, second, third = fleet.sentinels
    second.kill()
    (down,) = eventually(lambda: of_kind(fleet.api, "sentinel_down"))
    assert second.address in down["message"]
    third.kill()
    eventually(lambda: fleet.api.get("/topology")["stale"])
    assert down in fleet.api.get("/events")["items"]
    fleet.clusterd.kill()
    third.start()
    first.wait_for_log("The sentinels have a quorum again")
    second.start()
    first.wait_for_log(f"Sentinel {second.address} is back")
    first.wait_for_log(f"Sentinel {third.address} is back")

    fleet.clusterd.start()
    events = eventually(lambda: fleet.api.get("/events"))["items"][::-1]
    told = [each for each in events if each["type"].startswith(("sentinel", "quorum"))]
    assert [each["type"] for each in told] == ["sentinel_down"] * 2 + ["quorum_lost", "quorum_restored"] + ["sentinel_up"] * 2
    assert told[3]["at"] - told[2]["at"] >= 1000 and not any("count" in each for each in told)


def test_a_sentinel_that_was_only_away_reports_no_lost_quorum(fleet):
    first = fleet.sentinels[0]
    first.kill()
    eventually(lambda: of_kind(fleet.api, "sentinel_down"))
    first.start()
    # It leads again, and would report a loss before it reports itself.
    eventually(lambda: of_kind(fleet.api, "sentinel_up"))
    assert of_kind(fleet.api, "quorum_lost") == []


def test_without_a_quorum_the_latest_events_are_shown_and_the_rest_is_said_to_be_unreadable(fleet):
    fleet.create_group("g", 1)
    make_noise(fleet, "g", 600)
    wait_trimmed(fleet, past=100)
    for sentinel in fleet.sentinels[1:]:
        sentinel.kill()
    eventually(lambda: fleet.api.get("/topology")["stale"])
    page = fleet.api.get("/events?limit=1000")
    ids = [event["id"] for event in page["items"]]
    assert 256 <= len(ids) < 600 and ids == list(range(ids[0], ids[-1] - 1, -1)) and "quorum" in page["unreadable"]
    assert "cannot be read now" in run_cli(environment(fleet), "events", "--limit", 1000).stderr


def test_entries_older_than_ninety_days_are_dropped_and_that_is_said(lab):
    fleet = lab.fleet(sentinels=1)
    at = write_audit_list(fleet, range(1, 1001), days_ago=91)
    fleet.create_group("g", 1)
    eventually(lambda: fleet.api.get("/audit")["dropped_until"] == at)
    eventually(lambda: fleet.api.get("/audit?group=old-1")["items"] == [])
    assert fleet.api.get(f"/audit?since={at + 1}")["dropped_until"] is None
    result = run_cli(environment(fleet), "audit", "--group", "g", "--json")
    assert "createGroup" in result.stdout and "or earlier have been dropped" in result.stderr
