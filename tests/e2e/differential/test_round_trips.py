"""Random data of every type goes to a stock server and comes back, through files and through replication."""

import shutil

import pytest

from e2e.differential.contents import differences, read_contents
from e2e.differential.family import all_families
from e2e.differential.sequences import make_portable_sequence, play, prepare
from e2e.persistence.support import rewrite
from harness import COPY_AT_ONCE, OK, Error

# The other families flush, or change the connection.
DATA_FAMILY_NAMES = ("string", "set", "hash", "list", "sorted_set", "geo", "bitmap", "hyperloglog", "stream")
DATA_FAMILIES = [family for family in all_families() if family.name in DATA_FAMILY_NAMES]
DATABASES_PER_FILL = 2

# Valkey reads neither Redis's form of hash field expiry nor the newer streams, so here it is only a source.
DIRECTIONS = [("redoubt", "redis"), ("redis", "redoubt"), ("valkey", "redoubt")]
each_direction = pytest.mark.parametrize(("source_kind", "target_kind"), DIRECTIONS)


def fill(server, label, first_database):
    """Runs a sequence of each family in each database, under different packing limits, and adds some large values."""
    with server.raw() as connection:
        for database in range(first_database, first_database + DATABASES_PER_FILL):
            for family in DATA_FAMILIES:
                sequence = make_portable_sequence(family, f"{label}/{database}")
                prepare(connection, sequence, database)
                play(connection, sequence)
        connection.call("SELECT", first_database)
        items = [f"item:{number}" if number % 3 else number * 1001 for number in range(1500)]
        pairs = [word for number, item in enumerate(items) for word in (number / 4, item)]
        for command in (("RPUSH", items), ("SADD", items), ("HSET", pairs), ("ZADD", pairs)):
            assert connection.call(command[0], f"large:{command[0]}", *command[1]) == len(items)
        assert connection.call("HPEXPIREAT", "large:HSET", 8 * 10**12, "FIELDS", 2, 0.25, 0.5) == [1, 1]


def reference_for(source, source_kind, feed):
    """From Redoubt, everything must arrive. A stock server leaves some changes out of its stream, such as a consumer's
    second reading of an entry, so there the reference is another of its kind that was fed the same."""
    return source if source_kind == "redoubt" else feed(source_kind)


def assert_same(target, reference):
    contents = read_contents(reference)
    assert {entry.kind for entry in contents.values()} == {"string", "list", "set", "hash", "zset", "stream"}
    report = differences(read_contents(target), contents)
    assert not report, report


@each_direction
def test_through_a_snapshot(lab, source_kind, target_kind):
    source = lab.of_kind(source_kind)
    fill(source, "snapshot", 0)
    assert source.call("SAVE") == OK
    target = lab.of_kind(target_kind, start=False)
    shutil.copy(source.dir / "dump.rdb", target.dir)
    target.start()
    assert_same(target, source)


@each_direction
@pytest.mark.parametrize("preamble", ["yes", "no"])
def test_through_an_append_only_file(lab, source_kind, target_kind, preamble):
    flags = ("--appendonly", "yes", "--aof-use-rdb-preamble", preamble)
    source = lab.of_kind(source_kind, *flags)
    fill(source, "base", 0)
    rewrite(source)
    fill(source, "increment", DATABASES_PER_FILL)
    source.call("CONFIG", "SET", "appendfsync", "always")
    source.call("SET", "last", "write")

    def load(kind):
        target = lab.of_kind(kind, *flags, start=False)
        shutil.copytree(source.dir / "appendonlydir", target.dir / "appendonlydir")
        target.start()
        return target

    assert_same(load(target_kind), reference_for(source, source_kind, load))


@each_direction
def test_through_replication(lab, source_kind, target_kind):
    source = lab.of_kind(source_kind, *COPY_AT_ONCE)
    fill(source, "copy", 0)

    def follow(kind):
        return lab.replica(source, kind=kind)

    target, reference = follow(target_kind), reference_for(source, source_kind, follow)
    replicas = len({target, reference} - {source})
    fill(source, "stream", DATABASES_PER_FILL)
    with source.raw() as connection:
        connection.call("SET", "last", "write")
        assert connection.call("WAIT", replicas, 20_000) == replicas
    assert_same(target, reference)
    assert source.info("stats")["sync_full"] == replicas


def test_valkey_loads_a_snapshot_of_what_it_can_represent(lab):
    source = lab.node()
    fill(source, "to valkey", 0)
    with source.raw() as connection:
        for (database, key), entry in read_contents(source).items():
            connection.call("SELECT", database)
            if entry.kind == "hash":
                connection.call("HPERSIST", key, "FIELDS", len(entry.value), *(name for name, _ in entry.value))
            elif entry.kind == "stream":
                connection.call("DEL", key)
        for command in ("XADD stream 1 f v", "XGROUP CREATE stream g 0", "XREADGROUP GROUP g c STREAMS stream >"):
            assert not isinstance(connection.call(*command.split()), Error)
    assert source.call("SAVE") == OK
    target = lab.peer("valkey", start=False)
    shutil.copy(source.dir / "dump.rdb", target.dir)
    target.start()
    assert_same(target, source)
