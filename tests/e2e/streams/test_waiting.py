"""Stream reads that block, and what time alone changes."""

import pytest

from harness import Error, eventually

FIELDS = [b"f", b"v"]


@pytest.fixture
def waiting(node):
    """Sends a command on a new connection, and returns that once it is blocked."""
    node.call("XGROUP", "CREATE", "s", "g", "$", "MKSTREAM")
    connections = []

    def block(command):
        before = node.info("clients")["blocked_clients"]
        connections.append(node.raw())
        connections[-1].send(*command.split())
        eventually(lambda: node.info("clients")["blocked_clients"] == before + 1)
        return connections[-1]

    yield block
    for connection in connections:
        connection.close()


def test_every_reader_gets_a_new_entry(node, waiting):
    node.call("XADD", "s", "1-1", *FIELDS)
    readers = [waiting("XREAD BLOCK 0 STREAMS other s $ $"), waiting("XREAD BLOCK 0 STREAMS s 1-1")]
    ahead = waiting("XREAD BLOCK 0 STREAMS s 5-0")
    node.call("XADD", "s", "2-1", *FIELDS)
    assert [reader.read() for reader in readers] == [[[b"s", [[b"2-1", FIELDS]]]]] * 2
    node.call("DEL", "s")
    node.call("XADD", "s", "6-1", *FIELDS)
    assert ahead.read() == [[b"s", [[b"6-1", FIELDS]]]]


def test_consumers_are_served_in_turn(node, waiting):
    consumers = [waiting(f"XREADGROUP GROUP g {name} BLOCK 0 STREAMS s >") for name in "ab"]
    for consumer, entry in zip(consumers, [b"1-1", b"2-1"]):
        node.call("XADD", "s", entry, *FIELDS)
        assert consumer.read() == [[b"s", [[entry, FIELDS]]]]
    assert node.call("XPENDING", "s", "g")[3] == [[b"a", b"1"], [b"b", b"1"]]


def test_a_wait_times_out(node):
    assert node.call("XREAD", "BLOCK", 10, "STREAMS", "s", "$") is None


@pytest.mark.parametrize(
    ("command", "code"),
    [("DEL s", "NOGROUP"), ("XGROUP DESTROY s g", "NOGROUP"), ("FLUSHALL", "NOGROUP"), ("SET s x", "WRONGTYPE")],
)
def test_a_consumer_is_told_when_its_group_goes(node, waiting, command, code):
    consumer = waiting("XREADGROUP GROUP g a BLOCK 0 STREAMS s >")
    node.call(*command.split())
    reply = consumer.read()
    assert isinstance(reply, Error) and reply.code == code


def test_a_claimer_wakes_once_an_entry_has_been_idle(node, waiting):
    first = waiting("XREADGROUP GROUP g a BLOCK 0 STREAMS s >")
    claimer = waiting("XREADGROUP GROUP g b BLOCK 0 CLAIM 100 STREAMS s >")
    node.call("XADD", "s", "1-1", *FIELDS)
    assert first.read() == [[b"s", [[b"1-1", FIELDS]]]]
    [[_, [[entry, _, idle, deliveries]]]] = claimer.read()
    assert (entry, deliveries) == (b"1-1", 1) and idle >= 100


def test_a_claimer_wakes_for_a_released_entry(node, waiting):
    node.call("XADD", "s", "1-1", *FIELDS)
    node.call("XREADGROUP", "GROUP", "g", "a", "STREAMS", "s", ">")
    claimer = waiting("XREADGROUP GROUP g b BLOCK 0 CLAIM 3600000 STREAMS s >")
    node.call("XNACK", "s", "g", "FAIL", "IDS", 1, "1-1")
    assert claimer.read()[0][1][0][0] == b"1-1"


def test_a_retry_adds_nothing_until_the_window_has_passed(node):
    node.call("XGROUP", "CREATE", "s", "g", "$", "MKSTREAM")
    node.call("XCFGSET", "s", "IDMP-DURATION", 1)
    add = ("XADD", "s", "IDMP", "producer", "order-1", "*", *FIELDS)
    first = node.call(*add)
    second = eventually(lambda: (entry := node.call(*add)) != first and entry)
    assert int(second.split(b"-")[0]) - int(first.split(b"-")[0]) >= 1000
    assert node.call("XLEN", "s") == 2
