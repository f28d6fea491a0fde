"""Hash fields whose time really runs out."""

import pytest

from harness import COPY_AT_ONCE, OK, eventually


def fill(connection, key, count, milliseconds):
    names = [f"f{number}" for number in range(count)]
    pairs = [word for name in names for word in (name, "v")]
    assert connection.call("HSETEX", key, "PX", milliseconds, "FIELDS", count, *pairs) == 1


@pytest.mark.parametrize("count", [3, 5000], ids=["packed", "large"])
def test_fields_expire_unread_and_take_an_emptied_key_along(node, count):
    with node.raw() as connection:
        connection.call("HSET", "partly", "kept", "v")
        fill(connection, "partly", count, 50)
        fill(connection, "wholly", count, 50)
    eventually(lambda: node.info("stats")["expired_subkeys"] == 2 * count)
    assert node.call("KEYS", "*") == [b"partly"]
    assert node.call("HGETALL", "partly") == [b"kept", b"v"]


@pytest.mark.parametrize("command", ["RENAME h moved", "MOVE h 1", "COPY h twin DB 2", "SWAPDB 0 3"])
def test_deadlines_follow_their_key(node, command):
    with node.raw() as connection:
        fill(connection, "h", 2, 300)
        assert connection.call(*command.split()) in (OK, 1)
    eventually(lambda: node.info("keyspace") == {})


def test_expiry_is_announced(node):
    node.call("CONFIG", "SET", "notify-keyspace-events", "Khg")
    with node.raw() as listener, node.raw() as connection:
        listener.call("SUBSCRIBE", "__keyspace@0__:h")
        fill(connection, "h", 1, 10)
        assert [listener.read()[2] for _ in range(4)] == [b"hset", b"hexpire", b"hexpired", b"del"]


@pytest.mark.parametrize("count", [3, 2000], ids=["packed", "large"])
def test_a_replica_hides_overdue_fields_until_its_primary_deletes_them(lab, count):
    primary = lab.node(*COPY_AT_ONCE)
    replica = lab.replica(primary)
    with primary.raw() as connection:
        connection.call("HSET", "h", "kept", "v")
        connection.call("MULTI")
        fields = [word for number in range(count) for word in (f"f{number}", "v")]
        connection.call("HSETEX", "h", "PX", 100, "FIELDS", count, *fields)
        connection.call("CLIENT", "PAUSE", 600_000, "WRITE")
        assert connection.call("EXEC") == [1, OK]
        assert connection.call("WAIT", 1, 20_000) == 1

    for server in (primary, replica):
        eventually(lambda: server.call("HGET", "h", "f0") is None)
        assert server.call("HGETALL", "h") == [b"kept", b"v"]
        assert server.call("HLEN", "h") == 1
        assert server.call("HRANDFIELD", "h", -3) == [b"kept"] * 3
        assert server.call("HSCAN", "h", 0, "COUNT", 10_000, "NOVALUES") == [b"0", [b"kept"]]
        assert server.call("HTTL", "h", "FIELDS", 1, "f0") == [-2]
        assert b"f0" in server.call("DUMP", "h")

    primary.call("CLIENT", "UNPAUSE")
    eventually(lambda: b"f0" not in replica.call("DUMP", "h"))
    assert replica.info("stats")["expired_subkeys"] == 0
