"""Users and their permissions. The default user, which the test itself is, stays as it is."""

import re

from ..comparisons import after, in_any_order, pairs_of
from ..family import Family, undamaged
from .server import some_command

PRELUDE = [
    ("ACL", "DELUSER", "ann", "bob"),
    ("ACL", "LOG", "RESET"),
    ("ACL", "SETUSER", "reader", "reset", "+@all", "%R~*"),
    ("ACL", "SETUSER", "writer", "reset", "+@all", "%W~*"),
]
FAMILY = Family("access", prelude=PRELUDE, replicated=False)
add = FAMILY.add

RULES = [
    "on", "off", "nopass", "resetpass", ">one", ">two", "<one", "#" + "ab" * 32, "!" + "ab" * 32, "#short",
    "~*", "allkeys", "resetkeys", "~a:*", "%R~b:*", "%W~b:*", "%RW~c:?", "%X~a", "&*", "allchannels", "resetchannels",
    "&news.*", "+@all", "-@all", "allcommands", "nocommands", "+@read", "+@write", "-@dangerous", "+@string", "-@hash",
    "+@nothing", "+get", "-get", "+set", "+sort", "+publish", "+client", "-client|id", "+client|id", "+nothing",
    "(+get ~b:*)", "(+@write %W~a:*)", "(+@all &* ~c:1)", "(on)", "(+get", "clearselectors", "reset",
]  # fmt: skip
ATTEMPTS = [
    "get KEY", "set KEY v", "set KEY v GET", "getdel KEY", "strlen KEY", "lpush KEY v", "lpop KEY", "hget KEY f",
    "copy KEY KEY", "smove KEY KEY m", "zunionstore KEY 1 KEY", "sort KEY STORE KEY", "del KEY KEY", "keys *", "ping",
    "client id", "client getname", "publish news.art m", "publish other m", "psubscribe news.*", "psubscribe news.a*",
    "eval x 1 KEY", "get", "nothing",
]  # fmt: skip


def user(d):
    return d.pick("ann", "bob")


def attempt(d):
    return [user(d), [d.pick("a:1", "b:1", "c:1") if word == "KEY" else word for word in d.choice(ATTEMPTS).split()]]


def command_with_the_same_needs(d):
    """Leaves out those for which we ask more permission than Redis does; docs/compatibility.md has them."""
    while True:
        words = some_command(d)
        if not any(word.startswith(b"IF") for word in words):
            return [d.pick("reader", "writer"), words]


def verdict(value):
    """Where each selector refuses a different key, either may be named."""
    return re.sub(rb"'.*' key", b"key", value) if isinstance(value, bytes) else value


def log_entries(value):
    if not isinstance(value, list):
        return value
    timeless = (b"count", b"reason", b"context", b"object", b"username")
    return [[repr(pair).lower() for pair in pairs_of(entry) if pair[0] in timeless] for entry in value]


def log_in_and_try(pair, words):
    pair.check(words, as_bystander=True)
    for command in (["GET", "a:1"], ["SET", "b:1", "v"], ["SORT", "c:1", "BY", "a:*"], ["ACL", "WHOAMI"], ["RESET"]):
        pair.check(command, as_bystander=True)


add("acl|setuser", lambda d: [user(d), d.some(lambda: d.choice(RULES), 0, 4)], weight=8, allow=undamaged)
add("acl|getuser", lambda d: [user(d)], weight=2)
add("acl|deluser", lambda d: [d.pick(user(d), "default")], weight=0.3)
add("acl|dryrun", attempt, compare=after(verdict), weight=8, allow=undamaged)
add("acl|dryrun", command_with_the_same_needs, weight=20, allow=undamaged)
add("acl|list acl|users acl|whoami acl|load acl|save", lambda d: [], weight=0.4)
add("acl|cat", lambda d: [d.pick("hash", "geo", "transaction", "nothing")], compare=in_any_order, allow=undamaged)
add("acl|genpass", lambda d: d.maybe(d.pick(1, 5, 4096, 4097)), compare=after(len))
add("acl|log", lambda d: d.maybe(d.pick(1, "RESET")), compare=after(log_entries))
add("auth", lambda d: [user(d), d.pick("one", "two")], run=log_in_and_try, weight=2)

FAMILY.leave_out("acl|help", "The text is our own.")
