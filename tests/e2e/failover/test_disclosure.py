"""A node that may hold writes which a failover undoes tells nobody of them."""

import contextlib
import select
import threading

import pytest

from e2e.failover.support import outcome, switch_over, wait_whole
from harness import OK, PONG, Error, eventually

ANSWERED = set(
    """acl asking auth bgrewriteaof bgsave client command config discard echo failover hello info lastsave latency monitor
    multi ping psubscribe psync pubsub punsubscribe quit readonly readwrite replconf replicaof reset role save select
    shutdown slaveof slowlog ssubscribe subscribe sunsubscribe sync time unsubscribe unwatch function|kill script|debug
    script|kill hotkeys|reset hotkeys|start hotkeys|stop memory|doctor memory|malloc-stats memory|purge cluster redoubt""".split()
)
HELD_SUBCOMMANDS = {"cluster|countkeysinslot", "cluster|getkeysinslot", "cluster|slot-stats"}
HELD_SUBCOMMANDS |= {"cluster|readiness", "cluster|seal", "cluster|usage", "redoubt|session", "redoubt|hasindex"}
# These would end the test or take its connection, or wait for something other than a confirmation.
UNSENT = {"shutdown", "client|pause", "client|kill", "sync", "psync", "replconf", "redoubt|proxy"}
# A primary replicates these, so they wait as writes do.
CHANGING_USERS = {"acl|setuser", "acl|deluser", "acl|load"}


def whole_table(node):
    """Each command's name, whether it must be answered, and the shortest request that its arity allows."""
    for entry in node.call("COMMAND"):
        for name, arity, *_ in entry[9] or [entry]:
            words = (name := name.decode()).split("|")
            listed = name in ANSWERED or words[0] in ANSWERED or words[-1] == "help"
            if name not in UNSENT:
                yield name, listed and name not in HELD_SUBCOMMANDS, words + ["1"] * (abs(arity) - len(words))


def test_a_node_with_no_role_refuses_every_command_that_is_not_listed(fleet):
    node = fleet.start_node()
    table = list(whole_table(node))
    assert len(table) > 350
    for name, answered, request in table:
        reply = node.call(*request)
        assert (isinstance(reply, Error) and "MASTERDOWN" in reply.text) != answered, (name, reply)


def test_a_stalled_primary_holds_every_command_that_is_not_listed(fleet):
    primary, replica = fleet.create_group("g", 2, down_after_ms=600_000)
    table = [(name, listed and name not in CHANGING_USERS, request) for name, listed, request in whole_table(primary)]
    replica.freeze()
    with contextlib.ExitStack() as stack:
        waiting = {}
        for name, _, request in (entry for entry in table if not entry[1]):
            waiting[name] = stack.enter_context(primary.raw())
            waiting[name].send(*request)
        for name, _, request in (entry for entry in table if entry[1]):
            try:
                primary.call(*request)
            except TimeoutError:
                pytest.fail(f"{name} is held")
        poll = select.poll()
        for connection in waiting.values():
            poll.register(connection.socket, select.POLLIN)
        ready = {descriptor for descriptor, _ in poll.poll(0)}
        assert [name for name, connection in waiting.items() if connection.socket.fileno() in ready] == []
        replica.thaw()
        assert waiting["function|list"].read() == []


def subscribe(stack, node, verb="SUBSCRIBE"):
    subscriber = stack.enter_context(node.raw())
    subscriber.call(verb, "news")
    return subscriber


def group_on_machines(lab, network):
    fleet = lab.fleet(sentinels=network.add_machines(1), clusterd_on=network.add_machine())
    nodes = fleet.create_group("g", network.add_machines(3), down_after_ms=2000, min_in_sync=1)
    return fleet, nodes


@pytest.mark.parametrize("in_cluster, verb", [(False, "PUBLISH"), (True, "PUBLISH"), (True, "SPUBLISH")])
def test_no_subscriber_hears_of_a_transaction_that_the_failover_undoes(lab, network, in_cluster, verb):
    fleet, (old, near, far) = group_on_machines(lab, network)
    if in_cluster:
        fleet.api.post("/clusters", name="c", groups=["g"])
        eventually(lambda: all(node.info("cluster")["cluster_enabled"] for node in (old, near, far)))
    with contextlib.ExitStack() as stack:
        subscriber = subscribe(stack, near, "SSUBSCRIBE" if verb == "SPUBLISH" else "SUBSCRIBE")
        old.call(verb, "news", "before")
        assert subscriber.read()[2] == b"before"
        for node in (old, near):
            network.cut(node, [far, *fleet.sentinels])
        writer = stack.enter_context(old.raw())
        writer.pipeline([("MULTI",), ("SET", "{news}order", "paid"), (verb, "news", "undone")])
        writer.send("EXEC")
        eventually(lambda: near.info("keyspace"))
        assert fleet.wait_new_primary("g", old) is far
        for node in (old, near):
            network.heal(node)
        assert outcome(writer) is None
        wait_whole(fleet)
        assert far.call("GET", "{news}order") is None
        far.call(verb, "news", "after")
        assert subscriber.read()[2] == b"after"


def test_a_deposed_primary_confirms_no_watch_and_shows_no_lost_write(lab, network):
    fleet, (old, *_) = group_on_machines(lab, network)
    fleet.api.post("/clusters", name="c", groups=["g"])
    eventually(lambda: old.info("cluster")["cluster_enabled"])
    with contextlib.ExitStack() as stack:
        watcher, *others = (stack.enter_context(old.raw()) for _ in range(6))
        assert watcher.pipeline([("WATCH", "k"), ("MULTI",)]) == [OK, OK]
        network.cut(old)
        others[0].send("SET", "lost", "v")
        others[1].send("FUNCTION", "LOAD", "#!lua name=lost\nredis.register_function('f', function() end)")
        assert fleet.wait_new_primary("g", old).call("SET", "k", "changed") == OK
        watcher.send("EXEC")
        others[2].send("FUNCTION", "LIST")
        others[3].send("CLUSTER", "GETKEYSINSLOT", old.call("CLUSTER", "KEYSLOT", "lost"), 10)
        others[4].send("FUNCTION", "STATS")
        assert old.call("PING") == PONG
        network.heal(old)
        assert [outcome(connection) for connection in (watcher, *others)] == [None] * 6


def test_a_switchover_loses_no_message_for_a_replicas_subscriber(fleet):
    old, target, bystander = fleet.create_group("g")
    with contextlib.ExitStack() as stack:
        subscriber, publisher = subscribe(stack, bystander), stack.enter_context(old.raw())
        sent = []

        def publish():
            with contextlib.suppress(ConnectionError):
                while publisher.call("PUBLISH", "news", len(sent)) == 0:
                    sent.append(b"%d" % len(sent))

        thread = threading.Thread(target=publish)
        thread.start()
        eventually(lambda: len(sent) > 20)
        switch_over(fleet, to=target.address)
        thread.join()
        assert [subscriber.read()[2] for _ in sent] == sent
    wait_whole(fleet)
    assert target.info("stats")["sync_full"] == 0


def test_publishers_wait_while_too_many_messages_are_held(fleet):
    primary, replica = fleet.create_group("g", 2, down_after_ms=600_000)
    replica.freeze()
    with primary.raw() as publisher:
        thread = threading.Thread(target=lambda: [publisher.send("PUBLISH", "news", b"m" * 1_000_000) for _ in range(100)])
        thread.start()
        eventually(lambda: primary.info("clients")["blocked_clients"] == 1)
        assert primary.info("memory")["used_memory"] < 50_000_000
        replica.thaw()
        assert [publisher.read() for _ in range(100)] == [0] * 100
        thread.join()
