"""Each script gives exactly the reply that it gives on Redis, errors included."""

import random

import pytest

SCRIPTS = {
    "values": r"""
        return {1, -1.9, 2^53, 1e30, 0/0, 'a\0b', true, false, {}, {{1}}, nil, 'after nil'}
        return nil
        return function() end
        return {ok = 'fine\r\nreally'}
        return {err = 'MINE bad'}
        return {1, {err = 'inner'}, {ok = 'inner'}}
        return {{double = 0.1}, {double = 1/0}, {double = 3}, {big_number = '1\r\n2'}, {double = 'x'}}
        return {{map = {a = {1}}}, {set = {a = true}}, {verbatim_string = {format = 'md', string = 'hi'}}}
        return setmetatable({}, {__index = function() error('never asked') end})
        redis.setresp(3) return {true, false}
        return {redis.status_reply('a'), redis.error_reply('a'), redis.error_reply('-A b\r\n'), redis.error_reply('')}
        return {redis.status_reply(1), redis.error_reply()}
        return {KEYS, ARGV, #KEYS}
    """,
    "replies": r"""
        return {redis.call('SET', 'k', 'v').ok, type(redis.call('GET', 'none')), redis.call('MGET', 'k', 'none')}
        redis.setresp(3) return {type(redis.call('GET', 'none')), redis.call('MGET', 'k', 'none', 'k')}
        redis.call('HSET', 'h', 'f', 1) redis.setresp(3) return redis.call('HGETALL', 'h').map.f
        redis.call('SADD', 's', 'm') redis.setresp(3) return redis.call('SMEMBERS', 's')
        redis.call('ZADD', 'z', 1.5, 'm') redis.setresp(3) return redis.call('ZRANGE', 'z', 0, -1, 'WITHSCORES')
        redis.setresp(3) return redis.call('INFO', 'cluster').verbatim_string.format
        local t = {} for i, n in ipairs{0.1, 1e15, 1e17, 2^62, 1e21, 1e-7, -1/0} do t[i] = redis.call('ECHO', n) end return t
        return {redis.call('BLPOP', 'none', 0), redis.call('XREAD', 'BLOCK', 0, 'STREAMS', 'none', '$')}
    """,
    "errors": r"""
        error('plain')
        error()
        error({})
        error({err = 'MINE raised'})
        error(setmetatable({}, {__tostring = function() return 'x' end}))
        local function f() return f() + 1 end return f()
        return nil + 1
        return (
        return redis.call()
        return redis.call('nope')
        return redis.call('GET')
        return redis.call('GET', {})
        return redis.call('MULTI')
        return redis.call('EVAL', 'return 1', 0)
        redis.call('SET', 'k', 'v') return redis.call('LPOP', 'k')
        return {redis.pcall('INCR', 'k').err, redis.pcall('nope').err, redis.pcall().err}
        return {pcall(redis.call, 'INCR', 'k')}
        return type(select(2, xpcall(function() redis.call('INCR', 'k') end, function(e) return e end)))
        return {coroutine.resume(coroutine.create(function() return redis.call('GET', 'k') end))}
        return coroutine.yield()
    """,
    "redis": r"""
        return {redis.sha1hex(''), redis.sha1hex('a\0b'), redis.REDIS_VERSION_NUM > 0x080000, redis.nope}
        return redis.sha1hex()
        return redis.setresp(4)
        return redis.set_repl(9)
        return {redis.replicate_commands(), redis.set_repl(redis.REPL_ALL), redis.breakpoint(), redis.debug(1)}
        return redis.log(redis.LOG_DEBUG, 'a', 1)
        return redis.log(9, 'a')
        return redis.log('a', 'a')
        return redis.acl_check_cmd('GET', 'k')
        return redis.acl_check_cmd('nope')
        return redis.acl_check_cmd('GET')
    """,
    "sandbox": r"""
        made_up = 1
        return made_up
        redis = nil
        redis.call = nil
        string.rep = nil
        _G = {}
        rawset(_G, 'a', 1)
        rawset(cjson, 'encode', 1)
        setmetatable(_G, {})
        setmetatable(math, {})
        table.insert(redis, 1)
        getmetatable(_G).__index = nil
        getmetatable('').__index = nil
        getmetatable('').__index.rep = nil
        loadstring('leak = 1')()
        return {rawget(_G, 'nope') == nil, rawget(math, 'floor') == math.floor, getmetatable(redis) == nil}
        local t = {} for name in pairs(struct) do t[#t + 1] = name end table.sort(t) return t
        return {next(os) , ('x'):rep(3), _G._G == _G, type(os.clock())}
        return loadstring(string.dump(function() return 1 end)) == nil
        local parts = {'return ', 4, '2'} return load(function() return table.remove(parts, 1) end)()
        return {load(function() return {} end)}
        return io
        return debug
        return require
        return dofile
        return loadfile
        return print
        return getfenv
        return setfenv
        return newproxy
        return os.execute
        return {unpack({1}, -2147483648, 2147483647)}
    """,
    "math_and_bit": r"""
        math.randomseed(10) return {math.random(100), math.random(-5, 1000000), tostring(math.random())}
        return math.random(0)
        return {bit.tohex(65535, -2147483648), bit.tohex(255, 2), bit.tohex(-1), bit.band(12, 10), bit.lshift(1, 31)}
    """,
    "cjson": r"""
        return {cjson.encode({}), cjson.encode({1e15, 1798227695598123, 0.1, 'a/\0"', {a = cjson.null}})}
        return cjson.decode('{"a": [1, 2.5, "\\u00e9", null, true]}').a
        return cjson.decode('{')
        return cjson.encode({[1000] = 1})
        return cjson.encode(type)
        local t = {} t[1] = t t[2] = t return cjson.encode(t)
        local j = cjson.new() j.encode_number_precision(3) return {j.encode(math.pi), cjson.encode(math.pi)}
        local j = cjson.new() j.decode_array_with_array_mt(true) return j.encode(j.decode('[[ ],{},"\\"[]",[[]]]'))
        local j = cjson.new() j.decode_array_with_array_mt(true) return getmetatable(j.decode('[1]')).__is_cjson_array
        local t = setmetatable({}, {__is_cjson_array = true}) return {cjson.encode({t, t}), #t}
        return {cjson.decode_array_with_array_mt(), cjson.encode(cjson.decode('[]'))}
    """,
    "cmsgpack": r"""
        return cmsgpack.pack(1.5, 0.1, 2^63, 1/0, {}, {a = 1}, {1, nil, 3}, nil, true, type)
        local t = {} for e = 0, 62 do for _, n in ipairs{2^e, 2^e - 1, -2^e, -2^e - 1} do t[#t + 1] = n end end return cmsgpack.pack(t)
        local t = {} for i, n in ipairs{31, 32, 255, 256, 65535, 65536} do t[i] = cmsgpack.pack(('x'):rep(n)):sub(1, 6) end return t
        local t = {} t[1] = t return cmsgpack.pack(t)
        return {cmsgpack.unpack(cmsgpack.pack({1, {-200, 'x'}}, 2^40, -2^40, false))}
        return {cmsgpack.unpack_one(cmsgpack.pack(1, 2), 1)}
        return {cmsgpack.unpack_limit(cmsgpack.pack(1, 2, 3), 2)}
        return cmsgpack.unpack_one('', 5)
        return cmsgpack.unpack('\221\255\255\255\255')
        return cmsgpack.unpack('\196\001a')
        return cmsgpack.pack()
    """,
    "struct": r"""
        return {struct.pack('>bBhHi3I4lL', -1, 255, -2, 513, -3, 2^32 - 1, -2^40, 2^63), struct.pack('<fdxc2s', 1.5, 0.1, 'abc', 'z')}
        return {struct.pack('!4 b i2 b d', 1, 2, 3, 4), struct.size('!b d c3 h'), struct.pack('i16', -1)}
        return {struct.unpack('>bBhi3', '\255\255\255\254\255\255\253')}
        return {struct.unpack('Bc0s', '.\3abcde\0f', 2)}
        return tostring(struct.unpack('<d', struct.pack('<d', 0.1)))
        return struct.unpack('i4', 'abc')
        return struct.unpack('s', 'abc')
        return struct.unpack('c0', 'abc')
        return struct.unpack('b', 'a', 0)
        return struct.unpack('b', 'a', -5)
        return struct.pack('c3', 'a')
        return struct.pack('b')
        return struct.pack('q', 1)
        return struct.pack('i33', 1)
        return struct.pack('I2147483648', 1)
        return struct.pack('!3', 1)
        return struct.size('s')
    """,
}

LIBRARIES = r"""
    redis.register_function('f', function() return {redis.register_function, rawget(_G, 'KEYS'), type(math)} end)
    local loading = redis redis.register_function('f', function() loading.register_function('g', function() end) end)
    redis.register_function('f', function() leak = 1 end)
    redis.register_function{function_name = 'f', callback = function() return redis.call('DEL', 'k') end, flags = {'no-writes'}}
    redis.register_function('f', function() end) redis.register_function('f', function() end)
    redis.register_function('f f', function() end)
    redis.register_function('f')
    redis.register_function('f', 1)
    redis.register_function({}, function() end)
    redis.register_function()
    redis.register_function{function_name = 'f'}
    redis.register_function{callback = function() end}
    redis.register_function{function_name = 'f', callback = function() end, flags = {'nope'}}
    redis.register_function{function_name = 'f', callback = function() end, flags = 'no-writes'}
    redis.register_function{function_name = 'f', callback = function() end, other = 1}
    redis.call('PING')
    redis.log(redis.LOG_DEBUG, redis.REDIS_VERSION)
    math.random()
    leak = 1
    redis.log = nil
    while true do end
    (
"""


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


@pytest.fixture(scope="module")
def servers(module_lab):
    return module_lab.node(), module_lab.peer("redis")


def disagreements(servers, protocol, commands):
    found = []
    with servers[0].raw(protocol) as ours, servers[1].raw(protocol) as theirs:
        for words in commands:
            ours.call(*words)
            theirs.call(*words)
            if ours.last_bytes != theirs.last_bytes:
                found.append(f"{words}\n  ours:  {ours.last_bytes!r:.400}\n  Redis: {theirs.last_bytes!r:.400}")
    return "\n".join(found)


@pytest.mark.parametrize("protocol", [2, 3])
@pytest.mark.parametrize("topic", SCRIPTS)
def test_scripts(servers, topic, protocol):
    found = disagreements(servers, protocol, [("EVAL", script, 1, "key", b"\xff") for script in lines(SCRIPTS[topic])])
    assert not found, found


def test_libraries(servers):
    commands = [
        words
        for code in lines(LIBRARIES)
        for words in [("FUNCTION", "FLUSH"), ("FUNCTION", "LOAD", f"#!lua name=lib\n{code}"), ("FCALL", "f", 0)]
    ]
    found = disagreements(servers, 3, commands)
    assert not found, found


def test_random_bytes_unpack_alike(servers):
    dice = random.Random(1)
    commands = []
    for _ in range(300):
        data = dice.randbytes(dice.randrange(24))
        layout = "".join(dice.choices([*"<>!bBhHlLiIxs", "i3", "I5", "c2", "Bc0", "!2"], k=dice.randrange(5)))
        commands.append(("EVAL", "return cmsgpack.pack(nil, cmsgpack.unpack_one(ARGV[1]))", 0, data))
        commands.append(("EVAL", "return cmsgpack.pack(struct.unpack(ARGV[1], ARGV[2]))", 0, layout, data))
    found = disagreements(servers, 2, commands)
    assert not found, found
