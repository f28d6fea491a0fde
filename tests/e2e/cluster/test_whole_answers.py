"""An answer that spans slots is whole, waits, or says TRYAGAIN."""

from e2e.cluster.support import Shop, cluster_info, fill, wait_phase
from e2e.persistence.data import run_ok
from harness import OK, Error, as_dict, encode, eventually
from harness.cluster import tag_in

DOCUMENTS = 8000
TAG, STAYING = tag_in(100), tag_in(200)
INDEX = ("FT.CREATE", "i", "PREFIX", 1, "d:", "SCHEMA", "n", "NUMERIC")
SEARCH = ("FT.SEARCH", "i", "*", "LIMIT", 0, 0)


def add_documents(node):
    run_ok(node, (("HSET", f"d:{n}", "n", n) for n in range(DOCUMENTS)))


def is_whole(reply):
    assert reply == [DOCUMENTS] or (isinstance(reply, Error) and reply.code == "TRYAGAIN"), reply
    return reply == [DOCUMENTS]


def count(node):
    """The first answer that is not TRYAGAIN."""
    while isinstance(reply := node.call(*SEARCH), Error) and reply.code == "TRYAGAIN":
        pass
    return reply


def lone_cluster(lab, nodes=1):
    fleet = lab.fleet(sentinels=1, sentinel_flags=["--move-hold-timeout", 60000])
    return Shop(fleet, groups=("a",), nodes=nodes, down_after_ms=30000)


def test_a_search_waits_for_a_new_index(node):
    add_documents(node)
    assert node.pipeline([INDEX, SEARCH]) == [OK, [DOCUMENTS]]
    in_transaction = node.pipeline([("FT.DROPINDEX", "i"), ("MULTI",), INDEX, SEARCH, ("EXEC",)])[-1]
    is_whole(in_transaction[1])


def test_a_search_is_whole_after_a_restart_and_a_full_copy(lab):
    node = lab.node()
    add_documents(node)
    assert node.pipeline([INDEX, ("SAVE",)]) == [OK, OK]
    node.restart()
    assert count(node) == [DOCUMENTS]
    node.call("CONFIG", "SET", "repl-diskless-sync-delay", 0)
    assert count(lab.replica(node)) == [DOCUMENTS]


def test_a_search_is_whole_before_during_and_after_a_move(lab):
    shop = lone_cluster(lab)
    source = shop.groups["a"][0]
    assert source.call(*INDEX) == OK
    add_documents(source)
    target = shop.join("b", nodes=2, down_after_ms=30000)
    shop.wait_settled()
    assert count(target) == [DOCUMENTS]

    job = shop.start_move("0-8191", "b", max_bytes_per_second=20000)
    eventually(lambda: target.call("FT._LIST") == [b"i"])
    assert cluster_info(source)["cluster_outgoing_move"] == "copying"
    assert as_dict(target.call("FT.INFO", "i"))[b"num_docs"] == 0
    shop.api.patch(f"/jobs/{job['id']}", max_bytes_per_second=0)
    while shop.api.get(f"/jobs/{job['id']}")["state"] == "running":
        is_whole(source.call(*SEARCH))
        is_whole(target.call(*SEARCH))
    assert [count(node) for node in shop.nodes] == [[DOCUMENTS]] * 3
    assert sum(as_dict(node.call("FT.INFO", "i"))[b"num_docs"] for node in (source, target)) == DOCUMENTS

    target.kill()
    while not is_whole(source.call(*SEARCH)):
        pass


def test_definitions_that_go_during_a_move_go_from_its_target(lab):
    shop = lone_cluster(lab)
    source = shop.groups["a"][0]
    source.call("FUNCTION", "LOAD", "#!lua name=old\nredis.register_function('f', function() return 1 end)")
    fill(source, [TAG], size=100_000)
    target = shop.join("b", down_after_ms=30000)
    job = shop.start_move(100, "b", max_bytes_per_second=1000)
    eventually(lambda: target.call("FUNCTION", "LIST"))
    source.call("FUNCTION", "DELETE", "old")
    source.call("FUNCTION", "LOAD", "#!lua name=new\nredis.register_function('f', function() return 2 end)")
    shop.finish(job)
    assert (target.call("FCALL", "f", 1, TAG), len(target.call("FUNCTION", "LIST"))) == (2, 1)


def test_the_handoff_waits_for_the_sources_replicas_and_holds_what_spans_slots(lab):
    shop = lone_cluster(lab, nodes=2)
    source, replica = shop.groups["a"]
    fill(source, [TAG], size=10_000)
    target = shop.join("b", down_after_ms=30000)
    job = shop.start_move(100, "b", max_bytes_per_second=100)
    wait_phase(source, "copying")
    replica.freeze()
    shop.api.patch(f"/jobs/{job['id']}", max_bytes_per_second=0)
    wait_phase(target, "confirmed")
    assert (cluster_info(source)["cluster_outgoing_move"], shop.owner(100)) == ("holding", "a")

    asked = [
        (source, [("DBSIZE",)], 0),
        (source, [("KEYS", "*")], []),
        (source, [("SCAN", 0, "COUNT", 1000)], [b"0", []]),
        (source, [("RANDOMKEY",)], None),
        (source, [("CLUSTER", "COUNTKEYSINSLOT", 100)], 0),
        (source, [("EVAL", "return redis.call('DBSIZE')", 1, STAYING)], 0),
        (source, [("MULTI",), ("GET", STAYING), ("DBSIZE",), ("EXEC",)], [None, 0]),
        (target, [("DBSIZE",)], 1),
    ]
    connections = [node.raw() for node, _, _ in asked]
    for connection, (node, commands, _) in zip(connections, asked):
        connection.send_bytes(b"".join(encode(*command) for command in commands))
        assert cluster_info(node)  # By now the node has read them.
    replica.thaw()
    shop.finish(job)
    for connection, (_, commands, expected) in zip(connections, asked):
        with connection:
            assert [connection.read() for _ in commands][-1] == expected
