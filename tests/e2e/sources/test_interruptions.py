"""A cut-over or a hand-back that is cut off leaves exactly one side taking writes, with all of them."""

import contextlib

import pytest

from e2e.sources.support import (
    PASSWORD, CheckedWriter, Tripwire, ask, findings, info, refuses_writes, start_nodes, stock_server, wait_following,
)  # fmt: skip
from harness import OK, eventually
from harness.disk import DiskFault, bad_disk


@pytest.fixture
def source(lab):
    primary = stock_server(lab, "redis")
    primary.replica = stock_server(lab, "redis", f"replicaof {primary.host} {primary.port}")
    eventually(lambda: info(primary.replica)["master_link_status"] == "up")
    return primary


@pytest.fixture
def tripwire(lab, fleet, source):
    with contextlib.closing(Tripwire(lab, source)) as wire:
        nodes = [node.address for node in start_nodes(fleet)]
        fleet.api.post("/groups", name="main", nodes=nodes, source={"address": wire.address, "password": PASSWORD})
        wait_following(fleet, "main")
        yield wire


def call_through_a_crash(fleet, path):
    with contextlib.suppress(OSError):
        fleet.api.post(path)
    eventually(lambda: not fleet.clusterd.running)
    fleet.clusterd.start()


def test_the_daemon_dies_at_each_step_of_a_cutover_and_of_the_way_back(fleet, source, tripwire):
    stock = [source, source.replica]
    with CheckedWriter([*stock, *fleet.nodes]) as writer:
        for words in (b"\r\nPAUSE\r\n", b"\r\n1000000\r\n"):
            tripwire.arm(words, fleet.clusterd.kill, delivers=True)
            call_through_a_crash(fleet, "/groups/main/cutover")
            eventually(lambda: fleet.group("main")["following"]["state"] == "following")
            writer.wait_for_writes([source])
            eventually(lambda: ask(source.replica, "CONFIG", "GET", "min-replicas-to-write")[1] == b"0")
            assert writer.count(fleet.nodes) == 0

        for words in (b"\r\nUNPAUSE\r\n", b"\r\nREPLICAOF\r\n"):
            eventually(lambda: "source_still_fenced" not in findings(fleet))
            tripwire.arm(words, fleet.clusterd.kill, delivers=False)
            call_through_a_crash(fleet, "/groups/main/cutover")
            eventually(lambda: fleet.group("main")["former_source"]["state"] == "following")
            writer.wait_for_writes(fleet.nodes)
            assert all(refuses_writes(server) for server in stock)

            tripwire.arm(b"\r\nONE\r\n", fleet.clusterd.kill, delivers=False)
            call_through_a_crash(fleet, "/groups/main/handback")
            writer.wait_for_writes([source])
            wait_following(fleet, "main")
    writer.assert_nothing_lost([source])


@pytest.mark.parametrize("fault", ["a replica is promoted", "the sentinels stop", "the group's nodes stop"])
def test_a_fault_during_the_pause_leaves_the_source_serving(fleet, source, tripwire, fault):
    stopped = {"a replica is promoted": [], "the sentinels stop": fleet.sentinels, "the group's nodes stop": fleet.nodes[1:]}[fault]

    def act():
        for process in stopped:
            process.freeze()
        if not stopped:
            assert ask(source.replica, "REPLICAOF", "NO", "ONE") == OK

    with CheckedWriter([source, *fleet.nodes]) as writer:
        tripwire.arm(b"\r\nPAUSE\r\n", act, delivers=True)
        status = fleet.api.request("POST", "/groups/main/cutover").status
        assert status == (503 if stopped is fleet.sentinels else 409)
        for process in stopped:
            process.thaw()
        # Sentinels that wake may yet take the last step, which had reached them.
        eventually(lambda: fleet.group("main").get("following", {}).get("state") != "cutting_over")
        serving = [source] if "source" in fleet.group("main") else fleet.nodes
        assert serving == [source] or status == 503
        writer.wait_for_writes(serving)
    writer.assert_nothing_lost([serving[0]])


def test_a_source_that_restarts_without_its_fence_is_not_overwritten(lab, fleet):
    source = lab.peer("redis", "--repl-diskless-sync-delay", 0)
    with contextlib.closing(Tripwire(lab, source)) as wire:
        fleet.api.post("/groups", name="main", nodes=[start_nodes(fleet, 1)[0].address], source={"address": wire.address})
        wire.arm(b"\r\nUNPAUSE\r\n", fleet.clusterd.kill, delivers=False)
        with contextlib.suppress(OSError):
            fleet.api.request("POST", "/groups/main/cutover")
        source.kill()
        source.start()
        assert source.call("SET", "only-here", 1) == OK
        fleet.clusterd.start()
        eventually(lambda: "former_source_writable" in findings(fleet))
        assert source.call("GET", "only-here") == b"1"
        assert "was not fenced" in fleet.api.request("POST", "/groups/main/handback").json["detail"]
        assert "former_source" not in fleet.api.delete("/groups/main/former-source")
        eventually(lambda: "former_source_writable" not in findings(fleet))


def test_a_source_is_taken_over_once_and_watched_afterwards(lab, fleet):
    source = lab.peer("redis", "--repl-diskless-sync-delay", 0)
    given = {"address": source.address, "leave_behind": True}
    for name in ("first", "second"):
        fleet.api.post("/groups", name=name, nodes=[start_nodes(fleet, 1)[0].address], source=given)
    assert fleet.api.post("/groups/first/cutover")["former_source"]["state"] == "fenced"
    assert "another cut-over has fenced" in fleet.api.request("POST", "/groups/second/cutover").json["detail"]
    assert source.call("SET", "key", 1).code == "NOREPLICAS"
    source.restart()
    assert eventually(lambda: findings(fleet).get("former_source_writable"))["group"] == "first"


def test_a_group_that_cannot_write_its_files_is_not_cut_over(lab, fleet, faulty_disk, source):
    fleet.env |= faulty_disk
    [node] = start_nodes(fleet, 1, "--appendonly", "yes")
    fleet.api.post("/groups", name="main", nodes=[node.address], source={"address": source.address, "password": PASSWORD})
    wait_following(fleet, "main")
    with bad_disk(node, DiskFault.FULL):
        assert ask(source, "SET", "key", 1) == OK
        eventually(lambda: fleet.group("main")["state"] == "degraded")
        assert "cannot write its files" in fleet.api.request("POST", "/groups/main/cutover").json["detail"]
        assert ask(source, "SET", "key", 2) == OK
