from ..family import Family

FAMILY = Family("list", settings={"list-max-listpack-size": [-2, -1, 0, 1, 4], "list-compress-depth": [0, 1, 2]})
add = FAMILY.add


def element(d):
    return "y" * d.pick(2000, 9000) if d.chance(0.02) else d.member()


def end(d):
    return d.pick("LEFT", "RIGHT")


def timeout(d):
    return d.pick(0, 1, 0.5)


def pop_from_many(d):
    return [d.counted(d.keys("list")), end(d), d.maybe("COUNT", d.count())]


def index_fits_32_bits(words):
    """Redis cuts LSET's index to 32 bits for a short list, and so changes some other element."""
    return not any(b"92233720368" in word for word in words)


def position(d):
    options = d.maybe("RANK", d.pick(1, 2, -1, -2)), d.maybe("COUNT", d.count()), d.maybe("MAXLEN", d.count())
    return [d.key("list"), d.member(), d.shuffled(*options)]


add("lpush rpush", lambda d: [d.key("list"), d.some(lambda: element(d), 1, 8)], weight=5)
add("lpushx rpushx", lambda d: [d.key("list"), d.members()])
add("lpop rpop", lambda d: [d.key("list"), d.maybe(d.count())])
add("llen", lambda d: [d.key("list")])
add("lindex", lambda d: [d.key("list"), d.index()])
add("lrange", lambda d: [d.key("list"), d.index(), d.index()], weight=3)
add("ltrim", lambda d: [d.key("list"), d.pick(0, 1, d.index()), d.pick(-1, -3, d.index())])
add("lset", lambda d: [d.key("list"), d.randint(-12, 12), element(d)], allow=index_fits_32_bits)
add("linsert", lambda d: [d.key("list"), d.pick("BEFORE", "AFTER"), d.member(), element(d)], weight=2)
add("lrem", lambda d: [d.key("list"), d.randint(-2, 2), d.member()], weight=2)
add("lpos", position, weight=2)
add("rpoplpush", lambda d: [d.key("list"), d.key("list")])
add("lmove", lambda d: [d.key("list"), d.key("list"), end(d), end(d)])
add("lmpop", pop_from_many)
add("blpop brpop", lambda d: [d.keys("list"), timeout(d)], blocking=True)
add("brpoplpush", lambda d: [d.key("list"), d.key("list"), timeout(d)], blocking=True)
add("blmove", lambda d: [d.key("list"), d.key("list"), end(d), end(d), timeout(d)], blocking=True)
add("blmpop", lambda d: [timeout(d), pop_from_many(d)], blocking=True)

FAMILY.leave_out("lmovem blmovem", "They came with Redis 8.10; see collections/test_newer_commands.py.")
