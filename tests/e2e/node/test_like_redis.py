"""Behaviour that spans connections or time, which the differential test cannot compare. Each case runs on Redis too."""

import subprocess

import pytest

from e2e.persistence.data import LIBRARY
from e2e.persistence.support import started_from
from harness import OK, PONG, Error, Push, eventually, peer_program


@pytest.fixture(params=["redoubt", "redis"])
def server(request, lab):
    return lab.of_kind(request.param, "--repl-diskless-sync-delay", 0)


def check_confirmations_pass_reply_off(server):
    for prefix in (b"", b"p", b"s"):
        with server.raw(protocol=3) as client:
            client.send("CLIENT", "REPLY", "OFF")
            client.send(prefix + b"subscribe")  # Its error is a reply.
            assert client.call(prefix + b"subscribe", "a", "b") == Push([prefix + b"subscribe", b"a", 1])
            assert client.read() == Push([prefix + b"subscribe", b"b", 2])
            client.send("PING")
            assert client.call(prefix + b"unsubscribe", "a") == Push([prefix + b"unsubscribe", b"a", 1])
            assert client.call("CLIENT", "REPLY", "ON") == OK
    with server.raw() as client:
        client.send("CLIENT", "REPLY", "SKIP")
        assert client.call("SUBSCRIBE", "a") == [b"subscribe", b"a", 1]
        assert client.call("PING") == [b"pong", b""]


def check_script_cache_passes_write_pause(server):
    with server.raw() as client, server.raw() as writer:
        assert client.call("CLIENT", "PAUSE", 600_000, "WRITE") == OK
        writer.send("SET", "k", 1)
        assert client.call("SCRIPT", "FLUSH") == OK
        sha = client.call("SCRIPT", "LOAD", "return 7")
        assert client.call("EVALSHA_RO", sha, 0) == 7
        assert client.pipeline([("MULTI",), ("SCRIPT", "LOAD", "return 7"), ("GET", "k"), ("EXEC",)])[-1] == [sha, None]
        assert client.call("CLIENT", "UNPAUSE") == OK
        assert writer.read() == OK


def test_reply_off_does_not_silence_the_confirmations_of_subscriptions(server):
    check_confirmations_pass_reply_off(server)


def test_a_pause_of_writes_lets_scripts_be_loaded_and_flushed(server):
    check_script_cache_passes_write_pause(server)


def test_lowering_the_tracking_limit_invalidates_with_no_further_read(server):
    with server.raw(protocol=3) as client:
        assert client.call("CLIENT", "TRACKING", "on") == OK
        client.call("MGET", *range(50))
        assert server.call("CONFIG", "SET", "tracking-table-max-keys", 10) == OK
        assert len({client.read().items[1][0] for _ in range(40)}) == 40
        assert server.info("stats")["tracking_total_keys"] == 10
        assert client.call("PING") == PONG


def test_info_counts_the_keys_whose_deletion_would_end_a_wait(server):
    def blocking_keys():
        info = server.info("clients")
        return info["total_blocking_keys"], info["total_blocking_keys_on_nokey"]

    server.call("XGROUP", "CREATE", "s", "g", 0, "MKSTREAM")
    with server.raw() as popper, server.raw() as consumer:
        popper.send("BLPOP", "a", "b", 0)
        consumer.send("XREADGROUP", "GROUP", "g", "me", "BLOCK", 0, "STREAMS", "s", ">")
        eventually(lambda: blocking_keys() == (3, 1))
        server.call("DEL", "s")
        assert isinstance(consumer.read(), Error)
        assert blocking_keys() == (2, 0)


def test_a_wait_that_ends_unserved_counts_as_a_call(server):
    def counted(name):
        fields = dict(field.split("=") for field in server.info("commandstats")[f"cmdstat_{name}"].split(","))
        return [int(fields[field]) for field in ("calls", "failed_calls", "rejected_calls")]

    for command in ("BLPOP k 0.01", "BZPOPMIN k 0.01", "XREAD BLOCK 10 STREAMS k $", "WAIT 1 10"):
        server.call(*command.split())
        assert counted(command.split()[0].lower()) == [1, 0, 0], command
    with server.raw() as client:
        number = client.call("CLIENT", "ID")
        for reason, wanted in (("TIMEOUT", [1, 0, 0]), ("ERROR", [2, 1, 0])):
            client.send("BRPOP", "k", 0)
            eventually(lambda: server.call("CLIENT", "UNBLOCK", number, reason) == 1)
            client.read()
            assert counted("brpop") == wanted
    assert server.info("errorstats") == {"errorstat_UNBLOCKED": "count=1"}


def test_redis_cli_saves_the_functions_alone(lab, server):
    assert server.pipeline([("FUNCTION", "LOAD", LIBRARY), ("SET", "k", 1)]) == [b"sample", OK]
    saved = lab.directory("functions")
    command = [peer_program("redis", "redis-cli"), "-p", str(server.port), "--functions-rdb", saved / "dump.rdb"]
    subprocess.run(command, check=True, capture_output=True, timeout=60)
    for kind in ("redoubt", "redis"):
        loaded = started_from(saved, lab.of_kind(kind, start=False))
        assert loaded.pipeline([("FCALL", "answer", 0), ("DBSIZE",)]) == [42, 0]
    assert server.call("REPLCONF", "rdb-filter-only", "keys") == Error("ERR Unsupported rdb-filter-only option: keys")
