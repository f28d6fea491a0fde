from ..dice import INT64_MAX, INT64_MIN
from ..family import Family

FAMILY = Family("bitmap")
add = FAMILY.add


def offset(d):
    return d.pick(d.randrange(40), d.randrange(40), d.randrange(9000))


def unit(d):
    return d.maybe(d.pick("BIT", "BYTE"))


def field(d):
    kind = d.pick("i", "u") + str(d.pick(1, 5, 8, 16, 63, 64, d.randint(1, 64)))
    return [kind, d.pick(offset(d), f"#{d.randrange(6)}")]


def field_step(d):
    value = d.pick(max(d.integer(), -(2**62)), d.randint(-300, 300))
    overflow = ["OVERFLOW", d.pick("WRAP", "SAT", "FAIL")]
    return d.pick(["GET", field(d)], ["SET", field(d), value], ["INCRBY", field(d), value], overflow)


def stays_small(words):
    """A value that strays into an offset's place would make a string of hundreds of megabytes."""
    return not any(word.isdigit() and 2**20 < int(word) < 2**32 for word in words)


def no_overflow_in_redis(words):
    """Redis's arithmetic on these is undefined."""
    return stays_small(words) and not {b"%d" % INT64_MAX, b"%d" % INT64_MIN} & set(words)


def operation(d):
    return d.pick("AND", "OR", "XOR", "NOT", "DIFF", "DIFF1", "ANDOR", "ONE")


add("set", lambda d: [d.key("bits"), d.pick(b"", b"\xff" * 70, b"\0" * 70, d.randbytes(d.pick(1, 9, 700)))])
add("setbit", lambda d: [d.key("bits"), offset(d), d.pick(0, 1)], weight=3)
add("getbit", lambda d: [d.key("bits"), offset(d)])
add("bitcount", lambda d: [d.key("bits"), d.maybe(d.index(), d.index(), unit(d), chance=0.8)], weight=3)
add("bitpos", lambda d: [d.key("bits"), d.pick(0, 1), [d.index(), d.index(), unit(d)][: d.randrange(4)]], weight=4)
add("bitop", lambda d: [operation(d), d.key("bits"), d.keys("bits", 4)], weight=3)
add("bitfield", lambda d: [d.key("bits"), d.some(lambda: field_step(d), 0, 5)], weight=5, allow=no_overflow_in_redis)
add("bitfield_ro", lambda d: [d.key("bits"), d.some(lambda: ["GET", field(d)]), d.maybe(field_step(d), chance=0.1)])
