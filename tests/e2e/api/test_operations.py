import re

import pytest

from e2e.api.contract import CheckedApi
from e2e.api.wire import EventStream
from harness import COPY_AT_ONCE, Background, eventually


def finding(api, code):
    return eventually(lambda: next((each for each in api.get("/health")["findings"] if each["code"] == code), None))


def test_a_failover_is_seen_explained_and_healed(fleet):
    api = fleet.api
    old, *replicas = fleet.create_group("g", 3)
    assert [each["code"] for each in api.get("/health")["findings"]] == ["single_host"]
    with EventStream(api) as stream:
        old.kill()
        event = stream.next_event("failover")
    new = fleet.wait_new_primary("g", old)

    failover = api.get(f"/failovers/{event['failover']}")
    assert (failover["old_primary"], failover["new_primary"]) == (old.address, new.address)
    assert len(failover["evidence"]) >= 2 and failover["steps"]
    assert {each["address"] for each in failover["candidates"]} >= {each.address for each in replicas}
    down = finding(api, "node_down")
    assert down["failover"] == failover["id"] and old.address in down["action"] and new.address in down["detail"]

    old.restart()
    eventually(lambda: api.get("/groups/g")["state"] == "healthy")
    assert finding(api, "recent_failover")["severity"] == "info"


def test_each_node_says_whether_it_could_be_promoted_and_a_failover_agrees(fleet):
    api = fleet.api
    primary, second, first, barred = fleet.create_group("g", 4)
    api.patch(f"/nodes/{first.address}", priority=1)
    verdict = api.patch(f"/nodes/{barred.address}", maintenance=True)["promotion"]
    assert verdict == {"eligible": False, "rank": None, "reason": "it is in maintenance"}
    expected = {
        primary.address: {"eligible": False, "rank": None, "reason": "it is the primary"},
        first.address: {"eligible": True, "rank": 1, "reason": None},
        second.address: {"eligible": True, "rank": 2, "reason": None},
        barred.address: verdict,
    }
    eventually(lambda: {node["address"]: node["promotion"] for node in api.get("/groups/g")["nodes"]} == expected)
    refusal = api.request("POST", "/groups/g/switchover", {"to": barred.address})
    assert refusal.status == 409 and verdict["reason"] in refusal.json["detail"]

    first.kill()
    eventually(lambda: api.get(f"/nodes/{first.address}")["promotion"]["reason"] == "it did not answer")
    assert api.get(f"/nodes/{second.address}")["promotion"]["rank"] == 1
    primary.kill()
    assert fleet.wait_new_primary("g", primary) is second


def test_a_blocked_failover_says_what_to_do_and_can_be_forced(fleet):
    api = fleet.api
    primary, replica = fleet.create_group("g", 2)
    primary.call("SET", "kept", "yes")
    api.patch(f"/nodes/{replica.address}", priority=0)
    assert finding(api, "no_failover_candidate")["group"] == "g"
    primary.kill()
    blocked = eventually(lambda: api.get("/failovers?group=g")["items"])[0]
    assert blocked["outcome"] == "blocked" and finding(api, "primary_down")["action"] == blocked["advice"]
    assert api.get("/health")["status"] == "critical"

    assert api.post("/groups/g/promote", to=replica.address)["primary"] == replica.address
    assert eventually(lambda: replica.client().get("kept")) == "yes"
    assert api.get("/failovers")["items"][0]["kind"] == "forced"


def test_without_a_quorum_the_last_topology_is_marked_and_changes_get_503(fleet):
    primary, replica = fleet.create_group("g", 2)
    viewer = CheckedApi(fleet, fleet.api.post("/tokens", name="v", role="viewer")["token"])
    fleet.sentinels[0].kill()
    assert fleet.sentinels[0].address in finding(viewer, "quorum_at_risk")["action"]
    fleet.api.patch("/groups/g", down_after_ms=2000)

    fleet.sentinels[1].kill()
    eventually(lambda: viewer.get("/topology")["stale"])
    assert viewer.get("/topology")["groups"][0]["primary"] == primary.address
    assert viewer.get("/health")["findings"][0]["code"] == "quorum_lost"
    refusal = fleet.api.request("PATCH", "/groups/g", {"down_after_ms": 3000})
    assert refusal.status == 503 and "quorum" in refusal.json["detail"]
    checks = {"/healthz": 200, "/readyz": 503, f"/healthz/primary/{primary.address}": 200}
    checks |= {f"/healthz/primary/{replica.address}": 503, f"/healthz/replica/{replica.address}": 200}
    assert {path: viewer.request("GET", path, base="").status for path in checks} == checks
    assert viewer.request("OPTIONS", f"/healthz/primary/{primary.address}", base="").status == 200  # As HAProxy asks.

    fleet.clusterd.restart()
    assert eventually(lambda: fleet.api.get("/topology"))["stale"]
    fleet.sentinels[1].restart()
    eventually(lambda: not viewer.get("/topology")["stale"])
    assert viewer.get("/groups/g")["down_after_ms"] == 2000


def test_the_death_of_every_sentinel_is_told_and_shown(fleet):
    eventually(lambda: all(each["state"] == "up" for each in fleet.api.get("/sentinels")["items"]))
    followed = re.findall(r"Following the sentinel at (\S+)", fleet.clusterd.log())[-1]
    with EventStream(fleet.api) as stream:
        next(each for each in fleet.sentinels if each.address == followed).kill()
        assert followed in next(data for _, data in stream if data["type"] == "sentinel_down")["message"]
        for sentinel in fleet.sentinels:
            sentinel.kill()
        assert next(name for name, data in stream if data["type"] == "quorum_lost") == "sighting"
    eventually(lambda: all(each["state"] == "down" for each in fleet.api.get("/sentinels")["items"]))


def test_a_replica_with_data_needs_force(fleet):
    fleet.create_group("g", 1)
    used = fleet.lab.node(env=fleet.env)
    used.call("SET", "old", "data")
    assert fleet.api.refused("POST", "/groups/g/nodes", {"address": used.address}) == (409, "address")
    assert used.call("GET", "old") == b"data"
    fleet.api.post("/groups/g/nodes", address=used.address, force=True)
    fleet.wait_in_sync("g")
    assert used.call("DBSIZE") == 0


def find_keys(api, primary, hot_key):
    with primary.raw() as connection, Background(lambda: connection.call("GET", hot_key), rest=0.002):
        assert api.post("/groups/a/key-scan", sample_seconds=1)["state"] == "running"
        assert api.refused("POST", "/groups/a/key-scan") == (409, None)
        return eventually(lambda: (scan := api.get("/groups/a/key-scan"))["finished_at"] and scan)


@pytest.mark.parametrize("kind", ["redoubt", "redis"])
def test_the_scan_for_big_keys_covers_every_database(fleet, lab, kind):
    if kind == "redoubt":
        primary, _ = fleet.create_group("a", 2, down_after_ms=10_000)
    else:
        primary = lab.peer(kind)
        fleet.sentinels[0].call("SENTINEL", "MONITOR", "a", primary.host, primary.port, 2)
        eventually(lambda: fleet.group("a"))
    primary.client().set("same", "x" * 1000)
    primary.client(db=3).rpush("same", "x" * 50_000)
    primary.client(db=15).hset("other", "f", "x" * 10_000)
    scan = find_keys(fleet.api, primary, "same")
    found = [(key["database"], key["key"], key["type"]) for key in scan["big_keys"]]
    assert found == [(3, "same", "list"), (15, "other", "hash"), (0, "same", "string")], scan
    assert (scan["state"], scan["keys_scanned"], scan["keys_total"]) == ("succeeded", 3, 3)


def test_the_daemons_polling_is_not_counted_as_load(fleet):
    primary, _ = fleet.create_group("a", 2, node_flags=("--slowlog-log-slower-than", 0), down_after_ms=10_000)

    def latest_rates():
        return [each["ops_per_second"] for each in fleet.api.get("/groups/a/samples")["samples"][-2:]]

    eventually(lambda: latest_rates() == [0, 0])
    poll = next(each for each in fleet.api.get(f"/nodes/{primary.address}/slowlog")["items"] if each["command"] == ["INFO"])
    assert poll["client_name"] == "redoubt-clusterd" and re.fullmatch(r"127\.0\.0\.1:[1-9]\d+", poll["client_address"])


def test_a_switchover_is_explained_and_raises_no_alarm(fleet):
    old, new, barred = fleet.create_group("g", down_after_ms=10_000)
    fleet.api.patch(f"/nodes/{barred.address}", priority=0)
    job = fleet.api.wait_job(fleet.api.post("/groups/g/switchover"))
    shown = eventually(lambda: (latest := fleet.api.get("/failovers")["items"][0])["steps"] and latest)
    assert (shown["kind"], shown["job"]) == ("switchover", job["id"])
    assert (shown["old_primary"], shown["new_primary"]) == (old.address, new.address)
    assert [step["name"] for step in shown["steps"]] == ["held", "committed", "serving"] and shown["duration_ms"] > 0
    assert next(each["reason"] for each in shown["candidates"] if each["address"] == barred.address) == "its priority is 0"
    assert "recent_failover" not in [each["code"] for each in fleet.api.get("/health")["findings"]]


def inspect_nodes(api, primary, replica):
    settings = {"slowlog-log-slower-than": "0", "maxmemory": "64mb"}
    assert api.patch("/groups/a/settings", settings=settings)["differences"] == []
    assert api.get(f"/nodes/{replica.address}/settings")["settings"]["maxmemory"] == str(64 * 2**20)
    assert api.refused("PATCH", "/groups/a/settings", {"settings": {"maxmemory": "much"}}) == (422, "settings")
    replica.call("CONFIG", "SET", "timeout", "77")
    assert api.get("/groups/a/settings")["differences"] == [{"name": "timeout", "node": replica.address, "value": "77"}]

    with primary.raw() as connection:
        connection.call("CLIENT", "SETNAME", "<b>app</b>")
        connection.call("GET", b"\x1b[2J\xff")
        assert "<b>app</b>" in [each["name"] for each in api.get(f"/nodes/{primary.address}/clients")["items"]]
    slow = api.get(f"/nodes/{primary.address}/slowlog")["items"]
    assert ["GET", "\\x1b[2J\\xff"] in [each["command"] for each in slow]

    eventually(lambda: api.get(f"/nodes/{replica.address}")["keys"] == primary.call("DBSIZE"))
    samples = eventually(lambda: api.get(f"/nodes/{primary.address}/samples")["samples"])
    assert samples[-1]["used_memory"] > 0
    assert all(each["at"] > samples[-1]["at"] for each in api.get(f"/groups/a/samples?since={samples[-1]['at']}")["samples"])


def reshard(api):
    api.post("/clusters/c/groups", group="b")
    assert api.post("/clusters/c/readiness/reset")["ready"] and api.get("/clusters/c/readiness")["ready"]
    assert api.refused("POST", "/clusters/c/migrations", {"slots": "9-16384", "to": "b"}) == (422, "slots")
    assert api.post("/clusters/c/rebalance", dry_run=True)["moves"][0]["slot_count"] == 8192
    slow = api.post("/clusters/c/migrations", slots="0-16000", to="b", max_bytes_per_second=1000)
    assert api.post(f"/jobs/{slow['id']}/pause")["state"] == "paused"
    api.patch(f"/jobs/{slow['id']}", max_bytes_per_second=2000)
    api.post(f"/jobs/{slow['id']}/resume")
    api.wait_job(api.post(f"/jobs/{slow['id']}/cancel"), "cancelled")
    api.wait_job(api.post("/clusters/c/rebalance"))
    assert {each["group"] for each in api.get("/clusters/c")["slots"]} == {"a", "b"}


def talk_to_a_set_up_host(fleet, lab):
    tls, directory = lab.certificates(), lab.directory("host")
    (directory / "tls").symlink_to(tls.dir)
    (directory / "host.json").write_text('{"settings": {"name": "h", "address": "127.0.0.1"}}')
    files = ["--tls-cert-file", tls.dir / "redoubt.crt", "--tls-key-file", tls.dir / "redoubt.key"]
    fleet.api.address = fleet.start_clusterd("--https", "yes", *files, "--host-dir", directory).address
    fleet.api.tls = tls.context(None)


def place_spares(fleet):
    api = fleet.api
    spare = fleet.start_spare(host="elsewhere")
    eventually(lambda: spare.address in [each["address"] for each in api.get("/spares")["items"] if each["state"] == "ready"])
    assert api.post("/placement/preview", groups=[{"name": "placed", "size": 1}])["groups"][0]["nodes"] == [spare.address]
    api.post("/groups", name="placed", size=1, down_after_ms=10_000)
    spare.call("SET", "k", "v")
    api.delete("/groups/placed")
    eventually(lambda: api.post(f"/spares/{spare.address}/discard") is None)
    for path in ("/hosts/elsewhere/drain", "/repair", "/balance"):
        api.wait_job(api.post(path))


def back_up_and_restore(api):
    backup = api.wait_job(api.post("/backups", cluster="c"))["outcome"]["backup"]
    assert api.get(f"/backups/{backup}")["fleet"]["topology"]["clusters"][0]["name"] == "c"
    assert api.patch("/clusters/c", backup={"continuous": False})["backup"]["continuous"] is False
    assert backup in [each["id"] for each in api.get("/backups?cluster=c")["items"]]
    assert api.wait_job(api.post("/restores", backup=backup, into="c", match="small:*"))["outcome"]["existing"] == 500
    assert api.patch("/clusters/c", backup=None)["backup"] is None


def test_every_operation_answers_as_the_document_says(lab):
    fleet = lab.fleet(clusterd_flags=["--backup-to", lab.directory("backups")])
    api = fleet.api = CheckedApi(fleet)
    primary, replica = fleet.create_group("a", 2, down_after_ms=10_000)
    fleet.create_group("b", 1, down_after_ms=10_000)
    client = primary.client()
    client.mset({f"small:{n}": "x" for n in range(500)})
    client.hset(b"big\x1b\xff", mapping={n: "x" * 50 for n in range(2000)})
    inspect_nodes(api, primary, replica)

    api.post("/clusters", name="c", groups=["a"])
    assert api.patch("/clusters/c/settings", settings={"hz": "20"}) == api.get("/clusters/c/settings")
    reshard(api)
    assert sum(api.get("/clusters/c/slots")["keys"]) == 501
    api.wait_job(api.delete("/clusters/c/groups/b"))
    scan = find_keys(api, primary, "small:7")
    assert (scan["state"], scan["scanned_node"], scan["keys_scanned"]) == ("succeeded", replica.address, 501), scan
    big, hot = scan["big_keys"][0], scan["hot_keys"][0]
    assert (big["key"], big["type"], big["group"]) == ("big\\x1b\\xff", "hash", "a") and big["bytes"] > 100_000
    assert (hot["key"], hot["slot"]) == ("small:7", primary.call("CLUSTER", "KEYSLOT", "small:7"))
    assert [len(api.get(path)["items"]) for path in ("/clusters", "/groups", "/nodes", "/jobs")] == [1, 2, 3, 3]
    back_up_and_restore(api)
    api.delete("/clusters/c?force=true")
    api.delete("/groups/b")
    place_spares(fleet)

    third = fleet.start_node()
    api.post("/groups/a/nodes", address=third.address, priority=5)
    fleet.wait_in_sync("a")
    api.wait_job(api.post("/groups/a/switchover", to=third.address))
    api.delete(f"/groups/a/nodes/{primary.address}")
    api.patch(f"/nodes/{replica.address}", maintenance=False)
    api.post("/groups/a/promote", to=replica.address)
    assert api.get(f"/failovers/{api.get('/failovers')['items'][0]['id']}")["new_primary"] == replica.address
    api.post("/groups/a/acknowledge")
    api.patch("/groups/a", durability="async")
    stranger = lab.node(env=fleet.env)
    stranger.call("SET", "its", "own")
    api.post("/groups/a/nodes", address=stranger.address, force=True)
    kept = eventually(lambda: list(stranger.dir.glob("set-aside-*")))[0].name
    eventually(lambda: api.delete(f"/nodes/{stranger.address}/set-aside/{kept}") is None)

    source = lab.node("--requirepass", "hunter2", *COPY_AT_ONCE)
    body = {"name": "in", "nodes": [fleet.start_node().address]}
    assert api.post("/groups", **body, source={"address": source.address, "password": "hunter2"})["source"] == source.address
    given = {"address": source.address, "password": "hunter2"}
    assert api.post("/sources/inspection", source=given)["is_redoubt"]
    assert api.post("/sources/foreign-keys", source=given)["next"] is None
    assert api.request("PUT", "/groups/in/source", {"source": given}).status == 200
    assert api.post("/groups/in/comparison")["different"] == []
    assert "source" not in api.post("/groups/in/cutover")
    assert api.post("/groups/in/handback")["source"] == source.address
    api.post("/groups/in/cutover", force=True)
    api.delete("/groups/in/former-source")

    shard = lab.peer("redis", *COPY_AT_ONCE, "--cluster-enabled", "yes", "--cluster-port", lab.port())
    shard.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    api.post("/groups", name="shard", nodes=[fleet.start_node().address])
    api.post("/clusters", name="in", groups=["shard"], source={"address": shard.address})
    assert api.request("PUT", "/clusters/in/source", {"source": {"address": shard.address}}).status == 200
    assert "source" not in api.post("/clusters/in/cutover")
    assert api.post("/clusters/in/handback")["source"] == shard.address
    api.post("/clusters/in/cutover", force=True)
    api.delete("/clusters/in/former-source")

    port = lab.port()
    flags = ["--peers", f"{fleet.peers},127.0.0.1:{port}"]
    fourth = lab.server("sentinel", fleet.sentinels[0].command[0], *flags, port=port, env=fleet.env)
    assert eventually(lambda: api.post("/sentinels", address=fourth.address))["address"] == fourth.address
    eventually(lambda: api.delete(f"/sentinels/{fourth.address}") is None)
    assert len(api.get("/sentinels")["items"]) == 3

    assert [host["name"] for host in api.get("/hosts")["items"]] == ["127.0.0.1", "elsewhere"]
    assert api.patch("/hosts/127.0.0.1", maintenance=False)["name"] == api.get("/hosts/127.0.0.1")["name"]
    assert api.get("/resilience")["hosts"][0]["safe"] is False

    api.post("/tokens", name="t", role="viewer")
    api.delete("/tokens/t")
    api.post("/session")
    api.delete("/session")
    for path in ("/summary", "/summary/groups", "/summary/clusters"):
        assert "hunter2" not in str(api.get(path))
    for path in ("/openapi.json", "/topology", "/health", "/events", "/session", "/tokens", "/audit"):
        assert "hunter2" not in str(api.get(path))
    assert api.refused("POST", "/invitations") == (409, None)
    talk_to_a_set_up_host(fleet, lab)
    assert eventually(lambda: api.post("/invitations"))["address"] == "127.0.0.1"
    assert {operation["operationId"] for _, _, operation in api.operations()} - api.succeeded == set()
