from ..comparisons import after, pairs_of, same_type
from ..family import Family, undamaged

FAMILY = Family("connection", replicated=False)
add = FAMILY.add

NO_SUCH_CLIENT = 10**9


def name(d):
    return d.pick("worker", "worker-2", "", "two words", b"line\n")


def hello(d):
    login = d.maybe("AUTH", d.pick("default", "nobody"), "secret", chance=0.3)
    return d.maybe(d.pick(2, 3, 3, 4), d.shuffled(login, d.maybe("SETNAME", name(d))), chance=0.8)


def greeting(value):
    return [pair if pair[0] in (b"proto", b"mode", b"role") else pair[0] for pair in pairs_of(value)]


def own_settings(value):
    text = getattr(value, "data", value)
    wanted = (b"name", b"db", b"sub", b"multi", b"watch", b"resp", b"lib-name", b"lib-ver", b"user", b"flags", b"cmd")
    return sorted(field for field in text.split() if field.partition(b"=")[0] in wanted)


def kill_nobody(d):
    kind = d.pick("normal", "pubsub", "replica", "master", "x")
    narrowing = d.pick([], ["TYPE", kind], ["USER", d.pick("default", "x")])
    nobody = d.pick(["ID", NO_SUCH_CLIENT], ["ADDR", "x:1"], ["LADDR", "x:1"], ["MAXAGE", 10**6])
    return d.pick("127.0.0.1:1", [nobody, narrowing])


def silence(pair, words):
    """What is answered between this command and CLIENT REPLY ON."""
    for connection in pair.connections:
        for command in (words, ["ECHO", "first"], ["ECHO", "second"]):
            connection.send(*command)
    ours, theirs = pair.hear_all(["CLIENT", "REPLY", "ON"])
    pair.require(ours == theirs, ours, theirs)


def quit_a_new_connection(pair, words):
    ends = []
    for server in pair.servers:
        with server.raw() as connection:
            ends.append((connection.call(*words), connection.socket.recv(1)))
    pair.require(ends[0] == ends[1], *ends)


add("ping", lambda d: d.maybe(d.member()))
add("echo", lambda d: [d.member()])
add("select", lambda d: [d.randint(-1, 16)])
add("hello", hello, compare=after(greeting), weight=2)
add("auth", lambda d: [d.maybe(d.pick("default", "nobody")), "secret"])
add("reset", lambda d: [], weight=0.3)
add("quit", lambda d: [], run=quit_a_new_connection, weight=0.3)
add("client|setname", lambda d: [name(d)])
add("client|setinfo", lambda d: [d.pick("LIB-NAME", "lib-ver", "other"), name(d)])
add("client|getname client|unpause", lambda d: [])
add("client|id", lambda d: [], compare=same_type)
add("client|info", lambda d: [], compare=after(own_settings), weight=2)
add("client|list", lambda d: d.pick([], ["TYPE", d.pick("normal", "x")], ["ID", NO_SUCH_CLIENT]), compare=same_type)
add("client|no-evict client|no-touch", lambda d: [d.pick("ON", "off")])
add("client|reply", lambda d: [d.pick("ON", "OFF", "SKIP")], run=silence)
add("client|kill", kill_nobody, allow=undamaged)
add("client|unblock", lambda d: [NO_SUCH_CLIENT, d.maybe(d.pick("TIMEOUT", "ERROR"))])
add("client|pause", lambda d: [d.pick(0, -1, "x"), d.maybe(d.pick("WRITE", "ALL", "x"))], allow=undamaged)

FAMILY.leave_out("client|help", "The text is our own.")
