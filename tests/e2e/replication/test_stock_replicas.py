"""A stock replica is sent nothing that it cannot apply."""

import pytest

from e2e.persistence.data import run_ok
from e2e.persistence.support import rewrite, started_from
from harness import COPY_AT_ONCE, OK

BRIEF_KEYS = [
    ("BF.ADD", "brief", "a"),
    ("CF.ADD", "brief", "a"),
    ("VADD", "brief", "VALUES", 2, 1, 2, "a"),
]


def stock_replica(lab, primary):
    """Valkey has none of the commands in question, and with this setting ends at the first that fails."""
    return lab.replica(primary, "--propagation-error-behavior", "panic", kind="valkey")


def assert_arrives(stock, count):
    stock.wait_until(lambda: stock.call("GET", "count") == b"%d" % count, "to catch up")
    assert stock.info("stats")["unexpected_error_replies"] == 0


@pytest.mark.parametrize("chained", [False, True])
def test_a_key_of_an_own_type_that_comes_and_goes_in_one_batch(lab, chained):
    node = lab.node(*COPY_AT_ONCE)
    feeder = lab.replica(node, *COPY_AT_ONCE) if chained else node
    stock = stock_replica(lab, feeder)
    for count, create in enumerate(BRIEF_KEYS, 1):
        run_ok(node, [("MULTI",), create, ("INCR", "count"), ("DEL", "brief"), ("EXEC",)])
        assert_arrives(stock, count)
    copies = feeder.info("stats")["sync_full"]
    feeder.call("CLIENT", "KILL", "TYPE", "replica")
    node.call("INCR", "count")
    assert_arrives(stock, len(BRIEF_KEYS) + 1)
    assert feeder.info("stats")["sync_full"] == copies


def test_one_that_came_and_went_while_the_replica_was_away(lab):
    node = lab.node(*COPY_AT_ONCE)
    stock = stock_replica(lab, node)
    stock.freeze()
    node.call("CLIENT", "KILL", "TYPE", "replica")
    for words in (BRIEF_KEYS[0], ("DEL", "brief"), ("INCR", "count")):
        assert node.call(*words) == 1
    stock.thaw()
    assert_arrives(stock, 1)


def test_indexes_pass_a_stock_server_by_in_the_stream_and_in_the_aof(lab):
    logged = ("--appendonly", "yes", "--aof-use-rdb-preamble", "no")
    node = lab.node(*COPY_AT_ONCE, *logged)
    stock = stock_replica(lab, node)
    assert node.call("FT.CREATE", "first", "SCHEMA", "t", "TAG") == OK
    rewrite(node)
    create = ("FT.CREATE", "second one", "SCHEMA", "t", "TAG")
    run_ok(node, [("MULTI",), create, ("INCR", "count"), ("FT.DROPINDEX", "first"), ("EXEC",)])
    assert_arrives(stock, 1)
    assert node.info("stats")["sync_full"] == 1
    node.restart()
    assert node.call("FT._LIST") == [b"second one"]
    assert started_from(node.dir, lab.peer("valkey", *logged, start=False)).call("GET", "count") == b"1"
