"""What stops a script: SCRIPT KILL, permissions, memory, and the bounds of the sandbox."""

import pytest

from harness import OK, PONG, Error, eventually

SPIN = "while true do end"


@pytest.fixture
def node(lab):
    return lab.node("--busy-reply-threshold", "20")


def wait_until_busy(node):
    return eventually(lambda: isinstance(reply := node.call("PING"), Error) and reply.code == "BUSY" and reply)


@pytest.mark.parametrize(
    "script",
    [
        SPIN,
        f"while true do pcall(function() {SPIN} end) end",
        f"while true do coroutine.resume(coroutine.create(function() {SPIN} end)) end",
        f"while true do xpcall(function() {SPIN} end, function() {SPIN} end) end",
        "while true do redis.call('GET', 'k') end",
    ],
    ids=["loop", "pcall", "coroutine", "xpcall", "reads"],
)
def test_a_long_script_makes_the_node_busy_until_it_is_killed(node, script):
    with node.raw() as runner:
        runner.send("EVAL", script, 0)
        runner.send("ECHO", "next")
        assert "SCRIPT KILL" in wait_until_busy(node).text
        assert node.call("FUNCTION", "KILL").code == "BUSY"
        assert node.call("SCRIPT", "KILL") == OK
        assert runner.read().text.startswith("ERR Script killed by user")
        assert runner.read() == b"next"
        assert runner.call("EVAL", "local n = 0 for i = 1, 300000 do n = n + 1 end return n", 0) == 300000
    assert node.call("SCRIPT", "KILL").code == "NOTBUSY"


def test_a_script_that_keeps_publishing_can_be_killed(node):
    with node.raw() as runner, node.raw() as subscriber:
        subscriber.call("SUBSCRIBE", "news")
        runner.send("EVAL", "while true do redis.call('PUBLISH', 'news', 1) for i = 1, 20000 do end end", 0)
        for _ in range(200):
            subscriber.read()
        wait_until_busy(node)
        assert node.call("SCRIPT", "KILL") == OK
        assert runner.read().text.startswith("ERR Script killed by user")


def test_the_time_that_a_script_takes_is_not_idle_time(lab):
    node = lab.node("--busy-reply-threshold", "20", "--timeout", "1", "--appendonly", "yes", "--appendfsync", "always")
    script = """
        local began = redis.call('TIME')[1]
        while redis.call('TIME')[1] - began < 3 do end
        return redis.call('INCR', 'runs')"""
    with node.raw() as runner:
        assert runner.call("EVAL", script, 0) == 1


@pytest.mark.parametrize("threshold", [20, 60_000])
def test_the_idle_timeout_spares_clients_that_a_script_kept_waiting(lab, threshold):
    node = lab.node("--busy-reply-threshold", threshold, "--timeout", "1")
    script = """
        local began = redis.call('TIME')[1]
        while redis.call('TIME')[1] - began < 3 do end
        return redis.call('RPUSH', 'jobs', 'first')"""
    with node.raw() as worker, node.raw() as runner, node.raw() as other:
        worker.send("BLPOP", "jobs", 0)
        eventually(lambda: node.info("clients")["blocked_clients"] == 1)
        assert other.call("ECHO", "before") == b"before"
        spent = node.cpu_seconds()
        runner.send("EVAL", script, 0)
        eventually(lambda: node.cpu_seconds() > spent + 0.1)
        other.send("ECHO", "during")
        assert worker.read() == [b"jobs", b"first"]
        assert (reply := other.read()) == b"during" or reply.code == "BUSY"


def test_clients_whose_requests_came_together_with_the_script_are_told_too(node):
    with node.raw() as runner, node.raw() as other, node.raw() as last:
        assert runner.call("PING") == other.call("PING") == last.call("PING")
        node.freeze()
        runner.send("EVAL", SPIN, 0)
        other.send("PING")
        node.thaw()
        assert other.read().code == "BUSY"


def test_a_script_survives_its_client(node):
    with node.raw() as runner:
        runner.send("EVAL", SPIN, 0)
        wait_until_busy(node)
    assert node.call("SCRIPT", "KILL") == OK
    eventually(lambda: node.call("PING") == PONG)


def test_a_long_function_is_described_and_killed(node):
    node.call("FUNCTION", "LOAD", f"#!lua name=lib\nredis.register_function('spin', function() {SPIN} end)")
    with node.raw() as runner:
        runner.send("FCALL", "spin", 0, "x")
        assert "FUNCTION KILL" in wait_until_busy(node).text
        assert node.call("FUNCTION", "STATS")[1][:4] == [b"name", b"spin", b"command", [b"FCALL", b"spin", b"0", b"x"]]
        assert node.call("FUNCTION", "KILL") == OK
        assert runner.read().text.startswith("ERR Script killed by user")


def test_a_script_that_wrote_ends_only_with_the_node(node):
    with node.raw() as runner:
        runner.send("EVAL", f"redis.call('SET', 'k', 1) {SPIN}", 0)
        wait_until_busy(node)
        assert node.call("GET", "k").code == "BUSY"
        assert node.call("SCRIPT", "KILL").code == "UNKILLABLE"
        with pytest.raises(ConnectionError):
            node.call("SHUTDOWN", "NOSAVE")


def test_a_script_has_its_callers_permissions(node):
    node.call("ACL", "SETUSER", "app", "on", "nopass", "+eval", "+get", "~mine:*")
    with node.raw() as app:
        app.call("AUTH", "app", "x")
        assert app.call("EVAL", "return redis.call('GET', 'mine:1')", 0) is None
        for call in ["'GET', 'theirs'", "'SET', 'mine:1', 1"]:
            assert app.call("EVAL", f"return redis.call({call})", 0).text.startswith("ERR ACL failure in script")
            assert app.call("EVAL", f"return redis.acl_check_cmd({call})", 0) is None


def test_full_memory_stops_a_script_only_before_its_first_write(node):
    node.call("CONFIG", "SET", "maxmemory", 1)
    write = "return redis.call('SET', 'k', 1)"
    assert node.call("EVAL", write, 0).code == "OOM"
    assert node.call("EVAL", "#!lua\nreturn 1", 0).code == "OOM"
    assert node.call("EVAL", "#!lua flags=no-writes\nreturn 1", 0) == 1
    assert node.call("EVAL", f"redis.call('DEL', 'k') {write}", 0) == OK
    assert node.call("EVAL", f"#!lua flags=allow-oom\n{write}", 0) == OK


def test_what_a_script_built_is_freed_and_evicts_nothing(lab):
    node = lab.node("--maxmemory-policy", "allkeys-lru")
    node.call("SET", "k", 1)
    node.call("CONFIG", "SET", "maxmemory", node.info("memory")["used_memory"] + 5_000_000)
    assert node.call("EVAL", "local t = {} for i = 1, 200 do t[i] = ('x'):rep(100000 + i) end return #t", 0) == 200
    assert node.call("INCR", "k") == 2
    eventually(lambda: node.info("memory")["used_memory_lua"] < 2_000_000)


def test_only_generated_scripts_are_evicted(node):
    client = node.client()
    loaded = client.script_load("return 'loaded'")
    pipeline = client.pipeline(transaction=False)
    for number in range(600):
        pipeline.eval(f"return {number}", 0)
    assert pipeline.execute() == list(range(600))
    assert client.evalsha(loaded, 0) == "loaded"
    assert (node.info()["number_of_cached_scripts"], node.info()["evicted_scripts"]) == (501, 100)


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("return string.find(('a'):rep(300000), ('a?'):rep(300000))", "pattern too complex"),
        ("local s, t = ('x'):rep(2^20), {} for i = 1, 3000 do t[i] = s end return cjson.encode(t)", "too large"),
        ("return cmsgpack.unpack(('\\145'):rep(100000))", "stack overflow"),
        ("return cjson.decode(('['):rep(100000))", "too many nested"),
        ("local d = string.dump(function() end) assert(load(function() local s = d d = nil return s end))", "symbol"),
        (b"\x1bLuaQ", "Error compiling"),
    ],
    ids=["pattern", "json size", "msgpack depth", "json depth", "loaded bytecode", "sent bytecode"],
)
def test_excess_is_an_error(lab, script, complaint):
    node = lab.node()
    assert complaint in node.call("EVAL", script, 0).text
    assert node.call("EVAL", "return 1", 0) == 1


@pytest.mark.parametrize("level", [b"\x91", b"\xdc\x00\x01", b"\x81\x01"], ids=["array", "long array", "map"])
def test_msgpack_unpacks_a_thousand_levels_and_no_more(lab, level):
    node = lab.node()
    script = "local t, n = cmsgpack.unpack(ARGV[1]), 0 while t ~= 7 do t, n = t[1], n + 1 end return n"
    assert node.call("EVAL", script, 0, level * 1000 + b"\x07") == 1000
    assert "deeper than 1000 levels" in node.call("EVAL", script, 0, level * 1001 + b"\x07").text


MANY_COPIES = "local s, t = ('x'):rep(2^20), {} for i = 1, 100 do t[i] = s end"


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        (f"{MANY_COPIES} struct.pack(('s'):rep(#t), unpack(t))", "too long"),
        (f"{MANY_COPIES} redis.log(redis.LOG_DEBUG, unpack(t))", "too long"),
        ("cjson.encode_sparse_array(false, 0) cjson.encode({[2^30] = 1})", "too large"),
        ("cjson.encode_sparse_array(true, 2, 2^30) cjson.encode({[2^30] = 1})", "too large"),
        (
            f"{MANY_COPIES} local deep = {{}} for i = 1, 5000 do deep = {{deep}} end "
            "cjson.encode_max_depth(10000) cjson.encode({deep, t})",
            "excessive nesting",
        ),
    ],
    ids=["struct", "log", "json with any gaps", "json with long gaps", "json after deep nesting"],
)
def test_buffers_outside_lua_keep_to_the_memory_limit(lab, script, complaint):
    node = lab.node("--script-memory-limit", "16mb")
    assert complaint in node.call("EVAL", script, 0).text
    assert node.call("EVAL", "return cjson.encode({[3] = 1})", 0) == b"[null,null,1]"
