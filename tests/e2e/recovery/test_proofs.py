"""When every node has restarted, a node that provably holds everything resumes, and any other loss is declared."""

import os
import shutil

import pytest

from e2e.cli.support import environment, run_cli
from e2e.failover.support import outcome, wait_whole
from e2e.persistence.support import last_increment, limit_file_size
from e2e.recovery.support import (
    ALWAYS,
    AOF,
    PATIENT,
    SNAPSHOTS,
    findings,
    kill_together,
    reboot,
    set_aside,
    set_flag,
    wait_blocked,
    wait_serving,
    write,
)
from harness import OK, eventually


@pytest.fixture
def fleet(lab, faulty_disk):
    return lab.fleet(sentinels=1, env=faulty_disk)


def assert_resumes_whole(fleet, node, keys):
    node.start()
    assert wait_serving(fleet) is node and node.call("DBSIZE") == keys
    assert findings(fleet, "possible_loss") == []


def assert_declares_loss(fleet, nodes):
    for node in nodes:
        node.start()
    wait_serving(fleet)
    assert [finding["severity"] for finding in findings(fleet, "possible_loss")] == ["critical"]


@pytest.mark.parametrize("first", [0, 2], ids=["primary", "replica"])
def test_after_kill_9_any_one_node_with_an_aof_resumes(fleet, first):
    nodes = fleet.create_group("g", 3, AOF, **PATIENT)
    write(nodes[0], 1000)
    kill_together(fleet, nodes)
    assert_resumes_whole(fleet, nodes[first], 1000)
    for node in nodes:
        node.running or node.start()
    wait_whole(fleet)
    assert [(node.call("DBSIZE"), set_aside(node)) for node in nodes] == [(1000, [])] * 3


@pytest.mark.parametrize("flags", [AOF, SNAPSHOTS], ids=["aof", "snapshots"])
def test_a_clean_stop_outlasts_a_reboot_and_a_start_without_a_role(fleet, flags):
    nodes = fleet.create_group("g", 2, flags, **PATIENT)
    write(nodes[0], 100)
    fleet.sentinels[0].kill()
    assert [node.stop() for node in nodes] == [0, 0]
    reboot(nodes[1])
    nodes[1].start()
    nodes[1].kill()
    fleet.sentinels[0].start()
    assert_resumes_whole(fleet, nodes[1], 100)


def test_always_outlasts_a_power_cut(fleet):
    nodes = fleet.create_group("g", 2, ALWAYS, **PATIENT)
    write(nodes[0], 100)
    kill_together(fleet, nodes)
    reboot(nodes[1])
    assert_resumes_whole(fleet, nodes[1], 100)


def test_a_power_cut_under_everysec_is_critical_until_acknowledged(fleet):
    nodes = fleet.create_group("g", 2, AOF, **PATIENT)
    write(nodes[0], 100)
    kill_together(fleet, nodes)
    for node in nodes:
        reboot(node)
    nodes[0].start()
    wait_blocked(fleet, "may hold newer data")
    assert_declares_loss(fleet, nodes[1:])
    wait_whole(fleet)
    fleet.api.wait_job(fleet.api.post("/groups/g/switchover"))
    assert "redoubt group acknowledge g" in run_cli(environment(fleet), "doctor", status=5).stdout
    run_cli(environment(fleet), "group", "acknowledge", "g")
    eventually(lambda: run_cli(environment(fleet), "doctor"))
    assert "no possible loss" in run_cli(environment(fleet), "group", "acknowledge", "g", status=1).stderr


def test_a_run_that_saves_nothing_inherits_no_proof_of_its_own_writes(fleet):
    (node,) = fleet.create_group("g", 1, SNAPSHOTS, **PATIENT)
    write(node, 10)
    node.stop()
    assert_resumes_whole(fleet, node, 10)
    write(node, 20)
    node.kill()
    assert_declares_loss(fleet, [node])


def test_a_run_that_dies_before_it_serves_shares_the_proof(fleet):
    (node,) = fleet.create_group("g", 1, AOF, **PATIENT)
    write(node, 10)
    fleet.api.patch("/groups/g", maintenance=True)
    node.restart()
    wait_blocked(fleet, "maintenance")
    eventually(lambda: fleet.group("g")["nodes"][0]["run_id"] == node.info("server")["run_id"])
    node.freeze()
    fleet.api.patch("/groups/g", maintenance=False)
    eventually(lambda: fleet.group("g")["epoch"] == 2)
    node.kill()
    assert_resumes_whole(fleet, node, 10)


def test_under_always_the_proof_covers_the_last_batch(fleet):
    (node,) = fleet.create_group("g", 1, ALWAYS, **PATIENT)
    write(node, 10)
    size = last_increment(node).stat().st_size
    write(node, 20)
    node.kill()
    os.truncate(last_increment(node), size)
    assert_declares_loss(fleet, [node])


def tear_the_log(node):
    write(node, 30)
    node.kill()
    os.truncate(last_increment(node), last_increment(node).stat().st_size - 25)


def shut_down_without_saving(node):
    with node.raw() as client:
        client.send("SHUTDOWN", "NOSAVE")
        assert node.wait() == 0


def turn_the_log_off(node):
    assert node.call("CONFIG", "SET", "appendonly", "no") == OK
    write(node, 30)
    node.kill()


def cut_the_log(node):
    size = last_increment(node).stat().st_size
    before = (node.dir / "redoubt-proof.json").read_text()
    write(node, 30)
    eventually(lambda: (node.dir / "redoubt-proof.json").read_text() != before)
    node.kill()
    os.truncate(last_increment(node), size)


def restore_a_copy_of_the_running_directory(node):
    node.freeze()
    copy = shutil.copytree(node.dir, node.dir.with_name("copy"))
    node.thaw()
    write(node, 30)
    node.kill()
    node.dir.rename(node.dir.with_name("replaced"))
    copy.rename(node.dir)


def fail_a_sync(node):
    (node.dir / "fail").touch()
    write(node, 1)
    eventually(lambda: node.info("persistence")["aof_last_write_status"] == "err")
    node.kill()
    (node.dir / "fail").unlink()


@pytest.mark.parametrize(
    "end",
    [
        shut_down_without_saving,
        turn_the_log_off,
        cut_the_log,
        tear_the_log,
        restore_a_copy_of_the_running_directory,
        fail_a_sync,
    ],
)
def test_files_that_may_lack_a_write_prove_nothing(fleet, end):
    (node,) = fleet.create_group("g", 1, AOF, **PATIENT)
    write(node, 10)
    end(node)
    assert_declares_loss(fleet, [node])


def test_a_replica_whose_disk_is_full_goes_on_but_proves_nothing(fleet):
    primary, replica = nodes = fleet.create_group("g", 2, AOF, **PATIENT)
    write(primary, 100)
    limit_file_size(replica, last_increment(replica).stat().st_size)
    write(primary, 200)
    kill_together(fleet, nodes)
    replica.start()
    wait_blocked(fleet, "Start the primary")
    assert_resumes_whole(fleet, primary, 200)


def test_a_replica_that_cannot_void_its_proof_stops_confirming(fleet):
    primary, replica = fleet.create_group("g", 2, AOF, down_after_ms=1000)
    write(primary, 100)
    (replica.dir / "read-only").touch()
    limit_file_size(replica, last_increment(replica).stat().st_size)
    write(primary, 200)
    assert primary.info("replication")["in_sync_nodes"] == 1
    (replica.dir / "read-only").unlink()
    limit_file_size(replica, None)
    wait_whole(fleet)


def test_a_write_that_the_aof_refused_is_not_acknowledged(lab):
    node = lab.node(*AOF)
    write(node, 100)
    limit_file_size(node, last_increment(node).stat().st_size)
    with node.raw() as writer, node.raw() as reader:
        writer.send("SET", "unwritten", 1)
        assert outcome(writer) is None
        assert [reader.call("GET", "key:1"), reader.call("PUBLISH", "news", "x")] == [b"1", 0]
        assert reader.call("SET", "refused", 1).code == "MISCONF"


@pytest.mark.parametrize("now", [AOF[1], "no"])
def test_the_kind_of_file_that_is_further_ahead_is_loaded(fleet, now):
    """The other kind holds the first ten keys."""
    (node,) = fleet.create_group("g", 1, (*AOF, *SNAPSHOTS), **PATIENT)
    write(node, 10)
    assert node.call("SAVE") == OK
    if now == "yes":
        assert node.call("CONFIG", "SET", "appendonly", "no") == OK
    write(node, 50)
    node.stop() if now == "yes" else node.kill()
    set_flag(node, "--appendonly", now)
    assert_resumes_whole(fleet, node, 50)


def test_an_aof_that_a_lone_node_did_not_load_is_not_overwritten(lab):
    node = lab.node(*AOF)
    write(node, 100)
    node.kill()
    set_flag(node, "--appendonly", "no")
    node.start()
    assert node.pipeline([("CONFIG", "SET", "appendonly", "yes"), ("WAITAOF", 1, 0, 0)]) == [OK, [1, 0]]
    reader = lab.node(*AOF, start=False)
    shutil.copytree(set_aside(node)[0], reader.dir, dirs_exist_ok=True)
    reader.start()
    assert reader.call("DBSIZE") == 100
