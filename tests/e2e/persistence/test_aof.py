import pytest

from e2e.persistence.data import contents, fill, populate
from e2e.persistence.support import last_increment, limit_file_size, refusal_to_start, rewrite, wait_for_children
from harness import OK, encode, eventually

AOF = ("--appendonly", "yes")
ALWAYS = (*AOF, "--appendfsync", "always")


@pytest.mark.parametrize("preamble", ["yes", "no"])
def test_the_log_survives_crashes_before_and_after_a_rewrite(lab, preamble):
    node = lab.node(*AOF, "--aof-use-rdb-preamble", preamble, "--aof-timestamp-enabled", "yes")
    fill(node)
    for step in (lambda: None, lambda: rewrite(node), lambda: node.call("SPOP", "set:big", 5)):
        step()
        wanted = contents(node)
        node.restart()
        assert contents(node) == wanted
    base = "appendonly.aof.2.base." + ("rdb" if preamble == "yes" else "aof")
    names = {path.name for path in (node.dir / "appendonlydir").iterdir()}
    assert names == {base, "appendonly.aof.2.incr.aof", "appendonly.aof.manifest"}


def test_replay_does_not_expire_a_key_that_later_commands_keep(lab):
    node = lab.node(*AOF, start=False)
    log = encode("SET", "a", 1, "PXAT", 5) + encode("SET", "pad", "x" * 200_000) * 50 + encode("PERSIST", "a")
    (node.dir / "appendonly.aof").write_bytes(log)
    node.start()
    assert node.call("GET", "a") == b"1"


def test_published_messages_stay_out_of_the_log(lab):
    node = lab.node(*AOF)
    node.pipeline([("PUBLISH", "c", "news"), ("MULTI",), ("SPUBLISH", "c", "news"), ("SET", "a", 1), ("EXEC",)])
    assert last_increment(node).read_bytes() == encode("SELECT", 0) + encode("SET", "a", 1)


def test_the_log_is_rewritten_as_it_grows(lab):
    node = lab.node(*AOF, "--auto-aof-rewrite-min-size", "50kb")
    node.pipeline([("INCR", "n")] * 5000)
    eventually(lambda: node.info("persistence")["aof_current_size"] < 60_000)
    node.restart()
    assert node.call("GET", "n") == b"5000"


def test_growth_before_a_restart_counts_toward_a_rewrite(lab):
    node = lab.node(*AOF)
    node.pipeline([("INCR", "n")] * 5000)
    assert node.info("persistence")["aof_current_size"] > 100_000
    node.command += ["--auto-aof-rewrite-min-size", "50kb"]
    node.restart()
    eventually(lambda: node.info("persistence")["aof_current_size"] < 50_000)
    assert node.call("GET", "n") == b"5000"


def test_switching_on_at_run_time_keeps_earlier_and_later_writes(lab):
    node = lab.node()
    node.pipeline([("INCR", "n"), ("MULTI",), ("INCR", "n"), ("CONFIG", "SET", "appendonly", "yes"), ("INCR", "n"), ("EXEC",)])
    assert node.pipeline([("INCR", "n"), ("WAITAOF", 1, 0, 0)]) == [4, [1, 0]]
    assert node.call("CONFIG", "SET", "appendonly", "no") == OK
    assert node.call("INCR", "n") == 5
    assert "appendonly is disabled" in node.call("WAITAOF", 1, 0, 0).text
    node.command += AOF
    node.restart()
    assert node.call("GET", "n") == b"4"


def test_switching_on_in_the_config_starts_from_the_rdb_file(node):
    node.pipeline([("SET", "a", 1), ("SAVE",)])
    node.command += AOF
    node.restart()
    (node.dir / "dump.rdb").unlink()
    node.restart()
    assert node.call("GET", "a") == b"1"


def test_a_torn_transaction_is_cut_whole(lab):
    node = lab.node(*AOF)
    node.pipeline([("SET", "a", 1), ("MULTI",), ("SET", "b", 2), ("SET", "c", 3), ("EXEC",)])
    node.kill()
    path = last_increment(node)
    torn = path.read_bytes().partition(b"EXEC")[0]
    path.write_bytes(torn)
    node.command += ["--aof-load-truncated", "no"]
    assert "the end is torn" in refusal_to_start(node)
    assert path.read_bytes() == torn
    node.command[-1] = "yes"
    node.start()
    assert "cut a torn end" in node.log()
    node.call("SET", "d", 4)
    node.restart()
    assert sorted(node.call("KEYS", "*")) == [b"a", b"d"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [(b"$3\r\nSET\r\n?1", "damaged"), (b"$3\r\nSET\r\n$999", "runs over"), (b"$5\r\nARSET\r\n$1", 'ARSET "b"')],
)
def test_damage_before_the_end_stops_start_up(lab, damage, cause):
    node = lab.node(*AOF)
    node.pipeline([("SET", key, 1) for key in "abcd"])
    node.kill()
    path = last_increment(node)
    offset = path.read_bytes().index(encode("SET", "b", 1))
    damaged = path.read_bytes().replace(b"$3\r\nSET\r\n$1\r\nb", damage + b"\r\nb")
    path.write_bytes(damaged)
    refusal = refusal_to_start(node)
    assert f"{path.name}: at offset {offset}: " in refusal and cause in refusal
    assert path.read_bytes() == damaged


@pytest.mark.parametrize("lost", ["appendonly.aof.manifest", "appendonly.aof.1.base.rdb"])
def test_a_missing_file_stops_start_up(lab, lost):
    node = lab.node(*AOF)
    node.call("SET", "a", 1)
    node.stop()
    (node.dir / "appendonlydir" / lost).unlink()
    assert lost in refusal_to_start(node)


@pytest.mark.parametrize("policy", ["always", "everysec"])
def test_a_full_disk_refuses_writes_until_space_returns(lab, policy):
    node = lab.node(*AOF, "--appendfsync", policy)
    populate(node, 50, size=2000)
    limit_file_size(node, last_increment(node).stat().st_size + 10)
    with pytest.raises(ConnectionError):
        node.call("SET", "first", 1)
    refusal = node.call("SET", "second", 2)
    assert refusal.code == "MISCONF" and "File too large" in refusal.text
    assert node.call("EXISTS", "key:1") == 1
    assert node.call("WAITAOF", 1, 0, 50) == [0, 0]
    limit_file_size(node, None)
    eventually(lambda: node.call("SET", "third", 3) == OK)
    node.restart()
    assert node.call("MGET", "first", "second", "third") == [b"1", None, b"3"]


def test_a_failed_rewrite_loses_nothing(lab):
    node = lab.node(*AOF)
    populate(node, 100, size=2000)
    limit_file_size(node, 100_000)
    node.call("BGREWRITEAOF")
    wait_for_children(node)
    assert node.info("persistence")["aof_last_bgrewrite_status"] == "err"
    assert node.call("SET", "later", 1) == OK
    node.restart()
    assert node.call("DBSIZE") == 101


def test_always_holds_the_reply_until_the_sync_and_serves_others_meanwhile(lab, faulty_disk):
    node = lab.node(*ALWAYS, env=faulty_disk)
    (node.dir / "stall").touch()
    with node.raw() as writer:
        writer.send("SET", "a", 1)
        eventually(lambda: node.info("persistence")["aof_pending_bio_fsync"])
        writer.socket.settimeout(0.2)
        with pytest.raises(TimeoutError):
            writer.read()
        (node.dir / "stall").unlink()
        writer.socket.settimeout(30)
        assert writer.read() == OK


def test_a_failed_sync_acknowledges_nothing_and_the_log_is_written_afresh(lab, faulty_disk):
    node = lab.node(*ALWAYS, env=faulty_disk)
    assert node.call("SET", "before", 1) == OK
    suspect = last_increment(node)
    (node.dir / "fail").touch()
    with pytest.raises(ConnectionError):
        node.call("SET", "during", 2)
    refusal = node.call("SET", "refused", 3)
    assert refusal.code == "MISCONF" and "Input/output error" in refusal.text
    (node.dir / "fail").unlink()
    eventually(lambda: node.call("SET", "after", 4) == OK)
    assert not suspect.exists()
    node.restart()
    assert node.call("MGET", "before", "refused", "after") == [b"1", None, b"4"]


def test_a_group_answers_only_once_its_replica_has_synced_too(fleet, faulty_disk):
    fleet.env |= faulty_disk
    primary, replica = fleet.create_group("g", 2, node_flags=ALWAYS, down_after_ms=60_000)
    assert primary.call("SET", "a", 1) == OK
    (replica.dir / "stall").touch()
    with primary.raw(timeout=0.2) as writer:
        writer.send("SET", "a", 2)
        eventually(lambda: replica.info("persistence")["aof_pending_bio_fsync"])
        with pytest.raises(TimeoutError):
            writer.read()
        (replica.dir / "stall").unlink()
        assert eventually(writer.read) == OK


def test_slots_that_have_moved_stay_moved_after_a_crash(fleet):
    nodes = [fleet.create_group(name, 1, node_flags=ALWAYS)[0] for name in "ab"]
    populate(nodes[0], 300)
    fleet.api.post("/clusters", name="c", groups=["a", "b"])
    fleet.api.wait_job(fleet.api.post("/clusters/c/migrations", slots="0-8191", to="b"))
    eventually(lambda: sum(node.call("DBSIZE") for node in nodes) == 300)
    sizes = [node.call("DBSIZE") for node in nodes]
    for node in nodes:
        node.restart()
    eventually(lambda: [node.call("DBSIZE") for node in nodes] == sizes)
    assert min(sizes) > 100
