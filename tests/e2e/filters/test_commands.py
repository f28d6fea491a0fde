"""BF.* and CF.* on one node."""

import pytest

from harness import OK, Error, Status, require_redis_py, run_js
from harness.resp import Map


@pytest.fixture(scope="module")
def shared_node(module_lab):
    return module_lab.node()


@pytest.fixture
def node(shared_node):
    shared_node.call("FLUSHALL")
    return shared_node


@pytest.mark.parametrize("protocol", [2, 3])
def test_redis_py(node, protocol):
    require_redis_py(5)
    client = node.client(protocol=protocol)
    bf, cf = client.bf(), client.cf()
    assert bf.create("bf", 0.001, 2, expansion=4)
    assert [bf.add("bf", "a"), bf.add("bf", "a"), bf.madd("bf", "a", "b")] == [1, 0, [0, 1]]
    assert bf.insert("bf", ["c"], noCreate=True) == [1]
    assert [bf.exists("bf", "a"), bf.mexists("bf", "c", "d"), bf.card("bf")] == [1, [1, 0], 3]
    info = bf.info("bf")
    assert (info.filterNum if protocol == 2 else info["Number of filters"]) == 2

    assert cf.create("cf", 1000, expansion=3, bucket_size=4, max_iterations=30)
    assert [cf.add("cf", "a"), cf.addnx("cf", "a"), cf.insert("cf", ["a", "b"])] == [1, 0, [1, 1]]
    assert [cf.insertnx("cf", ["b", "c"]), cf.count("cf", "a"), cf.delete("cf", "b")] == [[0, 1], 2, 1]
    assert [cf.exists("cf", "b"), cf.mexists("cf", "a", "b"), cf.delete("cf", "b")] == [0, [1, 0], 0]
    info = cf.info("cf")
    assert (info.expansionRate if protocol == 2 else info["Expansion rate"]) == 4

    binary = node.client(protocol=protocol, decode_responses=False)  # Or cf().scandump reads its chunk as text.
    for key, commands in {"bf": binary.bf(), "cf": binary.cf()}.items():
        cursor, chunk = commands.scandump(key, 0)
        while cursor:
            commands.loadchunk(f"{key}-copy", cursor, chunk)
            cursor, chunk = commands.scandump(key, cursor)
        assert node.call("DUMP", f"{key}-copy") == node.call("DUMP", key)


@pytest.mark.parametrize("protocol", [2, 3])
def test_node_redis(node, protocol):
    assert run_js("filters.js", node.address, protocol) == {
        "bloom": [True, [False, True], [True], [True, False], 3, 4, True],
        "cuckoo": [True, False, [True, True], [False, True], 2, True, 4, True],
    }


def test_defaults_and_absent_keys(node):
    assert [node.call(name, "k", "a") for name in ("BF.EXISTS", "CF.EXISTS", "CF.COUNT")] == [0, 0, 0]
    assert node.call("BF.CARD", "k") == 0
    node.call("BF.ADD", "b", "a")
    node.call("CF.ADD", "c", "a")
    assert [node.call("BF.INFO", "b", part) for part in ("capacity", "EXPANSION")] == [[100], [2]]
    assert node.call("CF.INFO", "c")[3::2] == [512, 1, 1, 0, 2, 1, 20]
    assert [node.call("TYPE", key) for key in "bc"] == [Status("MBbloom--"), Status("MBbloomCF")]
    assert node.call("CF.ADD", "b", "a").code == node.call("BF.ADD", "c", "a").code == "WRONGTYPE"
    with node.raw(3) as connection:
        assert connection.call("BF.INFO", "b", "ITEMS") == Map([(Status("Number of items inserted"), 1)])
        assert connection.call("BF.EXISTS", "b", "a") is True


def test_full_filters_keep_what_they_have(node):
    full = Error("ERR non scaling filter is full")
    assert node.call("BF.INSERT", "b", "CAPACITY", 2, "NONSCALING", "ITEMS", "x", "y", "z", "x") == [1, 1, full, 0]
    assert node.call("BF.ADD", "b", "z") == full
    node.call("CF.RESERVE", "c", 4, "EXPANSION", 0)
    assert node.call("CF.INSERT", "c", "ITEMS", *"abcde") == [1, 1, 1, 1, -1]
    assert node.call("CF.ADD", "c", "e") == Error("ERR Filter is full")
    assert node.call("CF.MEXISTS", "c", *"abcd") == [1] * 4


@pytest.mark.parametrize(
    "command, cause",
    [
        ("BF.RESERVE k 0 10", "error rate"),
        ("BF.RESERVE k 1 10", "error rate"),
        ("BF.RESERVE k nan 10", "error rate"),
        ("BF.RESERVE k 1e-300 10", "error rate"),
        ("BF.RESERVE k 0.1 0", "capacity"),
        ("BF.RESERVE k 0.1 99999999999", "capacity"),
        ("BF.RESERVE k 1e-20 1000000000", "larger than"),
        ("BF.RESERVE k 0.1 10 EXPANSION", "syntax"),
        ("BF.RESERVE k 0.1 10 EXPANSION 2 NONSCALING", "cannot expand"),
        ("BF.INSERT k NOCREATE ITEMS a", "not found"),
        ("BF.INSERT k CAPACITY 10", "syntax"),
        ("BF.INSERT k CAPACITY 10 ITEMS", "wrong number"),
        ("BF.INFO k", "not found"),
        ("BF.LOADCHUNK k 1 some-bytes-that-are-no-chunk", "bad data"),
        ("CF.RESERVE k 7 BUCKETSIZE 4", "Capacity"),
        ("CF.RESERVE k 100 BUCKETSIZE 0", "BUCKETSIZE"),
        ("CF.RESERVE k 100 MAXITERATIONS 0", "MAXITERATIONS"),
        ("CF.RESERVE k 100 EXPANSION -1", "EXPANSION"),
        ("CF.INSERTNX k NOCREATE ITEMS a", "not found"),
        ("CF.DEL k a", "not found"),
    ],
)
def test_bad_input_names_its_cause_and_creates_nothing(node, command, cause):
    assert cause in node.call(*command.split()).text
    assert node.call("DBSIZE") == 0


def test_chunks_load_only_whole_and_in_order(node):
    node.call("BF.INSERT", "b", "CAPACITY", 300_000, "ITEMS", "a")
    header = node.call("BF.SCANDUMP", "b", 0)
    first = node.call("BF.SCANDUMP", "b", header[0])
    last = node.call("BF.SCANDUMP", "b", first[0])
    assert node.call("BF.SCANDUMP", "b", last[0]) == [0, b""]
    assert "type of filter" in node.call("CF.LOADCHUNK", "k", *header).text
    assert node.call("BF.LOADCHUNK", "k", *header) == OK
    assert "missing" in node.call("BF.LOADCHUNK", "k", *last).text
    assert "damaged" in node.call("BF.LOADCHUNK", "k", first[0], first[1][:-1]).text
    assert node.call("BF.LOADCHUNK", "k", *first) == node.call("BF.LOADCHUNK", "k", *first) == OK
    assert node.call("RESTORE", "half", 0, node.call("DUMP", "k")) == OK
    assert "incomplete" in node.call("BF.EXISTS", "half", "a").text
    assert node.call("BF.LOADCHUNK", "half", *last) == OK
    assert node.call("BF.EXISTS", "half", "a") == 1


def test_resp3_replies_have_the_types_that_redis_documents(node):
    expected = [
        ("BF.INSERT b CAPACITY 2 NONSCALING ITEMS x x", [True, False]),
        ("BF.ADD b y", True),
        ("BF.MADD b y z", [False, Error("ERR non scaling filter is full")]),
        ("BF.MEXISTS b x z", [True, False]),
        ("BF.CARD b", 2),
        ("CF.RESERVE c 4 EXPANSION 0", OK),
        ("CF.ADD c a", True),
        ("CF.ADDNX c a", False),
        ("CF.INSERTNX c ITEMS a b", [0, 1]),
        ("CF.INSERT c ITEMS c d e", [True, True, -1]),
        ("CF.INSERTNX c ITEMS e", [-1]),
        ("CF.EXISTS c a", True),
        ("CF.COUNT c a", 1),
        ("CF.DEL c a", True),
        ("CF.MEXISTS c a b", [False, True]),
    ]
    with node.raw(3) as connection:
        # As text, since True == 1.
        assert [(line, repr(connection.call(*line.split()))) for line, _ in expected] == [
            (line, repr(reply)) for line, reply in expected
        ]
        assert isinstance(connection.call("BF.INFO", "b"), Map) and isinstance(connection.call("CF.INFO", "c"), Map)
