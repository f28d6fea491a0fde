"""Words and phrases in TEXT fields."""

import struct

import pytest

from harness import OK, eventually

BOOKS = [
    {"title": "The Lord of the Rings", "body": "A long walk,\nand back.", "kind": "novel"},
    {"title": "Rings: lord, lady", "body": "don't walk", "kind": "guide"},
    {"title": "my-index v1.5", "body": "snake_case École lord"},
    {"title": r"my\-index", "body": "walking"},
    {"title": "the"},
]


def find(node, query, *options, index="i"):
    reply = node.call("FT.SEARCH", index, query, "NOCONTENT", *options)
    assert isinstance(reply, list), reply
    return b"".join(reply[1:]).decode()


@pytest.fixture(scope="module")
def books(module_lab):
    node = module_lab.node()
    for key, book in enumerate(BOOKS):
        node.client().hset(str(key), mapping=book)
    assert node.call("FT.CREATE", "i", "SCHEMA", "title", "TEXT", "body", "TEXT", "kind", "TAG") == OK
    return node


@pytest.mark.parametrize(
    "query, keys",
    [
        ("LORD", "012"),
        ("lor", ""),
        ("novel", ""),
        ("lord walk", "01"),
        ("@title:lord", "01"),
        ("@title:(lady | index) -@body:walk", "2"),
        ("@title|body:lord @kind:{guide}", "1"),
        ("@title:(lord walk)", ""),
        ("@title:$word", "1"),
        ('"lord rings"', "0"),
        ('"rings lord"', "1"),
        ('"lord of the rings"', "0"),
        ('"walk back"', "0"),
        ('"rings long"', ""),
        ('(-@title:"lord rings")', "1234"),
        ('@title:("my-index")', "2"),
        (r"my\-index", "3"),
        ("lord -lady", "02"),
        ("walk*", "013"),
        ("*ing", "3"),
        ("*ing*", "013"),
        ("wa* *ack", "0"),
        ("snake", ""),
        ("snake_case École", "2"),
        ("don't, walk?", "1"),
        ("v1.5", "2"),
        ("the", ""),
        ("the lady", "1"),
        ("(of | the) lady", "1"),
        ("the | lady", "1"),
    ],
)
@pytest.mark.parametrize("dialect", [(), ("DIALECT", 2)])
def test_queries(books, query, keys, dialect):
    assert find(books, query, "PARAMS", 2, "word", "Lady", "VERBATIM", *dialect) == keys


@pytest.mark.parametrize(
    "query, unstated, second",
    [
        ("@title:lord walk", "", "01"),
        ("@title:(lord) walk", "01", "01"),
        ("(@title:lord) walk", "01", "01"),
        ("@title:lord @kind:{novel} walk", "0", "0"),
        ("(@title:'lord rings')", "01", "0"),  # As redis-om for Node.js writes match().
    ],
)
def test_what_depends_on_the_dialect(books, query, unstated, second):
    assert (find(books, query), find(books, query, "DIALECT", 2)) == (unstated, second)


def test_an_index_may_have_its_own_stop_words(books):
    assert books.call("FT.CREATE", "none", "STOPWORDS", 0, "SCHEMA", "title", "TEXT") == OK
    assert books.call("FT.CREATE", "own", "STOPWORDS", 1, "LORD", "SCHEMA", "title", "TEXT") == OK
    assert [find(books, query, index="none") for query in ("the", '"lord rings"')] == ["04", ""]
    assert [find(books, query, index="own") for query in ("the", "lord", '"rings lady"')] == ["04", "", "1"]


def test_words_follow_changes_and_expiry(node):
    node.call("FT.CREATE", "i", "SCHEMA", "title", "TEXT", "body", "TEXT")
    node.call("HSET", "k", "title", "old", "body", "brief")
    node.call("HSET", "k", "title", "new")
    assert (find(node, "old"), find(node, "new brief")) == ("", "k")
    node.call("HPEXPIRE", "k", 20, "FIELDS", 1, "body")
    eventually(lambda: find(node, "new -brief") == "k")


def test_what_langchain_sends(node):
    schema = "text TEXT WEIGHT 1.0 embedding VECTOR FLAT 6 TYPE FLOAT32 DIM 2 DISTANCE_METRIC COSINE"
    schema += " _index_name TEXT WEIGHT 1.0 _metadata_json TEXT WEIGHT 1.0"
    assert node.call(*f"FT.CREATE my-docs ON HASH PREFIX 1 doc: SCORE 1.0 SCHEMA {schema}".split()) == OK
    east, north = struct.pack("2f", 1, 0), struct.pack("2f", 0, 1)
    node.call("HSET", "doc:1", "text", "ours", "embedding", north, "_index_name", "my-docs")
    node.call("HSET", "doc:2", "text", "theirs", "embedding", east, "_index_name", "my-other-docs")
    query = '@_index_name:("my-docs")=>[KNN 4 @embedding $vector AS vector_distance]'
    options = "RETURN 2 text vector_distance SORTBY vector_distance ASC DIALECT 2 LIMIT 0 4 PARAMS 2 vector".split()
    reply = node.call("FT.SEARCH", "my-docs", query, *options, east)
    assert reply == [1, b"doc:1", [b"text", b"ours", b"vector_distance", b"1"]]
