"""A node that is busy with one command must still let a new sentinel in."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from e2e.failover.support import wait_whole
from e2e.stress.support import events
from harness import OK, Error, as_dict, eventually

DOWN_AFTER = 0.5
COMMAND_SECONDS = 6 * DOWN_AFTER
SPIN = "local last = os.clock() + ARGV[1] while os.clock() < last do end return 'done'"


def reply_so_far(client):
    try:
        return client.read()
    except TimeoutError:
        return None


def is_busy(node):
    try:
        with node.raw(timeout=0.2) as probe:
            probe.call("PING")
    except TimeoutError:
        return True
    return False


@pytest.mark.parametrize("command, tls", [("script", False), ("script", True), ("migrate", False)])
def test_a_sentinel_that_starts_during_a_long_command_suspects_nothing(lab, command, tls):
    fleet = lab.fleet(sentinels=1, tls=lab.certificates() if tls else None)
    (sentinel,) = fleet.sentinels
    flags = ("--busy-reply-threshold", 600_000)
    primary, _ = fleet.create_group("g", 2, flags, down_after_ms=int(DOWN_AFTER * 1000))
    wait_whole(fleet)
    with primary.raw() as client, socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as pool:
        assert client.call("SET", "k", "v") == OK
        sentinel.kill()
        if command == "script":
            client.send("EVAL", SPIN, 0, COMMAND_SECONDS)
        else:
            client.send("MIGRATE", *silent.getsockname(), "k", 0, int(COMMAND_SECONDS * 1000))
        eventually(lambda: is_busy(primary), what="the command to begin")
        latecomers = [pool.submit(primary.call, "INCR", "served") for _ in range(3)]
        sentinel.start()

        started = time.monotonic()
        client.socket.settimeout(0.05)
        while (reply := reply_so_far(client)) is None:
            assert b"down" not in as_dict(sentinel.call("SENTINEL", "MASTER", "g"))[b"flags"]
        assert time.monotonic() - started > DOWN_AFTER, "the command ended too soon to show anything"
        assert reply == b"done" if command == "script" else isinstance(reply, Error) and reply.code == "IOERR"
        assert sorted(latecomer.result() for latecomer in latecomers) == [1, 2, 3]
    eventually(lambda: fleet.api.request("GET", "/readyz", base="").status == 200)
    assert events(fleet, "failover") == events(fleet, "failover_blocked") == []
    assert "+sdown" not in sentinel.log()
