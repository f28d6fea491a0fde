"""Checks, for a generator's `run`, of commands whose reply depends on chance or on a table's layout."""

from harness import Error

from .comparisons import after, items_of, pairs_of

_same_shape = after(lambda value: [type(item) for item in items_of(value)] if _is_aggregate(value) else type(value))


def _is_aggregate(value):
    return isinstance(items_of(value), list)


def _number(score):
    return float(getattr(score, "text", score))


def no_endless_sample(words):
    """An `allow` rule: a negative count asks for that many replies, whatever the collection's size."""
    return not any(word.startswith(b"-922337203685477580") and word[-1:] != b"8" for word in words)


def sampling(*read_all):
    """For NAME key [count [WITH...]]. `read_all` is the command, less its key, that gives the whole collection."""

    def run(pair, words):
        sample = pair.check(words, _same_shape)
        if sample is None or isinstance(sample, Error):
            return
        everything = pair.theirs.call(read_all[0], words[1], *read_all[1:])
        population = items_of(everything) if read_all == ("SMEMBERS",) else pairs_of(everything)
        if len(words) == 4:
            chosen = pairs_of(sample)
            if read_all[0] == "ZRANGE":
                chosen, population = ([(name, _number(score)) for name, score in it] for it in (chosen, population))
        else:
            chosen = items_of(sample) if len(words) == 3 else [sample]
            population = [item[0] if isinstance(item, tuple) else item for item in population]
        repeats_allowed = len(words) > 2 and int(words[2]) < 0
        distinct = repeats_allowed or len(set(chosen)) == len(chosen)
        pair.require(distinct and set(chosen) <= set(population), chosen, population)

    return run


def popping_at_random(pair, words):
    """SPOP: Redis is made to lose the members that we chose."""
    size = pair.theirs.call("SCARD", words[1]) if len(words) in (2, 3) else 0
    count = words[2] if len(words) == 3 else b"1"
    if isinstance(size, Error) or not count.isdigit() or count.startswith(b"0") or int(count) >= size:
        pair.check(words, after(lambda value: sorted(items_of(value)) if _is_aggregate(value) else value))
        return
    popped = pair.ours.call(*words)
    members = items_of(popped) if len(words) == 3 else [popped]
    removed = pair.theirs.call("SREM", words[1], *members)
    pair.require(removed == len(members) == int(count), popped, f"held {removed} of them")
    ours, theirs = pair.take_events()
    pair.require(ours == [(event.replace(b"srem", b"spop"), key) for event, key in theirs], ours, theirs)


def scanning(cursor_at, items=lambda words, batch: batch):
    """Follows each server's cursor from 0 to the end, and compares all that was found."""

    def scan(connection, words):
        found = set()
        cursor = b"0"
        while True:
            cursor, batch = connection.call(*words[:cursor_at], cursor, *words[cursor_at + 1 :])
            found.update(items(words, batch))
            if cursor == b"0":
                return found

    def run(pair, words):
        if not isinstance(pair.check(words, after(lambda value: [type(item) for item in value])), Error):
            ours, theirs = (scan(connection, words) for connection in pair.connections)
            pair.require(ours == theirs, sorted(ours), sorted(theirs))

    return run


def scan_options(dice):
    return [dice.maybe("MATCH", dice.pattern()), dice.maybe("COUNT", dice.pick(1, 3, 1000))]
