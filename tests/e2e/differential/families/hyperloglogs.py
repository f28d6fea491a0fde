from ..family import Family

FAMILY = Family("hyperloglog", settings={"hll-sparse-max-bytes": [3000, 0, 60, 600, 30000]})
add = FAMILY.add


def elements(d):
    return [d.randbytes(d.randrange(20)) for _ in range(d.pick(0, 1, 5, 40, 400))]


def with_corrupt_sketch(pair, words):
    """Its runs cover one register too many."""
    pair.check(["SET", "corrupt", b"HYLL\x01" + bytes(10) + b"\x80\x7f\xff\x80"])
    pair.check(words)


add("pfadd", lambda d: [d.key("sketch"), elements(d)], weight=6)
add("pfcount", lambda d: [d.keys("sketch", 2)], weight=3)
add("pfmerge", lambda d: [d.keys("sketch")])
add("pfdebug", lambda d: [d.pick("ENCODING", "DECODE", "DECODE", "GETREG", "TODENSE"), d.key("sketch")], weight=0.5)
add("get", lambda d: [d.key("sketch")], weight=4)
add("del", lambda d: [d.key("sketch")])
add("pfcount pfmerge", lambda d: ["corrupt", d.maybe(d.key("sketch"))], run=with_corrupt_sketch, weight=0.3)
FAMILY.leave_out("pfselftest", "Redis's takes seconds, and both answer only OK")
