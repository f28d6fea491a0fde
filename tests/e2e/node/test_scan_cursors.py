import itertools
from collections import Counter

import pytest

from harness import OK

NAMES = [b"{tag}%d" % i for i in range(3000)]
SCANS = [("SCAN",), ("HSCAN", "hash"), ("SSCAN", "set"), ("ZSCAN", "zset")]


def fill(node):
    assert node.call("MSET", *(word for name in NAMES for word in (name, 1))) == OK
    assert node.call("HSET", "hash", *(word for name in NAMES for word in (name, 1))) == len(NAMES)
    assert node.call("SADD", "set", *NAMES) == len(NAMES)
    assert node.call("ZADD", "zset", *(word for name in NAMES for word in (1, name))) == len(NAMES)


@pytest.fixture(scope="module")
def twins(module_lab):
    nodes = [module_lab.node(), module_lab.node()]
    for node in nodes:
        fill(node)
    return nodes


def scan(command, callers, cursor=b"0"):
    """Makes one call on each of `callers`, until the scan ends. Returns the cursor, and how often each name came."""
    seen = Counter()
    for caller in callers:
        cursor, batch = caller.call(*command, cursor, "COUNT", 50)
        assert int(cursor) < 2**53
        seen.update(name for name in batch if name.startswith(b"{tag}"))
        if cursor == b"0":
            break
    return cursor, seen


@pytest.mark.parametrize("command", SCANS)
def test_one_node_gives_each_element_once(twins, command):
    with twins[0].raw() as connection:
        assert len(connection.call(*command, 0, "COUNT", 50)[1]) < 400
        assert scan(command, [connection] * 100) == (b"0", Counter(NAMES))


@pytest.mark.parametrize("command", SCANS)
def test_another_node_starts_again_and_misses_nothing(twins, command):
    with twins[0].raw() as first, twins[1].raw() as second:
        cursor, before = scan(command, [first] * 20)
        assert 0 < len(before) < len(NAMES)
        assert scan(command, [second] * 100, cursor) == (b"0", Counter(NAMES))


@pytest.mark.parametrize("command", SCANS)
def test_a_scan_ends_though_each_call_reaches_another_node(twins, command):
    with twins[0].raw() as first, twins[1].raw() as second:
        cursor, seen = scan(command, itertools.islice(itertools.cycle([first, second]), 10))
    assert (cursor, set(seen)) == (b"0", set(NAMES))


def test_a_restart_loses_nothing(node):
    fill(node)
    cursors = [scan(command, [node] * 20)[0] for command in SCANS]
    assert node.call("SAVE") == OK
    node.restart()
    with node.raw() as connection:
        for command, cursor in zip(SCANS, cursors):
            assert scan(command, [connection] * 100, cursor) == (b"0", Counter(NAMES))


def test_slots_that_were_finished_are_not_scanned_again(twins):
    # The slots are "hash" 238, "set" 2964, "tag" 8338 and "zset" 8522.
    cursor, batch = twins[0].call("SCAN", 0, "COUNT", 50)
    assert (int(cursor) >> 32, batch[:2]) == (8338, [b"hash", b"set"])
    assert sorted(twins[1].call("SCAN", cursor, "COUNT", 5000)[1]) == sorted([*NAMES, b"zset"])
    assert twins[1].call("SCAN", 8339 << 32) == [b"0", [b"zset"]]


def test_a_script_may_hold_a_cursor_as_a_number(twins):
    script = """local cursor, count = 0, 0
        repeat
            local reply = redis.call('SSCAN', KEYS[1], cursor)
            cursor, count = tonumber(reply[1]), count + #reply[2]
        until cursor == 0
        return count"""
    assert twins[0].call("EVAL", script, 1, "set") == len(NAMES)
