"""Ranges by name are defined only while all scores are equal, so they have a family of their own."""

from ..family import Family, flatten, undamaged
from .sorted_sets import SETTINGS, key, limit

FAMILY = Family("lexical_range", settings=SETTINGS)
add = FAMILY.add


def bound(d):
    return d.pick(b"-", b"+") if d.chance(0.1) else d.pick(b"[", b"(") + flatten(d.member())[0]


def name_range(d):
    return [d.pick("-", bound(d)), d.pick("+", bound(d))]


def any_range(d):
    reverse = d.maybe("REV")
    return [name_range(d)[:: -1 if reverse else 1], d.shuffled("BYLEX", reverse, limit(d))]


add("zadd", lambda d: [key(d), d.some(lambda: [0, d.member()], 1, 8)], weight=4, allow=undamaged)
add("zlexcount", lambda d: [key(d), name_range(d)])
add("zrangebylex", lambda d: [key(d), name_range(d), limit(d)])
add("zrevrangebylex", lambda d: [key(d), name_range(d)[::-1], limit(d)])
add("zrange", lambda d: [key(d), any_range(d)])
add("zrangestore", lambda d: [key(d), key(d), any_range(d)], weight=0.5)
add("zremrangebylex", lambda d: [key(d), bound(d), bound(d)])
