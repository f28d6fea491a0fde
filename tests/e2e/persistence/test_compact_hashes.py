"""RDB version 15, which Redis 8.10 writes. No such server is at hand, so the bytes are made here from its format."""

import socket
import struct

import pytest

from e2e.persistence.data import LIBRARY
from e2e.persistence.support import crc64, refusal_to_start
from e2e.persistence.test_backup import redoubt
from e2e.replication.support import start, start_replica, wait_caught_up
from harness import OK, Error, as_dict, eventually
from harness.resp import encode

NAMES = [b"age", b"name", b"email"]
ANN, BOB = [41, b"Ann", b""], [7, b"Bob", b"b" * 60]


def string(word):
    return b"\xc0" + bytes([word]) if isinstance(word, int) else struct.pack(">H", 0x4000 | len(word)) + word


def strings(words):
    return b"".join(map(string, words))


def listpack(words):
    entries = [bytes([word]) if isinstance(word, int) else bytes([0x80 | len(word)]) + word for word in words]
    body = b"".join(entry + bytes([len(entry)]) for entry in entries)
    return string(struct.pack("<IH", len(body) + 7, len(words)) + body + b"\xff")


def template(number, names):
    return bytes([242, number, len(names)]) + strings(names)


def key(kind, name, value):
    return bytes([kind]) + string(name) + value


def file(*records):
    body = b"REDIS0015" + b"".join(records) + b"\xff"
    return body + crc64(body)


def payload(body, checksum=True, version=15):
    body += struct.pack("<H", version)
    return body + (crc64(body) if checksum else bytes(8))


def fields(values, names=NAMES):
    return {name: b"%d" % value if isinstance(value, int) else value for name, value in zip(names, values)}


PACKED_NAMES, COUNTED_NAMES = b"\x00" + listpack(NAMES), b"\x01\x03" + strings(NAMES)
WITH_OWN_NAMES = [
    bytes([kind]) + names + values
    for names in (PACKED_NAMES, COUNTED_NAMES)
    for kind, values in ((29, listpack([9, *ANN])), (31, strings(ANN)))
]
FAR = 4_000_000_000_000
FILE = file(
    template(0, [b"x"]),
    template(5, NAMES),
    b"\xfe\x00",
    key(30, b"ann", listpack([5, *ANN])),
    b"\xfc" + struct.pack("<q", FAR) + key(32, b"bob", b"\x05" + strings(BOB)),
    key(32, b"point", b"\x00" + strings([1])),
    key(0, b"plain", string(b"text")),
)


def assert_holds_the_file(server):
    assert [as_dict(server.call("HGETALL", name)) for name in ("ann", "bob", "point")] == [
        fields(ANN),
        fields(BOB),
        {b"x": b"1"},
    ]
    assert server.pipeline([("GET", "plain"), ("PEXPIRETIME", "bob"), ("PEXPIRETIME", "point")]) == [b"text", FAR, -1]


def test_a_file_loads_and_restores(lab):
    node = lab.node(start=False)
    path = node.dir / "dump.rdb"
    path.write_bytes(FILE)
    node.start()
    assert_holds_the_file(node)
    assert "4 keys (1 string, 3 hash)" in redoubt("check", path)
    older = lab.peer("redis")
    redoubt("restore", path, "--node", older.address)
    assert_holds_the_file(older)


@pytest.mark.parametrize(
    ("records", "words"),
    [
        ([key(30, b"k", listpack([5, *ANN]))], 'key "k": a compact hash refers to template 5, which is missing'),
        ([template(5, NAMES), key(30, b"k", listpack([5, 1]))], 'key "k": a compact hash has 3 fields and 1 values'),
        ([template(5, NAMES), key(30, b"k", listpack([]))], 'key "k": a compact hash lacks its template\'s id'),
        ([template(5, []), key(32, b"k", b"\x05")], 'key "k": a compact hash has no fields'),
        ([template(5, [b"a", b"a"]), key(32, b"k", b"\x05" + strings([1, 2]))], 'key "k": a hash holds a field twice'),
        ([template(5, NAMES), template(5, NAMES)], "hash template 5 appears twice"),
        ([key(33, b"k", b"")], 'key "k": Redoubt lacks the type with RDB number 33'),
    ],
)
def test_a_file_that_cannot_be_read_says_why(lab, records, words):
    node = lab.node(start=False)
    (node.dir / "dump.rdb").write_bytes(file(*records))
    assert words in refusal_to_start(node)


def test_a_full_copy_and_the_stream_behind_it(lab):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        node = lab.node("--replicaof", *listener.getsockname())
        link, _ = listener.accept()
        with link, link.makefile("rb") as requests:
            while True:
                words = [requests.readline().strip() for _ in range(2 * int(requests.readline()[1:]))][1::2]
                if words[0].upper() == b"PSYNC":
                    break
                link.sendall(b"+PONG\r\n" if words[0].upper() == b"PING" else b"+OK\r\n")
            link.sendall(b"+FULLRESYNC %b 0\r\n$%d\r\n%b" % (b"a" * 40, len(FILE), FILE))
            link.sendall(encode("RESTORE", "imported", 0, payload(WITH_OWN_NAMES[0], checksum=False), "REPLACE"))
            link.sendall(encode("RPUSH", "a", 1, 2, 3) + encode("LMOVEM", "a", "b", "LEFT", "LEFT", "EXACTLY", 2, "OBO"))
            eventually(lambda: node.call("LRANGE", "b", 0, -1) == [b"2", b"1"])
            assert_holds_the_file(node)
            assert as_dict(node.call("HGETALL", "imported")) == fields(ANN)


def test_payloads_reach_a_replica_that_could_not_read_them(lab):
    node = start(lab, "redoubt")
    older = start_replica(lab, "redis", node)
    for number, body in enumerate(WITH_OWN_NAMES):
        assert node.call("RESTORE", number, 0, payload(body, checksum=number % 2 == 0)) == OK
    assert node.call("RESTORE", "plain", 0, payload(b"\x00" + string(b"text"))) == OK
    assert node.call("FUNCTION", "RESTORE", payload(b"\xf5" + string(LIBRARY.encode()))) == OK
    wait_caught_up(older, node)
    for server in (node, older):
        assert [as_dict(server.call("HGETALL", number)) for number in range(4)] == [fields(ANN)] * 4
        assert server.call("GET", "plain") == b"text"
        assert server.call("FUNCTION", "LIST") != []


def test_a_payload_needs_its_own_names_and_a_version_that_has_them(node):
    bodies = [b"\x1e" + listpack([0, 1]), b"\x20\x00" + strings([1]), b"\x1f\x02" + strings(ANN)]
    for bad in [*map(payload, bodies), payload(WITH_OWN_NAMES[0], version=14)]:
        assert node.call("RESTORE", "k", 0, bad) == Error("ERR Bad data format")
    assert "version or checksum" in node.call("RESTORE", "k", 0, payload(WITH_OWN_NAMES[0], version=16)).text
