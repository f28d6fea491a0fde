import functools

from ..comparisons import pairs_of, with_equal_doubles
from ..family import Family
from ..unordered import no_endless_sample, sampling, scan_options, scanning

SETTINGS = {"zset-max-listpack-entries": [128, 0, 6], "zset-max-listpack-value": [64, 2]}
FAMILY = Family("sorted_set", settings=SETTINGS)


def scanned_members(words, batch):
    """Redis spells the scores of a large set with 17 digits here, and nowhere else."""
    return [(name, float(score)) for name, score in pairs_of(batch)]


add = functools.partial(FAMILY.add, compare=with_equal_doubles)


def key(d):
    return d.key("zset")


def score(d):
    if d.chance(0.1):
        return d.pick("inf", "-inf", "+inf", 1e17, 2**53 + 1, 1e-7, 1e300, 16777217, 16777216)
    return d.pick(d.randint(-5, 5), d.randint(-40, 40) / 8, round(d.uniform(-5, 5), 3))


def bound(d):
    return f"{d.pick('', '', '(')}{score(d)}"


def score_range(d):
    return [d.pick("-inf", bound(d)), d.pick("+inf", bound(d))]


def limit(d):
    return d.maybe("LIMIT", d.randint(-1, 4), d.randint(-1, 5))


def with_scores(d):
    return d.maybe("WITHSCORES")


def additions(d):
    flags = d.shuffled(*(d.maybe(flag, chance=0.12) for flag in ("NX", "XX", "GT", "LT", "CH", "INCR")))
    return [key(d), flags, d.some(lambda: [score(d), d.member()], 1, 1 if ["INCR"] in flags else 8)]


def any_range(d):
    if d.chance(0.5):
        return [d.index(), d.index(), d.maybe("REV"), d.maybe(limit(d), chance=0.1)]
    reverse = d.maybe("REV")
    return [score_range(d)[:: -1 if reverse else 1], d.shuffled("BYSCORE", reverse, limit(d))]


def sources(d):
    return d.some(lambda: "plain:set" if d.chance(0.2) else key(d), 1, 3)


def combination(d):
    keys = sources(d)
    weights = ["WEIGHTS", [d.pick(0, 1, 2, -1, 0.5, "inf") for _ in keys]]
    return [d.counted(keys), d.maybe(weights), d.maybe("AGGREGATE", d.pick("SUM", "MIN", "MAX", "COUNT"))]


def pop_from_many(d):
    return [d.counted(d.keys("zset")), d.pick("MIN", "MAX"), d.maybe("COUNT", d.count())]


add("zadd", additions, weight=14)
add("sadd", lambda d: ["plain:set", d.members()])
add("zincrby", lambda d: [key(d), score(d), d.member()], weight=2)
add("zrem zmscore", lambda d: [key(d), d.members()])
add("zscore", lambda d: [key(d), d.member()])
add("zcard", lambda d: [key(d)])
add("zrank zrevrank", lambda d: [key(d), d.member(), d.maybe("WITHSCORE")])
add("zcount", lambda d: [key(d), score_range(d)])
add("zrange", lambda d: [key(d), any_range(d), with_scores(d)], weight=3)
add("zrangestore", lambda d: [key(d), key(d), any_range(d)], weight=0.5)
add("zrevrange", lambda d: [key(d), d.index(), d.index(), with_scores(d)])
add("zrangebyscore", lambda d: [key(d), score_range(d), d.shuffled(with_scores(d), limit(d))])
add("zrevrangebyscore", lambda d: [key(d), score_range(d)[::-1], d.shuffled(with_scores(d), limit(d))])
add("zremrangebyrank", lambda d: [key(d), d.index(), d.index()], weight=0.5)
add("zremrangebyscore", lambda d: [key(d), bound(d), bound(d)], weight=0.5)
add("zunion zinter", lambda d: [combination(d), with_scores(d)])
add("zunionstore zinterstore", lambda d: [key(d), combination(d)], weight=0.5)
add("zdiff", lambda d: [d.counted(sources(d)), with_scores(d)])
add("zdiffstore", lambda d: [key(d), d.counted(sources(d))], weight=0.5)
add("zintercard", lambda d: [d.counted(sources(d)), d.maybe("LIMIT", d.count())])
add("zpopmin zpopmax", lambda d: [key(d), d.maybe(d.count())])
add("zmpop", pop_from_many)
add("bzpopmin bzpopmax", lambda d: [d.keys("zset"), d.pick(0, 0.5)], blocking=True)
add("bzmpop", lambda d: [d.pick(0, 0.5), pop_from_many(d)], blocking=True)
add(
    "zrandmember",
    lambda d: [key(d), d.maybe(d.randint(-9, 14), with_scores(d), chance=0.7)],
    run=sampling("ZRANGE", 0, -1, "WITHSCORES"),
    allow=no_endless_sample,
)
add("zscan", lambda d: [key(d), 0, scan_options(d)], run=scanning(2, scanned_members))
