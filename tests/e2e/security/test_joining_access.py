"""Joining never weakens access, and nobody keeps a connection that the new users would not have let in."""
import contextlib
import shutil

import pytest

from harness import OK, Error, eventually

LOCKED = ("--requirepass", "sesame")
ALL = ("~*", "&*", "+@all")
# What protects a node, and what another has that lacks that protection.
WEAKER = {
    "requirepass": (LOCKED, ()),
    "default off": (("--user", "default", "off", "--user", "ann", "on", ">a", *ALL), ()),
    "default restricted": (("--user", "default", "on", "nopass", "+ping", "--user", "ann", "on", ">a", *ALL), ()),
    "named user": ((*LOCKED, "--user", "ann", "on", ">a", *ALL), (*LOCKED, "--user", "ann", "on", "nopass", *ALL)),
}


@pytest.fixture
def fleet(lab):
    return lab.fleet(sentinels=1)


def call_as(node, login, *words):
    with node.raw() as client:
        answer = client.call("AUTH", *login)
        return client.call(*words) if answer == OK else answer


def refused(fleet, path, **body):
    reply = fleet.api.request("POST", path, body)
    assert reply.status == 409 and "weaken access" in reply.json["detail"], reply.json


def connect(node, *requests):
    client = node.raw()
    for request in requests:
        assert not isinstance(reply := client.call(*request), Error), (request, reply)
    return client


def assert_closed_unaware(client):
    """It ends without having been sent anything that names a secret."""
    heard = b""
    with contextlib.suppress(ConnectionResetError):
        while piece := client.socket.recv(65536):
            heard += piece
    assert b"secret" not in heard


def wipe(node):
    node.kill()
    shutil.rmtree(node.dir)
    node.dir.mkdir()


@pytest.mark.parametrize("case", WEAKER)
def test_every_door_refuses_to_take_protection_away(fleet, case):
    strong, weak = (fleet.start_node(*flags) for flags in WEAKER[case])
    refused(fleet, "/groups", name="g", nodes=[weak.address, strong.address], force=True)
    refused(fleet, "/groups?dry_run=true", name="g", nodes=[weak.address, strong.address])
    fleet.api.post("/groups", name="weak", nodes=[weak.address])
    refused(fleet, "/groups/weak/nodes", address=strong.address, force=True)
    fleet.api.post("/groups", name="strong", nodes=[strong.address])
    refused(fleet, "/clusters", name="c", groups=["weak", "strong"])
    fleet.api.post("/clusters", name="c", groups=["weak"])
    refused(fleet, "/clusters/c/groups", group="strong")
    assert strong.call("GET", "k").code in ("NOAUTH", "NOPERM")


def test_a_cluster_is_judged_by_the_group_whose_users_it_takes(fleet):
    (locked,), (bare,) = fleet.create_group("locked", 1, LOCKED), fleet.create_group("bare", 1)
    assert bare.call("SET", "k", "v") == OK
    refused(fleet, "/clusters", name="c", groups=["locked", "bare"])
    assert bare.call("DEL", "k") == 1 and call_as(locked, ["sesame"], "SET", "k", "v") == OK
    fleet.api.post("/clusters", name="c", groups=["bare", "locked"])
    eventually(lambda: bare.call("PING") == Error("NOAUTH Authentication required."))


def earlier_clients(node):
    return [
        connect(node),
        connect(node, ["SUBSCRIBE", "news"]),
        connect(node, ["PSUBSCRIBE", "*"]),
        connect(node, ["MONITOR"]),
        connect(node, ["HELLO", 3], ["CLIENT", "TRACKING", "ON", "BCAST"]),
        connect(node, ["MULTI"]),
        connect(node, ["AUTH", "ann", "old"]),
        connect(node, ["AUTH", "bob", "b"]),
    ]


OWN_USERS = ("--user", "ann", "on", ">old", *ALL, "--user", "bob", "on", ">b", *ALL)
GROUP_USERS = (*LOCKED, "--user", "ann", "on", ">new", *ALL)


@pytest.mark.parametrize("way", ["group create", "node add", "blank node", "outside source"])
def test_a_nodes_earlier_clients_are_closed_before_it_gets_the_data(lab, fleet, way):
    primary, joiner = fleet.start_node(*GROUP_USERS), fleet.start_node(*OWN_USERS)
    body = {"name": "g", "nodes": [primary.address, joiner.address]}
    if way == "outside source":
        writer = lab.node(*LOCKED, "--repl-diskless-sync-delay", 0)
        body["source"] = {"address": writer.address, "password": "sesame"}
    else:
        writer = primary
    if way == "node add":
        fleet.api.post("/groups", name="g", nodes=[primary.address])
    if way == "blank node":
        fleet.api.post("/groups", **body, down_after_ms=60_000)
        wipe(joiner)
        fleet.sentinels[0].freeze()
        joiner.start()

    clients = earlier_clients(joiner)
    if way == "blank node":
        fleet.sentinels[0].thaw()
    elif way == "node add":
        fleet.api.post("/groups/g/nodes", address=joiner.address)
    else:
        fleet.api.post("/groups", **body)
    assert call_as(writer, ["sesame"], "SET", "secret", "secret") == OK
    call_as(writer, ["sesame"], "PUBLISH", "news", "secret")
    eventually(lambda: call_as(joiner, ["ann", "new"], "GET", "secret") == b"secret")
    for client in clients:
        assert_closed_unaware(client)


@pytest.mark.parametrize("way", ["cluster create", "add shard"])
def test_a_groups_earlier_clients_are_closed_when_it_joins_a_cluster(fleet, way):
    (founder,), joiners = fleet.create_group("a", 1, GROUP_USERS), fleet.create_group("b", 2, OWN_USERS)
    clients = [client for node in joiners for client in earlier_clients(node)]
    for request in (b"BLPOP queue 0\r\n", b"PSYNC ? -1\r\n"):
        clients.append(connect(joiners[0]))
        clients[-1].send_bytes(request)
    eventually(lambda: joiners[0].info()["blocked_clients"] == 1 and joiners[0].info()["connected_slaves"] == 2)
    owner = connect(founder, ["AUTH", "sesame"])

    fleet.api.post("/clusters", name="c", groups=["a", "b"] if way == "cluster create" else ["a"])
    if way == "add shard":
        fleet.api.post("/clusters/c/groups", group="b")
    assert owner.call("PUBLISH", "news", "secret") == 0
    for client in clients:
        assert_closed_unaware(client)


def test_only_a_client_that_gave_the_groups_password_stays(fleet):
    primary, joiner = fleet.start_node(*LOCKED), fleet.start_node()
    anonymous = connect(joiner, ["CONFIG", "SET", "requirepass", "sesame"])
    known = connect(joiner, ["AUTH", "sesame"])
    fleet.api.post("/groups", name="g", nodes=[primary.address, joiner.address])
    assert_closed_unaware(anonymous)
    assert known.call("ACL", "WHOAMI") == b"default"


@pytest.mark.parametrize("mend", ["protect the group", "open the node"])
def test_a_blank_node_with_a_password_stays_out_of_an_open_group(fleet, mend):
    primary, _, blank = fleet.create_group("g")
    assert primary.call("SET", "k", "v") == OK
    wipe(blank)
    blank.command += LOCKED
    blank.start()
    blank.wait_for_log("stays out of its group")
    assert blank.call("GET", "k").code == "NOAUTH" and "stays out" in call_as(blank, ["sesame"], "GET", "k").text
    assert primary.call("SET", "k", "w") == OK
    fleet.wait_in_sync("g", 2)
    eventually(lambda: "join_refused" in str(fleet.api.get("/health")))

    if mend == "protect the group":
        assert primary.call("CONFIG", "SET", "requirepass", "other") == OK
    else:
        assert call_as(blank, ["sesame"], "CONFIG", "SET", "requirepass", "") == OK
    fleet.wait_in_sync("g", 3)
    assert call_as(blank, ["default", "other"], "GET", "k") == b"w"
    eventually(lambda: "join_refused" not in str(fleet.api.get("/health")))


@pytest.mark.parametrize("which", [0, 1], ids=["with slot 0", "without"])
def test_a_blank_primary_with_a_password_is_not_opened_by_its_cluster(fleet, which):
    nodes = [fleet.create_group(name, 1, ("--appendonly", "no"))[0] for name in "ab"]
    fleet.api.post("/clusters", name="c", groups=["a", "b"])
    blank, other = nodes[which], nodes[1 - which]
    wipe(blank)
    blank.command += LOCKED
    blank.start()
    eventually(lambda: "stays out" in blank.log() or isinstance(other.call("PING"), Error))
    assert blank.call("PING").code == "NOAUTH"


def test_a_node_of_a_deleted_group_does_not_open_a_new_one_of_that_name(fleet):
    _, absent = fleet.create_group("g", 2)
    assert absent.call("ACL", "SETUSER", "default", "-flushall") == OK
    absent.kill()
    fleet.api.delete("/groups/g")
    (primary,) = fleet.create_group("g", 1, LOCKED)
    absent.start()
    fleet.api.post("/groups/g/nodes", address=absent.address, force=True)
    fleet.wait_in_sync("g")
    assert primary.call("PING").code == absent.call("PING").code == "NOAUTH"


def test_an_open_groups_snapshot_does_not_open_a_node_with_a_password(lab, fleet):
    (bare,) = fleet.create_group("g", 1)
    assert bare.call("SET", "k", "v") == OK and bare.call("SAVE") == OK
    locked = lab.node("--managed", "yes", *LOCKED, env=fleet.env, start=False)
    shutil.copy(bare.dir / "dump.rdb", locked.dir)
    locked.start()
    locked.wait_for_log("protect less")
    assert locked.call("PING").code == "NOAUTH"


def test_a_client_that_got_in_while_a_returning_node_was_behind_is_closed(fleet):
    primary, _, absent = fleet.create_group("g")
    absent.kill()
    assert primary.call("CONFIG", "SET", "requirepass", "sesame") == OK
    assert call_as(primary, ["sesame"], "SET", "secret", "secret") == OK
    fleet.sentinels[0].freeze()
    absent.start()
    clients = [connect(absent), connect(absent, ["MONITOR"])]
    fleet.sentinels[0].thaw()
    for client in clients:
        assert_closed_unaware(client)
