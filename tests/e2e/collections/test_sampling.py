"""Random picks are fair, and a client cannot ask for an endless reply."""

from collections import Counter

import pytest

from harness import PONG, Error

FILL = {
    "SRANDMEMBER": lambda names: ["SADD", "k", *names],
    "HRANDFIELD": lambda names: ["HSET", "k", *(word for name in names for word in (name, "v"))],
    "ZRANDMEMBER": lambda names: ["ZADD", "k", *(word for name in names for word in (1, name))],
}


@pytest.fixture(scope="module")
def node(module_lab):
    return module_lab.node()


@pytest.mark.parametrize("size", [20, 600], ids=["packed", "large"])
@pytest.mark.parametrize("share", [-1, 0.1, 0.5], ids=["repeating", "few", "many"])
@pytest.mark.parametrize("command", FILL)
def test_every_member_comes_up_about_as_often(node, command, share, size):
    node.call("DEL", "k")
    node.call(*FILL[command]([f"m{number}" for number in range(size)]))
    with node.raw() as connection:
        rounds = int(100 / abs(share))
        counts = Counter(name for _ in range(rounds) for name in connection.call(command, "k", int(share * size)))
    assert len(counts) == size
    assert 25 < min(counts.values()) and max(counts.values()) < 300


@pytest.mark.parametrize("command", FILL)
def test_a_reply_too_large_to_hold_is_refused(node, command):
    node.call("DEL", "k")
    node.call(*FILL[command](["only"]))
    assert isinstance(node.call(command, "k", -(2**62)), Error)
    assert node.call("PING") == PONG
