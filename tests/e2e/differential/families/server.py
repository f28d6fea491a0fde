"""Commands about the server itself."""

from ..comparisons import after, in_any_order, pairs_in_any_order, same_type
from ..family import Family, undamaged
from . import bitmaps, geo, hashes, hyperloglogs, keys, lists, scripts, sets, sorted_sets, sorting, streams, strings

FAMILY = Family("server", replicated=False)
add = FAMILY.add

WITH_KEYS = [bitmaps, geo, hashes, hyperloglogs, keys, lists, scripts, sets, sorted_sets, sorting, streams, strings]

SETTINGS = {
    "hash-max-ziplist-entries": [0, 7, -1, "1kb"],
    "hash-max-listpack-value": [0, "1kb", "1k", -1],
    "set-max-listpack-value": [7, "1kb"],
    "list-max-listpack-size": [-5, -6, 100, 2**31],
    "maxmemory-policy": ["allkeys-LRU", "volatile-ttl", "noeviction", "x"],
    "maxmemory-samples": [1, 64, 65, 0],
    "maxmemory": [0, "10gb", "9G", "-1", "1.5gb"],
    "appendfsync": ["always", "everysec"],
    "rdbcompression": ["yes", "NO", "1"],
    "slowlog-max-len": [0, 128, -1],
    "timeout": [0, 3600, -1],
    "databases": [16, 4],
    "no-such-setting": [1],
}


def some_command(d):
    generator = d.choice(WITH_KEYS).FAMILY.choose(d)
    return generator.words(d, damage_share=0)


def some_unconditional_command(d):
    """SET and DELEX read their key here if they have an IF... option."""
    words = some_command(d)
    return some_unconditional_command(d) if any(word.upper().startswith(b"IF") for word in words) else words


def assignment(d):
    name = d.choice(list(SETTINGS))
    return [name, d.choice(SETTINGS[name])]


def setting_names(d):
    return d.some(lambda: d.pick(*SETTINGS, "zset-max-*"), 1, 2)


def command_names(d):
    return d.some(lambda: d.pick("get", "ZADD", "object|freq", "x"))


def command_filter(d):
    return ["FILTERBY", d.pick(["ACLCAT", "geo"], ["PATTERN", "z*"], ["MODULE", "x"], ["x", "y"])]


def measured_key(d):
    return [d.pick("other:list", "missing"), d.maybe("SAMPLES", d.randint(-1, 3))]


def legacy_fields(value):
    return [entry and (entry[:2], entry[3:6]) for entry in value]


add("command|getkeys", some_command, weight=10, allow=undamaged)
add("command|getkeysandflags", some_unconditional_command, weight=10, allow=undamaged)
add("command|info", command_names, compare=after(legacy_fields), allow=undamaged)
add("command|list", command_filter, compare=in_any_order, allow=undamaged)
add("config|set", lambda d: d.some(lambda: assignment(d), 1, 2), weight=4, allow=undamaged)
add("config|get", setting_names, compare=pairs_in_any_order, weight=2, allow=undamaged)
add("config|resetstat config|rewrite memory|purge slowlog|reset", lambda d: [], weight=0.3)
add("command|count time lastsave role slowlog|len latency|latest", lambda d: [], compare=same_type, weight=0.3)
add("slowlog|get", lambda d: d.maybe(d.randint(-2, 2)), compare=same_type)
add("latency|history latency|reset", lambda d: ["no-such-event"], allow=undamaged)
add("memory|usage", measured_key, compare=same_type)
add("readonly readwrite asking", lambda d: [], weight=0.1)

leave_out = FAMILY.leave_out
leave_out(
    "command|help command|docs config|help memory|help memory|doctor slowlog|help latency|help latency|doctor",
    "The text is our own.",
)
leave_out(
    "info memory|stats memory|malloc-stats latency|histogram latency|graph monitor hotkeys|*",
    "It reports measurements of one process.",
)
leave_out("save bgsave bgrewriteaof shutdown", "It acts on files and the process; see the persistence tests.")
leave_out("psync sync replconf replicaof slaveof failover", "It needs a second server; see the replication tests.")
leave_out("cluster|* restore-asking", "It needs a cluster, and the two kinds are formed differently.")
leave_out("redoubt|*", "Redis has no such command.")

FAMILY.leave_out(
    "bf.reserve bf.add bf.madd bf.insert bf.exists bf.mexists bf.card bf.info bf.scandump bf.loadchunk "
    "cf.reserve cf.add cf.addnx cf.insert cf.insertnx cf.exists cf.mexists cf.del cf.count cf.info cf.scandump "
    "cf.loadchunk",
    "the peers are built without filters; tests/e2e/filters checks them",
)
