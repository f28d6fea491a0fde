"""`redoubt ready`, as an orchestrator's only knowledge of a fleet."""

import json
import subprocess

from e2e.cli.support import run_cli
from harness import OK, eventually, program
from harness.writer import Writer

AOF = ("--appendonly", "yes")


def is_ready(server):
    return subprocess.run([program("redoubt"), "ready", server.address], env={}, capture_output=True, timeout=60).returncode == 0


def reason(server):
    return json.loads(run_cli({}, "ready", server.address, "--json", status=5).stdout)["reason"]


def test_a_rolling_restart_that_waits_only_for_the_probe_loses_nothing(fleet):
    nodes = [*fleet.create_group("g", 3, AOF, down_after_ms=10_000), fleet.start_node(*AOF)]
    everything = fleet.sentinels + nodes
    eventually(lambda: all(map(is_ready, everything)))
    with Writer(fleet.sentinel_addresses, "g", timeout=5, rest=0.002) as writer:
        for server in fleet.sentinels[::-1] + nodes[::-1]:
            assert server.stop() == 0
            # Writes go on without it, so those before it had really caught up.
            writer.wait_for_progress(10)
            server.spawn()
            eventually(lambda: is_ready(server))
    assert fleet.primary("g") is not nodes[0] and writer.lost_on(fleet.primary("g")) == []
    assert fleet.api.get("/events?kind=failover")["items"] == []


def test_nothing_is_ready_while_another_loss_would_stop_writes_and_a_cold_start_gets_there(fleet):
    primary, replica, other = fleet.create_group("g", 3, AOF, down_after_ms=10_000)
    primary.call("SET", "k", "v")
    other.stop()
    run_cli({}, "ready", other.address, status=3)
    fleet.sentinels[2].stop()
    for server in primary, replica, *fleet.sentinels[:2]:
        eventually(lambda: "none" in reason(server))
    assert primary.call("SET", "k", "served") == OK

    for server in replica, primary, *fleet.sentinels[:2]:
        server.stop()
    primary.start()
    eventually(lambda: reason(primary) == "it is waiting for its role in group g")
    fleet.sentinels[0].start()
    assert "majority" in reason(fleet.sentinels[0])
    for server in replica, other, *fleet.sentinels[1:]:
        server.spawn()
    eventually(lambda: all(map(is_ready, [primary, replica, other, *fleet.sentinels])))
    assert other.call("GET", "k") == b"served"


def test_the_probe_logs_in(lab):
    node, file = lab.node("--requirepass", "two words"), lab.dir / "login.conf"
    assert "NOAUTH" in run_cli({}, "ready", node.address, status=4).stderr
    run_cli({"REDOUBT_NODE_PASSWORD": "wrong"}, "ready", node.address, status=4)
    run_cli({"REDOUBT_NODE_PASSWORD": "two words"}, "ready", node.address)
    file.write_bytes(b'\xef\xbb\xbfRequirePass "two words"\r\n')
    assert run_cli({}, "ready", node.address, "--login", file).stdout == "Ready.\n"
    file.write_text("port 1\n")
    assert "has no requirepass" in run_cli({}, "ready", node.address, "--login", file, status=2).stderr
