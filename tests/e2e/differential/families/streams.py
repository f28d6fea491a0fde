from ..comparisons import after, items_of
from ..family import Family

FAMILY = Family("stream", settings={"stream-node-max-entries": [100, 0, 1, 3], "stream-node-max-bytes": [4096, 0, 90]})
add = FAMILY.add

# Ids lie in the future, so that "*" continues from the last one whatever the clock says.
BASE = 10**13
LONG_IDLE = 10**9
CLOCK_FIELDS = {b"idle", b"inactive", b"seen-time", b"active-time"}


def key(d):
    return d.key("stream") if d.chance(0.3) else "stream:0"


def entry(d):
    return d.pick(f"{BASE}-{d.randrange(8)}", f"{BASE}-{d.randrange(30)}", f"{BASE + d.randrange(2)}-{d.randrange(9)}")


def entries(d):
    return d.some(lambda: entry(d))


def bound(d, edge):
    return d.pick(edge, edge, entry(d), f"({entry(d)}", BASE, f"({BASE}")


def group(d):
    return d.pick("g", "g", "g", "h")


def consumer(d):
    return d.pick("ann", "bob", "cy")


def references(d):
    return d.maybe(d.pick("KEEPREF", "DELREF", "ACKED"))


def trimming(d):
    rule, threshold = d.pick(("MAXLEN", d.pick(0, 3, 8, 12, 20)), ("MINID", entry(d)))
    return d.pick([rule, d.maybe("="), threshold], [rule, "~", threshold, d.maybe("LIMIT", d.count())])


def addition(d):
    producer = d.pick([], [], [], ["IDMP", d.pick("p", "q"), d.randrange(5)], ["IDMPAUTO", "p"])
    options = d.shuffled(d.maybe("NOMKSTREAM", chance=0.1), references(d), d.maybe(trimming(d), chance=0.1), producer)
    new_id = "*" if producer else d.pick("*", f"{BASE}-*", f"{BASE}-*", entry(d) if d.chance(0.2) else "*")
    return [key(d), options, new_id, d.some(lambda: [d.pick("f", "f", 7), d.member()], 1, 2)]


def add_entry(pair, words):
    """An id made from the clock cannot be compared, so the stream is moved past the clock first."""
    if b"*" in words and b"NOMKSTREAM" not in words:
        pair.check(["XADD", words[1], f"{BASE}-0", "f", "first"])
    elif b"*" in words:
        pair.check(["XADD", words[1], "NOMKSTREAM", f"{BASE}-0", "f", "first"])
    pair.check(words)


def sources(d, position):
    keys = [key(d) for _ in range(d.pick(1, 1, 2))]
    return ["STREAMS", keys, [position() for _ in keys]]


def reading(d):
    options = d.shuffled(d.maybe("COUNT", d.count()), d.maybe("BLOCK", 10))
    return [options, sources(d, lambda: d.pick("$", "+", 0, entry(d)))]


def group_reading(d):
    options = d.maybe("COUNT", d.count(), chance=0.8), d.maybe("BLOCK", 10), d.maybe("NOACK", chance=0.1)
    claim = d.maybe("CLAIM", d.pick(0, LONG_IDLE), chance=0.3)
    streams = sources(d, lambda: d.pick(">", ">", ">", 0, entry(d)))
    return ["GROUP", group(d), consumer(d), d.shuffled(*options, claim), streams]


def claiming(d):
    time = d.pick(["IDLE", 2 * LONG_IDLE], ["TIME", d.pick(0, 1000, 2000, BASE)])
    options = [time], ["RETRYCOUNT", d.count()], ["FORCE"], ["JUSTID"], ["LASTID", entry(d)]
    chosen = d.shuffled(*(d.maybe(option, chance=0.25) for option in options))
    return [key(d), group(d), consumer(d), d.pick(0, 0, LONG_IDLE), entries(d), chosen]


def auto_claiming(d):
    options = d.shuffled(d.maybe("COUNT", d.count()), d.maybe("JUSTID"))
    return [key(d), group(d), consumer(d), d.pick(0, LONG_IDLE), bound(d, "-"), options]


def releasing(d):
    options = ["IDS", d.counted(entries(d))], d.maybe("FORCE"), d.maybe("RETRYCOUNT", d.count(), chance=0.2)
    return [key(d), group(d), d.pick("SILENT", "FAIL", "FATAL"), d.shuffled(*options)]


def listing(d):
    detail = d.maybe("IDLE", d.pick(0, LONG_IDLE)), bound(d, "-"), bound(d, "+"), d.count(), d.maybe(consumer(d))
    return [key(d), group(d), d.maybe(*detail, chance=0.7)]


def deletion(d):
    return d.shuffled(references(d), ["IDS", d.counted(d.some(lambda: entry(d), 1, 2))])


def position(d):
    return [d.pick(0, 0, "$", entry(d)), d.maybe("ENTRIESREAD", d.pick(-1, 0, 4, 100), chance=0.2)]


def setting_id(d):
    return [key(d), entry(d), d.maybe("ENTRIESADDED", d.pick(0, 10, 100)), d.maybe("MAXDELETEDID", entry(d))]


def window(d):
    return [key(d), d.shuffled(d.maybe("IDMP-DURATION", d.pick(100, 500)), d.maybe("IDMP-MAXSIZE", d.pick(2, 100)))]


def roughly(milliseconds):
    """Keeps codes, and tells apart times that were set far apart."""
    return milliseconds if milliseconds < 0 else round(milliseconds / (LONG_IDLE / 10) + 0.3)


def without_clock(value):
    """Blurs the time in each row of [id, owner or fields, time, count] or [id, time, count], and in named fields."""
    items = items_of(value)
    if not isinstance(items, list):
        return value
    blurred = [without_clock(item) for item in items]
    if len(items) in (3, 4) and isinstance(items[0], bytes) and all(isinstance(item, int) for item in items[-2:]):
        blurred[-2] = roughly(items[-2])
    for at, name in enumerate(items[:-1]):
        if isinstance(name, bytes) and name in CLOCK_FIELDS:
            blurred[at + 1] = roughly(items[at + 1])
        if name in (b"radix-tree-keys", b"radix-tree-nodes"):
            blurred[at + 1] = None
    return type(value), blurred


def no_short_idle(words):
    """Whether a millisecond or two has passed differs between the servers."""
    return not {b"1", b"2", b"3", b"5", b"10", b"100"} & {
        word for before, word in zip(words, words[1:]) if before in (b"CLAIM", b"IDLE", b"ann", b"bob", b"cy")
    }


timed = {"compare": after(without_clock), "allow": no_short_idle}

add("xadd", addition, run=add_entry, weight=14, allow=lambda words: len(words) > 1)
add("xtrim", lambda d: [key(d), d.shuffled(trimming(d), references(d))], weight=0.7)
add("xdel", lambda d: [key(d), d.some(lambda: entry(d), 1, 2)])
add("xdelex", lambda d: [key(d), deletion(d)])
add("xackdel", lambda d: [key(d), group(d), deletion(d)])
add("xsetid", setting_id, weight=0.3, allow=lambda words: len(words) < 3 or not words[2].isdigit())
add("xcfgset", window, weight=0.3)
add("xidmprecord", lambda d: [key(d), "p", d.randrange(5), entry(d)], weight=0.5)
add("copy", lambda d: ["stream:0", "stream:1", "REPLACE"], weight=0.3)
add("xlen", lambda d: [key(d)], weight=0.5)
add("xrange", lambda d: [key(d), bound(d, "-"), bound(d, "+"), d.maybe("COUNT", d.count())])
add("xrevrange", lambda d: [key(d), bound(d, "+"), bound(d, "-"), d.maybe("COUNT", d.count())])
add("xread", reading, blocking=True, weight=2)
add("xreadgroup", group_reading, blocking=True, weight=6, **timed)
add("xack", lambda d: [key(d), group(d), entries(d)])
add("xnack", releasing, weight=2)
add("xclaim", claiming, weight=2, **timed)
add("xautoclaim", auto_claiming, **timed)
add("xpending", listing, weight=2, **timed)
add("xgroup|create", lambda d: [key(d), group(d), position(d), d.maybe("MKSTREAM")], weight=3)
add("xgroup|setid", lambda d: [key(d), group(d), position(d)], weight=0.7)
add("xgroup|destroy", lambda d: [key(d), group(d)], weight=0.2)
add("xgroup|createconsumer xgroup|delconsumer", lambda d: [key(d), group(d), consumer(d)], weight=0.5)
add("xinfo|stream", lambda d: [key(d), d.maybe("FULL", d.maybe("COUNT", d.count()), chance=0.7)], weight=2, **timed)
add("xinfo|groups", lambda d: [key(d)], weight=2)
add("xinfo|consumers", lambda d: [key(d), group(d)], **timed)
FAMILY.leave_out("xinfo|help xgroup|help", "the text is our own")
