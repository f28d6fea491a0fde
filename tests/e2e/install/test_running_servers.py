"""A stand-alone primary and its replica become a group, by the steps of docs/setting-up-by-hand.md."""

from e2e.cli.support import environment, run_cli
from e2e.recovery.support import set_aside
from harness import OK


def test_a_primary_and_its_replica_are_adopted_while_they_run(lab, fleet):
    env = environment(fleet)
    primary = lab.node(env=fleet.env)
    assert primary.call("SET", "before", "1") == OK
    replica = lab.node("--replicaof", primary.host, primary.port, env=fleet.env)
    fleet.nodes += [primary, replica]
    replica.wait_for_link()

    run_cli(env, "group", "create", "main", primary.address)
    assert primary.call("SET", "between", "2") == OK
    replica.wait_for_link()
    run_cli(env, "node", "add", "main", replica.address, "--force", "--yes")
    fleet.wait_in_sync("main")
    run_cli(env, "group", "switchover", "main")
    assert fleet.wait_new_primary("main", primary).call("MGET", "before", "between") == [b"1", b"2"]
    assert set_aside(replica) == []
