import pytest

from e2e.sentinel.support import (
    TRUST_LOOPBACK,
    Link,
    fields,
    primary_port,
    replicas_of,
    start_sentinel,
    start_sentinels,
)
from harness import OK, Error, Map, Push, Status, encode, eventually


@pytest.fixture(scope="module")
def fleet(module_lab):
    fleet = module_lab.fleet(sentinel_flags=TRUST_LOOPBACK)
    fleet.create_group("g", down_after_ms=20_000)
    eventually(lambda: all(len(replicas_of(sentinel)) == 2 for sentinel in fleet.sentinels))
    return fleet


def test_replies_have_every_field_of_stock_sentinel(fleet, lab):
    primary = lab.peer("redis", "--repl-diskless-sync-delay", 0)
    lab.peer("redis", "--replicaof", primary.host, primary.port)
    eventually(lambda: primary.info()["connected_slaves"])
    stock, ours = lab.peer_sentinel("redis", f"sentinel monitor g {primary.host} {primary.port} 1"), fleet.sentinels[0]
    theirs = eventually(lambda: replicas_of(stock)).popitem()[1]
    assert theirs.keys() <= replicas_of(ours).popitem()[1].keys()
    assert fields(stock.call("SENTINEL", "MASTER", "g")).keys() <= fields(ours.call("SENTINEL", "MASTER", "g")).keys()
    assert ours.call("ROLE") == stock.call("ROLE")
    for request in [
        "SENTINEL MASTER nobody",
        "SENTINEL GET-MASTER-ADDR-BY-NAME nobody",
        "SENTINEL MASTER",
        "SENTINEL",
        "SENTINEL NONSENSE",
        "SENTINEL MONITOR g 127.0.0.1 1 1",
        "SENTINEL MONITOR h 127.0.0.1 1 0",
        "SENTINEL SET g quorum x",
        "SENTINEL SET g colour red",
        "SENTINEL RESET nobody*",
        "SENTINEL FLUSHCONFIG",
        "SENTINEL PENDING-SCRIPTS",
        "SENTINEL IS-MASTER-DOWN-BY-ADDR 127.0.0.1 1 0 *",
        "PUBLISH channel message",
        "HELLO 4",
        "AUTH password",
        "ACL WHOAMI",
        "UNSUBSCRIBE",
    ]:
        assert ours.call(*request.split()) == stock.call(*request.split()), request


CONNECTION_MODES = [
    # As rueidis and valkey-go begin.
    "TRACKING ON OPTIN, NO-EVICT ON, SETINFO LIB-NAME rueidis, CACHING NO, CACHING YES, TRACKINGINFO, GETREDIR",
    "TRACKING ON OPTOUT, CACHING NO, TRACKINGINFO, TRACKING ON OPTIN, TRACKING ON BCAST, TRACKING OFF, TRACKINGINFO",
    "TRACKING ON BCAST NOLOOP PREFIX b, TRACKING ON BCAST PREFIX a, TRACKINGINFO, CACHING YES, CACHING maybe",
    "TRACKING maybe, TRACKING ON PREFIX a, TRACKING ON PREFIX, TRACKING ON OPTIN OPTOUT, TRACKING ON BCAST OPTIN",
    "TRACKING ON REDIRECT 99999, TRACKING ON REDIRECT x, CACHING YES, GETREDIR, NO-EVICT maybe, REPLY maybe",
    "REPLY SKIP, GETREDIR, GETNAME, REPLY OFF, NONSENSE, REPLY SKIP, GETREDIR, GETREDIR, REPLY ON, GETREDIR",
]


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_connection_takes_the_modes_that_stock_sentinel_takes(fleet, lab, protocol):
    def replies(sentinel, requests):
        with sentinel.raw(protocol=protocol) as connection:
            connection.send_bytes(b"".join(encode(*request.split()) for request in [*requests, "PING end"]))
            return list(iter(connection.read, b"end"))

    stock = lab.peer_sentinel("redis", f"sentinel monitor g 127.0.0.1 {lab.peer('redis').port} 1")
    scripts = [[f"CLIENT {request}" for request in line.split(", ")] for line in CONNECTION_MODES]
    scripts.append(["CLIENT REPLY OFF", "SENTINEL SET g parallel-syncs 1", "SUBSCRIBE a", "UNSUBSCRIBE", "CLIENT REPLY ON"])
    for requests in scripts:
        assert replies(fleet.sentinels[0], requests) == replies(stock, requests), requests


def test_the_group_is_described_in_both_protocols(fleet):
    sentinel = fleet.sentinels[1]
    master = fields(sentinel.call("SENTINEL", "MASTERS")[0])
    assert (master["flags"], master["num-slaves"], master["num-other-sentinels"]) == ("master", "2", "2")
    assert int(master["port"]) == primary_port(sentinel) == fleet.primary("g").port
    others = [fields(other) for other in sentinel.call("SENTINEL", "SENTINELS", "g")]
    assert {other["runid"].encode() for other in others} == {s.call("SENTINEL", "MYID") for s in fleet.sentinels[::2]}
    assert sentinel.call("SENTINEL", "CKQUORUM", "g").text.startswith("OK 3 usable")
    assert sentinel.info()["master0"] == f"name=g,status=ok,address={fleet.primary('g').address},slaves=2,sentinels=3"
    with sentinel.raw(protocol=3) as connection:
        assert isinstance(connection.call("SENTINEL", "REPLICAS", "g")[0], Map)
        assert connection.call("SUBSCRIBE", "+set") == Push([b"subscribe", b"+set", 1])
        assert connection.call("PING") == Status("PONG")


def test_a_change_on_one_sentinel_holds_on_all_and_keeps_its_place_in_a_pipeline(fleet):
    with fleet.sentinels[2].raw() as connection:
        connection.send_bytes(b"SENTINEL SET g quorum 3 parallel-syncs 4\r\nSENTINEL MASTER g\r\n")
        assert connection.read() == OK
        assert fields(connection.read())["quorum"] == "3"
    eventually(lambda: fields(fleet.sentinels[0].call("SENTINEL", "MASTER", "g"))["parallel-syncs"] == "4")
    assert "number of sentinels" in fleet.sentinels[0].call("SENTINEL", "SET", "g", "quorum", 4).text
    assert "denied" in fleet.sentinels[0].call("SENTINEL", "SET", "g", "notification-script", "/bin/true").text


def test_reset_and_remove_forget_no_managed_node(fleet):
    replica, sentinel = fleet.replicas("g")[0], fleet.sentinels[0]
    replica.kill()
    eventually(lambda: "s_down" in replicas_of(sentinel)[replica.port]["flags"])
    assert sentinel.call("SENTINEL", "RESET", "*") == 1
    assert "FORCE" in sentinel.call("SENTINEL", "REMOVE", "g").text
    assert replica.port in replicas_of(sentinel)
    assert len(sentinel.call("SENTINEL", "SENTINELS", "g")) == 2
    replica.start()


def test_monitor_adopts_a_managed_node_and_a_forced_remove_releases_it(fleet):
    node, sentinel = fleet.start_node(), fleet.sentinels[1]
    assert sentinel.call("SENTINEL", "MONITOR", "solo", "localhost", node.port, 2) == OK
    eventually(lambda: node.call("SET", "key", "value") == OK)
    assert sentinel.call("SENTINEL", "CONFIG", "SET", "announce-hostnames", "yes") == OK
    eventually(lambda: fleet.sentinels[0].call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "solo")[0] == b"localhost")
    assert sentinel.call("SENTINEL", "REMOVE", "solo", "FORCE") == OK
    eventually(lambda: isinstance(node.call("SET", "key", "value"), Error))


def test_an_announced_address_reaches_the_other_sentinels(fleet):
    assert fleet.sentinels[0].call("SENTINEL", "CONFIG", "SET", "announce-ip", "192.0.2.1", "announce-port", 7) == OK

    def announced():
        others = map(fields, fleet.sentinels[1].call("SENTINEL", "SENTINELS", "g"))
        return any((other["ip"], other["port"], other["flags"]) == ("192.0.2.1", "7", "sentinel") for other in others)

    eventually(announced)


def test_users_hold_on_every_sentinel(lab):
    sentinels = start_sentinels(lab)
    rules = ["on", ">pass", "+sentinel|masters", "+subscribe", "&+switch-master"]
    assert sentinels[0].call("ACL", "SETUSER", "app", *rules) == OK
    with sentinels[1].raw() as admin, sentinels[2].raw() as app:
        assert admin.call("ACL", "SETUSER", "default", ">secret") == OK
        eventually(lambda: isinstance(sentinels[2].call("PING"), Error))
        assert sentinels[2].call("SENTINEL", "MASTERS").code == "NOAUTH"
        assert app.call("AUTH", "app", "wrong").code == "WRONGPASS"
        assert isinstance(app.call("HELLO", 3, "AUTH", "app", "pass"), Map)
        assert app.call("SENTINEL", "MASTERS") == []
        assert app.call("SENTINEL", "REMOVE", "g").code == "NOPERM"
        assert app.call("SUBSCRIBE", "+sdown").code == "NOPERM"
        assert admin.call("ACL", "DELUSER", "app") == 1
        with pytest.raises(ConnectionError):
            app.read()


def test_a_link_needs_the_secret_the_fleet_and_the_protocol(lab):
    sentinel = start_sentinel(lab)
    eventually(lambda: sentinel.info()["sentinel_has_majority"])
    assert "secrets differ" in Link(sentinel, secret="another").answer.text
    assert "different fleets" in Link(sentinel, fleet="another").answer.text
    assert "protocols differ" in Link(sentinel, protocol="2").answer.text
    assert "no fleet secret" in Link(start_sentinel(lab, env={"REDOUBT_FLEET_SECRET": ""}), secret="").answer.text
    link = Link(sentinel)
    link.connection.send_bytes(b"not JSON\n")
    assert link.lines.readline() == b""
    assert Link(sentinel).read("") == {}


def test_a_malformed_request_closes_only_its_connection(fleet):
    with fleet.sentinels[0].raw() as connection:
        connection.send_bytes(b"*1\r\n$999999999\r\n")
        assert connection.read().text.startswith("ERR Protocol error")
        with pytest.raises(ConnectionError):
            connection.read()
    assert fleet.sentinels[0].call("PING") == Status("PONG")
