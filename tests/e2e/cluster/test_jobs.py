"""Planning and steering jobs through the API, and the way from a plain group to a cluster."""

import pytest

from e2e.cluster.support import Shop, fill, read, stored_keys, wait_phase
from harness import OK, Error, RestClient, eventually
from harness.background import Background
from harness.cluster import tag_in


@pytest.fixture(scope="module")
def fleet(module_lab):
    return module_lab.fleet(sentinels=1)


@pytest.fixture
def shop(fleet, request):
    """Two new groups of one node: `shop.a` owns the lower half of the slots, and `shop.b` the upper."""
    name = f"shop{request.node.location[1]}"
    shop = Shop(fleet, [f"{name}-a", f"{name}-b"], nodes=1, name=name)
    shop.a, shop.b = shop.groups
    shop.source, shop.target = shop.nodes
    return shop


def refusal(api, method, path, **body):
    reply = api.request(method, path, body or None)
    return reply.status, reply.json["detail"]


def test_a_dry_run_shows_the_plan_and_changes_nothing(shop):
    fill(shop.source, [f"{tag_in(5)}{i}" for i in range(100)], size=1000)
    plan = shop.start_move("0-9,9000", shop.b, dry_run=True)
    [move] = plan["moves"]
    assert (move["slots"], move["from"], move["to"], move["keys"]) == ("0-9", shop.a, shop.b, 100)
    assert 100_000 < move["bytes"] < 150_000
    target = plan["groups"][1]
    assert (target["slots_after"], target["memory_after"] - target["memory_before"]) == (8202, move["bytes"])
    assert not [job for job in shop.api.get("/jobs")["items"] if shop.path.endswith(f"/{job['cluster']}")]


def test_bad_requests_name_their_cause(shop):
    path = f"{shop.path}/migrations"
    for slots, cause in [("0-16384", "slots are 0 to 16383"), ("9-3", "ends before"), ("", "at least one slot")]:
        status, detail = refusal(shop.api, "POST", path, slots=slots, to=shop.b)
        assert status == 422 and cause in detail
    assert refusal(shop.api, "POST", path, slots="1", to="nobody")[0] == 422
    assert refusal(shop.api, "POST", "/clusters/nowhere/migrations", slots="1", to=shop.b)[0] == 404
    assert refusal(shop.api, "POST", f"{shop.path}/rebalance", weights={"nobody": 1})[0] == 422
    assert refusal(shop.api, "POST", "/clusters", name="second", groups=[shop.a])[0] == 409
    assert refusal(shop.api, "POST", "/jobs/0/cancel")[0] == 404
    shop.fleet.create_group("filled", 1)[0].call("SET", "key", "value")
    status, detail = refusal(shop.api, "POST", f"{shop.path}/groups", group="filled")
    assert status == 409 and "holds data" in detail


def test_a_target_is_never_overfilled(shop):
    values = fill(shop.source, [f"{tag_in(5)}{i}" for i in range(50)], size=100_000)
    limit = shop.target.info("memory")["used_memory"] + 2_000_000
    shop.target.call("CONFIG", "SET", "maxmemory", limit)
    status, detail = refusal(shop.api, "POST", f"{shop.path}/migrations", slots="5", to=shop.b)
    assert status == 409 and "overfilled" in detail and str(limit) in detail

    shop.target.call("CONFIG", "SET", "maxmemory", 0)
    job = shop.start_move(5, shop.b, max_bytes_per_second=1000)
    shop.target.call("CONFIG", "SET", "maxmemory", limit)
    shop.api.patch(f"/jobs/{job['id']}", max_bytes_per_second=0)
    assert "maxmemory" in shop.api.wait_job(job, "failed")["error"]
    assert read(shop.source, values) == values
    eventually(lambda: stored_keys(shop.target, 5) == 0)


def test_progress_conflict_pause_and_cancel(shop):
    values = fill(shop.source, [f"{tag_in(5)}{i}" for i in range(2000)], size=1000)
    job = shop.start_move("0-9", shop.b, max_bytes_per_second=50_000)
    path = f"/jobs/{job['id']}"
    status, detail = refusal(shop.api, "POST", f"{shop.path}/rebalance")
    assert status == 409 and job["id"] in detail

    progress = eventually(lambda: (now := shop.api.get(path)["progress"])["seconds_left"] and now)
    assert 0 < progress["bytes_done"] < progress["bytes_total"] and progress["bytes_per_second"] > 0
    assert shop.api.post(f"{path}/pause")["state"] == "paused"
    assert shop.api.get(f"{path}?wait=1")["state"] == "paused"
    arrived = stored_keys(shop.target, 5)
    assert shop.api.get(f"{path}?wait=1")["state"] == "paused"
    assert stored_keys(shop.target, 5) == arrived
    assert shop.api.post(f"{path}/resume")["state"] == "running"
    eventually(lambda: stored_keys(shop.target, 5) > arrived)
    assert shop.api.post(f"{path}/cancel")["state"] == "cancelled"
    eventually(lambda: stored_keys(shop.target, 5) == 0)
    assert read(shop.source, values) == values


def test_rebalances_by_memory_load_and_weight(shop):
    for slot in range(4):
        fill(shop.source, [f"{tag_in(slot)}{i}" for i in range(20)], size=5000)
    shop.finish(shop.api.post(f"{shop.path}/rebalance", by="memory"))
    assert [node.call("DBSIZE") for node in shop.nodes] == [40, 40]

    shop.source.pipeline([("GET", key) for key in (tag_in(50), tag_in(60))] * 2000)
    shop.finish(shop.api.post(f"{shop.path}/rebalance", by="load"))
    assert shop.owner(50) != shop.owner(60)

    plan = shop.api.post(f"{shop.path}/rebalance", weights={shop.b: 3}, dry_run=True)
    assert [group["slots_after"] for group in plan["groups"]] == [4096, 12288]


def test_two_daemons_run_one_job_and_either_finishes_it(shop):
    values = fill(shop.source, [f"{tag_in(5)}{i}" for i in range(500)])
    third = f"{shop.b}2"
    shop.join(third)
    second = shop.fleet.start_clusterd()
    other_api = RestClient(second.address, shop.fleet.token)
    eventually(lambda: other_api.get("/topology"))
    job = other_api.post(f"{shop.path}/migrations", slots="5,9000", to=third, max_bytes_per_second=100)
    wait_phase(shop.source, "copying")
    second.kill()
    assert [move["state"] for move in shop.finish(job)["moves"]] == ["done", "done"]
    assert read(shop.primary_of(5), values) == values


def test_a_drained_group_leaves_empty_and_keeps_redirecting(shop):
    key = tag_in(5)
    shop.source.call("SET", key, "kept")
    shop.finish(shop.api.delete(f"{shop.path}/groups/{shop.a}"))
    assert shop.api.get(shop.path)["groups"] == [shop.b]
    assert shop.fleet.group(shop.a)["cluster"] is None
    assert shop.source.call("SET", key, "lost") == Error(f"MOVED 5 {shop.target.address}")
    assert shop.target.call("GET", key) == b"kept"
    eventually(lambda: stored_keys(shop.source, 5) == 0)
    assert refusal(shop.api, "DELETE", f"{shop.path}/groups/{shop.b}")[0] == 409
    shop.api.post(f"{shop.path}/groups", group=shop.a)
    shop.move(5, shop.a)
    assert shop.source.call("GET", key) == b"kept"


def test_a_plain_group_becomes_a_cluster_in_place(fleet):
    api = fleet.api
    primary, replica = fleet.create_group("legacy", 2)
    fleet.create_group("fresh", 1)
    with primary.raw() as old_client:
        old_client.call("CLIENT", "SETNAME", "billing")
        old_client.call("MSET", "a", 1, "b", 2)
        api.post("/clusters", name="live", groups=["legacy"])
        api.delete("/clusters/live")
        assert primary.info("cluster")["cluster_enabled"] == 0
        cluster = api.post("/clusters", name="live", groups=["fresh", "legacy"])
        assert cluster["slots"] == [{"first": 0, "last": 16383, "group": "legacy"}]
        assert api.get("/clusters/live/readiness")["ready"]

        assert old_client.call("MSET", "a", "private", "b", 3) == OK
        assert replica.call("GET", "b") == b"3"
        primary.pipeline([("SELECT", 3), ("SET", "elsewhere", 1)])
        report = api.get("/clusters/live/readiness")
        assert report["other_databases"] == [{"database": 3, "keys": 1}]
        [seen] = report["cross_slot_commands"]
        assert (seen["command"], seen["count"], seen["sample"]) == ("mset", 1, 'MSET "a" "b"')
        assert seen["client"].startswith("billing at 127.0.0.1:")
        assert report["hosts_without_slot_map"] == ["127.0.0.1"]
        primary.call("CLUSTER", "SLOTS")
        assert api.get("/clusters/live/readiness")["hosts_without_slot_map"] == []

        status, detail = refusal(api, "POST", "/clusters/live/rebalance")
        assert status == 409 and "database 3" in detail and "mset" in detail
        assert api.post("/clusters/live/readiness/reset")["cross_slot_commands"] == []
        api.wait_job(api.post("/clusters/live/rebalance", force=True))
        assert old_client.call("MGET", "a", "b").code == "CROSSSLOT"
    assert primary.info("keyspace")["db3"].startswith("keys=1,")
    assert refusal(api, "DELETE", "/clusters/live")[0] == 409


def test_a_move_can_be_planned_at_any_moment_of_a_switchover(lab):
    fleet = lab.fleet(sentinels=1)
    shop = Shop(fleet, down_after_ms=60_000)

    def plan():
        assert shop.start_move("0-99", "b", dry_run=True)["moves"]

    with Background(plan):
        for group in "ab" * 10:
            fleet.api.wait_job(fleet.api.post(f"/groups/{group}/switchover", timeout_ms=60_000))
            fleet.wait_in_sync(group)
