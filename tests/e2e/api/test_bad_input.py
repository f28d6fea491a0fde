import re

import pytest

from e2e.api.contract import CheckedApi
from e2e.api.wire import connect


def exchange(api, data):
    with connect(api.address) as connection:
        connection.sendall(data)
        return connection.makefile("rb").read()


def test_every_route_wants_a_token_before_anything_else(shared):
    anonymous = CheckedApi(shared, token=None)
    for method, path, _ in anonymous.operations():
        assert anonymous.refused(method, re.sub(r"\{\w+\}", "x", path) + "?nonsense", b"{") == (401, None)
    assert anonymous.refused("GET", "/nowhere") == (401, None)
    assert anonymous.request("GET", "/metrics", base="").status == 401
    assert anonymous.request("GET", "/topology").headers["WWW-Authenticate"] == "Bearer"
    for path in ("/healthz", "/readyz", "/", "/groups/a.b"):
        assert anonymous.request("GET", path, base="").status == 200


@pytest.mark.parametrize(
    "body, status, field",
    [
        (b'{"name": "a",', 400, None),
        (b'{"name": "\xff"}', 400, None),
        (b"[" * 100_000, 400, None),
        ([], 422, None),
        ({"nodes": ["127.0.0.1:1"]}, 422, "name"),
        ({"name": "a b", "nodes": ["127.0.0.1:1"]}, 422, "name"),
        ({"name": "a", "nodes": []}, 422, "nodes"),
        ({"name": "a", "nodes": "127.0.0.1:1"}, 422, "nodes"),
        ({"name": "a", "nodes": ["127.0.0.1:1", "127.0.0.1:70000"]}, 422, "nodes[1]"),
        ({"name": "a", "nodes": ["127.0.0.1:1"], "colour": "red"}, 422, "colour"),
        ({"name": "a", "nodes": ["127.0.0.1:1"], "quorum": "2"}, 422, "quorum"),
        ({"name": "a", "nodes": ["127.0.0.1:1"], "quorum": 2**63}, 422, "quorum"),
        ({"name": "a", "nodes": ["127.0.0.1:1"], "durability": "strong"}, 422, "durability"),
        ({"name": "g", "nodes": ["127.0.0.1:1"]}, 409, "name"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_body_is_refused_by_field_and_changes_nothing(api, body, status, field):
    assert api.refused("POST", "/groups", body) == (status, field)
    assert [group["name"] for group in api.get("/groups")["items"]] == ["g"]


def test_only_free_and_reachable_nodes_are_adopted(shared, api, lab):
    free = shared.start_node().address
    for nodes, expected in [
        ([free, f"127.0.0.1:{lab.port()}"], (422, "nodes[1]")),
        ([free, free], (422, "nodes[1]")),
        ([shared.sentinels[0].address], (422, "nodes[0]")),
        ([lab.node(env={"REDOUBT_FLEET_SECRET": "another"}).address], (422, "nodes[0]")),
        ([free, shared.primary("g").address], (409, "nodes[1]")),
    ]:
        assert api.refused("POST", "/groups", {"name": "a", "nodes": nodes}) == expected
    assert api.refused("POST", "/groups", {"name": "a", "nodes": [free], "quorum": 4}) == (422, "quorum")


def test_paths_methods_and_queries_are_checked(api):
    assert api.refused("GET", "/groups/%1b%ff") == (404, None)
    assert api.refused("GET", "/groups/%zz") == (400, None)
    assert api.refused("GET", "/groups?limit=0") == (422, "limit")
    assert api.refused("GET", "/groups?limt=1") == (400, "limt")
    assert api.refused("DELETE", "/groups/g?dry_run=yes") == (422, "dry_run")
    assert api.refused("DELETE", "/groups/g?dryrun=true") == (400, "dryrun")
    assert api.refused("POST", "/groups/g/switchover?dry_run=false", {"dry_run": True}) == (422, "dry_run")
    assert api.request("PUT", "/groups/g").headers["Allow"] == "GET, PATCH, DELETE"
    assert api.request("GET", "/assets/../../CMakeLists.txt", base="").status == 404


def test_limits_on_size_and_time(api):
    start = f"POST /api/v1/groups HTTP/1.1\r\nAuthorization: Bearer {api.token}\r\n".encode()
    assert api.refused("POST", "/groups", b" " * (1024 * 1024 + 1)) == (413, None)
    assert exchange(api, start + b"Content-Length: 99999999999\r\n\r\n").startswith(b"HTTP/1.1 413")
    assert exchange(api, start + b"Transfer-Encoding: chunked\r\n\r\nfffffff\r\n").startswith(b"HTTP/1.1 413")
    assert exchange(api, b"POST /api/v1/groups HTTP/1.1\r\nContent-Length: 9999999\r\n\r\n").startswith(b"HTTP/1.1 401")
    assert exchange(api, start + b"X-Long: " + b"x" * 20_000 + b"\r\n\r\n").startswith(b"HTTP/1.1 431")
    assert exchange(api, b"*1\r\n$4\r\nPING\r\n\r\n").startswith(b"HTTP/1.1 400")
    assert exchange(api, start).startswith(b"HTTP/1.1 408")


def test_pipelined_requests_are_answered_in_order(api):
    requests = "HEAD /healthz HTTP/1.1\r\n\r\nGET /api/v1/x HTTP/1.1\r\n\r\nGET /readyz HTTP/1.0\r\n\r\n"
    answers = exchange(api, requests.encode())
    assert re.findall(rb"HTTP/1.1 (\d+)", answers) == [b"200", b"401", b"200"]
    assert answers.count(b"ok\n") == 1
