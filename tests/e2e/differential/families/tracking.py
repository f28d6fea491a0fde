"""Client-side caching: which reads lead to which invalidations."""

from ..comparisons import items_of, pairs_of
from ..family import Family

FAMILY = Family("tracking", replicated=False)
add = FAMILY.add


def key(d):
    return f"{d.pick('a', 'b')}:{d.randrange(2)}"


def summary(answers):
    """Invalidated keys may come in any order and any batches."""
    replies = [answer.raw for answer in answers if not answer.raw.startswith(b">")]
    batches = [items_of(answer.value)[1] for answer in answers if answer.raw.startswith(b">")]
    return replies, sorted(name for batch in batches for name in batch or [b"(all)"])


def as_reader(pair, words):
    """Broadcasts go out after a round of requests, so a second look collects them. It also ends a CLIENT CACHING."""
    ours, theirs = (summary(first + second) for first, second in zip(pair.hear_all(words), pair.hear_all()))
    pair.require(ours == theirs, ours, theirs)


def then_read(pair, words):
    for connection in pair.connections:
        connection.send(*words)
    as_reader(pair, [b"GET", b"a:0"])


def as_writer(pair, words):
    pair.check(words, as_bystander=True)
    as_reader(pair, None)


def as_flusher(pair, words):
    """Redis also announces a flush of nothing."""
    as_writer(pair, [b"SET", b"filler", b"1"])
    as_writer(pair, words)


def switch(pair, words):
    """Redis remembers what a client read before it switched tracking off. A flush makes it forget."""
    as_reader(pair, words)
    if b"OFF" in words:
        as_flusher(pair, [b"FLUSHALL"])


def describe(pair, words):
    ours, theirs = pair.ask(words)
    if not theirs.raw.startswith(b"-"):
        ours, theirs = (
            [(name, value if isinstance(value, int) else sorted(items_of(value))) for name, value in pairs_of(it.value)]
            for it in (ours, theirs)
        )
    pair.require(ours == theirs, ours, theirs)


def tracking(d):
    prefixes = [["PREFIX", prefix] for prefix in sorted(d.sample(["a", "a:", "b:"], d.randrange(3)))]
    mode = d.pick([], [], "OPTIN", "OPTOUT", ["BCAST", prefixes], prefixes, ["OPTIN", "OPTOUT"], ["BCAST", "OPTIN"])
    return d.pick("OFF", ["ON", mode, d.maybe("NOLOOP"), d.maybe("REDIRECT", 10**9, chance=0.05)], ["ON", mode])


def no_numbers_or_prefixes(words):
    """A number may be a real client's on one server only. A prefix given twice is an error in Redis alone."""
    return not {b"REDIRECT", b"PREFIX"} & set(words)


add("client|tracking", tracking, run=switch, weight=2, allow=no_numbers_or_prefixes)
add("client|caching", lambda d: [d.pick("YES", "NO")], run=then_read, weight=2)
add("client|getredir", lambda d: [], run=as_reader)
add("client|trackinginfo", lambda d: [], run=describe)
add("get exists strlen", lambda d: [key(d)], run=as_reader, weight=2)
add("mget", lambda d: [key(d), key(d)], run=as_reader)
add("incr", lambda d: [key(d)], run=as_reader)
add("incr del", lambda d: [key(d)], run=as_writer, weight=2)
add("mset", lambda d: [key(d), 1, key(d), 2], run=as_writer)
add("flushall", lambda d: [], run=as_flusher, weight=0.2)
