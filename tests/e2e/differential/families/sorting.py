"""BY never comes with ALPHA here, because Redis leaves the order of those ties to its sorting routine."""

from ..family import Family, undamaged

FAMILY = Family("sort", settings={"list-max-listpack-size": [-2, 2], "zset-max-listpack-entries": [128, 0]})
add = FAMILY.add

ITEMS = range(12)


def item(d):
    return d.choice(ITEMS)


def weights(d):
    return [[f"weight:{name}", weight] for name, weight in zip(ITEMS, d.sample(range(-50, 50), len(ITEMS)))]


def sort(d, store):
    by = d.maybe("BY", d.pick("weight:*", "object:*->rank", "nosort"))
    alpha = [] if by else d.maybe("ALPHA")
    gets = d.some(lambda: ["GET", d.pick("#", "weight:*", "object:*->name", "object:*->", "none:*", "fixed")], 0, 2)
    limit = d.maybe("LIMIT", d.randint(-1, 5), d.randint(-1, 6))
    source = d.pick("list", "list", "set", "zset", "other:list", "other:string", "missing")
    return [source, d.shuffled(by, alpha, gets, limit, d.maybe(d.pick("ASC", "DESC")), store)]


def no_ties(words):
    return not (b"BY" in words and b"ALPHA" in words)


add("rpush", lambda d: ["list", d.some(lambda: item(d))], allow=undamaged)
add("sadd", lambda d: ["set", d.some(lambda: item(d))], allow=undamaged)
add("zadd", lambda d: ["zset", d.decimal(), item(d)], allow=undamaged)
add("mset", weights, allow=undamaged, weight=0.5)
add("hset", lambda d: [f"object:{item(d)}", "rank", d.decimal(), "name", d.member()], allow=undamaged)
add("sort", lambda d: sort(d, d.maybe("STORE", "sorted")), weight=5, allow=no_ties)
add("sort_ro", lambda d: sort(d, d.maybe("STORE", "sorted", chance=0.05)), weight=2, allow=no_ties)
add("lrange", lambda d: ["sorted", 0, -1])
