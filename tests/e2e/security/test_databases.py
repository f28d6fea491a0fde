"""Valkey's ACL rules for databases."""
import pytest

from e2e.security.test_users import users_of
from harness import OK, Error, Status, eventually

APP = ("on", ">pw", "~*", "&*", "+@all")
BARRED = Error("NOPERM No permissions to access database")


def logged_in(server):
    client = server.raw()
    assert client.call("AUTH", "app", "pw") == OK
    return client


def commands_of(server):
    """Each command and subcommand, with its arity."""
    return {each[0].decode().lower(): each[1] for command in server.call("COMMAND") for each in command[9] or [command]}


@pytest.fixture
def both(lab, node):
    return node, lab.peer("valkey")


def test_rules_are_read_and_listed_as_by_valkey(both):
    lists = "1,2 2,1,1 01 +1 -0 99999 2147483647 2147483648 99999999999999999999 -1 1, ,1 1,,2 a 0x1 + --1".split()
    others = ["db=", "DB=3", "db+=1", "db=1 db=2", "db=1 ALLDBS", "resetdbs", "db=1 reset", "db=1 (+get) (db=3 +set) (resetdbs)"]
    for rules in [f"db={each}" for each in lists] + others:
        ours, theirs = (server.call("ACL", "SETUSER", "app", "reset", *rules.split()) for server in both)
        assert ours == theirs, rules
        assert users_of(both[0])["app"] == users_of(both[1])["app"].replace(b" alldbs", b""), rules

    for server in both:
        server.call("ACL", "SETUSER", "app", "reset", "db=1,2", "(resetdbs)")
    assert both[0].call("ACL", "GETUSER", "app") == both[1].call("ACL", "GETUSER", "app")


def test_the_same_commands_need_the_current_database_as_in_valkey(both):
    for server in both:
        assert server.call("ACL", "SETUSER", "app", *APP, "db=1") == OK
    ours, theirs = map(commands_of, both)
    differing = set()
    for name in ours.keys() & theirs.keys():
        words = name.split("|")
        words += [1] * (max(abs(ours[name]), abs(theirs[name])) - len(words))
        if len({server.call("ACL", "DRYRUN", "app", *words) == OK for server in both}) > 1:
            differing.add(name)
    # Valkey 9.1.0 does not check the source of COPY and MOVE. Redoubt refuses the third to every user.
    assert differing == {"copy", "move", "cluster|migrateslots"}
    for words in ["COPY a b DB 1", "MOVE a 1", "BF.EXISTS a b", "VCARD a", "FT.SEARCH a b", "FT._LIST"]:
        assert b"database" in both[0].call("ACL", "DRYRUN", "app", *words.split()), words


def test_requests_scripts_and_transactions_are_answered_as_by_valkey(both):
    requests = """
        GET a; PING; PUBLISH a b; SELECT 3; SELECT 99; SELECT x; FLUSHDB; WATCH a; EVAL return 0
        MULTI; GET a; SELECT 1; EXEC; MULTI; SELECT 1; SET a 1; EXEC; GET a
        MULTI; SELECT 3; GET a; EXEC; SELECT 0; DBSIZE; FLUSHALL
        MOVE a 3; MOVE a 99; COPY a b DB 3; COPY a b DB 2; MOVE a 2; SWAPDB 1 3; SWAPDB 3 1; SWAPDB 1 2; GET b
        EVAL return(redis.pcall('SELECT',3)) 0; EVAL redis.call('SELECT',2)return(redis.call('GET','a')) 0
        EVAL return{redis.acl_check_cmd('SELECT',3),redis.acl_check_cmd('SELECT',2),redis.acl_check_cmd('GET','a')} 0
        FLUSHDB; RESET; AUTH app pw; GET a"""
    for server in both:
        assert server.call("ACL", "SETUSER", "app", *APP, "db=1,2") == OK
    with logged_in(both[0]) as ours, logged_in(both[1]) as theirs:
        for request in requests.strip().replace("\n", ";").split(";"):
            assert ours.call(*request.split()) == theirs.call(*request.split()), request
    assert both[0].call("ACL", "LOG", 1)[0][2:10] == both[1].call("ACL", "LOG", 1)[0][2:10]
    assert both[0].info("stats")["acl_access_denied_db"] == both[1].info("stats")["acl_access_denied_db"] > 0


def test_one_selector_must_allow_every_database_that_a_request_uses(lab):
    node = lab.node("--databases", 3, "--user", "app", *APP, "db=0", "(~* +@all db=1)")
    with logged_in(node) as client:
        assert client.pipeline([("SET", "a", 1), ("SELECT", 1), ("SELECT", 0)]) == [OK] * 3
        for request in ["MOVE a 1", "SWAPDB 0 1", "FLUSHALL", "COPY a b REPLACE DB 1", "COPY a b DB 0 DB 1"]:
            assert client.call(*request.split()) == BARRED, request
        assert node.call("ACL", "SETUSER", "app", "db=0,1,2") == OK
        assert client.call("FLUSHALL") == OK


def test_a_client_that_loses_its_database_can_use_it_no_more(node):
    with node.raw() as queueing, node.raw() as waiting:
        assert queueing.pipeline([("MULTI",), ("SET", "a", 1)]) == [OK, Status("QUEUED")]
        waiting.send("BLPOP", "list", 0)
        eventually(lambda: node.info("clients")["blocked_clients"] == 1)
        assert node.call("ACL", "SETUSER", "default", "db=1") == OK
        assert queueing.call("EXEC")[0].code == "NOPERM"
        assert node.pipeline([("SELECT", 1), ("RPUSH", "list", 1)]) == [OK, 1]
        assert node.call("ACL", "SETUSER", "admin", *APP) == OK
        assert node.pipeline([("AUTH", "admin", "pw"), ("RPUSH", "list", 1)]) == [OK, 1]
        assert waiting.read() == BARRED


def test_the_rules_hold_in_a_group_through_its_proxy_and_a_failover(fleet):
    old, *_ = fleet.create_group("g")
    proxy = fleet.start_proxy("g")
    assert proxy.call("ACL", "SETUSER", "app", *APP, "db=2") == OK
    barred = [("SELECT", 0), ("MOVE", "n", 0), ("FLUSHALL",)]
    with logged_in(proxy) as client:
        assert client.pipeline([("INCR", "n"), ("MGET", "a", "b"), ("SCAN", 0), ("DBSIZE",)]) == [BARRED] * 4
        assert client.pipeline([("MULTI",), ("SELECT", 2), ("INCR", "n"), ("EXEC",)])[3] == [OK, 1]
        assert client.pipeline(barred) == [BARRED] * 3
        old.kill()
        assert client.pipeline([("INCR", "n"), *barred]) == [2, *[BARRED] * 3]
    old.start()
    eventually(lambda: users_of(old)["app"].endswith(b" db=2 +@all"))
