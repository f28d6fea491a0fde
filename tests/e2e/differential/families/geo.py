import functools

from ..comparisons import with_equal_doubles
from ..family import Family
from .sorted_sets import SETTINGS

FAMILY = Family("geo", settings=SETTINGS)
add = functools.partial(FAMILY.add, compare=with_equal_doubles)

# A city, the date line, the origin, and the edge of the map.
CENTRES = [(13.4, 38.1), (179.9, -20.0), (0.0, 0.0), (-70.0, 84.5)]
METRES = {"m": 1, "km": 1000, "FT": 0.3048, "mi": 1609.34}


def key(d):
    return d.key("geo")


def name(d):
    return f"p{d.randrange(25)}"


def point(d):
    longitude, latitude = d.choice(CENTRES)
    spread = d.pick(0.001, 0.1, 0.5, 8)
    longitude = (longitude + d.uniform(-spread, spread) + 180) % 360 - 180
    return [round(longitude, 7), round(latitude + d.uniform(-spread, spread), 7)]


def lengths(d, count):
    unit = d.choice(list(METRES))
    return [[round(10 ** d.uniform(1.5, 7.4) / METRES[unit], 3) for _ in range(count)], unit]


def ordering(d):
    return d.maybe(d.pick("ASC", "DESC")), d.maybe("COUNT", d.randint(1, 5), d.maybe("ANY"))


def details(d):
    return [d.maybe(option) for option in ("WITHCOORD", "WITHDIST", "WITHHASH")]


def area(d):
    centre = d.pick(["FROMMEMBER", name(d)], ["FROMLONLAT", point(d)])
    return centre, d.pick(["BYRADIUS", lengths(d, 1)], ["BYBOX", lengths(d, 2)])


def radius_search(centre, may_store):
    def arguments(d):
        store = [d.pick("STORE", "STOREDIST"), "found"]
        output = store if may_store and d.chance(0.3) else details(d)
        return [key(d), centre(d), lengths(d, 1), d.shuffled(*ordering(d), output)]

    return arguments


def additions(d):
    flags = d.shuffled(*(d.maybe(flag, chance=0.15) for flag in ("NX", "XX", "CH")))
    return [key(d), flags, d.some(lambda: [point(d), name(d)], 1, 6)]


add("geoadd", additions, weight=5)
add("geopos geohash", lambda d: [key(d), d.some(lambda: name(d), 0, 3)])
add("geodist", lambda d: [key(d), name(d), name(d), d.maybe(d.choice(list(METRES)))])
add("georadius", radius_search(point, may_store=True))
add("georadius_ro", radius_search(point, may_store=False))
add("georadiusbymember", radius_search(name, may_store=True))
add("georadiusbymember_ro", radius_search(name, may_store=False))
add("geosearch", lambda d: [key(d), d.shuffled(*area(d), *ordering(d), details(d))], weight=3)
add("geosearchstore", lambda d: ["found", key(d), d.shuffled(*area(d), *ordering(d), d.maybe("STOREDIST"))])
add("zrange", lambda d: ["found", 0, -1, "WITHSCORES"])
