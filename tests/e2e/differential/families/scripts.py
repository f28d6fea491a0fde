"""Whole commands. The Lua libraries and conversions are compared one by one in scripting/test_lua.py."""

import hashlib

from harness import Error, as_dict

from ..comparisons import after, items_of, same_type
from ..family import Family

FAMILY = Family("scripting")
add = FAMILY.add

BODIES = [
    "return {KEYS, ARGV}",
    "return redis.call('INCRBY', KEYS[1], ARGV[1])",
    "return redis.pcall('GET', KEYS[1])",
    "redis.call('RPUSH', KEYS[1], unpack(ARGV)) return redis.call('BLPOP', KEYS[1], 0)",
    "redis.call('SELECT', 1) return redis.call('APPEND', KEYS[1], #ARGV)",
    "redis.call('SET', KEYS[1], cjson.encode(ARGV)) error('after a write')",
    "redis.setresp(3) return {redis.call('EXISTS', KEYS[1]) == 1, redis.call('GET', 'missing')}",
    "return (",
]
SHEBANGS = ["", "", "", "#!lua\n", "#!lua flags=no-writes\n", "#!lua flags=allow-oom,allow-stale\n"]
BAD_SHEBANGS = ["#!lua flags=x\n", "#!js\n", "#!lua x=y\n", "#!lua flags=no-writes,\n", "#!lua flags=\n", '#!lua "\n']
FUNCTIONS = ["first", "second", "third", "FIRST"]


def script(d):
    return d.choice(BAD_SHEBANGS if d.chance(0.1) else SHEBANGS) + d.choice(BODIES)


def sha(d):
    digest = hashlib.sha1((d.choice(SHEBANGS) + d.choice(BODIES)).encode()).hexdigest()
    return d.pick(digest, digest, digest.upper())


def inputs(d):
    return [d.counted(d.some(lambda: d.key("value"), 0, 2)), d.some(lambda: d.randrange(9), 0, 2)]


def library_name(d):
    return d.pick("one", "two", "One")


def library(d):
    def registration(name):
        callback = f"function(KEYS, ARGV) {d.choice(BODIES[:-1])} end"
        flags = d.pick("{}", "{'no-writes'}", "{'allow-stale', 'allow-oom'}")
        named = f"{{function_name='{name}', callback={callback}, flags={flags}, description='about {name}'}}"
        return "redis.register_function" + d.pick(f"('{name}', {callback})", named)

    head = d.pick("#!lua", "#!js name=x", "#!lua name=a-b", "--", "#!lua name=a name=b", "#!lua x=y", "#!LUA NAME=one")
    lines = [head if d.chance(0.1) else f"#!lua name={library_name(d)}"]
    return "\n".join(lines + [registration(name) for name in d.sample(FUNCTIONS[:3], d.pick(0, 1, 1, 1, 2))])


def sorted_libraries(libraries):
    def describe(fields):
        fields = as_dict(items_of(fields))
        return repr({**fields, b"functions": sorted(map(repr, fields[b"functions"]))})

    return sorted(map(describe, libraries))


def without_name(value):
    """Of several names that collide, either server may name any."""
    return value.text.split()[:2] if isinstance(value, Error) and "already exists" in value.text else value


def same_but_for_name(ours, theirs):
    return without_name(ours.value) == without_name(theirs.value)


def restore_each_others(pair, words):
    """Each server restores the other's dump."""
    if len(words) < 3 or words[2] != b"<dump>":
        return pair.check(words)
    dumps = [answer.value for answer in pair.ask(["FUNCTION", "DUMP"])]
    pair.check(["FUNCTION", "DELETE", "one"])
    ours = pair.ours.call(*words[:2], dumps[1], *words[3:])
    theirs = pair.theirs.call(*words[:2], dumps[0], *words[3:])
    return pair.require(without_name(ours) == without_name(theirs), ours, theirs)


def mode(d):
    return d.maybe(d.pick("SYNC", "ASYNC"))


def listing(d):
    return d.shuffled(d.maybe("WITHCODE"), d.maybe("LIBRARYNAME", d.pick("*", "o*", "t?o")))


add("eval", lambda d: [script(d), inputs(d)], weight=6)
add("eval_ro", lambda d: [script(d), inputs(d)], weight=2)
add("evalsha evalsha_ro", lambda d: [sha(d), inputs(d)], weight=3)
add("script|load", lambda d: [script(d)], weight=2)
add("script|exists", lambda d: d.some(lambda: sha(d).lower()))
add("script|flush function|flush", mode, weight=0.2)
add("script|kill function|kill function|stats", lambda d: [], weight=0.4)
add("script|debug", lambda d: ["NO"], weight=0.2)
add("fcall fcall_ro", lambda d: [d.choice(FUNCTIONS), inputs(d)], weight=4)
add("function|load", lambda d: [d.maybe("REPLACE"), library(d)], compare=same_but_for_name, weight=4)
add("function|delete", lambda d: [library_name(d)])
add("function|list", listing, compare=after(sorted_libraries))
add("function|dump", lambda d: [], compare=same_type, weight=0.2)
add("function|restore", lambda d: ["<dump>", d.maybe(d.pick("FLUSH", "APPEND", "REPLACE"))], run=restore_each_others)
FAMILY.leave_out("script|help function|help", "the text is our own")
