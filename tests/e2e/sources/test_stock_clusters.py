"""`redoubt import` from a Redis or Valkey cluster, and the way back."""

import pytest
from redis.cluster import RedisCluster

from e2e.sources.support import PASSWORD, CheckedWriter, StockCluster, ask, cli, findings, info, start_nodes, wait_following
from harness import OK, eventually

GROUPS = ["a", "b", "c"]
LIBRARY = "#!lua name=late\nredis.register_function('answer', function() return 42 end)"
MOVED = {f"{{moved}}:{number}": str(number) for number in range(50)}


def cluster_client(server):
    return RedisCluster(server.host, server.port, password=PASSWORD, decode_responses=True, socket_timeout=15)


def fill(server):
    data = {f"key:{number}": str(number) for number in range(1000)} | MOVED
    with cluster_client(server) as client:
        client.mset_nonatomic(data)
    return data


def read(server, data):
    with cluster_client(server) as client:
        return dict(zip(data, client.mget_nonatomic(list(data))))


def make_groups(fleet, names, size):
    for name in names:
        fleet.api.post("/groups", name=name, nodes=[node.address for node in start_nodes(fleet, size)])


def owner_in_fleet(fleet, slot):
    return next(each["group"] for each in fleet.api.get("/clusters/shop")["slots"] if each["first"] <= slot <= each["last"])


def test_a_cluster_moves_in_through_a_failover_and_a_slot_move_and_back(lab, fleet):
    stock = StockCluster(lab)
    data = fill(stock.servers[0])
    make_groups(fleet, GROUPS, 2)
    command = ("import", "shop", "--source", stock.servers[4].address, "--groups", ",".join(GROUPS))
    assert "a cluster" in cli(fleet, *command, "--dry-run").stdout

    with CheckedWriter([*stock.servers, *fleet.nodes]) as writer:
        cli(fleet, *command, "--standby")
        dead = stock.owner_of(0)
        dead.kill()
        eventually(lambda: stock.owner_of(0) is not dead, 60)
        stock.wait_whole()
        writer.wait_for_writes([stock.owner_of(0)])
        writer.forgive_losses_of(dead, stock.owner_of(0))
        wait_following(fleet, owner_in_fleet(fleet, 0), source=stock.owner_of(0))

        slot = ask(stock.live()[0], "CLUSTER", "KEYSLOT", "{moved}")
        target = stock.owner_of((slot + 8192) % 16384)
        finish_move = stock.move_slot(slot, target, finish=False)
        assert "are moving" in fleet.api.request("POST", "/clusters/shop/cutover").json["detail"]
        finish_move()
        assert fleet.api.request("POST", "/clusters/shop/migrations", {"slots": "0-9", "to": "c"}).status == 409

        assert "none was lost" in cli(fleet, *command, "--yes").stdout
        taken_by_source = writer.count(stock.servers)
        writer.wait_for_writes(fleet.nodes)
        assert read(fleet.nodes[0], data) == data
        assert writer.count(stock.servers) == taken_by_source

        with cluster_client(fleet.nodes[0]) as client:
            client.delete("key:1")
            client.set("key:2", "changed", ex=1000)
            client.function_load(LIBRARY)
        data |= {"key:1": None, "key:2": "changed"}
        fleet.api.wait_job(fleet.api.post("/clusters/shop/migrations", slots="0-999", to=owner_in_fleet(fleet, 16383), force=True))
        cli(fleet, "cluster", "handback", "shop")
        taken_by_fleet = writer.count(fleet.nodes)
        writer.wait_for_writes(stock.servers)
        assert writer.count(fleet.nodes) == taken_by_fleet
    writer.assert_nothing_lost(stock.live())
    assert read(stock.live()[0], data) == data
    assert ask(stock.owner_of(0), "FCALL", "answer", 0) == 42
    with cluster_client(stock.live()[0]) as client:
        assert 900 < client.ttl("key:2") <= 1000
    eventually(lambda: all(ask(server, "CONFIG", "GET", "min-replicas-to-write")[1] == b"0" for server in stock.live()))
    wait_following(fleet, *GROUPS)


@pytest.mark.parametrize("kind", ["redis", "valkey"])
def test_slots_that_move_whole_to_a_new_shard_are_missed_aloud_until_a_group_is_added(lab, fleet, kind):
    stock = StockCluster(lab, kind, replicas=0)
    data = fill(stock.servers[0])
    make_groups(fleet, [*GROUPS, "d"], 1)
    refusal = fleet.api.request("POST", "/clusters", {"name": "shop", "groups": GROUPS[:2], "source": stock.source})
    assert refusal.status == 422 and "3 shards" in refusal.json["detail"]
    assert fleet.api.request("POST", "/groups", {"name": "one", "size": 1, "source": stock.source}).status == 422
    fleet.api.post("/clusters", name="shop", groups=GROUPS)  # As a daemon leaves it that dies half way.
    cli(fleet, "import", "shop", "--source", stock.source["address"], "--standby")
    wait_following(fleet, *GROUPS)

    owner, newcomer = stock.owner_of(0), stock.add_server()
    stock.wait_whole()
    if kind == "redis":
        ask(newcomer, "CLUSTER", "MIGRATION", "IMPORT", 0, 999)
    else:
        assert ask(owner, "CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", 0, 999, "NODE", stock.id_of(newcomer)) == OK
    eventually(lambda: stock.owner_of(0) is newcomer)
    assert eventually(lambda: findings(fleet).get("source_slots_missing"))["severity"] == "critical"
    assert "Add a group" in fleet.api.request("POST", "/clusters/shop/cutover").json["detail"]

    ask(fleet.primary("d"), "ACL", "SETUSER", "default", f">{PASSWORD}")
    fleet.api.post("/clusters/shop/groups", group="d")
    eventually(lambda: owner_in_fleet(fleet, 0) == "d")
    wait_following(fleet, *GROUPS, "d")

    # Between two shards that are both followed, a move needs no new copy.
    copies = info(newcomer, "stats")["sync_full"]
    if kind == "redis":
        ask(newcomer, "CLUSTER", "MIGRATION", "IMPORT", 1000, 1999)
    else:
        assert ask(owner, "CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", 1000, 1999, "NODE", stock.id_of(newcomer)) == OK
    eventually(lambda: owner_in_fleet(fleet, 1000) == "d")
    fleet.api.post("/clusters/shop/cutover")
    assert read(fleet.nodes[0], data) == data
    assert sum(ask(node, "DBSIZE") for node in fleet.nodes) == len(data)
    assert info(newcomer, "stats")["sync_full"] == copies
