"""The general directives of Redis and Valkey in a sentinel's config file."""
from pathlib import Path

import pytest

from e2e.config.test_stock_files import directives_of
from e2e.security.test_users import users_of
from e2e.sentinel.support import primary_port, start_sentinel, start_sentinels, write_config
from e2e.sentinel.test_startup import failure_of
from harness import OK, Error, Status, eventually

PONG = Status("PONG")


def reply_to(sentinel, user, password, *words):
    return sentinel.pipeline([("AUTH", user, password), words])[1]


def refusal(lab, text):
    return failure_of(start_sentinel(lab, config=write_config(lab, text), start=False))


@pytest.mark.parametrize("kind", ["redis", "valkey"])
def test_every_directive_of_a_stock_server_is_honoured_or_named_in_a_warning(lab, kind):
    text = "".join(f'{name} "{value}"\n' for name, value in directives_of(lab, kind).items())
    sentinel = start_sentinel(lab, "--pidfile", "", "--logfile", "", config=write_config(lab, text))
    [warning] = [set(line.split()) for line in sentinel.log().splitlines() if "no effect in Redoubt" in line]
    assert {"masterauth", "maxmemory", "ignore-warnings", "appendonly"} <= warning
    assert not {"aclfile", "acl-pubsub-default", "requirepass", "unixsocket", "timeout", "tcp-keepalive"} & warning
    assert "unknown directive 'maxmemroy'" in refusal(lab, "maxmemroy 1")


@pytest.mark.parametrize("kind", ["redis", "valkey"])
def test_the_file_that_a_stock_sentinel_wrote_is_loaded(lab, kind):
    port = lab.port()
    stock = lab.peer_sentinel(kind, f"sentinel monitor g 127.0.0.1 {port} 1\nmasterauth x\nmaxmemory 100mb\n")
    rules = ["on", ">pw", "+ping", "(&+sdown +subscribe)", "(&* +info)", *(["db=1"] if kind == "valkey" else [])]
    assert stock.pipeline([("ACL", "SETUSER", "app", *rules), ("SENTINEL", "FLUSHCONFIG")]) == [OK, OK]
    wanted = {name: text.replace(b" alldbs", b"").replace(b" sanitize-payload", b"") for name, text in users_of(stock).items()}
    stock.kill()

    sentinel = start_sentinel(lab, config=Path(stock.command[1]))
    assert eventually(lambda: primary_port(sentinel)) == port
    assert users_of(sentinel) == wanted
    assert reply_to(sentinel, "app", "pw", "SUBSCRIBE", "+sdown") == [b"subscribe", b"+sdown", 1]
    assert reply_to(sentinel, "app", "pw", "SUBSCRIBE", "+odown").code == "NOPERM"
    assert reply_to(sentinel, "app", "pw", "SENTINEL", "MASTERS").code == "NOPERM"


def test_an_acl_file_is_loaded_saved_and_loaded_again(lab):
    sentinel = start_sentinel(lab, "--aclfile", "users.acl", "--requirepass", "admin", start=False)
    assert "users.acl" in failure_of(sentinel)
    file = sentinel.dir / "users.acl"
    file.write_bytes(b"\xef\xbb\xbfuser app on >pw ~a* db=1 +ping -@array\r\n\r\nUSER old on >pw +ping\r\n")
    sentinel.start()
    assert sentinel.call("PING").code == "NOAUTH"
    assert reply_to(sentinel, "app", "pw", "PING") == PONG
    assert reply_to(sentinel, "app", "pw", "ACL", "LOAD").code == "NOPERM"

    with sentinel.raw() as admin, sentinel.raw() as old:
        assert admin.call("AUTH", "admin") == old.call("AUTH", "old", "pw") == OK
        before = admin.call("ACL", "LIST")
        file.write_text("user new on\nuser bad +@nonsense\n")
        assert "users.acl:2" in admin.call("ACL", "LOAD").text
        assert admin.call("ACL", "LIST") == before
        assert admin.call("ACL", "SAVE") == OK
        assert file.read_bytes().splitlines() == before and b"~a* resetchannels db=1" in before[0]

        file.write_text("user default on >other +@all\nuser app on >new +ping\n")
        assert admin.call("ACL", "LOAD") == OK
        with pytest.raises(ConnectionError):
            old.read()
    for _ in range(2):
        assert list(users_of(sentinel, "other")) == ["app", "default"]
        assert sentinel.call("AUTH", "admin").code == sentinel.call("AUTH", "app", "pw").code == "WRONGPASS"
        assert reply_to(sentinel, "app", "new", "PING") == PONG
        sentinel.restart()


def test_loading_the_file_undoes_what_commands_changed_on_every_sentinel(lab):
    file = write_config(lab, "user app on >pw +ping\nuser gone on >pw +ping\n", "users.acl")
    sentinels = start_sentinels(lab, "--aclfile", file)
    before = users_of(sentinels[0])
    changes = [("ACL", "SETUSER", "app", "+@all"), ("ACL", "SETUSER", "extra", "on"), ("ACL", "DELUSER", "gone")]
    assert sentinels[0].pipeline(changes) == [OK, OK, 1]
    eventually(lambda: all(list(users_of(each)) == ["app", "default", "extra"] for each in sentinels))
    assert sentinels[1].call("ACL", "LOAD") == OK
    assert users_of(sentinels[1]) == before
    eventually(lambda: all(users_of(each) == before for each in sentinels))


def test_users_come_from_one_place(lab):
    assert "both" in refusal(lab, "aclfile users.acl\nuser a on")
    sentinel = start_sentinel(lab)
    assert all("not configured to use an ACL file" in sentinel.call("ACL", each).text for each in ["LOAD", "SAVE"])


def test_the_default_for_channels_holds_wherever_its_line_is(lab):
    sentinel = start_sentinel(lab, config=write_config(lab, "user a on >pw +subscribe\nacl-pubsub-default allchannels"))
    assert eventually(lambda: sentinel.call("ACL", "SETUSER", "b", "on", ">pw", "+subscribe") == OK)
    assert sentinel.call("ACL", "SETUSER", "c", "on", ">pw", "+subscribe", "resetchannels") == OK
    assert [isinstance(reply_to(sentinel, user, "pw", "SUBSCRIBE", "x"), Error) for user in "abc"] == [False, False, True]


def test_commands_are_renamed_and_disabled(lab):
    sentinel = start_sentinel(lab, config=write_config(lab, 'rename-command SHUTDOWN ""\nrename-command acl Rights'))
    for request in [("SHUTDOWN",), ("",), ("ACL", "WHOAMI")]:
        assert "unknown command" in sentinel.call(*request).text
    assert sentinel.call("RIGHTS", "WHOAMI") == b"default"
    assert "No such command" in refusal(lab, 'rename-command shutdwon ""')
    assert "already exists" in refusal(lab, "rename-command shutdown ping")


def test_an_idle_client_is_closed_unless_it_has_subscribed(lab):
    sentinel = start_sentinel(lab, "--timeout", 1)
    with sentinel.raw() as subscriber, sentinel.raw() as idle:
        subscriber.call("SUBSCRIBE", "x")
        assert idle.call("PING") == PONG
        with pytest.raises(ConnectionError):
            idle.read()
        assert subscriber.call("PING") == [b"pong", b""]
