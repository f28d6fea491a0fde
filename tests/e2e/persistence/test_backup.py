import json
import os

import pytest

from e2e.cli.support import environment, run_cli
from e2e.persistence.data import LIBRARY, contents, fill, populate, run_ok
from e2e.persistence.support import last_increment
from harness import OK, ROOT, eventually


def redoubt(*words, fleet=None, status=0, env={}):
    result = run_cli(environment(fleet) if fleet else os.environ | env, *words, status=status)
    return result.stdout + result.stderr


def create_cluster(fleet, name, groups, nodes):
    primaries = [fleet.create_group(group, nodes)[0] for group in groups]
    fleet.api.post("/clusters", name=name, groups=groups)
    for primary in primaries:
        primary.wait_until(lambda: b"cluster_state:ok" in primary.call("CLUSTER", "INFO"), "to join")
    return primaries


def merged(servers):
    return {key: value for server in servers for key, value in contents(server, databases=[0]).items()}


def test_a_backup_from_replicas_restores_into_any_number_of_shards(lab, fleet):
    source, replica = fleet.create_group("source", 2)
    fill(source, second_db=False)
    populate(source, 200)
    wanted = merged([source])
    redoubt("backup", lab.dir / "first", fleet=fleet)
    [first] = (lab.dir / "first").iterdir()
    [part] = json.loads((first / "manifest.json").read_text())["parts"]
    assert (part["node"], part["slots"], part["keys"]) == (replica.address, "0-16383", source.call("DBSIZE"))
    assert "not empty" in redoubt("restore", first, "--group", "source", fleet=fleet, status=1)

    three = create_cluster(fleet, "three", ["a", "b", "c"], 1)
    assert "--cluster three" in redoubt("restore", first, "--group", "a", fleet=fleet, status=1)
    redoubt("restore", first, "--cluster", "three", fleet=fleet)
    assert merged(three) == wanted and all(node.call("DBSIZE") > 0 for node in three)

    redoubt("backup", lab.dir / "second", fleet=fleet)
    [second] = (lab.dir / "second").iterdir()
    two = create_cluster(fleet, "two", ["d", "e"], 1)
    assert "source three" in redoubt("restore", second, "--cluster", "two", fleet=fleet, status=1)
    redoubt("restore", second, "--from", "three", "--cluster", "two", fleet=fleet)
    assert merged(two) == wanted


def test_search_indexes_are_restored_with_their_keys(lab, fleet, node):
    schema = ("PREFIX", 1, "an item:", "SCHEMA", "colour", "TAG")
    assert node.call("FT.CREATE", "items", "ON", "HASH", *schema) == OK
    for number in range(20):
        node.call("HSET", f"an item:{number}", "colour", "red" if number % 2 else "blue")
    redoubt("backup", lab.dir / "backups", "--node", node.address)
    [backup] = (lab.dir / "backups").iterdir()

    primaries = create_cluster(fleet, "two", ["a", "b"], 1)
    redoubt("restore", backup, "--cluster", "two", fleet=fleet)
    for primary in primaries:
        eventually(lambda: primary.call("FT.SEARCH", "items", "@colour:{red}", "LIMIT", 0, 0) == [10])

    same, other = lab.node(), lab.node()
    assert same.call("FT.CREATE", "items", "ON", "HASH", *schema) == OK
    assert other.call("FT.CREATE", "items", "SCHEMA", "size", "NUMERIC") == OK
    redoubt("restore", backup, "--node", same.address)
    assert 'index "items" was not restored' in redoubt("restore", backup, "--node", other.address, status=1)
    assert same.call("DBSIZE") == other.call("DBSIZE") == 20


def test_a_backup_of_a_stock_server_restores_into_a_node(lab, node, peer):
    fill(peer)
    wanted = contents(peer)
    assert peer.call("CONFIG", "SET", "repl-diskless-sync-delay", 0, "requirepass", "sesame") == OK
    backup = ("backup", lab.dir / "backups", "--node", peer.address)
    assert "NOAUTH" in redoubt(*backup, status=1)
    redoubt(*backup, env={"REDOUBT_NODE_PASSWORD": "sesame"})
    [directory] = (lab.dir / "backups").iterdir()
    redoubt("restore", directory, "--node", node.address)
    assert contents(node) == wanted


def test_old_backups_go_only_once_the_new_one_is_shipped(lab):
    node = lab.node()
    backups = lab.dir / "back ups"
    backup = ("backup", backups, "--node", node.address, "--keep", 2, "--ship")
    for _ in range(3):
        redoubt(*backup, f'basename "$REDOUBT_BACKUP" >> {lab.dir}/shipped')
    assert sorted(path.name for path in backups.iterdir()) == (lab.dir / "shipped").read_text().split()[1:]
    assert "status 7" in redoubt(*backup, "exit 7", status=1)
    assert len(list(backups.iterdir())) == 3


def test_a_damaged_backup_is_refused_before_anything_is_written(lab, node):
    source = lab.node()
    populate(source, 100)
    redoubt("backup", lab.dir / "backups", "--node", source.address)
    [backup] = (lab.dir / "backups").iterdir()
    assert "100 keys" in redoubt("check", backup)
    (backup / "node.rdb").write_bytes((backup / "node.rdb").read_bytes().replace(b"key:99", b"key:xx"))
    assert "SHA-256" in redoubt("restore", backup, "--node", node.address, status=1)
    assert "SHA-256" in redoubt("check", backup, status=1)
    assert "checksum is wrong" in redoubt("restore", backup / "node.rdb", "--node", node.address, status=1)
    assert node.call("DBSIZE") == 0


def test_check_repairs_a_torn_end_and_nothing_else(lab):
    node = lab.node("--appendonly", "yes", "--aof-load-truncated", "no")
    node.pipeline([("SET", key, 1) for key in "abc"])
    node.kill()
    path = last_increment(node)
    whole = path.read_bytes()

    damaged = whole.replace(b"\r\nb\r\n", b"\r\nb??")
    path.write_bytes(damaged)
    assert "damaged" in redoubt("check", path.parent, "--repair", status=1)
    assert path.read_bytes() == damaged

    path.write_bytes(whole + b"*3\r\n$3\r\nSE")
    assert f"at offset {len(whole)}" in redoubt("check", path.parent, status=1)
    redoubt("check", path.parent, "--repair")
    assert path.read_bytes() == whole


@pytest.mark.parametrize("backup", sorted((ROOT / "tests/fixtures/storage").glob("*-backup")), ids=lambda path: path.name)
def test_backups_of_earlier_releases_still_restore(node, backup):
    redoubt("restore", backup, "--node", node.address)
    assert contents(node) == json.loads((backup / "restored.json").read_text())


def saved(server, *commands):
    run_ok(server, [*commands, ("SAVE",)])
    return server.dir / "dump.rdb"


def test_the_files_of_a_redis_clusters_shards_restore_together(lab, fleet):
    shards = [lab.peer("redis", "--cluster-enabled", "yes", "--cluster-port", lab.port()) for _ in range(3)]
    for shard, slots in zip(shards, ((0, 5000), (5001, 11000), (11001, 16383))):
        run_ok(shard, [("CONFIG", "SET", "cluster-require-full-coverage", "no"), ("CLUSTER", "ADDSLOTSRANGE", *slots)])
    for shard in shards:
        eventually(lambda: b"cluster_state:ok" in shard.call("CLUSTER", "INFO"))
        shard.pipeline([("SET", f"key:{number}", number) for number in range(300)])  # It refuses those of other shards.
    files = [saved(shard, ("FUNCTION", "LOAD", LIBRARY)) for shard in shards]
    wanted = merged(shards)

    [group] = fleet.create_group("whole", 1)
    said = redoubt("restore", *files, "--group", "whole", fleet=fleet)
    assert "1 function libraries" in said and "Restored 300 keys" in said
    two = create_cluster(fleet, "two", ["a", "b"], 1)
    redoubt("restore", "--cluster", "two", *files, fleet=fleet)
    assert merged([group]) == merged(two) == wanted
    assert sum(node.call("DBSIZE") for node in two) == 300
    assert [node.call("FCALL", "answer", 0) for node in (group, *two)] == [42] * 3


def test_files_that_disagree_are_refused_before_anything_is_written(lab, node):
    first = saved(lab.node(), ("MSET", "{t}a", 1, "{t}b", 1), ("FUNCTION", "LOAD", LIBRARY))
    same_key = saved(lab.node(), ("MSET", "{t}c", 2, "{t}b", 2))
    other_library = saved(lab.node(), ("FUNCTION", "LOAD", LIBRARY.replace("42", "43")))
    cut = lab.dir / "cut.rdb"
    cut.write_bytes(same_key.read_bytes()[:-12])
    for second, words in {
        same_key: f'key "{{t}}b": {first} holds it too',
        other_library: f'its function library "sample" differs from the one in {first}',
        cut: "the data ends early",
        lab.dir / "missing.rdb": "cannot open",
        first.parent: "give one backup, or only RDB files",
    }.items():
        said = redoubt("restore", first, second, "--node", node.address, status=1)
        assert words in said and str(second) in said
        assert node.pipeline([("DBSIZE",), ("FUNCTION", "LIST")]) == [0, []]

    same_slot = saved(lab.node(), ("SET", "{t}c", 3), ("SELECT", 1), ("SET", "{t}b", 3))
    assert "Restored 4 keys" in redoubt("restore", first, same_slot, "--node", node.address)
    assert node.pipeline([("GET", "{t}b"), ("SELECT", 1), ("GET", "{t}b")]) == [b"1", OK, b"3"]
