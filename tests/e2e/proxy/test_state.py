"""What a client has set on its connection follows it to a new primary."""

import pytest

from e2e.node.test_like_redis import check_confirmations_pass_reply_off, check_script_cache_passes_write_pause
from e2e.proxy.support import assert_closed, switch_over, wait_blocked
from harness import OK, PONG, eventually
from harness.resp import Map, Push, Status, encode

QUEUED = Status("QUEUED")


@pytest.fixture(scope="module")
def shared(module_lab):
    fleet = module_lab.fleet()
    fleet.create_group("g", 2)
    return fleet, fleet.start_proxy("g")


@pytest.fixture
def fleet(shared):
    shared[0].primary("g").call("FLUSHALL")
    return shared[0]


@pytest.fixture
def proxy(shared, fleet):
    return shared[1]


def about(client):
    info = client.call("CLIENT", "INFO")
    return dict(field.split("=", 1) for field in getattr(info, "data", info).decode().split())


def test_login_database_name_protocol_and_id_follow(fleet, proxy):
    assert proxy.call("ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all") == OK
    with proxy.raw() as client:
        assert isinstance(client.call("HELLO", 3, "AUTH", "app", "secret", "SETNAME", "worker"), Map)
        setup = [("SELECT", 3), ("CLIENT", "SETINFO", "LIB-NAME", "lib"), ("SET", "k", "v")]
        assert client.pipeline(setup) == [OK] * 3
        assert client.call("AUTH", "app", "wrong").code == "WRONGPASS"
        assert client.call("SELECT", 99).code == "ERR"
        number = client.call("CLIENT", "ID")
        switch_over(fleet)
        assert client.call("GET", "k") == b"v"
        wanted = {"id": str(number), "user": "app", "db": "3", "name": "worker", "resp": "3", "lib-name": "lib"}
        assert wanted.items() <= about(client).items()
        assert about(client)["addr"] == "{}:{}".format(*client.socket.getsockname())

        assert client.call("RESET") == Status("RESET")
        assert {"user": "default", "db": "0", "name": "", "resp": "2"}.items() <= about(client).items()


def test_a_database_chosen_in_a_transaction_follows(fleet, proxy):
    with proxy.raw() as client:
        assert client.pipeline([("MULTI",), ("SELECT", 2), ("INCR", "n"), ("EXEC",), ("INCR", "n")])[3:] == [[OK, 1], 2]
        switch_over(fleet)
        assert client.call("INCR", "n") == 3


def test_a_client_that_changes_its_user_gets_a_session_of_that_users(fleet, proxy):
    assert proxy.call("ACL", "SETUSER", "second", "on", ">secret", "~*", "+incr") == OK
    with proxy.raw() as client:
        assert client.pipeline([("INCR", "n"), ("AUTH", "second", "secret"), ("INCR", "n")]) == [1, OK, 2]
        switch_over(fleet)
        assert client.call("INCR", "n") == 3
        assert client.call("GET", "n").code == "NOPERM"
        assert client.pipeline([("MULTI",), ("INCR", "n"), ("EXEC",)])[2].code == "EXECABORT"
    assert proxy.call("GET", "n") == b"3"


def test_a_client_whose_login_no_longer_passes_is_closed_and_runs_nothing(fleet, proxy):
    assert proxy.call("ACL", "SETUSER", "old", "on", ">secret", "~*", "+@all") == OK
    with proxy.raw() as client:
        assert client.call("AUTH", "old", "secret") == OK
        assert proxy.call("ACL", "SETUSER", "old", "resetpass", ">other") == OK
        switch_over(fleet)
        client.send("SET", "k", "v")
        assert_closed(client)
    assert proxy.call("GET", "k") is None


def test_a_watch_that_a_failover_broke_fails_as_a_conflict_does(fleet, proxy):
    transaction = [("MULTI",), ("INCR", "n"), ("EXEC",)]
    with proxy.raw() as client:
        assert client.pipeline([("WATCH", "n"), *transaction]) == [OK, OK, QUEUED, [1]]
        assert client.call("WATCH", "n") == OK
        assert proxy.call("INCR", "n") == 2
        assert client.pipeline(transaction)[2] is None
        assert client.call("WATCH", "n") == OK
        switch_over(fleet)
        assert client.pipeline(transaction)[2] is None and client.last_bytes == b"*-1\r\n"
        assert client.pipeline(transaction)[2] == [3]
        assert client.pipeline([("WATCH", "n"), ("UNWATCH",), ("INCR", "n"), *transaction])[-1] == [5]


@pytest.mark.parametrize("protocol", [2, 3])
def test_subscriptions_follow(fleet, proxy, protocol):
    wrap = Push if protocol == 3 else list
    with proxy.raw(protocol) as client:
        assert client.call("SUBSCRIBE", "a", "b") == wrap([b"subscribe", b"a", 1])
        assert client.read() == wrap([b"subscribe", b"b", 2])
        assert client.call("PSUBSCRIBE", "p*") == wrap([b"psubscribe", b"p*", 3])
        assert client.call("SSUBSCRIBE", "s") == wrap([b"ssubscribe", b"s", 1])
        assert client.call("UNSUBSCRIBE", "b") == wrap([b"unsubscribe", b"b", 2])
        assert proxy.call("PUBLISH", "b", "unheard") == 0
        primary = switch_over(fleet)
        eventually(lambda: primary.call("PUBSUB", "SHARDNUMSUB", "s") == [b"s", 1])
        assert proxy.pipeline([("PUBLISH", "a", 1), ("PUBLISH", "b", 2), ("PUBLISH", "pq", 3)]) == [1, 0, 1]
        assert proxy.call("SPUBLISH", "s", 4) == 1
        assert [client.read() for _ in range(3)] == [
            wrap([b"message", b"a", b"1"]),
            wrap([b"pmessage", b"p*", b"pq", b"3"]),
            wrap([b"smessage", b"s", b"4"]),
        ]
        assert client.call("PING") == (PONG if protocol == 3 else [b"pong", b""])
        reply = client.call("GET", "k")
        assert reply is None if protocol == 3 else "only (P|S)SUBSCRIBE" in reply.text


def test_a_tracking_client_is_told_to_drop_its_cache(fleet, proxy):
    with proxy.raw(3) as client:
        assert client.call("CLIENT", "TRACKING", "ON", "OPTIN") == OK
        for _ in range(2):
            assert client.pipeline([("GET", "other"), ("CLIENT", "CACHING", "YES"), ("GET", "k")]) == [None, OK, None]
            proxy.pipeline([("MSET", "other", 1, "k", 1), ("DEL", "other", "k")])
            assert client.read() == Push([b"invalidate", [b"k"]])
            switch_over(fleet)
            assert client.read() == Push([b"invalidate", None])


def test_invalidations_are_redirected_and_broadcast_through_a_failover(fleet, proxy):
    everything = [b"message", b"__redis__:invalidate", None]
    with proxy.raw() as tracker, proxy.raw() as listener:
        number = listener.call("CLIENT", "ID")
        listener.call("SUBSCRIBE", "__redis__:invalidate")
        assert "does not exist" in tracker.call("CLIENT", "TRACKING", "ON", "REDIRECT", 7).text
        assert tracker.call("CLIENT", "TRACKING", "ON", "REDIRECT", number, "BCAST", "PREFIX", "k") == OK
        assert tracker.call("CLIENT", "GETREDIR") == number
        switch_over(fleet)
        assert (listener.read(), listener.read()) == (everything, everything)
        proxy.call("MSET", "other", 1, "k1", 1)
        assert listener.read() == [b"message", b"__redis__:invalidate", [b"k1"]]


def test_a_monitor_follows(fleet, proxy):
    with proxy.raw() as client:
        assert client.call("MONITOR") == OK
        primary = switch_over(fleet)
        eventually(lambda: b"flags=O" in primary.call("CLIENT", "LIST"))
        proxy.call("SET", "seen", 1)
        while '"SET" "seen"' not in client.read().text:
            pass


def test_clients_are_unblocked_and_killed_by_their_ids(fleet, proxy):
    with proxy.raw() as client:
        number = client.call("CLIENT", "ID")
        client.send("BLPOP", "list", 0)
        wait_blocked(fleet.primary("g"))
        assert proxy.call("CLIENT", "UNBLOCK", number, "ERROR") == 1
        assert client.read().code == "UNBLOCKED"
        assert proxy.call("CLIENT", "KILL", "ID", number) == 1
        assert_closed(client)


def test_replies_can_be_switched_off(proxy):
    quiet = [("CLIENT", "REPLY", "SKIP"), ("INCR", "n"), ("CLIENT", "REPLY", "OFF"), ("INCR", "n"), ("NOSUCH",)]
    with proxy.raw() as client:
        client.send_bytes(b"".join(encode(*words) for words in quiet))
        assert client.pipeline([("CLIENT", "REPLY", "ON"), ("INCR", "n")]) == [OK, 3]


def test_commands_for_one_node_are_refused(fleet, proxy):
    with proxy.raw() as client:
        for words in [("SHUTDOWN", "NOSAVE"), ("REPLICAOF", "NO", "ONE"), ("PSYNC", "?", -1), ("FAILOVER",)]:
            assert "not available through a proxy" in client.call(*words).text
        assert "unknown command" in client.call("REDOUBT", "SESSION", "OPEN", "0" * 32).text
        assert "unknown command" in client.call("", "\x05").text
        assert client.pipeline([("MULTI",), ("SUBSCRIBE", "a"), ("EXEC",)])[2].code == "EXECABORT"
        assert client.call("PING") == PONG
    assert "only a proxy" in fleet.primary("g").call("REDOUBT", "SESSION", "OPEN", "0" * 32).text


def test_reply_off_does_not_silence_the_confirmations_of_subscriptions(proxy):
    check_confirmations_pass_reply_off(proxy)


def test_a_pause_of_writes_lets_scripts_be_loaded_and_flushed(proxy):
    check_script_cache_passes_write_pause(proxy)


def test_blmovem_waits_on_through_a_switchover(fleet, proxy):
    with proxy.raw() as client:
        client.send("BLMOVEM", "a", "b", "LEFT", "RIGHT", 600, "EXACTLY", 2, "BULK")
        wait_blocked(fleet.primary("g"))
        assert proxy.call("RPUSH", "a", 1) == 1
        wait_blocked(switch_over(fleet))
        proxy.call("RPUSH", "a", 2, 3)
        assert client.read() == [b"1", b"2"]
