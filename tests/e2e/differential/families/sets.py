from ..comparisons import in_any_order
from ..family import Family
from ..unordered import no_endless_sample, popping_at_random, sampling, scan_options, scanning

FAMILY = Family(
    "set",
    settings={
        "set-max-intset-entries": [512, 0, 6],
        "set-max-listpack-entries": [128, 0, 9],
        "set-max-listpack-value": [64, 2],
    },
)
add = FAMILY.add

add("sadd", lambda d: [d.key("set"), d.members(8)], weight=8)
add("srem smismember", lambda d: [d.key("set"), d.members()])
add("sismember", lambda d: [d.key("set"), d.member()])
add("scard", lambda d: [d.key("set")])
add("smembers", lambda d: [d.key("set")], compare=in_any_order)
add("smove", lambda d: [d.key("set"), d.key("set"), d.member()], weight=2)
add("sinter sunion sdiff", lambda d: d.keys("set"), compare=in_any_order)
add("sinterstore sunionstore sdiffstore", lambda d: [d.key("set"), d.keys("set")], weight=0.5)
add("sintercard", lambda d: [d.counted(d.keys("set")), d.maybe("LIMIT", d.count())])
add("spop", lambda d: [d.key("set"), d.maybe(d.count())], run=popping_at_random)
add(
    "srandmember",
    lambda d: [d.key("set"), d.maybe(d.randint(-9, 14), chance=0.7)],
    run=sampling("SMEMBERS"),
    allow=no_endless_sample,
)
add("sscan", lambda d: [d.key("set"), 0, scan_options(d)], run=scanning(2))

FAMILY.leave_out("sunioncard sdiffcard", "They came with Redis 8.10; see collections/test_newer_commands.py.")
