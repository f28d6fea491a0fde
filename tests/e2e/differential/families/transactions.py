from ..family import Family

FAMILY = Family("transactions")
add = FAMILY.add


def key(d):
    return d.key("watched")


def from_a_bystander(pair, words):
    pair.check(words, as_bystander=True)


add("multi exec", lambda d: [], weight=5)
add("discard unwatch", lambda d: [])
add("watch", lambda d: d.some(lambda: key(d), 1, 2), weight=4)
add("get incr del lpop", lambda d: [key(d)])
add("set rpush sadd", lambda d: [key(d), d.randrange(3)])
add("select", lambda d: [d.pick(0, 0, 1)], weight=0.5)

add("set setnx sadd srem", lambda d: [key(d), d.randrange(3)], run=from_a_bystander, weight=0.5)
add("del persist", lambda d: [key(d)], run=from_a_bystander, weight=0.5)
add("expireat", lambda d: [key(d), d.deadline()], run=from_a_bystander, weight=0.5)
add("rename copy", lambda d: [key(d), key(d)], run=from_a_bystander, weight=0.3)
add("move", lambda d: [key(d), 1], run=from_a_bystander, weight=0.3)
add("swapdb", lambda d: [0, 1], run=from_a_bystander, weight=0.3)
add("flushdb", lambda d: [], run=from_a_bystander, weight=0.3)
