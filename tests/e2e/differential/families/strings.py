from ..comparisons import as_time
from ..dice import FIXED_DEADLINES_FROM
from ..family import Family, no_short_lifetime_at

FAMILY = Family("string")
add = FAMILY.add

# XXH3 of the strings "1" and "m1", so that digest conditions sometimes hold.
DIGESTS = ["65cd25028f98f158", "f4edaab5e5c1529d", "0123456789abcdef"]


def key(d):
    return d.key("string")


def value(d):
    return d.pick(1, "m1", d.member(), d.member(), d.decimal(), "".join(d.choices("abc", k=d.randrange(40))))


def pairs(d):
    return d.some(lambda: [key(d), value(d)], 1, 3)


def comparison(d):
    return d.pick([d.pick("IFEQ", "IFNE"), value(d)], [d.pick("IFDEQ", "IFDNE"), d.choice(DIGESTS)])


def set_options(d):
    condition = d.pick([], [], "NX", "XX", comparison(d))
    return d.shuffled(condition, d.maybe("GET"), d.pick([], [], "KEEPTTL", d.expiry_option()))


def bounded_increment(d):
    number = d.pick(d.integer, d.decimal)
    step = d.maybe("BYINT" if number == d.integer else "BYFLOAT", number(), chance=0.8)
    expiry = d.pick([], "PERSIST", d.expiry_option(), [d.expiry_option(), "ENX"])
    bounds = d.maybe("LBOUND", number()), d.maybe("UBOUND", number())
    return [key(d), d.shuffled(step, d.maybe("SATURATE"), *bounds, expiry)]


def common_subsequence(d):
    options = d.maybe("LEN"), d.maybe("IDX"), d.maybe("MINMATCHLEN", d.randint(-1, 3)), d.maybe("WITHMATCHLEN")
    return [key(d), key(d), d.shuffled(*options)]


def set_many(d):
    """No deadline is past: Redis would store the keys, and announce their expiry whenever it next came by."""
    absolute = ["EXAT", FIXED_DEADLINES_FROM], ["PXAT", FIXED_DEADLINES_FROM * 1000]
    expiry = d.pick([], "KEEPTTL", ["EX", d.lifetime()], ["PX", d.lifetime(True)], *absolute)
    return [d.counted(pairs(d)), d.shuffled(d.maybe(d.pick("NX", "XX")), expiry)]


add("set", lambda d: [key(d), value(d), set_options(d)], weight=6)
add("setnx getset append", lambda d: [key(d), value(d)])
add("setex", lambda d: [key(d), d.lifetime(), value(d)], allow=no_short_lifetime_at(2))
add("psetex", lambda d: [key(d), d.lifetime(True), value(d)], allow=no_short_lifetime_at(2))
add("get getdel strlen digest incr decr", lambda d: [key(d)])
add("getex", lambda d: [key(d), d.pick([], "PERSIST", d.expiry_option(), d.expiry_option())])
add("delex", lambda d: [key(d), d.maybe(comparison(d), chance=0.8)])
add("getrange substr", lambda d: [key(d), d.index(), d.index()])
add("setrange", lambda d: [key(d), d.pick(0, 1, 5, 300, -1, 2**29), value(d) or "v"])
add("incrby decrby", lambda d: [key(d), d.integer()])
add("incrbyfloat", lambda d: [key(d), d.decimal()])
add("increx", bounded_increment, weight=3)
add("mget", lambda d: d.keys("string"))
add("mset msetnx", pairs)
add("msetex", set_many, allow=lambda words: not {b"EXAT", b"PXAT"} & set(words))
add("lcs", common_subsequence, weight=2)
add("pexpiretime", lambda d: [key(d)], compare=as_time(1000, absolute=True), weight=2)
