"""Passwords, ACL users and renamed commands."""

import pytest

from harness import OK, Error, Status, eventually


def logged_in(node, *rules):
    assert node.call("ACL", "SETUSER", "app", "on", ">pw", *rules) == OK
    client = node.raw()
    assert client.call("AUTH", "app", "pw") == OK
    return client


def test_a_password_guards_everything_but_logging_in(lab):
    node = lab.node("--requirepass", "open sesame")
    with node.raw() as client:
        assert client.call("GET", "a") == Error("NOAUTH Authentication required.")
        assert client.call("AUTH", "wrong").code == "WRONGPASS"
        client.send("AUTH", "open sesame"), client.send("SET", "a", b"x" * 100_000)
        assert [client.read(), client.read()] == [OK, OK]
        assert client.call("RESET") == Status("RESET")
        assert client.call("GET", "a").code == "NOAUTH"
        client.send_bytes(b"*2\r\n$100000\r\n")
        assert client.read() == Error("ERR Protocol error: unauthenticated bulk length")


def test_rules_reach_keys_channels_scripts_and_queued_commands(node):
    client = logged_in(node, "+@all", "-flushall", "~own:*", "%R~shared:*", "&news.*")
    assert client.call("COPY", "shared:a", "own:a") == 0
    assert client.call("PUBLISH", "news.today", "x") == 0
    for request in [("FLUSHALL",), ("GET", "x"), ("SET", "shared:a", 1), ("PUBLISH", "x", 1), ("PSUBSCRIBE", "news*")]:
        assert client.call(*request).code == "NOPERM", request
    assert "No permissions to access a key" in client.call("EVAL", "return redis.call('GET', 'x')", 0).text
    assert "ACL" in client.call("SORT", "own:list", "BY", "x*").text

    client.call("MULTI"), client.call("SET", "own:a", 1)
    node.call("ACL", "SETUSER", "app", "-set")
    assert client.call("EXEC")[0].code == "NOPERM"
    assert node.call("ACL", "LOG", 1)[0][2:10] == [b"reason", b"command", b"context", b"multi", b"object", b"set", b"username", b"app"]


def test_reading_a_value_back_through_set_needs_read_permission(node):
    node.call("SET", "secret", "value")
    client = logged_in(node, "+@all", "%W~*")
    for request in [("SET", "secret", 1, "GET"), ("SET", "secret", 1, "IFEQ", "guess"), ("DELEX", "secret", "IFEQ", "guess")]:
        assert client.call(*request).code == "NOPERM", request
    assert client.call("SET", "secret", "get") == OK


def test_bitfield_needs_write_permission_only_to_write(node):
    client = logged_in(node, "+@all", "%R~*")
    for steps in [(), ("get", "u8", 0), ("OVERFLOW", "SAT", "GET", "u8", 0)]:
        assert isinstance(client.call("BITFIELD", "k", *steps), list), steps
    for steps in [("GET", "u8", 0, "SET", "u8", 0, 1), ("INCRBY", "u8", 0, 1), ("GET", "u8"), ("other",)]:
        assert client.call("BITFIELD", "k", *steps).code == "NOPERM", steps


@pytest.mark.parametrize("change", [("DELUSER", "app"), ("SETUSER", "app", "resetchannels")])
def test_a_subscriber_that_loses_its_rights_is_closed(node, change):
    client = logged_in(node, "+@all", "&*")
    client.call("SUBSCRIBE", "news")
    node.call("ACL", *change)
    with pytest.raises(ConnectionError):
        client.read()


def test_an_acl_file_loads_as_saved_on_windows_and_a_bad_one_changes_nothing(lab):
    node = lab.node("--aclfile", "users.acl", start=False)
    file = node.dir / "users.acl"
    file.write_bytes(b"\xef\xbb\xbfuser app on >pw ~* +get\r\n\r\nUSER other off\r\n")
    node.start()
    users = node.call("ACL", "LIST")
    assert node.call("ACL", "USERS") == [b"app", b"default", b"other"]
    file.write_text("user new on\nuser bad +nonsense\n")
    assert "users.acl:2" in node.call("ACL", "LOAD").text
    assert node.call("ACL", "SAVE") == OK
    node.restart()
    assert node.call("ACL", "LIST") == users


def test_a_renamed_command_still_replicates_under_its_own_name(lab):
    node = lab.node("--rename-command", "append", "extend", "--rename-command", "flushall", "")
    replica = lab.replica(node)
    assert "unknown command" in node.call("APPEND", "a", "b").text and "unknown command" in node.call("FLUSHALL").text
    assert node.call("EXTEND", "a", "b") == 1
    eventually(lambda: replica.call("GET", "a") == b"b")


def test_secrets_stay_out_of_monitor_and_the_slow_log(lab):
    node = lab.node("--slowlog-log-slower-than", 0)
    with node.raw() as monitor, node.raw() as client:
        assert monitor.call("MONITOR") == OK
        client.call("ACL", "SETUSER", "app", "on", ">hunter2", "+@all", "~*")
        client.call("CONFIG", "SET", "masterauth", "hunter2")
        client.call("AUTH", "app", "hunter2"), client.call("HELLO", 2, "AUTH", "app", "hunter2"), client.call("SET", "a", "b\n")
        shown = [monitor.read().text.split("] ")[1] for _ in range(3)]
    assert shown == ['"AUTH" "(redacted)" "(redacted)"', '"HELLO" "2" "AUTH" "(redacted)" "(redacted)"', '"SET" "a" "b\\n"']
    slow = repr(node.call("SLOWLOG", "GET", -1))
    assert "masterauth" in slow and "hunter2" not in slow


def test_users_set_on_a_groups_primary_survive_its_loss(fleet):
    nodes = fleet.create_group("g", 2)
    primary = nodes[0]
    late = fleet.start_node()
    for name in ("before", "gone"):
        assert primary.call("ACL", "SETUSER", name, "on", ">pw", "+@all", "~*") == OK
    fleet.api.post("/groups/g/nodes", address=late.address)
    fleet.wait_in_sync("g", 3)
    assert primary.call("ACL", "SETUSER", "after", "on", ">pw", "+get", "(+set ~a*)") == OK
    assert primary.call("ACL", "DELUSER", "gone") == 1
    users = primary.call("ACL", "LIST")
    primary.kill()
    assert nodes[1].call("ACL", "LIST") == late.call("ACL", "LIST") == users
