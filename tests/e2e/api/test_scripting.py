"""What makes the API safe to script."""

from concurrent.futures import ThreadPoolExecutor

from e2e.api.contract import CheckedApi
from e2e.api.wire import EventStream
from harness import eventually


def test_a_repeated_key_runs_once_on_any_daemon(shared, api):
    other = CheckedApi(shared, address=shared.start_clusterd().address)
    eventually(lambda: other.get("/topology"))
    epoch, key = api.get("/groups/g")["epoch"], {"Idempotency-Key": "deploy-17"}
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda each: each.request("POST", "/groups/g/switchover", {}, key), [api, other] * 2))
    assert {reply.status for reply in replies} <= {202, 409}
    first = next(reply for reply in replies if reply.status == 202)
    assert first.headers["Location"] == f"/api/v1/jobs/{first.json['id']}"
    assert api.get(f"/jobs/{first.json['id']}?wait=30")["state"] == "succeeded"
    shared.wait_in_sync("g")

    again = other.request("POST", "/groups/g/switchover", {}, key)
    assert (again.status, again.json, again.headers["Idempotent-Replayed"]) == (202, first.json, "true")
    assert api.get("/groups/g")["epoch"] == epoch + 1
    assert api.refused("POST", "/groups/g/switchover", {"timeout_ms": 9}, key) == (422, "Idempotency-Key")


def test_a_key_is_free_again_after_a_failure_and_never_keeps_a_secret(api):
    key = {"Idempotency-Key": "token-1"}
    assert api.refused("POST", "/tokens", {"name": "admin", "role": "viewer"}, key) == (409, "name")
    secret = api.request("POST", "/tokens", {"name": "once", "role": "viewer"}, key).json["token"]
    again = api.request("POST", "/tokens", {"name": "once", "role": "viewer"}, key)
    assert again.status == 409 and secret not in again.body.decode()


def test_of_writers_that_hold_one_etag_only_one_wins(api):
    tag = {"If-Match": api.request("GET", "/groups/g").headers["ETag"]}
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda n: api.request("PATCH", "/groups/g", {"down_after_ms": 11_000 + n}, tag), range(6)))
    assert sorted(reply.status for reply in replies) == [200] + [412] * 5
    winner = next(reply for reply in replies if reply.status == 200)
    now = api.request("GET", "/groups/g")
    assert (now.json["down_after_ms"], now.headers["ETag"]) == (winner.json["down_after_ms"], winner.headers["ETag"])
    assert api.refused("DELETE", "/groups/g", None, tag) == (412, "If-Match")


def test_dry_runs_describe_and_change_nothing(shared, api):
    shared.wait_in_sync("g")
    replica, spare = shared.replicas("g")[0].address, shared.start_node().address
    tag, audited = api.request("GET", "/groups/g").headers["ETag"], api.get("/audit")
    for method, path, body, word in [
        ("POST", "/groups", {"name": "new", "nodes": [spare]}, spare),
        ("PATCH", "/groups/g", {"durability": "async"}, "lose"),
        ("DELETE", "/groups/g", None, "stop serving"),
        ("POST", "/groups/g/nodes", {"address": spare}, "full copy"),
        ("DELETE", f"/groups/g/nodes/{replica}", None, replica),
        ("POST", "/groups/g/switchover", None, "No acknowledged write is lost"),
        ("POST", "/groups/g/promote", {"to": replica}, "is lost"),
        ("PATCH", f"/nodes/{replica}", {"priority": 0}, "will not be promoted"),
        ("PATCH", "/groups/g/settings", {"settings": {"maxmemory": "1gb"}}, "maxmemory"),
        ("DELETE", f"/sentinels/{shared.sentinels[0].address}", None, "2 of 2"),
    ]:
        assert word in " ".join(api.request(method, path + "?dry_run=true", body).json["effects"]), path
    assert api.refused("DELETE", f"/groups/g/nodes/{shared.primary('g').address}?dry_run=true") == (409, None)
    assert (api.request("GET", "/groups/g").headers["ETag"], api.get("/audit")) == (tag, audited)
    assert len(api.get("/groups")["items"]) == 1 and shared.primary("g").info()["maxmemory"] == 0


def test_pages_hold_each_item_once_while_new_ones_arrive(api):
    for priority in range(12):
        api.patch(f"/nodes/{api.get('/groups/g')['primary']}", priority=89 + priority)
    page = api.get("/events?limit=5")
    seen = [event["id"] for event in page["items"]]
    while page["next_cursor"]:
        api.patch("/groups/g", maintenance=False)
        page = api.get(f"/events?limit=5&cursor={page['next_cursor']}")
        seen += [event["id"] for event in page["items"]]
    assert len(seen) > 12 and seen == list(range(seen[0], 0, -1))


def test_a_stream_resumes_after_its_last_event(api):
    with EventStream(api, "?changes=true") as stream:
        assert next(iter(stream))[0] == "change"
        api.patch("/groups/g", maintenance=True)
        last = stream.next_event("group_configured")
    api.patch("/groups/g", maintenance=False)
    with EventStream(api, last_event_id=last["id"]) as stream:
        assert next(iter(stream))[1] == api.get(f"/events?after={last['id']}")["items"][-1]
