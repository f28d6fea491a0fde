"""Commands on keys of any type."""

from harness import Error

from ..comparisons import as_time, exactly, in_any_order, same_type
from ..family import Family, no_short_lifetime_at
from ..unordered import scan_options, scanning

FAMILY = Family(
    "generic",
    settings={
        "hash-max-listpack-entries": [512, 0, 3],
        "set-max-listpack-entries": [128, 0, 3],
        "set-max-intset-entries": [512, 3],
        "zset-max-listpack-entries": [128, 0, 3],
        "list-max-listpack-size": [-2, 3],
    },
)
add = FAMILY.add


def key(d):
    return f"key:{d.randrange(8)}"


def database(d):
    return d.pick(0, 0, 0, 1, 15, 16)


def expire(when):
    def arguments(d):
        conditions = d.some(lambda: d.pick("NX", "XX", "GT", "LT"), 0, d.pick(0, 1, 2))
        return [key(d), d.pick(0, -5) if d.chance(0.1) else when(d), conditions]

    return arguments


def random_key(pair, words):
    chosen = pair.check(words, same_type)
    if isinstance(chosen, bytes):
        pair.require(pair.theirs.call("EXISTS", chosen) == 1, chosen, "has no such key")


def dump_and_swap(pair, words):
    """Each server restores what the other dumped."""
    if isinstance(pair.check(words, same_type), bytes):
        ours, theirs = (answer.value for answer in pair.ask(words))
        for connection, payload in ((pair.ours, theirs), (pair.theirs, ours)):
            reply = connection.call("RESTORE", "restored", 0, payload, "REPLACE")
            pair.require(not isinstance(reply, Error), ours, reply)


# What DUMP gives for the string "v".
PAYLOAD = bytes.fromhex("0001760e00e35316cd4a0b9ebf")


def restore(d):
    expiry = d.pick([0, PAYLOAD], [d.lifetime(True), PAYLOAD], [d.deadline(True), PAYLOAD, "ABSTTL"])
    return [key(d), expiry, d.maybe("REPLACE"), d.maybe(d.pick("IDLETIME", "FREQ"), d.pick(5, -1, 300))]


def encoding(pair, words):
    """Strings have forms of their own here."""
    pair.check(words, same_type if len(words) == 3 and pair.theirs.call("TYPE", words[2]).text == "string" else exactly)


add("set rpush sadd", lambda d: [key(d), d.member()], weight=2)
add("rpush sadd", lambda d: [key(d), d.members()])
add("hset", lambda d: [key(d), d.some(lambda: [d.member(), d.member()])], weight=2)
add("hsetex", lambda d: [key(d), d.expiry_option(), "FIELDS", 1, d.member(), d.member()])
add("zadd", lambda d: [key(d), d.some(lambda: [d.integer(), d.member()])], weight=2)

add("del unlink exists touch", lambda d: d.some(lambda: key(d), 1, 3))
add("type persist", lambda d: [key(d)])
add("rename renamenx", lambda d: [key(d), key(d)])
add("copy", lambda d: [key(d), key(d), d.shuffled(d.maybe("DB", database(d)), d.maybe("REPLACE"))], weight=2)
add("move", lambda d: [key(d), database(d)])
add("select", lambda d: [database(d)], weight=0.5)
add("swapdb", lambda d: [database(d), database(d)], weight=0.3)
add("flushdb flushall", lambda d: d.maybe(d.pick("SYNC", "ASYNC")), weight=0.1)
add("dbsize", lambda d: [])
add("expire", expire(lambda d: d.lifetime()), allow=no_short_lifetime_at(2))
add("pexpire", expire(lambda d: d.lifetime(True)), allow=no_short_lifetime_at(2))
add("expireat", expire(lambda d: d.deadline()))
add("pexpireat", expire(lambda d: d.deadline(True)))
add("ttl", lambda d: [key(d)], compare=as_time(1))
add("pttl", lambda d: [key(d)], compare=as_time(1000))
add("expiretime", lambda d: [key(d)], compare=as_time(1, absolute=True))
add("pexpiretime", lambda d: [key(d)], compare=as_time(1000, absolute=True))
add("keys", lambda d: [d.pattern()], compare=in_any_order)
add("scan", lambda d: [0, scan_options(d), d.maybe("TYPE", d.pick("string", "HASH", "zset"))], run=scanning(1))
add("randomkey", lambda d: [], run=random_key)
add("dump", lambda d: [key(d)], run=dump_and_swap)
add("restore", restore, allow=no_short_lifetime_at(2))
add("object|encoding", lambda d: [key(d)], run=encoding, weight=2)
add("object|refcount object|idletime object|freq", lambda d: [key(d)], compare=same_type, weight=0.3)
add("wait", lambda d: [0, d.pick(0, 10)], blocking=True, weight=0.3)
add("waitaof", lambda d: [d.pick(0, 1), 0, d.pick(0, 10)], blocking=True, weight=0.3)

FAMILY.leave_out("object|help", "The text is our own.")
FAMILY.leave_out("migrate", "It needs a second server; the persistence tests give it one.")
FAMILY.leave_out(
    "vadd vsim vrem vcard vdim vemb vinfo vismember vsetattr vgetattr vrandmember vrange vlinks",
    "Scores agree only to a rounding error; the vector tests compare these with Redis on those terms.",
)
FAMILY.leave_out(
    "ft.create ft.search ft.info ft._list ft.dropindex", "This build of Redis lacks them; see the vector tests."
)
