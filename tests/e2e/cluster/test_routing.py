"""What clients see of a cluster at rest."""

import subprocess

import pytest
import redis

from e2e.cluster.support import Shop, cluster_info, fill
from harness import OK, Error, Map, as_dict, encode, eventually, tool
from harness.cluster import slot_of, tag_in

LOW, HIGH = tag_in(0, 8191), tag_in(8192, 16383)


@pytest.fixture(scope="module")
def shop(module_lab):
    return Shop(module_lab.fleet(sentinels=1))


def moved(key, node):
    return Error(f"MOVED {slot_of(key)} {node.address}")


def test_every_node_gives_the_same_map(shop):
    def entry(node):
        return [node.host.encode(), node.port, node.call("CLUSTER", "MYID"), []]

    expected = [[0, 8191, *map(entry, shop.groups["a"])], [8192, 16383, *map(entry, shop.groups["b"])]]
    for node in shop.nodes:
        assert node.call("CLUSTER", "SLOTS") == expected
        assert node.info("cluster")["cluster_enabled"] == 1
        assert {"cluster_state": "ok", "cluster_known_nodes": "4", "cluster_size": "2"}.items() <= cluster_info(
            node
        ).items()
    shard_ids = [node.call("CLUSTER", "MYSHARDID") for node in shop.nodes]
    assert shard_ids[0] == shard_ids[1] != shard_ids[2] == shard_ids[3]


def test_nodes_and_shards(shop):
    primary, replica = shop.groups["b"]
    primary_id, replica_id = (node.call("CLUSTER", "MYID").decode() for node in (primary, replica))
    lines = replica.call("CLUSTER", "NODES").decode().split("\n")
    assert lines[2:] == [
        f"{primary_id} {primary.address}@{primary.port} master - 0 0 1 connected 8192-16383",
        f"{replica_id} {replica.address}@{replica.port} myself,slave {primary_id} 0 0 1 connected",
        "",
    ]
    assert replica.call("CLUSTER", "REPLICAS", primary_id) == [lines[3].encode()]
    assert replica.call("CLUSTER", "REPLICAS", replica_id) == Error("ERR The specified node is not a master")
    with replica.raw(protocol=3) as connection:
        shard = dict(connection.call("CLUSTER", "SHARDS")[1].pairs)
    assert shard[b"slots"] == [8192, 16383]
    assert all(isinstance(node, Map) for node in shard[b"nodes"])
    assert [dict(node.pairs)[b"role"] for node in shard[b"nodes"]] == [b"master", b"replica"]


def test_shards_gives_the_offsets_that_a_node_knows(shop):
    primary, replica = shop.groups["b"]

    def offsets_on(node):
        with node.raw(protocol=3) as connection:
            shard = dict(connection.call("CLUSTER", "SHARDS")[1].pairs)
        return [dict(each.pairs)[b"replication-offset"] for each in shard[b"nodes"]]

    before = primary.info("replication")["master_repl_offset"]
    primary.call("SET", tag_in(9000), "x" * 1000)
    primary.call("DEL", tag_in(9000))
    eventually(lambda: offsets_on(primary) == [primary.info("replication")["master_repl_offset"]] * 2)
    assert offsets_on(replica)[1] > before + 1000
    assert offsets_on(shop.groups["a"][0]) == [0, 0]


def test_answers_match_a_redis_cluster_node(shop, lab):
    redis = lab.peer("redis", "--cluster-enabled", "yes", "--cluster-port", lab.port())
    redis.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    eventually(lambda: cluster_info(redis)["cluster_state"] == "ok")
    for command in [
        *(f"CLUSTER KEYSLOT {key}" for key in ("user", "{user}:1", "{}user", "a{b{c}}", "{user")),
        "CLUSTER COUNTKEYSINSLOT 16384",
        "CLUSTER COUNTKEYSINSLOT x",
        "CLUSTER GETKEYSINSLOT 1 -1",
        "CLUSTER GETKEYSINSLOT 1 5",
        "CLUSTER SLOT-STATS SLOTSRANGE 2 1",
        "CLUSTER SLOT-STATS SLOTSRANGE 2 16384",
        "CLUSTER SLOT-STATS ORDERBY nothing",
        "CLUSTER SLOT-STATS ORDERBY key-count LIMIT 0",
        "CLUSTER REPLICAS nobody",
        "MSET a 1 b 2",
        "EVAL return 2 a b",
        "SELECT 0",
        "SELECT 1",
        "SWAPDB 0 1",
        f"MOVE {LOW} 1",
        f"SORT {LOW} BY weight*",
        "READONLY",
        "ASKING",
    ]:
        assert shop.groups["a"][0].call(*command.split()) == redis.call(*command.split()), command


def test_redirects_commands_transactions_and_scripts(shop):
    a, b = shop.groups["a"][0], shop.groups["b"][0]
    assert a.call("GET", HIGH) == moved(HIGH, b)
    assert a.call("EVAL", "return 1", 1, HIGH) == moved(HIGH, b)
    assert "non local key" in a.call("EVAL", "return redis.call('GET', ARGV[1])", 0, HIGH).text
    with a.raw() as connection:
        replies = [connection.call(*words) for words in (["MULTI"], ["GET", HIGH], ["EXEC"])]
        assert replies[1] == moved(HIGH, b) and replies[2].code == "EXECABORT"
        other = tag_in(slot_of(LOW) + 1, 8191)
        replies = [connection.call(*words) for words in (["MULTI"], ["GET", LOW], ["GET", other], ["EXEC"])]
        assert replies[3].code == "CROSSSLOT"


def test_a_replica_reads_only_after_readonly(shop):
    primary, replica = shop.groups["a"]
    assert primary.call("SET", LOW, "v") == OK
    with replica.raw() as connection:
        assert connection.call("GET", LOW) == moved(LOW, primary)
        connection.call("READONLY")
        assert connection.call("GET", LOW) == b"v"
        assert connection.call("SET", LOW, "w") == moved(LOW, primary)
        assert connection.call("GET", HIGH) == moved(HIGH, shop.groups["b"][0])
        connection.call("READWRITE")
        assert connection.call("GET", LOW) == moved(LOW, primary)


def test_counts_and_lists_the_keys_of_a_slot(shop):
    node = shop.groups["a"][0]
    keys = fill(node, [f"{tag_in(77)}{i}" for i in range(30)])
    assert node.call("CLUSTER", "COUNTKEYSINSLOT", 77) == 30
    assert {key.decode() for key in node.call("CLUSTER", "GETKEYSINSLOT", 77, 99)} == set(keys)
    assert len(node.call("CLUSTER", "GETKEYSINSLOT", 77, 7)) == 7
    [[slot, figures]] = node.call("CLUSTER", "SLOT-STATS", "ORDERBY", "KEY-COUNT", "LIMIT", 1)
    assert (slot, figures[:2]) == (77, [b"key-count", 30])
    assert [slot for slot, _ in node.call("CLUSTER", "SLOT-STATS", "SLOTSRANGE", 8190, 9000)] == [8190, 8191]
    assert shop.api.get(f"{shop.path}/slots")["keys"][77] == 30


def test_a_node_names_the_route_that_changes_the_topology(shop):
    node = shop.nodes[0]
    assert "/migrations" in node.call("CLUSTER", "SETSLOT", 1, "STABLE").text
    assert "/switchover" in node.call("CLUSTER", "FAILOVER").text
    assert "by itself" in node.call("TRIMSLOTS", "RANGES", 1, 0, 16383).text


def test_publish_reaches_every_node_once_and_in_order(shop):
    subscribers = [node.raw() for node in shop.nodes]
    for subscriber in subscribers:
        subscriber.call("SUBSCRIBE", "news")
    for node in shop.nodes:
        for text in (b"first", b"second"):
            assert node.call("PUBLISH", "news", text + node.name.encode()) == 1
        for subscriber in subscribers:
            assert [subscriber.read()[2] for _ in range(2)] == [t + node.name.encode() for t in (b"first", b"second")]
    for subscriber in subscribers:
        assert subscriber.call("PING") == [b"pong", b""]
        subscriber.close()


def test_redis_cli_checks_the_cluster_and_follows_redirects(shop):
    def cli(*words):
        return subprocess.run([tool("redis-cli"), *map(str, words)], capture_output=True, text=True, check=True).stdout

    report = cli("--cluster", "check", shop.nodes[0].address)
    assert "All nodes agree about slots configuration" in report and "All 16384 slots covered" in report
    assert cli("-c", "-p", shop.nodes[0].port, "SET", HIGH, "there") == "OK\n"
    assert shop.groups["b"][0].call("GET", HIGH) == b"there"


def test_a_node_outside_a_cluster_says_so(node):
    assert node.call("CLUSTER", "SLOTS") == Error("ERR This instance has cluster support disabled")
    assert node.info("cluster")["cluster_enabled"] == 0


def test_one_group_says_standalone_and_tells_stackexchange_redis_when_that_changes(lab):
    def modes(node):
        return as_dict(node.call("HELLO"))[b"mode"].decode(), node.info("server")["redis_mode"]

    shop = Shop(lab.fleet(sentinels=1), groups=["a"], down_after_ms=60000)
    old, new = shop.nodes
    eventually(lambda: all(node.info("cluster")["cluster_enabled"] for node in shop.nodes))
    assert modes(old) == modes(new) == ("standalone", "standalone")
    # With more than one database, that client does not take an answer to CLUSTER NODES to mean a cluster.
    assert old.call("CONFIG", "GET", "databases") == [b"databases", b"16"]
    with redis.RedisCluster(new.host, new.port) as client:
        assert client.set(LOW, "v") and client.get(LOW) == b"v"

    notice = [b"message", b"__Booksleeve_MasterChanged", b"*"]
    with new.raw() as subscriber:
        subscriber.call("SUBSCRIBE", notice[1])
        shop.api.post("/groups/a/switchover")
        assert subscriber.read() == notice and new.info("replication")["role"] == "master"
        shop.join("b")
        assert subscriber.read() == notice and modes(new) == ("cluster", "cluster")
    eventually(lambda: all(modes(node) == ("cluster", "cluster") for node in shop.nodes))


def test_a_node_gives_the_map_while_it_loads(lab):
    shop = Shop(lab.fleet(sentinels=1), nodes=1, node_flags=["--appendonly", "yes"])
    node, other = shop.nodes
    node.stop()
    # Replaying these takes seconds, though the file is small.
    slow = encode("SETRANGE", LOW, 50_000_000, "x") + encode("DEL", LOW) + encode("SET", LOW, "x" * 9000)
    with max(node.dir.glob("appendonlydir/*.incr.aof")).open("ab") as log:
        log.write(slow * 3000)
    node.spawn()
    eventually(lambda: node.call("CLUSTER", "SLOTS") == other.call("CLUSTER", "SLOTS"))
    assert {"loading": 1, "cluster_enabled": 1}.items() <= node.info().items()
