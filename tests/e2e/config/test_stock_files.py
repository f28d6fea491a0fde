"""What Redis and Valkey accept, and what they write themselves."""
import re

import pytest

from e2e.persistence.support import refusal_to_start
from e2e.security.test_users import users_of
from e2e.sentinel.support import fields, write_config
from harness import OK, Error, peer_program

USER = "app on >pw %R~a* &b +@all -debug +module|list -cluster|links db=1,2 (~c +get resetdbs) (~d +set)"


def test_every_name_of_a_stock_server_makes_a_rule(node, peer):
    names = [each[0] for command in peer.call("COMMAND") for each in [command, *command[9]]]
    for name in names + [b"@" + category for category in peer.call("ACL", "CAT")]:
        for server in node, peer:
            assert server.call("ACL", "SETUSER", "app", "reset", b"+" + name, b"-" + name.upper()) == OK, name
        assert users_of(node)["app"] == users_of(peer)["app"].replace(b" alldbs", b"")


def test_names_of_modules_and_of_later_releases_are_kept_and_misspelt_ones_refused(node):
    rules = "-@json -@timeseries -@cms -@topk -@tdigest -json.set -ts.add -ft.config|set -bf.debug -himport -backup|seal"
    assert node.call("ACL", "SETUSER", "app", "+@all", *rules.split()) == OK
    assert users_of(node)["app"].endswith(rules.encode())
    assert node.call("ACL", "CAT", "array") == []
    for rule in ["-debgu", "-@arrays", "-bf.ad", "-ft.serch", "-cluster|link", "-get|debug", "-", "-debug|", "-json.a b"]:
        assert isinstance(node.call("ACL", "SETUSER", "app", rule), Error), rule


def test_commands_that_are_left_out_may_be_renamed(lab):
    text = 'rename-command DEBUG ""\nrename-command MODULE ""\nrename-command LOLWUT art\nuser a on >p ~* +@all -debug -@array\n'
    node = lab.node(config=write_config(lab, text, "redis.conf"))
    assert node.pipeline([("AUTH", "a", "p"), ("SET", "k", 1)]) == [OK, OK]
    assert "No such command" in refusal_to_start(lab.node("--rename-command", "debgu", "", start=False))
    assert "already exists" in refusal_to_start(lab.node("--rename-command", "debug", "get", start=False))


@pytest.mark.parametrize("kept_in", ["config", "aclfile"])
def test_the_users_that_valkey_wrote_are_loaded_and_written_again(lab, kept_in):
    users = write_config(lab, "", "users.acl")
    config = write_config(lab, f"aclfile {users}\n" if kept_in == "aclfile" else "", "valkey.conf")
    save = ("ACL", "SAVE") if kept_in == "aclfile" else ("CONFIG", "REWRITE")
    valkey = lab.peer("valkey", config=config)
    assert valkey.pipeline([("ACL", "SETUSER", *USER.split()), save]) == [OK, OK]
    wanted = {name: rules.replace(b" alldbs", b"") for name, rules in users_of(valkey).items()}
    valkey.kill()

    node = lab.node(config=config)
    assert users_of(node) == wanted
    assert node.call(*save) == OK
    node.restart()
    assert users_of(node) == wanted


def test_database_rules_survive_a_rewrite_as_yaml(lab):
    node = lab.node(config=write_config(lab, "hz: 20\n", "node.yaml"))
    assert node.pipeline([("ACL", "SETUSER", *USER.split()), ("CONFIG", "REWRITE")]) == [OK, OK]
    before = users_of(node)
    node.restart()
    assert users_of(node) == before


def directives_of(lab, kind):
    """Each with its default. CONFIG GET shows a hidden one only by name, so every word of the program is tried."""
    with open(peer_program(kind), "rb") as program:
        words = set(re.findall(rb"[a-z][a-z0-9_]*(?:-[a-z0-9]+)+", program.read()))
    return fields(lab.peer(kind).call("CONFIG", "GET", "*", *words))


@pytest.mark.parametrize("kind", ["redis", "valkey"])
def test_hidden_directives_are_accepted(lab, kind):
    directives = directives_of(lab, kind)
    assert "key-load-delay" in directives
    config = write_config(lab, "".join(f'{name} "{value}"\n' for name, value in directives.items()), "redis.conf")
    assert lab.node("--pidfile", "", "--logfile", "", config=config).call("SET", "a", 1) == OK
