"""Everything that a server holds, read through ordinary commands, in a form that compares across servers."""

from dataclasses import dataclass, field

from .comparisons import excerpts, items_of, pairs_of, times_agree


@dataclass
class Entry:
    kind: str
    value: object
    deadlines: list = field(default_factory=list)  # The key's, then those of a hash's fields.


def _read_stream(connection, key):
    info = dict(pairs_of(connection.call("XINFO", "STREAM", key)))
    groups = []
    for group in map(dict, map(pairs_of, connection.call("XINFO", "GROUPS", key))):
        name = group[b"name"]
        pending = connection.call("XPENDING", key, name, "-", "+", 1_000_000)
        consumers = [dict(pairs_of(item))[b"name"] for item in connection.call("XINFO", "CONSUMERS", key, name)]
        deliveries = [(entry_id, owner, count) for entry_id, owner, _idle, count in pending]
        groups.append((name, group[b"last-delivered-id"], consumers, deliveries))
    counters = [info[name] for name in (b"last-generated-id", b"max-deleted-entry-id", b"entries-added")]
    return connection.call("XRANGE", key, "-", "+"), counters, groups


def _read_sorted_set(connection, key):
    return [(member, float(score)) for member, score in pairs_of(connection.call("ZRANGE", key, 0, -1, "WITHSCORES"))]


READERS = {
    "string": lambda connection, key: connection.call("GET", key),
    "list": lambda connection, key: connection.call("LRANGE", key, 0, -1),
    "set": lambda connection, key: sorted(items_of(connection.call("SMEMBERS", key))),
    "hash": lambda connection, key: sorted(pairs_of(connection.call("HGETALL", key))),
    "zset": _read_sorted_set,
    "stream": _read_stream,
}


def _read_entry(connection, key):
    kind = connection.call("TYPE", key).text
    entry = Entry(kind, READERS[kind](connection, key), [connection.call("PEXPIRETIME", key)])
    if kind == "hash" and entry.value:
        fields = [name for name, _ in entry.value]
        entry.deadlines += connection.call("HPEXPIRETIME", key, "FIELDS", len(fields), *fields)
    return entry


def read_contents(server):
    """Maps (database, key) to its Entry."""
    contents = {}
    with server.raw() as connection:
        for database in (int(name[2:]) for name in server.info("keyspace")):
            connection.call("SELECT", database)
            contents |= {(database, key): _read_entry(connection, key) for key in connection.call("KEYS", "*")}
    return contents


def differences(ours, theirs, same_clock=True):
    """A report of the keys that differ. Without `same_clock`, deadlines made from lifetimes need only be close."""

    def agree(a, b):
        if same_clock or a is None or b is None:
            return a == b
        return (a.kind, a.value) == (b.kind, b.value) and times_agree(a.deadlines, b.deadlines, 1000, absolute=True)

    return "".join(
        "{}\n     {}\n  != {}\n".format(key, *excerpts(ours.get(key), theirs.get(key)))
        for key in sorted(ours.keys() | theirs.keys())
        if not agree(ours.get(key), theirs.get(key))
    )
