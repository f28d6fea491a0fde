"""Clients that really wait, which the differential test cannot compare. Each case runs on Redis too."""

import pytest

from harness import Error, eventually


@pytest.fixture(scope="module", params=["redoubt", "redis"])
def shared(request, module_lab):
    return module_lab.of_kind(request.param)


@pytest.fixture
def server(shared):
    eventually(lambda: shared.info("clients")["blocked_clients"] == 0)
    shared.call("FLUSHALL")
    return shared


@pytest.fixture
def wait_with(server):
    connections = []

    def start(command):
        connection = server.raw()
        connections.append(connection)
        before = server.info("clients")["blocked_clients"]
        connection.send(*command.split())
        eventually(lambda: server.info("clients")["blocked_clients"] == before + 1)
        return connection

    yield start
    for connection in connections:
        connection.close()


@pytest.mark.parametrize(
    ("command", "write", "replies"),
    [
        ("BLPOP none k 0", "RPUSH k a b", [[b"k", b"a"], [b"k", b"b"]]),
        ("BRPOP k 0", "RPUSH k a b", [[b"k", b"b"], [b"k", b"a"]]),
        ("BLMOVE k out LEFT RIGHT 0", "RPUSH k a b", [b"a", b"b"]),
        ("BRPOPLPUSH k out 0", "RPUSH k a b", [b"b", b"a"]),
        ("BLMPOP 0 2 none k LEFT COUNT 2", "RPUSH k a b c", [[b"k", [b"a", b"b"]], [b"k", [b"c"]]]),
        ("BZPOPMIN k 0", "ZADD k 1 a 2 b", [[b"k", b"a", b"1"], [b"k", b"b", b"2"]]),
        ("BZPOPMAX k 0", "ZADD k 1 a 2 b", [[b"k", b"b", b"2"], [b"k", b"a", b"1"]]),
        ("BZMPOP 0 1 k MIN", "ZADD k 1 a 2 b", [[b"k", [[b"a", b"1"]]], [b"k", [[b"b", b"2"]]]]),
    ],
)
def test_first_come_is_first_served(server, wait_with, command, write, replies):
    waiting = [wait_with(command) for _ in range(3)]
    server.call(*write.split())
    assert [connection.read() for connection in waiting[:2]] == replies
    assert server.info("clients")["blocked_clients"] == 1
    assert server.call("EXISTS", "k") == 0


@pytest.mark.parametrize("command", ["BLPOP k 0.01", "BLMOVE k out LEFT LEFT 0.01", "BZMPOP 0.01 1 k MAX"])
def test_a_timeout_answers_with_a_null_array(server, command):
    with server.raw() as connection:
        connection.call(*command.split())
        assert connection.last_bytes == b"*-1\r\n"


def test_a_move_wakes_whoever_waits_on_its_destination(server, wait_with):
    last = wait_with("BLPOP second 0")
    mover = wait_with("BLMOVE first second LEFT LEFT 0")
    server.call("LPUSH", "first", "job")
    assert (mover.read(), last.read()) == (b"job", [b"second", b"job"])


def test_a_move_to_the_wrong_type_fails_and_leaves_the_element_for_the_next_client(server, wait_with):
    mover = wait_with("BLMOVE k text LEFT LEFT 0")
    popper = wait_with("BLPOP k 0")
    server.call("SET", "text", "x")
    server.call("LPUSH", "k", "job")
    assert isinstance(refusal := mover.read(), Error) and refusal.code == "WRONGTYPE"
    assert popper.read() == [b"k", b"job"]


def test_only_what_is_left_after_a_transaction_wakes_a_client(server, wait_with):
    waiting = wait_with("BLPOP k 0")
    with server.raw() as writer:
        for command in ("MULTI", "RPUSH k gone", "DEL k", "SADD k other", "EXEC", "DEL k", "RPUSH k kept"):
            writer.call(*command.split())
    assert waiting.read() == [b"k", b"kept"]


def test_stored_results_wake_clients(server, wait_with):
    on_list, on_sorted_set = wait_with("BLPOP list 0"), wait_with("BZPOPMIN zset 0")
    server.call("SADD", "source", 7)
    server.call("SORT", "source", "STORE", "list")
    server.call("ZUNIONSTORE", "zset", 1, "source")
    assert (on_list.read(), on_sorted_set.read()) == ([b"list", b"7"], [b"zset", b"7", b"1"])
