"""What a follower does to its source, and says of it."""

import re

from e2e.sources.support import PASSWORD, ask, cli, findings, info, put_source, start_nodes, stock_server, wait_following
from harness import OK, eventually


def follow(fleet, server, count=1, **source):
    nodes = start_nodes(fleet, count)
    given = {"address": server.address, "password": PASSWORD, **source}
    fleet.api.post("/groups", name="main", nodes=[node.address for node in nodes], source=given)
    return nodes


def metric(fleet, name):
    found = re.search(rf'^redoubt_{name}{{group="main"}} (\S+)$', fleet.api.request("GET", "/metrics", base="").body.decode(), re.MULTILINE)
    return float(found[1]) if found else None


def events(fleet, kind):
    return [each for each in fleet.api.get("/events")["items"] if each["type"] == kind]


def test_a_dead_silent_or_refusing_source_is_a_finding_an_event_and_a_metric(lab, fleet):
    source = stock_server(lab, "redis")
    follow(fleet, source)
    faults = [
        (source.kill, source.start, "refused"),
        (source.freeze, source.thaw, "does not answer"),
        (
            lambda: source.pipeline([("AUTH", PASSWORD), ("ACL", "SETUSER", "default", "-psync"), ("CLIENT", "KILL", "TYPE", "replica"), ("SET", "key", 1)]),
            lambda: ask(source, "ACL", "SETUSER", "default", "+psync"),
            "NOPERM",
        ),
    ]
    for count, (begin, end, cause) in enumerate(faults):
        wait_following(fleet, "main")
        eventually(lambda: metric(fleet, "source_up") == 1 and metric(fleet, "source_lag_seconds") < 1)
        eventually(lambda seen=count: sum(each.get("count", 1) for each in events(fleet, "source_restored")) == seen)
        begin()
        eventually(lambda expected=cause: expected in findings(fleet).get("source_link_down", {}).get("detail", ""))
        group = fleet.group("main")
        assert (group["state"], group["following"]["state"], metric(fleet, "source_up")) == ("degraded", "down", 0)
        eventually(lambda: metric(fleet, "source_lag_seconds") > 1)
        eventually(lambda seen=count: sum(each.get("count", 1) for each in events(fleet, "source_lost")) == seen + 1)
        end()


def test_the_source_changes_without_a_new_copy(lab, fleet):
    primary = stock_server(lab, "redis")
    replica = stock_server(lab, "redis", f"replicaof {primary.host} {primary.port}")
    eventually(lambda: info(replica)["master_link_status"] == "up")
    [node] = follow(fleet, replica)
    wait_following(fleet, "main")
    assert "is a replica" in fleet.api.request("POST", "/groups/main/cutover").json["detail"]
    assert put_source(fleet, "/groups/main", {"address": node.address}).status == 409
    cli(fleet, "group", "follow", "main", "--source", primary.address)
    assert ask(primary, "SET", "key", 1) == OK
    eventually(lambda: node.call("GET", "key") == b"1")
    assert info(primary, "stats")["sync_full"] == "1"


def test_keys_that_cannot_move_stop_the_import_by_name_or_stay_behind(lab, fleet):
    source = stock_server(lab, "redis")
    foreign = [("ARSET", "array", 7, 1.5, 12, "x", "a longer text"), ("ARINSERT", "array", "y"), ("VADD", "vectors", "VALUES", 2, 1, 2, "a")]
    source.pipeline([("AUTH", PASSWORD), ("SET", "plain", 1), *foreign, ("SELECT", 2), ("ARSET", "other", 0, "x"), ("SET", "last", 1)])
    nodes = start_nodes(fleet, 2)
    command = ("import", "main", *(node.address for node in nodes), "--source", source.address, "--yes")
    refusal = cli(fleet, *command, status=1)
    for named in ("array in database 0, of type array", "vectors in database 0, of type vectorset", "other in database 2"):
        assert named in refusal.stderr
    assert "arset" in refusal.stdout and info(source, "stats")["sync_full"] == "0"

    # Through the API the copy itself fails, and is not asked for again and again.
    fleet.api.post("/groups", name="main", nodes=[node.address for node in nodes], source={"address": source.address, "password": PASSWORD})
    assert "Redoubt lacks" in eventually(lambda: findings(fleet).get("source_link_down"))["detail"]
    eventually(lambda: events(fleet, "source_lost"))
    assert "cannot be loaded" in fleet.api.request("POST", "/groups/main/cutover").json["detail"]
    assert info(source, "stats")["sync_full"] == "1"

    cli(fleet, *command, "--leave-behind", "--standby")
    more = [("MULTI",), ("ARSET", "array", 1, "z"), ("INCR", "plain"), ("EXEC",), ("VADD", "vectors", "VALUES", 2, 2, 1, "b"), ("INCR", "plain")]
    source.pipeline([("AUTH", PASSWORD), *more])
    cli(fleet, *command, "--leave-behind")
    assert [ask(node, "KEYS", "*") for node in nodes] == [[b"plain"]] * 2
    assert ask(nodes[1], "GET", "plain") == b"3"
    assert (info(source)["role"], info(source, "stats")["sync_full"]) == ("master", "2")
    assert ask(source, "SET", "plain", 0).code == "NOREPLICAS"

    assert ask(nodes[0], "BF.ADD", "filter", "x") == 1
    assert '"filter"' in cli(fleet, "group", "handback", "main", status=1).stderr
    eventually(lambda: ask(nodes[0], "DEL", "filter") == 1)
    assert ask(source, "SET", "plain", 0).code == "NOREPLICAS"
    nodes[0].pipeline([("AUTH", PASSWORD), ("INCR", "plain"), ("SELECT", 2), ("DEL", "last")])
    cli(fleet, "group", "handback", "main")
    assert source.pipeline([("AUTH", PASSWORD), ("INCR", "plain"), ("DBSIZE",), ("SELECT", 2), ("KEYS", "*")])[1:] == [5, 3, OK, [b"other"]]


def test_sides_that_differ_are_not_cut_over(lab, fleet):
    primary = stock_server(lab, "redis")
    source = stock_server(lab, "redis", f"replicaof {primary.host} {primary.port}", "replica-read-only no")
    primary.pipeline([("AUTH", PASSWORD), ("HSET", "hash", "a", 1, "b", 2), ("SADD", "set", *range(300)), ("SET", "text", 1)])
    eventually(lambda: ask(source, "DBSIZE") == 3)
    [node] = follow(fleet, source)
    wait_following(fleet, "main")
    # A replica's own writes reach none of its followers.
    source.pipeline([("AUTH", PASSWORD), ("HSET", "hash", "a", 3), ("EXPIRE", "text", 1000), ("SET", "local", 1), ("SET", "more", 1)])
    assert ask(source, "REPLICAOF", "NO", "ONE") == OK
    refusal = cli(fleet, "import", "main", node.address, "--source", source.address, "--yes", status=1).stderr
    assert set(re.findall(r"(\w+) in database 0", refusal)) == {"hash", "text", "local", "more"}
    assert "keys without an expiry" in fleet.api.request("POST", "/groups/main/cutover").json["detail"]
    assert ask(source, "SET", "key", 1) == OK


def test_users_and_settings_that_were_prepared_are_kept_and_no_user_is_opened_up(lab, fleet):
    source = stock_server(lab, "redis", "user app on >theirs +@all", "user extra on >theirs +ping", "maxmemory-policy allkeys-lru", "maxmemory 1gb")
    node = fleet.start_node("--user", "app", "on", ">ours", "+ping", "--maxmemory", "500mb")
    given = {"address": source.address, "password": PASSWORD}
    fleet.api.post("/groups", name="main", nodes=[node.address], source=given)
    assert [node.call("AUTH", *login) == OK for login in (("app", "ours"), ("extra", "theirs"))] == [True, True]
    eventually(lambda: node.call("CONFIG", "GET", "maxmemory-policy")[1] == b"allkeys-lru")
    source.pipeline([("AUTH", PASSWORD), ("ACL", "DELUSER", "extra"), ("CONFIG", "SET", "maxmemory-policy", "noeviction")])
    eventually(lambda: node.call("ACL", "USERS") == [b"app", b"default"])
    eventually(lambda: node.call("CONFIG", "GET", "maxmemory-policy")[1] == b"noeviction")
    assert node.call("CONFIG", "GET", "maxmemory")[1] == b"524288000"

    assert put_source(fleet, "/groups/main", given | {"users": "all"}).status == 200
    assert node.call("AUTH", "app", "theirs") == OK and node.call("PING").code == "NOAUTH"
    assert ask(source, "ACL", "SETUSER", "default", "nopass") == OK
    notes = " ".join(fleet.api.post("/groups/main/cutover")["cutover"]["notes"])
    assert "User default needs no password at the source" in notes and "maxmemory stays" in notes
    assert node.call("PING").code == "NOAUTH"


def test_a_password_that_the_source_does_not_need_is_no_obstacle(lab, fleet):
    follow(fleet, lab.peer("redis", "--repl-diskless-sync-delay", 0))
    wait_following(fleet, "main")


def test_an_import_that_cannot_read_the_users_stops_before_it_copies(lab, fleet):
    source = stock_server(lab, "redis")
    assert ask(source, "ACL", "SETUSER", "default", "-acl|list") == OK
    command = ("import", "main", start_nodes(fleet, 1)[0].address, "--source", source.address, "--standby")
    assert "users cannot be read" in cli(fleet, *command, status=1).stderr
    cli(fleet, *command, "--users", "none")


def test_fields_that_have_expired_are_no_difference(lab, fleet):
    source = stock_server(lab, "redis", "enable-debug-command yes")
    writes = [("DEBUG", "SET-ACTIVE-EXPIRE", 0), ("HSET", "hash", "stays", 1, "goes", 2), ("HPEXPIRE", "hash", 1, "FIELDS", 1, "goes")]
    source.pipeline([("AUTH", PASSWORD), *writes])
    cli(fleet, "import", "main", start_nodes(fleet, 1)[0].address, "--source", source.address, "--standby")
