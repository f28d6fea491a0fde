"""What operators and their tools ask of a node."""

import re
import subprocess

from harness import OK, Error, as_dict, encode, eventually, peer_program


def test_a_write_pause_holds_writes_and_expiry_but_not_reads(node):
    with node.raw() as writer, node.raw() as operator:
        operator.send_bytes(encode("SET", "brief", 1, "PX", 200) + encode("CLIENT", "PAUSE", 60_000, "WRITE"))
        assert [operator.read(), operator.read()] == [OK, OK]
        writer.send("SET", "a", 1), writer.send("GET", "a")
        eventually(lambda: node.info("clients")["blocked_clients"] == 1)
        eventually(lambda: operator.call("MGET", "a", "brief") == [None, None])
        assert operator.call("DBSIZE") == 1
        operator.call("CLIENT", "UNPAUSE")
        assert [writer.read(), writer.read()] == [OK, b"1"]
    eventually(lambda: node.info("stats")["expired_keys"] == 1)


def test_a_blocked_client_can_be_unblocked_or_killed(node):
    with node.raw() as client:
        number = client.call("CLIENT", "ID")
        for reason, reply in [("TIMEOUT", None), ("ERROR", Error("UNBLOCKED client unblocked via CLIENT UNBLOCK"))]:
            client.send("BLPOP", "queue", 0)
            eventually(lambda: node.call("CLIENT", "UNBLOCK", number, reason) == 1)
            assert client.read() == reply
        client.send("BLPOP", "queue", 0)
        eventually(lambda: b"flags=b" in node.call("CLIENT", "LIST", "ID", number))
        assert node.call("CLIENT", "KILL", "ID", number) == 1
    assert (node.call("RPUSH", "queue", "job"), node.call("LLEN", "queue")) == (1, 1)


def test_replies_can_be_skipped_or_switched_off(node):
    with node.raw() as client:
        for request in ["CLIENT REPLY SKIP", "INCR n", "INCR n", "CLIENT REPLY OFF", "INCR n", "NONSENSE", "CLIENT REPLY ON", "INCR n"]:
            client.send(*request.split())
        assert [client.read() for _ in range(3)] == [2, OK, 4]


def test_info_counts_what_happened(node):
    node.call("CONFIG", "RESETSTAT")
    for request in ["SET a 1 EX 100", "GET a", "GET b", "GET", "LPUSH a 1"]:
        node.call(*request.split())
    info = node.info("all")
    assert (info["keyspace_hits"], info["keyspace_misses"], info["total_error_replies"]) == (1, 1, 2)
    assert re.fullmatch(r"calls=2,usec=\d+,usec_per_call=[\d.]+,rejected_calls=1,failed_calls=0", info["cmdstat_get"])
    assert info["errorstat_WRONGTYPE"] == "count=1" and info["db0"].startswith("keys=1,expires=1,avg_ttl=")
    assert as_dict(node.call("LATENCY", "HISTOGRAM", "get")[1])[b"calls"] == 2


def test_a_slow_command_shows_in_the_slow_log_and_the_latency_monitor(lab):
    node = lab.node("--latency-monitor-threshold", 15)
    spin = "local function now() local t = redis.call('TIME') return t[1] * 1e6 + t[2] end local s = now() while now() - s < 20000 do end"
    node.call("EVAL", spin, 0, "x" * 130, *range(39))
    _, _, micros, words, _, _ = next(entry for entry in node.call("SLOWLOG", "GET", -1) if entry[3][0] == b"EVAL")
    assert micros >= 20_000 and words[3].endswith(b"x... (2 more bytes)") and words[-1] == b"... (12 more arguments)"
    assert node.call("LATENCY", "HISTORY", "command")[-1][1] >= 20
    assert b"command" in node.call("LATENCY", "DOCTOR") and b"#" in node.call("LATENCY", "GRAPH", "command")
    assert node.call("LATENCY", "RESET", "command") == 1


def test_hotkeys_finds_the_busy_key_among_many(node):
    assert node.call("HOTKEYS", "START", "METRICS", 2, "CPU", "NET", "COUNT", 3) == OK
    node.pipeline(("GET", "busy" if n % 10 == 0 else f"{n:04}") for n in range(10_000))
    assert node.call("HOTKEYS", "STOP") == OK
    report = as_dict(node.call("HOTKEYS", "GET")[0])
    assert report[b"by-net-bytes"][:2] == [b"busy", 1000 * len(encode("GET", "busy") + b"$-1\r\n")]
    assert len(as_dict(report[b"by-cpu-time-us"])) == 3 and report[b"tracking-active"] == 0


def test_redis_cli_finds_big_heavy_and_hot_keys(lab):
    node = lab.node("--maxmemory-policy", "allkeys-lfu", "--lfu-log-factor", 0)
    node.call("MSET", *(word for n in range(200) for word in (f"key{n}", "v")))
    node.call("SET", "large", b"x" * 50_000), node.call("RPUSH", "long", *range(500)), node.call("MGET", *["key7"] * 50)
    cli = peer_program("redis", "redis-cli")

    def run(option):
        return subprocess.run([cli, "-p", str(node.port), option], capture_output=True, text=True, check=True, timeout=60).stdout

    assert 'counter: 55\tkeyname: "key7"' in run("--hotkeys")
    assert re.search(r'Biggest\s+list found "long" has 500 items', run("--bigkeys"))
    assert re.search(r'Biggest\s+string found "large" has 5\d{4} bytes', run("--memkeys"))
