"""`redoubt import` from servers that sentinels watch, and the way back."""

import contextlib
import itertools

import pytest
import redis

from e2e.sources.support import (
    PASSWORD, CheckedWriter, Deployment, ask, cli, findings, info, refuses_writes, sentinel_client, start_nodes,
    wait_following,
)  # fmt: skip
from harness import OK, Background, as_dict, eventually

LIBRARY = "#!lua name=shop\nredis.register_function('answer', function() return 42 end)"
SETTINGS = ("maxmemory 200mb", "maxmemory-policy volatile-lru", "notify-keyspace-events Ex")
USERS = ("user app on >app-secret ~app:* &* +@all -@admin -debug", "user audit on >audit-secret %R~* +@read")


def as_user(server, user, password, *words):
    return server.pipeline([("AUTH", user, password), words])[1]


@pytest.mark.parametrize("kind", ["redis", "valkey"])
def test_a_deployment_moves_in_through_its_own_failover_and_back(lab, fleet, kind):
    stock = Deployment(lab, kind, *SETTINGS, *USERS)
    first = stock.primary()
    assert ask(first, "FUNCTION", "LOAD", LIBRARY) == b"shop"
    first.pipeline([("AUTH", PASSWORD), ("SELECT", 3), ("HSET", "cart", "a", 1), ("ZADD", "rank", 1.5, "x"), ("XADD", "log", "*", "f", "v")])
    nodes = start_nodes(fleet)
    command = ("import", "shop", *(node.address for node in nodes), "--source-sentinels", stock.addresses)

    report = cli(fleet, *command, "--dry-run").stdout
    for fact in (kind.capitalize(), first.address, "3 in database 3", "app, audit, default", "volatile-lru", "config|set"):
        assert fact in report
    assert fleet.api.get("/groups")["items"] == []

    with CheckedWriter([*stock.servers, *nodes]) as writer:
        assert "the same on both sides" in cli(fleet, *command, "--standby").stdout
        follower = info(nodes[0])
        assert (follower["slave_priority"], follower["replica_announced"]) == ("0", "0")
        assert as_user(nodes[0], "audit", "audit-secret", "DBSIZE") >= 0

        second = stock.fail_over()
        writer.wait_for_writes([second])
        writer.forgive_losses_of(first, second)
        wait_following(fleet, "shop", source=second)
        for sentinel in stock.sentinels:
            offered = [as_dict(each) for each in sentinel.call("SENTINEL", "REPLICAS", "shop")]
            assert all(b"s_down" in each[b"flags"] or int(each[b"port"]) != nodes[0].port for each in offered)
        assert writer.count(nodes) == 0

        assert "none was lost" in cli(fleet, *command, "--yes").stdout
        taken_by_source = writer.count(stock.servers)
        writer.wait_for_writes(nodes)
        assert all(refuses_writes(server) for server in stock.live())
        assert "imported already" in cli(fleet, *command, "--yes").stdout

        primary = fleet.primary("shop")
        assert ask(primary, "FCALL", "answer", 0) == 42
        assert as_user(primary, "app", "app-secret", "SET", "app:1", 1) == OK
        assert as_user(primary, "app", "app-secret", "SET", "other", 1).code == "NOPERM"
        assert primary.call("GET", "app:1").code == "NOAUTH"
        for setting in ("maxmemory", "maxmemory-policy", "notify-keyspace-events"):
            assert ask(nodes[2], "CONFIG", "GET", setting) == ask(second, "CONFIG", "GET", setting)

        # The way back survives a failover on this side too.
        primary.kill()
        eventually(lambda: info(second)["master_port"] == str(fleet.primary("shop").port) != str(primary.port))
        writer.wait_for_writes(nodes)
        assert writer.count(stock.servers) == taken_by_source
        eventually(lambda: fleet.group("shop")["former_source"]["connected"])
        cli(fleet, "group", "handback", "shop")
        taken_by_group = writer.count(nodes)
        writer.wait_for_writes([second])
        assert writer.count(nodes) == taken_by_group
    writer.assert_nothing_lost([second])

    eventually(lambda: all(stock.view(sentinel)["quorum"] == "2" for sentinel in stock.sentinels))
    assert all(ask(server, "CONFIG", "GET", "min-replicas-to-write")[1] == b"0" for server in stock.live())
    eventually(lambda: fleet.group("shop")["following"]["state"] == "following")


def test_a_promoted_or_restarted_server_of_the_source_still_refuses_writes(lab, fleet):
    stock = Deployment(lab, "redis")
    old = stock.primary()
    fleet.api.post("/groups", name="main", nodes=[node.address for node in start_nodes(fleet)], source=stock.source)
    assert fleet.api.post("/groups/main/cutover")["cutover"]["notes"] == []
    assert all(stock.view(sentinel)["quorum"] != "2" for sentinel in stock.sentinels)

    for server in stock.servers:
        server.restart()
        assert refuses_writes(server)
    for replica in set(stock.servers) - {old}:
        assert ask(replica, "REPLICAOF", "NO", "ONE") == OK
        assert ask(replica, "SET", "key", 1).code == "NOREPLICAS"


def test_a_pause_ends_before_stock_sentinels_would_suspect_the_primary(lab, fleet):
    stock = Deployment(lab, "valkey", "slowlog-log-slower-than 0", "slowlog-max-len 10000")
    fleet.api.post("/groups", name="main", nodes=[start_nodes(fleet, 1)[0].address], source=stock.source)
    fleet.api.post("/groups/main/cutover")
    commands = [entry[3] for entry in ask(stock.servers[0], "SLOWLOG", "GET", -1)]
    assert [words[2] for words in commands if words[:2] == [b"CLIENT", b"PAUSE"]] == [b"500"]


def test_sentinels_with_a_password_of_their_own_and_none_that_answers(lab, fleet):
    stock = Deployment(lab, "redis")
    for sentinel in stock.sentinels:
        assert sentinel.call("ACL", "SETUSER", "default", ">theirs") == OK
    body = {"name": "main", "nodes": [node.address for node in start_nodes(fleet, 1)]}
    refusal = fleet.api.request("POST", "/groups", body | {"source": stock.source})
    assert refusal.status == 502 and "refused the login" in refusal.json["detail"]
    unknown = stock.source | {"sentinel_password": "theirs", "name": "shoe"}
    assert "no primary named" in fleet.api.request("POST", "/groups", body | {"source": unknown}).json["detail"]
    fleet.api.post("/groups", **body, source=stock.source | {"sentinel_password": "theirs"})
    wait_following(fleet, "main")
    for process in (*fleet.sentinels, *fleet.nodes):
        assert not any(b"theirs" in content for content in process.files().values())

    for sentinel in stock.sentinels:
        sentinel.kill()
    eventually(lambda: "source_untracked" in findings(fleet))
    assert "nobody says" in fleet.api.request("POST", "/groups/main/cutover").json["detail"]


def supervise(lab, fleet):
    stock = Deployment(lab, "redis", watched=False)
    first = stock.servers[0]
    assert fleet.sentinels[0].call("SENTINEL", "MONITOR", "shop", first.host, first.port, 2) == OK
    assert fleet.sentinels[0].call("SENTINEL", "SET", "shop", "auth-pass", PASSWORD) == OK
    eventually(lambda: fleet.group("shop")["state"] == "healthy" and len(fleet.group("shop")["nodes"]) == 3)
    return stock


def test_a_supervised_group_keeps_its_name_and_its_clients(lab, fleet):
    stock = supervise(lab, fleet)
    nodes = start_nodes(fleet, 3, "--appendonly", "yes")
    client, numbers, acknowledged = sentinel_client(fleet.sentinel_addresses), itertools.count(), set()

    def write():
        with contextlib.suppress(redis.ConnectionError, redis.ResponseError):
            client.sadd("live", number := next(numbers))
            acknowledged.add(str(number).encode())

    def wait_for_writes_to(server):
        goal = len(acknowledged) + 50
        eventually(lambda: len(acknowledged) >= goal)
        assert client.info("server")["tcp_port"] == server.port

    with fleet.sentinels[1].raw() as events, Background(write, rest=0.002):
        events.call("SUBSCRIBE", "+switch-master")
        old, new = stock.servers[0], nodes[0]
        assert "have been moved" in cli(fleet, "import", "shop", *(node.address for node in nodes), "--yes").stdout
        assert events.read()[2].decode() == f"shop {old.host} {old.port} {new.host} {new.port}"
        wait_for_writes_to(new)
        assert "imported already" in cli(fleet, "import", "shop", "--yes").stdout
        [group] = fleet.api.get("/groups")["items"]
        assert (group["name"], group["durability"], len(group["nodes"])) == ("shop", "sync", 3)
        assert all(refuses_writes(server) for server in stock.servers)

        # Its data is still its own under the new name.
        fleet.wait_in_sync("shop")
        copies = info(new, "stats")["sync_full"]
        nodes[1].stop()
        nodes[1].start()
        eventually(lambda: info(nodes[1]).get("readiness") == "ready")
        assert info(new, "stats")["sync_full"] == copies and "data_set_aside" not in findings(fleet)

        assert fleet.api.post("/groups/shop/handback")["name"] == "shop.import"
        assert events.read()[2].decode() == f"shop {new.host} {new.port} {old.host} {old.port}"
        wait_for_writes_to(old)
        eventually(lambda: fleet.group("shop")["state"] == "healthy" and len(fleet.group("shop")["nodes"]) == 3)

        assert fleet.api.post("/groups/shop/cutover")["name"] == "shop"
        wait_for_writes_to(new)
    assert acknowledged <= client.smembers("live")
    new.kill()
    eventually(lambda: acknowledged <= client.smembers("live"))


def test_a_supervised_group_whose_servers_are_gone_is_replaced_by_force(lab, fleet):
    stock = supervise(lab, fleet)
    assert ask(stock.servers[0], "SET", "key", 1) == OK
    nodes = [node.address for node in start_nodes(fleet)]
    fleet.api.post("/groups", name="next", nodes=nodes, source={"sentinels": fleet.peers.split(","), "name": "shop"})
    wait_following(fleet, "next")
    for server in stock.servers:
        server.kill()
    assert fleet.api.post("/groups/next/cutover", force=True)["name"] == "shop"
    assert sentinel_client(fleet.sentinel_addresses).incr("key") == 2
