import re

from e2e.api.contract import CheckedApi
from e2e.api.wire import EventStream
from harness import eventually

ROLES = ["viewer", "operator", "admin"]
CHANGE_NOTHING = ("/session", "/placement/preview")


def as_role(shared, name, role):
    return CheckedApi(shared, shared.api.post("/tokens", name=name, role=role)["token"])


def test_each_role_is_refused_just_what_the_document_says(shared):
    for role in ROLES[:2]:
        api = as_role(shared, f"a-{role}", role)
        for method, path, operation in api.operations():
            status = api.request(method, re.sub(r"\{\w+\}", "x", path) + "?unknown").status
            assert status == (403 if ROLES.index(operation["x-role"]) > ROLES.index(role) else 400), (role, path)
            assert method == "GET" or path in CHANGE_NOTHING or operation["x-role"] != "viewer"


def test_a_revoked_token_stops_working_on_every_daemon(shared, api):
    second = shared.start_clusterd()
    token = api.post("/tokens", name="leaver", role="viewer")["token"]
    elsewhere = CheckedApi(shared, token, second.address)
    eventually(lambda: elsewhere.get("/topology"))
    assert elsewhere.get("/session")["name"] == "leaver"
    assert api.refused("POST", "/tokens", {"name": "leaver", "role": "admin"}) == (409, "name")
    assert api.refused("POST", "/tokens", {"name": "admin", "role": "viewer"}) == (409, "name")
    with EventStream(elsewhere) as stream:
        api.delete("/tokens/leaver")
        assert CheckedApi(shared, token).refused("GET", "/topology") == (401, None)
        eventually(lambda: elsewhere.request("GET", "/topology").status == 401)
        list(stream)  # It ends, instead of timing out.
    assert "leaver" not in [listed["name"] for listed in api.get("/tokens")["items"]]


def test_a_cookie_works_from_this_site_only_and_dies_with_its_token(shared, api):
    owner = as_role(shared, "browser", "operator")
    browser = CheckedApi(shared, token=None)

    def log_in():
        header = owner.request("POST", "/session").headers["Set-Cookie"]
        assert "HttpOnly" in header and "SameSite=Strict" in header and owner.token not in header
        return {"Cookie": "theme=dark; " + header.split(";")[0]}

    cookie, ours = log_in(), {"X-Redoubt-Request": "1"}
    change = ("POST", "/groups/g/switchover?dry_run=true", None)
    assert browser.request("GET", "/session", None, cookie).json["role"] == "operator"
    assert browser.request(*change, cookie | ours).status == 200
    assert browser.refused(*change, cookie) == (403, None)
    assert browser.refused(*change, cookie | ours | {"Sec-Fetch-Site": "same-site"}) == (403, None)
    assert browser.refused("POST", "/session", None, cookie | ours) == (401, None)
    forged = {"Cookie": cookie["Cookie"].replace("=browser:", "=admin:")}
    assert browser.refused("GET", "/session", None, forged) == (401, None)

    assert browser.request("DELETE", "/session", None, cookie | ours).status == 204
    assert browser.refused("GET", "/session", None, cookie) == (401, None)
    cookie = log_in()
    api.delete("/tokens/browser")
    api.post("/tokens", name="browser", role="operator")
    assert browser.refused("GET", "/session", None, cookie) == (401, None)


def test_changes_are_audited_and_secrets_stay_out_of_sight(shared, api):
    deployer = as_role(shared, "deployer", "admin")
    deployer.patch("/groups/g/settings", settings={"masterauth": "hunter2", "slowlog-max-len": "64"})
    deployer.request("POST", "/groups/g/switchover?dry_run=true")
    newest, before = api.get("/audit?limit=2")["items"]
    assert (newest["actor"], newest["method"], newest["path"]) == ("deployer", "PATCH", "/api/v1/groups/g/settings")
    assert "slowlog-max-len" in newest["request"]
    assert (before["actor"], before["path"], before["status"]) == ("admin", "/api/v1/tokens", 201)

    visible = str([api.get(path) for path in ("/audit", "/tokens", "/groups/g/settings", "/topology", "/events")])
    visible += shared.clusterd.log()
    visible += b"".join(shared.sentinels[0].files().values()).decode(errors="replace")
    for secret in ("hunter2", deployer.token, shared.token, shared.env["REDOUBT_FLEET_SECRET"]):
        assert secret not in visible


def test_guessing_is_limited_without_locking_out_a_known_token(shared):
    address = shared.start_clusterd().address
    guesser = CheckedApi(shared, "wrong", address)
    assert [guesser.request("GET", "/session").status for _ in range(22)] == [401] * 20 + [429] * 2
    assert CheckedApi(shared, address=address).get("/session")["name"] == "admin"


def test_pages_carry_a_strict_policy(api):
    page = api.request("GET", "/", base="")
    assert page.headers["Content-Type"].startswith("text/html")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert api.request("GET", "/topology").headers["Cache-Control"] == "no-store"
