"""A filter has the same bits after a restart, on a replica and in another group."""

import pytest

from e2e.cluster.support import Shop
from harness import COPY_AT_ONCE, OK, eventually
from harness.cluster import tag_in

TAG = tag_in(1)
KEYS = [f"{TAG}{name}" for name in ("bloom", "cuckoo", "big", "full")]


def write(node, numbers):
    bloom, cuckoo, big, full = KEYS
    node.call("CF.RESERVE", full, 64, "EXPANSION", 0)
    node.call("BF.MADD", bloom, *numbers)
    node.call("BF.INSERT", big, "CAPACITY", 500_000, "ITEMS", *numbers)
    node.call("CF.INSERT", cuckoo, "ITEMS", *numbers)
    assert -1 in node.call("CF.INSERTNX", full, "ITEMS", *numbers)
    assert node.call("CF.DEL", cuckoo, numbers[0]) == 1


def dumps(node, keys=KEYS):
    payloads = [node.call("DUMP", key) for key in keys]
    assert all(isinstance(payload, bytes) for payload in payloads), payloads
    return payloads


@pytest.mark.parametrize("log", ["yes", "no"])
def test_restart(lab, log):
    node = lab.node("--appendonly", log, "--appendfsync", "always")
    write(node, range(2000))
    before = dumps(node)
    if log == "no":
        assert node.call("SAVE") == OK
    node.restart()
    assert dumps(node) == before


def test_replica_by_copy_and_by_stream(lab):
    node = lab.node(*COPY_AT_ONCE)
    write(node, range(2000))
    replica = lab.replica(node)
    write(node, range(2000, 4000))
    eventually(lambda: dumps(replica) == dumps(node))


def test_what_maxmemory_refuses_stays_out_of_the_replica(lab):
    node = lab.node("--maxmemory", "64mb", *COPY_AT_ONCE)
    replica = lab.replica(node)
    assert node.call("BF.RESERVE", "k", 0.01, 100_000_000).code == "OOM"
    replies = node.call("BF.INSERT", "k", "CAPACITY", 2000, "EXPANSION", 32768, "ITEMS", *range(2100))
    assert replies[-1].code == "OOM"
    eventually(lambda: dumps(replica, ["k"]) == dumps(node, ["k"]))


def test_slot_move(lab):
    shop = Shop(lab.fleet(sentinels=1), nodes=1, down_after_ms=10000)
    write(shop.primary_of(1), range(2000))
    before = dumps(shop.primary_of(1))
    shop.move(1, "b")
    assert dumps(shop.groups["b"][0]) == before


def test_a_stock_server_is_refused_naming_the_key(lab, node):
    stock = lab.peer("redis")
    node.call("BF.ADD", "seen-orders", "a")
    assert "seen-orders" in node.call("MIGRATE", stock.host, stock.port, "seen-orders", 0, 30000).text
    assert node.call("BF.EXISTS", "seen-orders", "a") == 1
    stock.call("REPLICAOF", node.host, node.port)
    eventually(lambda: "seen-orders" in stock.log())
