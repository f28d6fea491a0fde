"""Past a limit the refusal names it, and comes before the memory runs out: the node has 400 MB to live in."""

import contextlib
import re
import resource

import pytest

from harness import Error, encode, eventually

CAP = 400_000_000
LIMITS = {
    "proto-max-bulk-len": "8mb",
    "client-query-buffer-limit": "16mb",
    "script-memory-limit": "32mb",
    "maxmemory": "64mb",
    "maxmemory-clients": "100mb",
}


def start_capped(lab):
    node = lab.node(*(word for name, value in LIMITS.items() for word in (f"--{name}", value)))
    if node.info("memory")["mem_allocator"] != "sanitizer":  # Which maps terabytes before it starts.
        resource.prlimit(node.pid, resource.RLIMIT_AS, (CAP + mapped_bytes(node),) * 2)
    return node


@pytest.fixture(scope="module")
def capped(module_lab):
    return start_capped(module_lab)


def mapped_bytes(node):
    with open(f"/proc/{node.pid}/statm") as statm:
        return int(statm.read().split()[0]) * resource.getpagesize()


@pytest.fixture
def node(capped):
    large = b"x" * 4_000_000
    for request in [("FLUSHALL",), ("SET", "string", large), ("HSET", "hash", "f", large), ("SADD", "set", large)]:
        assert not isinstance(capped.call(*request), Error)
    capped.call("RPUSH", "list", *range(2000))
    capped.call("RPUSH", "repeats", *["string"] * 2000)
    capped.call("XADD", "stream", "1-1", "f", large)
    capped.call(*lua("for i = 1, 200 do redis.call('XADD', 'queue', '*', 'f', i) end"))
    capped.call("XGROUP", "CREATE", "queue", "g", 0)
    capped.call("XREADGROUP", "GROUP", "g", large, "STREAMS", "queue", ">")
    yield capped
    assert capped.call("STRLEN", "string") == len(large)


def lua(code):
    return "EVAL", code, 0


REFUSED = {
    "string": (("SETRANGE", "k", 2_000_000_000, "x"), "proto-max-bulk-len"),
    "bitmap": (("SETBIT", "k", 4_000_000_000, 1), "out of range"),
    "MGET": (("MGET", *["string"] * 10_000), "twice proto-max-bulk-len"),
    "HMGET": (("HMGET", "hash", *["f"] * 10_000), "twice proto-max-bulk-len"),
    "SRANDMEMBER": (("SRANDMEMBER", "set", -100_000), "twice proto-max-bulk-len"),
    "HRANDFIELD": (("HRANDFIELD", "hash", -(2**40), "WITHVALUES"), "twice proto-max-bulk-len"),
    "XREAD": (("XREAD", "STREAMS", *["stream"] * 5000, *[0] * 5000), "twice proto-max-bulk-len"),
    "XPENDING": (("XPENDING", "queue", "g", "-", "+", 200), "twice proto-max-bulk-len"),
    "XINFO": (("XINFO", "STREAM", "queue", "FULL", "COUNT", 0), "twice proto-max-bulk-len"),
    "SORT": (("SORT", "repeats", "ALPHA", "GET", "*"), "twice proto-max-bulk-len"),
    "SORT STORE": (("SORT", "repeats", "ALPHA", "GET", "*", "STORE", "k"), "twice proto-max-bulk-len"),
    "SORT BY": (("SORT", "repeats", "BY", "*", "ALPHA", "LIMIT", 0, 1), "twice proto-max-bulk-len"),
    "LCS": (("LCS", "string", "string"), "proto-max-bulk-len"),
    "filter": (("BF.RESERVE", "k", 0.001, 1_000_000_000), "OOM not enough memory"),
    "Lua string": (lua("local s = 'x' while true do s = s .. s end"), "script-memory-limit"),
    "Lua table": (lua("local t = {} for i = 1, 1e9 do t[i] = {} end"), "script-memory-limit"),
    "Lua replies": (lua("local t = {} for i = 1, 1e6 do t[i] = redis.call('LRANGE', 'list', 0, -1) end"), "script-memory"),
    "Lua reply": (lua("local s, t = ('x'):rep(1e6), {} for i = 1, 1e4 do t[i] = s end return t"), "reply is longer"),
    "Lua msgpack": (lua("local s, t = ('x'):rep(1e6), {} for i = 1, 1e4 do t[i] = s end cmsgpack.pack(t)"), "too long"),
    "Lua JSON": (lua("local s, t = ('x'):rep(1e6), {} for i = 1, 1e4 do t[i] = s end cjson.encode(t)"), "too large"),
    "Lua empty arrays": (
        lua("local json = cjson.new() json.decode_array_with_array_mt(true) json.decode(('[],'):rep(1e3):rep(2e3))"),
        "too long",
    ),
    "Lua source": (lua("local s = (' '):rep(1e6) assert(load(function() return s end))"), "too long"),
    "Lua arguments": (
        lua("local s, t = ('x'):rep(1e6), {} for i = 1, 1000 do t[i] = s end redis.call('RPUSH', 'k', unpack(t))"),
        "script-memory-limit",
    ),
    "library": (("FUNCTION", "LOAD", "#!lua name=l\nlocal s = 'x' while true do s = s .. s end"), "not enough memory"),
    "library time": (("FUNCTION", "LOAD", "#!lua name=l\nwhile true do end"), "timeout"),
}


@pytest.mark.parametrize("request_words, complaint", REFUSED.values(), ids=REFUSED)
def test_a_small_request_cannot_ask_for_all_the_memory(node, request_words, complaint):
    assert complaint in node.call(*request_words).text


def test_a_list_of_clients_cannot_repeat_one_without_end(node):
    with node.raw() as client:
        client.call("CLIENT", "SETNAME", "n" * 1_000_000)
        assert "twice proto-max-bulk-len" in client.call("CLIENT", "LIST", "ID", *[client.call("CLIENT", "ID")] * 1000).text


def test_a_script_that_floods_its_own_subscription_is_closed(node):
    with node.raw() as client, pytest.raises(ConnectionError):
        client.call("HELLO", 3)
        client.call("SUBSCRIBE", "news")
        client.call(*lua("local s = ('x'):rep(1e6) for i = 1, 1000 do redis.call('PUBLISH', 'news', s) end"))


def test_a_client_that_has_not_logged_in_is_not_read_faster_than_it_reads(lab):
    node = lab.node("--requirepass", "p")
    with node.raw(timeout=1) as stranger, node.raw() as admin:
        with pytest.raises(TimeoutError):
            for _ in range(1000):
                stranger.send_bytes(encode("PING") * 10_000)
        admin.call("AUTH", "p")
        assert max(map(int, re.findall(r"tot-mem=(\d+)", str(admin.call("CLIENT", "LIST"))))) < 4_000_000


def test_the_writes_that_a_script_keeps_for_the_aof_are_bounded_and_whole(lab):
    node = lab.node("--script-memory-limit", "32mb", "--appendonly", "yes", "--appendfsync", "always")
    script = "local s = ('x'):rep(1e6) for i = 1, 1e9 do redis.call('SET', 'k', s) redis.call('INCR', 'n') end"
    assert "script-memory-limit" in node.call(*lua(script)).text
    assert node.call("GET", "n") == b"33"
    node.restart()
    eventually(lambda: node.call("GET", "n") == b"33")


def test_an_argument_is_refused_by_its_header(node):
    with node.raw() as client:
        client.send_bytes(b"*1\r\n$9000000\r\n")
        assert client.read() == Error("ERR Protocol error: invalid bulk length")


ENDLESS = {
    "arguments": (b"*2000000000\r\n", b"$0\r\n\r\n" * 100_000),
    "transaction": (encode("MULTI"), encode("SET", "k", "x" * 1000) * 500),
    "unread replies": (b"", encode("GET", "string") * 20_000),
    "behind a blocked command": (encode("BLPOP", "none", 0), encode("PING") * 50_000),
}


@pytest.mark.parametrize("opening, repeated", ENDLESS.values(), ids=ENDLESS)
def test_a_client_that_sends_without_end_is_closed(node, opening, repeated):
    before = node.log().count("exceed client-query-buffer-limit")
    with node.raw() as client, pytest.raises(ConnectionError):
        client.send_bytes(opening)
        for _ in range(2000):
            client.send_bytes(repeated)
    assert node.log().count("exceed client-query-buffer-limit") == before + 1


def test_clients_that_together_hoard_too_much_are_closed(lab):
    node = start_capped(lab)
    node.call("SET", "string", b"x" * 4_000_000)
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(node.raw()) for _ in range(100)]
        node.freeze()  # So that it finds them all waiting at once.
        for client in clients:
            client.send_bytes(encode("GET", "string") * 10)
        node.thaw()
        eventually(lambda: node.info("stats")["evicted_clients"] > 50)


def test_writes_stop_at_maxmemory(node):
    replies = [node.call("COPY", "string", number) for number in range(200)]
    assert replies[0] == 1 and replies[-1].code == "OOM"


def test_a_script_that_reached_its_limit_leaves_nothing_behind(node):
    assert node.call(*lua("return {pcall(string.rep, 'x', 1e9)}")) == [None, b"not enough memory"]
    assert node.info("memory")["used_memory_lua"] < 5_000_000
    assert node.call(*lua("for i = 1, 100 do local s = ('x'):rep(1e6) .. i end return 1")) == 1
