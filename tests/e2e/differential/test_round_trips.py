"""Random data of every type goes to a stock server and comes back, through files and through replication."""

import shutil

import pytest

from e2e.differential.contents import differences, read_contents
from e2e.differential.family import all_families
from e2e.differential.sequences import make_portable_sequence, play, prepare
from harness import Error, Status, eventually

# The other families flush, or change the connection.
DATA_FAMILY_NAMES = ("string", "set", "hash", "list", "sorted_set", "geo", "bitmap", "hyperloglog", "stream")
DATA_FAMILIES = [family for family in all_families() if family.name in DATA_FAMILY_NAMES]
QUICK_COPY = ("--repl-diskless-sync-delay", "0")

# Valkey reads neither Redis's form of hash field expiry nor the newer streams, so it is only ever a source.
DIRECTIONS = [("redoubt", "redis"), ("redis", "redoubt"), ("valkey", "redoubt")]
each_direction = pytest.mark.parametrize(("source_kind", "target_kind"), DIRECTIONS)


def start(lab, kind, *flags, **options):
    return lab.node(*flags, **options) if kind == "redoubt" else lab.peer(kind, *flags, **options)


def fill(server, label, first_database):
    """Runs three sequences of each family, under different packing limits and each in a database of its own."""
    with server.raw() as connection:
        for database in range(first_database, first_database + 3):
            for family in DATA_FAMILIES:
                sequence = make_portable_sequence(family, f"{label}/{database}")
                prepare(connection, sequence, database)
                play(connection, sequence)
        connection.call("SELECT", first_database)
        items = [f"item:{number}" if number % 3 else number * 1001 for number in range(3000)]
        pairs = [word for number, item in enumerate(items) for word in (number / 4, item)]
        for command in (("RPUSH", items), ("SADD", items), ("HSET", pairs), ("ZADD", pairs)):
            assert connection.call(command[0], f"large:{command[0]}", *command[1]) == len(items)
        assert connection.call("HPEXPIREAT", "large:HSET", 8 * 10**12, "FIELDS", 2, 0.25, 0.5) == [1, 1]


def assert_same(target, source):
    contents = read_contents(source)
    assert {entry.kind for entry in contents.values()} == {"string", "list", "set", "hash", "zset", "stream"}
    assert differences(read_contents(target), contents) == []


@each_direction
def test_through_a_snapshot(lab, source_kind, target_kind):
    source = start(lab, source_kind)
    fill(source, "snapshot", 0)
    assert source.call("SAVE") == Status("OK")
    target = start(lab, target_kind, start=False)
    shutil.copy(source.dir / "dump.rdb", target.dir)
    target.start()
    assert_same(target, source)


@each_direction
@pytest.mark.parametrize("preamble", ["yes", "no"])
def test_through_an_append_only_file(lab, source_kind, target_kind, preamble):
    flags = ("--appendonly", "yes", "--aof-use-rdb-preamble", preamble)
    source = start(lab, source_kind, *flags)
    fill(source, "base", 0)
    assert not isinstance(source.call("BGREWRITEAOF"), Error)
    eventually(lambda: not any(source.info()[f"aof_rewrite_{state}"] for state in ("in_progress", "scheduled")))
    fill(source, "increment", 3)
    with source.raw() as connection:
        connection.call("SET", "last", "write")
        assert connection.call("WAITAOF", 1, 0, 20_000) == [1, 0]
    target = start(lab, target_kind, *flags, start=False)
    shutil.copytree(source.dir / "appendonlydir", target.dir / "appendonlydir")
    target.start()
    assert_same(target, source)


@each_direction
def test_through_replication(lab, source_kind, target_kind):
    source = start(lab, source_kind, *QUICK_COPY)
    fill(source, "copy", 0)
    target = start(lab, target_kind, "--replicaof", source.host, str(source.port))
    eventually(lambda: target.info("replication")["master_link_status"] == "up")
    fill(source, "stream", 3)
    with source.raw() as connection:
        connection.call("SET", "last", "write")
        assert connection.call("WAIT", 1, 20_000) == 1
    assert_same(target, source)
    assert source.info("stats")["sync_full"] == 1
