"""Search indexes find what brute force finds, whatever happens to their keys."""

import math
import random
import struct

import pytest
from redis.commands.search.field import NumericField, TagField, TextField, VectorField
from redis.commands.search.index_definition import IndexDefinition, IndexType
from redis.commands.search.query import Query

from e2e.cluster.support import Shop
from e2e.persistence.data import run_ok
from e2e.persistence.support import crc64, rewrite
from harness import COPY_AT_ONCE, OK, Error, as_dict, encode, eventually, run_js


def blob(*values, code="f"):
    return struct.pack(f"{len(values)}{code}", *values)


def create(server, algorithm="HNSW", kind="FLOAT32", metric="L2", dimensions=2):
    vector = ["v", "VECTOR", algorithm, 6, "TYPE", kind, "DIM", dimensions, "DISTANCE_METRIC", metric]
    fields = ["t", "TAG", "n", "NUMERIC", "body", "TEXT", *vector]
    assert server.call("FT.CREATE", "i", "ON", "HASH", "PREFIX", 1, "d:", "SCHEMA", *fields) == OK
    wait_indexed(server)


def info(server):
    return as_dict(server.call("FT.INFO", "i"))


def wait_indexed(server):
    eventually(lambda: info(server)[b"indexing"] == 0)


def find(server, query, *options, vector=blob(0, 0)):
    reply = server.call("FT.SEARCH", "i", query, "NOCONTENT", "LIMIT", 0, 999, "PARAMS", 2, "q", vector, *options)
    assert isinstance(reply, list) and reply[0] == len(reply) - 1, reply
    return [key.decode().removeprefix("d:") for key in reply[1:]]


@pytest.fixture(scope="module")
def shelf(module_lab):
    node = module_lab.node()
    for n, tags in enumerate(["red", "Red, dark blue", "a-b,green", "green"]):
        node.call("HSET", f"d:{n}", "t", tags, "n", n, "v", blob(n, 0))
    node.call("HSET", "d:4", "body", "no other fields")
    node.call("HSET", "other", "t", "red")
    create(node)
    return node


@pytest.mark.parametrize(
    "query, keys",
    [
        ("*", "01234"),
        ("@t:{RED}", "01"),
        (r"@t:{ dark blue | a\-b }", "12"),
        ('@t:{"a-b"}', "2"),
        ("@t:{gr*}", "23"),
        ("-@t:{red}", "234"),
        ("@n:[(0 2]", "12"),
        ("@n:[-inf (1] | @n>=3", "03"),
        ("@t:{red} @n==1 | @t:{green} -(@n:[3 +inf])", "12"),
        ("@v:[VECTOR_RANGE 4 $q]", "012"),
        ("@v:[VECTOR_RANGE 4 $q]=>{$YIELD_DISTANCE_AS: far} @t:{green}", "2"),
        ("*=>[KNN 9 @v $q]", "0123"),
        ("(@t:{green})=>[KNN 1 @v $q EF_RUNTIME 5 AS far]", "2"),
        ("(@t:{green})=>[KNN 1 @v $q HYBRID_POLICY BATCHES BATCH_SIZE 50]", "2"),
        ("@t:{red}=>[KNN 3 @v $q]=>{$HYBRID_POLICY: adhoc_bf; $SHARD_K_RATIO: 0.5}", "01"),
        ("@body:other | @t:{red}", "014"),
    ],
)
def test_queries(shelf, query, keys):
    assert find(shelf, query) == list(keys)


def test_sorting_paging_and_returning(shelf):
    assert find(shelf, "*", "SORTBY", "n", "DESC") == list("32104")
    options = ["PARAMS", 2, "q", blob(0, 0), "SORTBY", "far", "DESC", "LIMIT", 1, 1, "RETURN", 4, "far", "n", "AS", "m"]
    reply = shelf.call("FT.SEARCH", "i", "*=>[KNN 4 @v $q AS far]", *options, "DIALECT", 2)
    assert reply == [4, b"d:2", [b"far", b"4", b"m", b"2"]]


@pytest.mark.parametrize(
    "query, vector, complaint",
    [
        ("%hello%", "", "offset 0: fuzzy"),
        ("@body:w'h?llo'", "", "not supported"),
        ('@body:"hello', "", "offset 12: expected"),
        ("@body|t:hello", "", "expected a TEXT field"),
        ("@body:", "", "expected a condition"),
        ("@body:" * 5000, "", "nested too deeply"),
        ("$q $q $q", "x" * 50_000, "words are too long"),
        ("*=>[KNN 1 @v $q HYBRID_POLICY FAST]", blob(0, 0), "BATCHES or ADHOC_BF"),
        ("*=>[KNN 1 @v $q BATCH_SIZE 0]", blob(0, 0), "expected an integer"),
        ("@n:[1 x]", "", "offset 6: expected a number"),
        ("@nope:{a}", "", "unknown field"),
        ("(@t:{a}", "", 'offset 7: expected ")"'),
        ("(" * 5000, "", "nested too deeply"),
        ("*=>[KNN 1 @v $other]", "", "no such parameter"),
        ("*=>[KNN 1 @v $q]", blob(1), "4 bytes, but 8"),
        ("*=>[KNN 1 @v $q]", blob(1, math.nan), "NaN"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_bad_queries(shelf, query, vector, complaint):
    assert complaint in shelf.call("FT.SEARCH", "i", query, "PARAMS", 2, "q", vector).text


@pytest.mark.parametrize("setup", [("HNSW", "FLOAT32", "L2"), ("HNSW", "FLOAT64", "COSINE"), ("FLAT", "FLOAT32", "IP")])
def test_nearest_agree_with_brute_force_under_filters(node, setup):
    dice, code = random.Random(1), "f" if setup[1] == "FLOAT32" else "d"
    points = [[dice.gauss(0, 1) for _ in range(6)] for _ in range(300)]
    with node.raw() as connection:
        for n, point in enumerate(points):
            connection.call("HSET", f"d:{n}", "n", n, "v", blob(*point, code=code))
    create(node, *setup, dimensions=6)

    def distance(n):
        if setup[2] == "L2":
            return math.dist(points[n], points[0])
        dot = sum(a * b for a, b in zip(points[n], points[0]))
        return -dot / (math.hypot(*points[n]) if setup[2] == "COSINE" else 1)

    for least in (0, 200, 296):
        found = find(node, f"@n>={least}=>[KNN 3 @v $q]", vector=blob(*points[0], code=code))
        assert found == [str(n) for n in sorted(range(least, 300), key=distance)[:3]]


def bfloat16(*values):
    return b"".join(blob(value)[2:] for value in values)


@pytest.mark.parametrize(
    "kind, pack, values",
    [
        ("FLOAT16", lambda *values: blob(*values, code="e"), [2**-24, -0.333251953125, 1.5, -2047, 65504]),
        ("BFLOAT16", bfloat16, [2**-30, -0.375, 1.5, -(2**40)]),
        ("INT8", lambda *values: blob(*values, code="b"), [1, -2, 127, -128]),
        ("UINT8", lambda *values: blob(*values, code="B"), [1, 128, 255]),
    ],
)
def test_narrow_vectors_keep_their_values(node, kind, pack, values):
    create(node, kind=kind)
    for n, value in enumerate(values):
        node.call("HSET", f"d:{n}", "v", pack(0, value))
    node.call("HSET", "d:wide", "v", blob(0, 1))
    if "FLOAT" in kind:
        node.call("HSET", "d:infinite", "v", pack(0, math.inf))
        node.call("HSET", "d:nan", "v", pack(0, math.nan))
    assert as_dict(info(node)[b"attributes"][-1])[b"data_type"] == kind.encode()
    for origin in (0, values[1]):
        options = ["PARAMS", 2, "q", pack(0, origin), "RETURN", 1, "far"]
        reply = node.call("FT.SEARCH", "i", "*=>[KNN 9 @v $q AS far]", *options)
        found = {key: float(fields[1]) for key, fields in zip(reply[1::2], reply[2::2])}
        assert found == pytest.approx({b"d:%d" % n: (x - origin) ** 2 for n, x in enumerate(values)}, rel=1e-6, abs=0)


def test_adhoc_bf_is_exact_where_the_graph_is_not(node):
    dice = random.Random(3)
    points = [[dice.gauss(0, 1) for _ in range(32)] for _ in range(420)]
    node.pipeline(("HSET", f"d:{n}", "n", n, "v", blob(*points[n])) for n in range(400))
    poor = ["M", 2, "EF_CONSTRUCTION", 2, "EF_RUNTIME", 1, "TYPE", "FLOAT32", "DIM", 32, "DISTANCE_METRIC", "L2"]
    node.call("FT.CREATE", "i", "SCHEMA", "n", "NUMERIC", "v", "VECTOR", "HNSW", len(poor), *poor)

    def nearest(policy):
        return [find(node, f"@n>=0=>[KNN 1 @v $q HYBRID_POLICY {policy}]", vector=blob(*x)) for x in points[400:]]

    truth = [[str(min(range(400), key=lambda n: math.dist(points[n], x)))] for x in points[400:]]
    assert nearest("ADHOC_BF") == truth != nearest("BATCHES")


def test_the_index_follows_random_changes(node):
    create(node)
    dice = random.Random(2)
    with node.raw() as connection:
        for step in range(600):
            key, other = (f"{dice.choice('ddx')}:{dice.randrange(20)}" for _ in range(2))
            write = ["HSET", key, "v", blob(dice.random(), step)]
            changes = [["DEL", key], ["RENAME", key, other], ["COPY", key, other, "REPLACE"], ["HDEL", key, "v"]]
            changes += [["SET", key, "text"], ["MOVE", key, 1], ["HSET", key, "n", 1], ["PEXPIREAT", key, 1]]
            connection.call(*(["SWAPDB", 0, 1] if step % 200 == 150 else dice.choice([write] * 6 + changes)))
            if step % 30 == 0:
                wait_indexed(node)
                keys = [key for key in connection.call("KEYS", "d:*") if connection.call("HEXISTS", key, "v") == 1]
                assert sorted(find(node, "*=>[KNN 99 @v $q]")) == sorted(key[2:].decode() for key in keys)


def test_expiry_eviction_and_bad_vectors_leave_the_index(node):
    create(node)
    for n in range(4):
        node.call("HSET", f"d:{n}", "n", n, "v", blob(n, 0))
    node.call("PEXPIRE", "d:0", 50)
    node.call("HPEXPIRE", "d:1", 50, "FIELDS", 1, "v")
    node.call("HSET", "d:2", "v", "short")
    eventually(lambda: find(node, "*=>[KNN 9 @v $q]") == ["3"])
    assert (find(node, "*"), node.call("HGET", "d:2", "v")) == (["1", "3"], b"short")
    assert info(node)[b"hash_indexing_failures"] == 1
    node.call("CONFIG", "SET", "maxmemory-policy", "allkeys-random", "maxmemory", 1)
    eventually(lambda: node.call("DBSIZE") == 0)
    assert info(node)[b"num_docs"] == 0


@pytest.mark.parametrize("preamble", ["yes", "no"])
def test_definitions_are_stored_and_replicated(lab, preamble):
    node = lab.node("--appendonly", "yes", "--aof-use-rdb-preamble", preamble, *COPY_AT_ONCE)
    create(node)
    node.call("HSET", "d:1", "v", blob(1, 1))
    rewrite(node)
    node.restart()
    replica = lab.node("--replicaof", node.host, node.port)
    for server in (node, replica):
        wait_indexed(server)
        assert find(server, "*=>[KNN 1 @v $q]") == ["1"]
    assert node.call("FT.DROPINDEX", "i", "DD") == OK
    assert node.call("FT.CREATE", "next", "SCHEMA", "t", "TAG") == OK
    eventually(lambda: replica.call("FT._LIST") == [b"next"])
    assert replica.call("DBSIZE") == 0
    node.call("FLUSHALL")
    eventually(lambda: replica.call("FT._LIST") == [])


def fill_documents(server, count):
    run_ok(server, (("HSET", f"d:{n}", "n", n) for n in range(count)))
    server.call("HSET", "other", "n", 1)
    create(server)


def test_other_clients_are_served_while_dd_deletes(lab):
    node = lab.node(*COPY_AT_ONCE)
    fill_documents(node, 20_000)
    replica = lab.node("--replicaof", node.host, node.port)
    eventually(lambda: replica.call("DBSIZE") == 20_001)
    with node.raw() as dropper, node.raw() as other:
        # The push wakes the other client, whose requests so run a step or two after the drop.
        waiting = [("BLPOP", "go", 0), ("FT._LIST",), ("SET", "d:9999", "no longer a hash"), ("DBSIZE",)]
        other.send_bytes(b"".join(encode(*words) for words in waiting))
        eventually(lambda: node.info("clients")["blocked_clients"] == 1)
        dropper.send_bytes(encode("LPUSH", "go", 1) + encode("FT.DROPINDEX", "i", "DD") + encode("DBSIZE"))
        assert (dropper.read(), other.read()) == (1, [b"go", b"1"])
        assert (other.read(), other.read()) == ([], OK) and other.read() > 2
        assert (dropper.read(), dropper.read()) == (OK, 2)
    eventually(lambda: (replica.call("DBSIZE"), replica.call("FT._LIST")) == (2, []))


@pytest.mark.parametrize("how", ["leaving", "in a transaction"])
def test_dd_deletes_everything(node, how):
    fill_documents(node, 3000)
    drop = ("FT.DROPINDEX", "i", "DD")
    if how == "leaving":
        with node.raw() as dropper:
            dropper.send_bytes(encode(*drop))
        eventually(lambda: node.call("KEYS", "*") == [b"other"])
    else:
        assert node.pipeline([("MULTI",), drop, ("DBSIZE",), ("EXEC",)])[-1] == [OK, 1]


def test_dd_stops_at_a_key_that_the_user_may_not_delete(node):
    node.call("HSET", "d:kept", "n", 1)
    fill_documents(node, 1100)
    node.call("ACL", "SETUSER", "digits", "on", "nopass", "+@all", "%R~*", "~d:[0-9]*")
    reply = node.pipeline([("AUTH", "digits", "any"), ("FT.DROPINDEX", "i", "DD")])[-1]
    assert "some of its hashes remain: NOPERM" in reply.text
    assert sorted(node.call("KEYS", "*")) == [b"d:kept", b"other"]


def test_an_index_answers_alike_after_a_failover(fleet):
    old, *_ = fleet.create_group("g", down_after_ms=10_000)
    create(old)
    assert old.call("FT.CREATE", "dropped", "SCHEMA", "t", "TAG") == old.call("FT.DROPINDEX", "dropped") == OK
    run_ok(old, (("HSET", f"d:{n}", "t", f"tag{n % 3}", "v", blob(n, 0)) for n in range(60)))
    old.call("DEL", "d:1")
    query = "@t:{tag1}=>[KNN 3 @v $q]"
    old.kill()
    new = fleet.wait_new_primary("g", old)
    assert (find(new, query), new.call("FT._LIST")) == (["4", "7", "10"], [b"i"])
    new.call("HSET", "d:late", "t", "tag1", "v", blob(5, 0))
    old.start()
    fleet.wait_in_sync("g")
    for server in (new, old):
        wait_indexed(server)
        assert find(server, query) == ["4", "late", "7"]


def test_the_index_takes_in_a_restored_hash_and_is_untouched_by_a_damaged_one(node):
    create(node)
    node.call("HSET", "d:1", "v", blob(1, 1))
    payload = node.call("DUMP", "d:1")
    cut = payload[:-14] + payload[-10:-8]
    assert isinstance(node.call("RESTORE", "d:1", 0, cut + crc64(cut), "REPLACE"), Error)
    assert node.call("RESTORE", "d:2", 0, payload) == OK
    assert find(node, "*=>[KNN 9 @v $q]") == ["1", "2"]


def test_a_search_covers_every_group_through_moves_and_joins(lab, node):
    shop = Shop(lab.fleet(sentinels=1), down_after_ms=60000)
    shop.wait_settled()
    first, second = shop.groups["a"][0], shop.groups["b"][0]
    create(node)
    create(first)
    for n in range(40):
        words = ["HSET", f"d:{n}", "n", n % 7, "t", f"tag{n % 3}", "body", f"word{n % 4} last", "v", blob(n, 0)]
        assert shop.call(*words) == node.call(*words)
    searches = [
        ["*", "LIMIT", 0, 99],
        ["@t:{tag1}", "SORTBY", "n", "DESC", "LIMIT", 3, 5, "RETURN", 1, "n"],
        ["-@n:[2 3]=>[KNN 9 @v $q]", "NOCONTENT"],
        ["*=>[KNN 12 @v $q AS far]", "SORTBY", "t", "LIMIT", 2, 6, "RETURN", 2, "far", "t"],
        ['"word1 last"', "NOCONTENT", "DIALECT", 2],
        ["@n:[1 x]"],
    ]

    def answers(server, protocol):
        with server.raw(protocol) as connection:
            return [connection.call("FT.SEARCH", "i", *words, "PARAMS", 2, "q", blob(20.3, 0)) for words in searches]

    def check(*servers):
        for protocol in (2, 3):
            assert [answers(server, protocol) for server in servers] == [answers(node, protocol)] * len(servers)

    check(first, second, shop.groups["b"][1])
    assert second.call("FT.CREATE", "i", "SCHEMA", "t", "TAG").text.startswith("Index already exists")
    assert second.call("FT.DROPINDEX", "none") == Error("Unknown index name")
    third = shop.join("c")
    shop.move("0-4000", "c")
    check(first, second, third)
    eventually(lambda: info(first)[b"num_docs"] == first.call("DBSIZE"))
    shop.move("0-2000", "a")
    check(first, third)

    with first.raw() as connection:
        connection.call("MULTI")
        connection.call("FT.SEARCH", "i", "*")
        assert "cannot run in MULTI" in connection.call("EXEC")[0].text
    assert second.call("FT.CREATE", "other", "SCHEMA", "t", "TAG") == OK
    assert third.call("FT.DROPINDEX", "i") == OK
    eventually(lambda: all(each.call("FT._LIST") == [b"other"] for each in shop.nodes))
    third.kill()
    assert first.call("FT.SEARCH", "other", "*").code == "TRYAGAIN"


def test_an_index_gives_no_access_that_a_user_lacks(shelf):
    shelf.call("ACL", "SETUSER", "narrow", "on", "nopass", "+@all", "~mine:*")
    shelf.call("ACL", "SETUSER", "reader", "on", "nopass", "+@all", "%R~*")
    for user, words in [("narrow", ["FT.SEARCH", "i", "*"]), ("reader", ["FT.DROPINDEX", "i", "DD"])]:
        with shelf.raw() as connection:
            connection.call("AUTH", user, "any")
            reply = connection.call(*words)
            assert isinstance(reply, Error) and reply.code == "NOPERM"


def test_info_gives_back_the_schema_in_the_places_where_redisvl_reads_it(node):
    fields = "a TEXT WEIGHT 2 NOSTEM SORTABLE UNF b AS c TAG SEPARATOR | CASESENSITIVE n NUMERIC SORTABLE d TEXT"
    assert node.call(*f"FT.CREATE i ON HASH PREFIX 1 d: SCORE 0.5 STOPWORDS 1 Der SCHEMA {fields}".split()) == OK
    described = info(node)
    assert [b" ".join(field).decode() for field in described[b"attributes"]] == [
        "identifier a attribute a type TEXT WEIGHT 2 SORTABLE UNF NOSTEM",
        "identifier b attribute c type TAG SEPARATOR | CASESENSITIVE",
        "identifier n attribute n type NUMERIC SORTABLE UNF",
        "identifier d attribute d type TEXT WEIGHT 1",
    ]
    assert described[b"index_definition"] == [b"key_type", b"HASH", b"prefixes", [b"d:"], b"default_score", b"0.5"]
    assert described[b"stopwords_list"] == [b"der"]
    with node.raw(3) as connection:
        attributes = dict(connection.call("FT.INFO", "i").pairs)[b"attributes"]
    assert [dict(each.pairs)[b"flags"] for each in attributes[1:]] == [[b"CASESENSITIVE"], [b"SORTABLE", b"UNF"], []]

    for key, text in enumerate("aB"):
        node.call("HSET", f"d:{key}", "a", text, "d", text)
    assert (find(node, "*", "SORTBY", "a"), find(node, "*", "SORTBY", "d")) == (["1", "0"], ["0", "1"])


def test_the_errors_that_clients_compare_whole(shelf):
    assert shelf.call("FT.INFO", "none") == shelf.call("FT.DROPINDEX", "none") == Error("Unknown index name")
    assert shelf.call("FT.CREATE", "i", "SCHEMA", "other", "TAG") == Error("Index already exists")
    assert shelf.call("FT.SEARCH", "none", "*").text.endswith("no such index")


@pytest.mark.parametrize("protocol", [2, 3])
def test_redis_py(node, protocol):
    client = node.client(protocol=protocol)
    index = client.ft("cache")
    vector = VectorField("v", "HNSW", {"TYPE": "FLOAT32", "DIM": 2, "DISTANCE_METRIC": "COSINE"})
    fields = [TextField("answer"), TagField("model"), NumericField("age", sortable=True), vector]
    index.create_index(fields, definition=IndexDefinition(prefix=["c:"], index_type=IndexType.HASH))
    client.hset("c:1", mapping={"answer": "yes", "model": "m", "age": 1, "v": blob(0, 2)})
    query = Query("(@model:{m})=>[KNN 1 @v $q AS far]").sort_by("far").return_fields("answer", "far").dialect(2)
    found = index.search(query, {"q": blob(3, 0)})
    fields = vars(found.docs[0]) if protocol == 2 else found["results"][0]["extra_attributes"]
    assert (fields["answer"], fields["far"]) == ("yes", "1")
    assert int(index.info()["num_docs"]) == 1
    index.dropindex()
    assert (list(client.execute_command("FT._LIST")), client.exists("c:1")) == ([], 1)


@pytest.mark.parametrize("protocol", [2, 3])
def test_node_redis(node, protocol):
    expected = {"answer": "yes", "documents": 1, "similar": {"east": 1, "north": 0.5}, "size": 2}
    assert run_js("vectors.js", node.address, protocol) == expected
