"""Directories that are empty, shared or copied."""

import shutil

import pytest

from e2e.sentinel.support import start_sentinel, start_sentinels, voters_of, wait_for_majority, write_config
from harness import OK, PONG, eventually


def failure_of(process):
    process.spawn()
    assert process.wait() == 1
    return process.log()


def test_an_empty_directory_founds_no_fleet_unless_it_is_told_its_peers(lab):
    config = write_config(lab, f"sentinel monitor g 127.0.0.1 {lab.port()} 1")
    sentinel = start_sentinel(lab, config=config, env={"REDOUBT_FLEET_SECRET": ""}, alone=False, start=False)
    for _ in range(2):
        assert "--peers" in failure_of(sentinel)
    sentinel.command += ["--peers", sentinel.address]
    sentinel.start()
    wait_for_majority([sentinel])
    del sentinel.command[-2:]
    sentinel.restart()
    wait_for_majority([sentinel])


def test_a_copy_of_a_voters_directory_stops_and_the_original_goes_on(lab):
    sentinels = start_sentinels(lab)
    copy = start_sentinel(lab, "--peers", ",".join(each.address for each in sentinels), start=False)
    shutil.copy(sentinels[0].dir / "sentinel.state", copy.dir)
    assert "is a copy" in failure_of(copy)
    wait_for_majority(sentinels)
    eventually(lambda: [voter["state"] for voter in voters_of(sentinels[1])] == ["up"] * 3)


def test_copies_of_a_lone_sentinels_directory_do_not_each_lead(lab):
    original = start_sentinel(lab)
    wait_for_majority([original])
    original.kill()
    ports = [lab.port(), lab.port()]
    peers = ",".join(f"127.0.0.1:{port}" for port in ports)
    copies = [start_sentinel(lab, "--peers", peers, port=port, start=False) for port in ports]
    for copy in copies:
        shutil.copy(original.dir / "sentinel.state", copy.dir)
        copy.spawn()
    for copy in copies:
        assert copy.wait() == 1 and "is a copy" in copy.log()


def test_a_managed_node_has_its_directory_to_itself(lab):
    fleet = lab.fleet(sentinels=1)
    (member,) = fleet.create_group("g", 1)
    for flags in [("--managed", "yes"), ()]:
        second = lab.node("--dir", member.dir, *flags, env=fleet.env, start=False)
        assert "another node is using the directory" in failure_of(second)
    assert member.call("SET", "k", "v") == OK


@pytest.mark.parametrize(
    "writing, renamed",
    [(("--save", "60 1"), ("--dbfilename", "other.rdb")), (("--appendonly", "yes"), ("--appendfilename", "other.aof"))],
)
def test_other_nodes_share_a_directory_unless_they_write_the_same_file(lab, writing, renamed):
    first = lab.node(*writing)
    assert "another node is using the directory" in failure_of(lab.node("--dir", first.dir, *writing, start=False))
    assert lab.node("--dir", first.dir, *writing, *renamed).call("PING") == PONG
    assert lab.node("--dir", first.dir).call("PING") == PONG


def test_a_node_restarts_at_once_while_its_forked_child_lives_on(lab):
    node = lab.node("--save", "60 1")
    node.call("EVAL", "for i = 1, 100000 do redis.call('SET', i, i) end", 0)
    node.call("BGSAVE")
    node.signal(9)
    node.wait()
    node.start()


def test_a_copy_of_a_nodes_directory_is_named_as_one(lab):
    fleet = lab.fleet(sentinels=1)
    primary, replica = fleet.create_group("g", 2)
    spare = lab.node(env=fleet.env, start=False)
    replica.kill()
    for node in (spare, replica):
        shutil.copy(primary.dir / "redoubt-node.json", node.dir)
        node.start()
    assert "a copy of it" in fleet.api.request("POST", "/groups/g/nodes", {"address": spare.address}).json["detail"]
    eventually(lambda: "directory_copied" in [each["code"] for each in fleet.api.get("/health")["findings"]])
    assert replica.call("GET", "k").code == "MASTERDOWN"
