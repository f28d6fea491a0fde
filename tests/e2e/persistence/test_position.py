"""The replication id and offset that are stored with the data."""

import pytest

from e2e.persistence.data import contents, fill, run_ok
from e2e.persistence.support import last_increment, rewrite, started_from, wait_for_children
from e2e.replication.support import syncs
from harness import COPY_AT_ONCE, encode, eventually

AOF = ("--appendonly", "yes")


def follow(lab, primary, *flags):
    replica = lab.replica(primary, *flags)
    wait_for_children(replica)
    return replica


def count_to(primary, replica, number):
    run_ok(primary, [("SELECT", 3), ("INCR", "n")])
    eventually(lambda: replica.pipeline([("SELECT", 3), ("GET", "n")])[1] == b"%d" % number)


@pytest.fixture(params=["redoubt", "redis"])
def primary(request, lab):
    return lab.of_kind(request.param, *COPY_AT_ONCE)


@pytest.mark.parametrize(
    ("flags", "store"),
    [
        ((), lambda replica: replica.call("SAVE")),
        (AOF, lambda replica: None),
        (AOF, rewrite),
        ((*AOF, "--aof-use-rdb-preamble", "no"), rewrite),
    ],
    ids=["rdb", "aof", "rewritten", "rewritten as commands"],
)
def test_a_killed_replica_resumes_where_its_files_end(lab, primary, flags, store):
    fill(primary)
    replica = follow(lab, primary, *flags)
    for number in (1, 3):
        count_to(primary, replica, number)
        store(replica)
        replica.kill()
        run_ok(primary, [("SELECT", 3), ("INCR", "n")])
        replica.start()
    count_to(primary, replica, 5)
    assert contents(replica) == contents(primary)
    assert syncs(primary) == (1, 2)


def test_writes_past_the_last_position_force_a_full_copy(lab, primary):
    replica = follow(lab, primary, *AOF)
    count_to(primary, replica, 1)
    replica.kill()
    run_ok(primary, [("SELECT", 3), ("INCR", "n")])
    with last_increment(replica).open("ab") as log:
        log.write(encode("INCR", "n"))
    replica.start()
    replica.wait_for_link()
    count_to(primary, replica, 3)
    assert syncs(primary) == (2, 0)


def test_a_full_copy_replaces_the_replicas_log(lab, primary):
    replica = lab.node(*AOF)
    replica.call("SET", "old", 1)
    fill(primary)
    replica.call("REPLICAOF", primary.host, primary.port)
    count_to(primary, replica, 1)
    assert replica.stop() == 0
    assert contents(started_from(replica.dir, lab.peer("redis", *AOF, start=False))) == contents(primary)


def test_waitaof_counts_the_replicas_that_have_synced(lab, primary):
    follow(lab, primary, *AOF)
    follow(lab, primary)
    assert primary.pipeline([("SET", "a", 1), ("WAITAOF", 0, 1, 0), ("WAITAOF", 0, 2, 100)])[1:] == [[0, 1], [0, 1]]


def test_a_primary_that_restarts_behind_its_replica_does_not_resume_it(lab):
    primary = lab.node(*COPY_AT_ONCE)
    replica = follow(lab, primary)
    primary.call("SAVE")
    count_to(primary, replica, 1)
    replica.freeze()
    primary.restart()
    run_ok(primary, [("INCR", "other")] * 20)
    replica.thaw()
    # Its keys cannot be listed and read while the copy replaces them.
    eventually(lambda: replica.call("GET", "other") == b"20")
    assert contents(replica) == contents(primary)
