from ..comparisons import as_time, in_any_order, pairs_in_any_order, pairs_of
from ..family import Family, no_short_lifetime_at
from ..unordered import no_endless_sample, sampling, scan_options, scanning

FAMILY = Family("hash", settings={"hash-max-listpack-entries": [512, 0, 6], "hash-max-listpack-value": [64, 2]})
add = FAMILY.add


def pairs(d):
    return d.some(lambda: [d.member(), d.member()], 1, 6)


def fields(d):
    return ["FIELDS", d.counted(d.members())]


def expire(when):
    def arguments(d):
        condition = d.maybe(d.pick("NX", "XX", "GT", "LT"))
        return [d.key("hash"), 0 if d.chance(0.05) else when(d), d.shuffled(condition, fields(d))]

    return arguments


def get_with_expiry(d):
    return [d.key("hash"), d.shuffled(d.pick([], "PERSIST", d.expiry_option(), d.expiry_option()), fields(d))]


def set_with_expiry(d):
    expiry = d.pick([], "KEEPTTL", d.expiry_option(), d.expiry_option())
    return [d.key("hash"), d.shuffled(d.maybe(d.pick("FNX", "FXX")), expiry, ["FIELDS", d.counted(pairs(d))])]


add("hset", lambda d: [d.key("hash"), pairs(d)], weight=6)
add("hmset", lambda d: [d.key("hash"), pairs(d)])
add("hsetnx", lambda d: [d.key("hash"), d.member(), d.member()])
add("hget hexists hstrlen", lambda d: [d.key("hash"), d.member()])
add("hmget hdel", lambda d: [d.key("hash"), d.members()])
add("hlen", lambda d: [d.key("hash")])
add("hkeys hvals", lambda d: [d.key("hash")], compare=in_any_order)
add("hgetall", lambda d: [d.key("hash")], compare=pairs_in_any_order)
add("hincrby", lambda d: [d.key("hash"), d.member(), d.integer()])
add("hincrbyfloat", lambda d: [d.key("hash"), d.member(), d.decimal()])
add(
    "hrandfield",
    lambda d: [d.key("hash"), d.maybe(d.randint(-9, 14), d.maybe("WITHVALUES"), chance=0.7)],
    run=sampling("HGETALL"),
    allow=no_endless_sample,
)
add(
    "hscan",
    lambda d: [d.key("hash"), 0, scan_options(d), d.maybe("NOVALUES")],
    run=scanning(2, lambda words, batch: batch if b"NOVALUES" in words else pairs_of(batch)),
)

add("hexpire", expire(lambda d: d.lifetime()), allow=no_short_lifetime_at(2))
add("hpexpire", expire(lambda d: d.lifetime(True)), allow=no_short_lifetime_at(2))
add("hexpireat", expire(lambda d: d.deadline()))
add("hpexpireat", expire(lambda d: d.deadline(True)))
add("httl", lambda d: [d.key("hash"), fields(d)], compare=as_time(1))
add("hpttl", lambda d: [d.key("hash"), fields(d)], compare=as_time(1000))
add("hexpiretime", lambda d: [d.key("hash"), fields(d)], compare=as_time(1, absolute=True))
add("hpexpiretime", lambda d: [d.key("hash"), fields(d)], compare=as_time(1000, absolute=True))
add("hpersist hgetdel", lambda d: [d.key("hash"), fields(d)])
add("hgetex", get_with_expiry, weight=2)
add("hsetex", set_with_expiry, weight=3)
