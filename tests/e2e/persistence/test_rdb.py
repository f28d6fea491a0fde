import contextlib
import os
import shutil
from pathlib import Path

import pytest

from e2e.persistence.data import FAR, contents, fill, populate
from e2e.persistence.support import crc64, limit_file_size, refusal_to_start, started_from, wait_for_children
from harness import OK, Error, Status, eventually


@pytest.mark.parametrize("command", ["SAVE", "BGSAVE"])
def test_a_snapshot_survives_a_crash(node, command):
    fill(node)
    wanted = contents(node)
    assert isinstance(node.call(command), Status)
    wait_for_children(node)
    assert node.info()["rdb_changes_since_last_save"] == 0
    node.call("SET", "later", 1)
    node.restart()
    assert contents(node) == wanted
    assert [path.name for path in node.dir.glob("*.rdb")] == ["dump.rdb"]


@pytest.mark.parametrize("kept_by", ["link", "descriptor"])
def test_a_large_snapshot_stays_whole_for_a_backup_that_has_it_when_it_is_replaced(node, kept_by):
    def holds_old_file():
        return any(each.stat().st_ino == inode for each in Path(f"/proc/{node.pid}/fd").iterdir())

    node.call("SET", "large", os.urandom(40 << 20))
    assert node.call("SAVE") == OK
    snapshot, link = node.dir / "dump.rdb", node.dir / "backup"
    whole, inode = snapshot.read_bytes(), snapshot.stat().st_ino
    if kept_by == "link":
        os.link(snapshot, link)
    with snapshot.open("rb") if kept_by == "descriptor" else contextlib.nullcontext() as reader:
        assert node.call("SAVE") == OK
        eventually(lambda: not holds_old_file())
        assert (reader.read() if reader else link.read_bytes()) == whole


def test_a_save_point_saves_by_itself(lab):
    node = lab.node("--save", "1 2")
    began = node.call("LASTSAVE")
    node.call("MSET", "a", 1, "b", 2)
    eventually(lambda: node.call("LASTSAVE") > began)
    node.restart()
    assert node.call("DBSIZE") == 2


def test_shutdown_saves_unless_told_not_to(lab):
    node = lab.node("--save", "3600 1")
    node.call("SET", "a", "kept")
    assert node.stop() == 0
    node.start()
    node.call("SET", "a", "dropped")
    with pytest.raises(ConnectionError):
        node.call("SHUTDOWN", "NOSAVE")
    node.wait()
    node.start()
    assert node.call("GET", "a") == b"kept"


def test_bgsave_in_a_transaction_waits_for_its_end(node):
    replies = node.pipeline([("MULTI",), ("SET", "a", 1), ("BGSAVE",), ("SET", "b", 2), ("EXEC",)])
    assert replies[-1][1] == Status("Background saving scheduled")
    eventually((node.dir / "dump.rdb").exists)
    node.restart()
    assert node.call("DBSIZE") == 2


@pytest.mark.parametrize("harm", [lambda data: data[:-20], lambda data: data[:900] + b"?!" + data[902:]])
def test_a_damaged_file_stops_start_up_and_is_left_alone(lab, harm):
    node = lab.node("--save", "3600 1")
    populate(node, 100)
    node.stop()
    path = node.dir / "dump.rdb"
    damaged = harm(path.read_bytes())
    path.write_bytes(damaged)
    assert "dump.rdb: at offset " in refusal_to_start(node)
    assert path.read_bytes() == damaged


def test_a_type_that_redoubt_lacks_stops_the_load(lab):
    redis = lab.peer("redis")
    redis.call("ARSET", "grid", 1, "a")
    redis.call("SAVE")
    node = lab.node(start=False)
    shutil.copy(redis.dir / "dump.rdb", node.dir)
    assert 'key "grid": Redoubt lacks the type array' in refusal_to_start(node)


def test_a_full_disk_refuses_writes_until_saving_works_again(lab):
    node = lab.node("--save", "3600 1")
    populate(node, 100, size=2000)
    limit_file_size(node, 100_000)
    node.call("BGSAVE")
    wait_for_children(node)
    refusal = node.call("SET", "a", 1)
    assert refusal.code == "MISCONF" and "File too large" in refusal.text
    assert node.call("EXISTS", "key:1") == 1
    assert node.call("SHUTDOWN").code == "ERR"
    limit_file_size(node, None)
    eventually(lambda: node.call("SET", "a", 1) == OK)
    node.restart()
    assert node.call("DBSIZE") == 100


def test_a_loading_node_says_so_and_shows_progress(lab):
    # Replaying these takes seconds, though the file is small.
    node = lab.node("--appendonly", "yes", start=False)
    padding = b"*3\r\n$3\r\nSET\r\n$1\r\np\r\n$9000\r\n" + b"x" * 9000 + b"\r\n"
    slow = b"*4\r\n$8\r\nSETRANGE\r\n$1\r\na\r\n$8\r\n50000000\r\n$1\r\nx\r\n*2\r\n$3\r\nDEL\r\n$1\r\na\r\n"
    log = (slow + padding) * 3000
    (node.dir / "appendonly.aof").write_bytes(log)
    node.spawn()
    info = eventually(lambda: (info := node.info("persistence")).get("loading_loaded_bytes") and info)
    assert info["loading"] == 1 and info["loading_loaded_bytes"] < info["loading_total_bytes"] == len(log)
    assert node.call("GET", "p").code == "LOADING"
    assert node.stop() == 0
    assert (node.dir / "appendonly.aof").read_bytes() == log


def test_dump_and_restore_agree_with_the_peers(node, peer):
    fill(peer, second_db=False)
    peer.call("FUNCTION", "FLUSH")
    wanted = contents(peer)

    def copy(source, target, keys):
        for key in keys:
            expiry = max(source.call("PEXPIRETIME", key), 0)
            assert target.call("RESTORE", key, expiry, source.call("DUMP", key), "ABSTTL", "REPLACE") == OK, key

    keys = peer.call("KEYS", "*")
    copy(peer, node, keys)
    assert contents(node) == wanted
    copy(node, peer, [key for key in keys if b"-expiring" not in key or "valkey_version" not in peer.info()])
    assert contents(peer) == wanted


def test_restore_answers_as_redis_does(lab, node):
    redis = lab.peer("redis")
    redis.call("SET", "a", "v")
    payload = redis.call("DUMP", "a")
    commands = [("SET", "a", 1), ("DUMP", "missing")]
    for words in [
        ("a", 0, payload),
        ("b", -1, payload),
        ("b", "x", payload),
        ("b", 0, payload[:-1]),
        ("b", 0, payload, "IDLETIME", -1),
        ("b", 0, payload, "FREQ", 256),
        ("b", 0, payload, "FREQ", 1, "IDLETIME", 1),
        ("b", FAR, payload, "ABSTTL"),
        ("a", 1, payload, "ABSTTL", "REPLACE"),
    ]:
        commands += [("RESTORE", *words), ("PEXPIRETIME", words[0])]
    assert node.pipeline(commands) == redis.pipeline(commands)


def test_migrate_moves_keys_and_keeps_those_that_were_refused(lab):
    node = lab.node("--appendonly", "yes")
    target = lab.node()
    node.pipeline([("MSET", "a", 1, "b", 2, "c", 3), ("PEXPIRE", "a", 500_000)])
    target.call("SET", "b", "theirs")
    target.call("CONFIG", "SET", "requirepass", "keys")
    migrate = ("MIGRATE", target.host, target.port)
    assert node.call(*migrate, "missing", 0, 30_000) == Status("NOKEY")
    assert "NOAUTH" in node.call(*migrate, "a", 0, 30_000).text
    assert "BUSYKEY" in node.call(*migrate, "", 0, 30_000, "AUTH", "keys", "KEYS", "a", "b", "c").text
    assert node.call(*migrate, "b", 0, 30_000, "COPY", "REPLACE", "AUTH", "keys") == OK
    assert node.call("MIGRATE", target.host, lab.port(), "b", 0, 1000).code == "IOERR"
    node.restart()
    assert node.call("KEYS", "*") == [b"b"]
    _, values, ttl = target.pipeline([("AUTH", "keys"), ("MGET", "a", "b", "c"), ("PTTL", "a")])
    assert values == [b"1", b"2", b"3"] and 0 < ttl <= 500_000


def test_damaged_payloads_with_good_checksums_never_harm_the_node(lab, node):
    redis = lab.peer("redis", "--rdbcompression", "no")
    fill(redis)
    redis.call("XTRIM", "stream", "MAXLEN", 3)
    refused = 0
    for key in redis.call("KEYS", "*:small*") + [b"set:32", b"stream"]:
        body = redis.call("DUMP", key)[:-8]
        places = range(0, len(body) - 2, 1 + len(body) // 150)
        bodies = [body[:at] + bytes([byte]) + body[at + 1 :] for at in places for byte in (0, 0x81, 0xFF)]
        commands = [
            command
            for damaged in bodies
            for command in [("RESTORE", "k", 0, damaged + crc64(damaged), "REPLACE"), ("COPY", "k", "l", "REPLACE")]
        ]
        refused += sum(reply == Error("ERR Bad data format") for reply in node.pipeline(commands))
        assert node.call("SAVE") == OK
        assert contents(started_from(node.dir, lab.node(start=False))) == contents(node)
    assert refused > 100
