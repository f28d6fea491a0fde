"""Sample data in every encoding that a server supports, and a way to read all of a server's data back."""

import hashlib

from harness import OK, Error

FAR = 4_000_000_000_000
LIBRARY = "#!lua name=sample\nredis.register_function('answer', function() return 42 end)"
NUMBERS = [0, 12, 13, -1, 127, 128, -4097, 40_000, -8_000_000, 2**31, -(2**63)]


def run_ok(server, commands):
    assert [reply for reply in server.pipeline(commands) if isinstance(reply, Error)] == []


def fill(server, field_expiry=True, second_db=True):
    long = "long " * 60
    many = [f"m{i}" for i in range(140)]
    commands = [
        *(("SET", f"number:{number}", number) for number in NUMBERS),
        ("SET", "", ""),
        ("SET", b"\x00\r\n\xff", b"\xff\r\n\x00"),
        ("SET", "compressible", long * 70),
        ("SET", "expiring", "x", "PXAT", FAR),
        ("RPUSH", "list:small", "a", long, "", *NUMBERS),
        ("RPUSH", "list:nodes", *[long * 10] * 5, long * 60),
        ("SADD", "set:16", 1, -2),
        ("SADD", "set:32", 1, -70_000),
        ("SADD", "set:64", *NUMBERS),
        ("SADD", "set:small", "a", 1),
        ("SADD", "set:big", long, *many),
        ("ZADD", "zset:small", 1, "a", 1.5, 7, "-inf", "b", 1e300, "c"),
        ("ZADD", "zset:big", "inf", long, *(word for i, name in enumerate(many) for word in (i / 8, name))),
        ("HSET", "hash:small", "a", 1, 2, "b"),
        ("HSET", "hash:big", "a", long, 2, 3),
        ("PEXPIREAT", "hash:big", FAR + 1),
        ("PFADD", "visitors", *many),
        *(("XADD", "stream", f"{i}-1", f"f{i % 2}", i) for i in range(1, 111)),
        ("XDEL", "stream", "3-1"),
        ("XGROUP", "CREATE", "stream", "workers", 0),
        ("XREADGROUP", "GROUP", "workers", "ann", "COUNT", 3, "STREAMS", "stream", ">"),
        ("XACK", "stream", "workers", "1-1"),
        ("XGROUP", "CREATE", "stream:empty", "idle", "$", "MKSTREAM"),
    ]
    if knows(server, "function"):
        commands.append(("FUNCTION", "LOAD", LIBRARY))
    if field_expiry and knows(server, "hpexpireat"):
        for key, value in [("hash:small-expiring", "v"), ("hash:big-expiring", long)]:
            commands.append(("HSET", key, "a", value, "b", 2, "c", 3))
            commands.append(("HPEXPIREAT", key, FAR + 2, "FIELDS", 1, "a"))
            commands.append(("HPEXPIREAT", key, FAR + 9, "FIELDS", 1, "c"))
    if second_db:
        commands += [("SELECT", 3), ("SET", "elsewhere", 3)]
    run_ok(server, commands)


def knows(server, command):
    return server.call("COMMAND", "INFO", command) != [None]


def _value(call, key, kind):
    if kind == "string":
        value = call("GET", key)
        return call("PFCOUNT", key) if value.startswith(b"HYLL") else value
    if kind == "list":
        return call("LRANGE", key, 0, -1)
    if kind == "set":
        return sorted(call("SMEMBERS", key))
    if kind == "zset":
        words = call("ZRANGE", key, 0, -1, "WITHSCORES")
        return list(zip(words[::2], map(float, words[1::2])))
    if kind == "hash":
        fields = sorted(call("HKEYS", key))
        times = call("HPEXPIRETIME", key, "FIELDS", len(fields), *fields)
        return fields, call("HMGET", key, *fields), [-1] * len(fields) if isinstance(times, Error) else times
    groups = [group[:8] for group in call("XINFO", "GROUPS", key)]
    pending = [[(entry[0], entry[1]) for entry in call("XPENDING", key, group[1], "-", "+", 100)] for group in groups]
    return call("XRANGE", key, "-", "+"), groups, pending


def contents(server, databases=(0, 3)):
    """A line for each key and library, the same on any server that holds the same data."""
    found = {}
    with server.raw() as connection:
        call = connection.call
        for db in databases:
            call("SELECT", db)
            for key in call("KEYS", "*"):
                kind = call("TYPE", key).text
                digest = hashlib.sha256(repr(_value(call, key, kind)).encode()).hexdigest()[:12]
                expiry = call("PEXPIRETIME", key)
                found[f"{db} {repr(key)[2:-1]}"] = f"{kind} {digest} {expiry}"
        libraries = call("FUNCTION", "LIST")
        for library in [] if isinstance(libraries, Error) else libraries:
            found[f"library {library[1].decode()}"] = " ".join(function[1].decode() for function in library[5])
    return found


def populate(server, count, size=32):
    """Fills keys named key:N quickly, with values that do not compress."""
    for start in range(0, count, 500):
        numbers = range(start, min(start + 500, count))
        pairs = ((f"key:{i}", hashlib.shake_128(b"%d" % i).digest(size)) for i in numbers)
        assert server.call("MSET", *(word for pair in pairs for word in pair)) == OK
