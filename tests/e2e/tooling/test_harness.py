"""The harness against stock servers, so that a failure elsewhere is Redoubt's."""

import threading

import pytest

from harness import Background, Double, Error, Map, Set, Status, eventually


def test_raw_client_keeps_reply_types(lab):
    with lab.peer("debian").raw(protocol=3) as client:
        assert client.call("SET", "text", b"a\r\nb") == Status("OK")
        assert client.call("MGET", "text", "absent") == [b"a\r\nb", None]
        assert client.last_bytes == b"*2\r\n$4\r\na\r\nb\r\n_\r\n"
        assert client.call("ZINCRBY", "scores", 1.5, "a") == Double("1.5")
        assert client.call("HSET", "hash", "f", "v") == 1
        assert client.call("HGETALL", "hash") == Map([(b"f", b"v")])
        assert client.call("SMEMBERS", "absent") == Set([])
        assert client.call("INCR", "text") == Error("ERR value is not an integer or out of range")


def test_a_process_freezes_thaws_and_restarts(peer):
    run_id = peer.info()["run_id"]
    with peer.raw(timeout=0.1) as client:
        peer.freeze()
        with pytest.raises(TimeoutError):
            client.call("PING")
        peer.thaw()
        assert eventually(client.read) == Status("PONG")
    peer.restart()
    assert peer.info()["run_id"] != run_id


def test_a_failed_start_shows_the_log(lab):
    with pytest.raises(RuntimeError, match="no-such-directive"):
        lab.peer("debian", "--no-such-directive", "yes")


def test_what_fails_in_the_background_fails_the_test():
    ran = threading.Event()

    def step():
        ran.set()
        raise KeyError("from the thread")

    with pytest.raises(KeyError, match="from the thread"), Background(step):
        assert ran.wait(30)
