from e2e.cli.support import environment, run_cli
from e2e.zones.support import A, B, C, fleet_with_sentinels_on, processes_on
from harness import eventually, program
from harness.writer import Writer

ASK = 'echo "please restart $REDOUBT_HOST at $REDOUBT_HOST_ADDRESS;"'


def hosts(fleet):
    return fleet.api.get("/hosts")["items"]


def test_every_host_restarts_in_turn_with_nothing_lost_and_the_primaries_end_even(lab):
    fleet = fleet_with_sentinels_on(lab, A, B, C)
    for name, machines in {"g": [A, B, C], "h": [B, C, A], "i": [C, A, B]}.items():
        fleet.create_group(name, machines, down_after_ms=20_000)
    runs = {node.info()["run_id"] for node in fleet.nodes}

    with Writer(fleet.sentinel_addresses, "g", rest=0.005) as writer:
        restart = lab.spawn("restart", [program("redoubt"), "host", "restart", "--exec", ASK], environment(fleet))
        for machine in (A, B, C):
            restart.wait_for_log(f"please restart {machine.host} at {machine.host};", timeout=90)
            marked = [(host["name"], host["primary_count"]) for host in hosts(fleet) if host["maintenance"]]
            assert marked == [(machine.host, 0)]
            processes = processes_on(fleet, machine) + ([fleet.clusterd] if machine is B else [])
            for process in processes:
                process.kill()
            for process in processes:
                process.start()
        assert restart.wait(120) == 0, restart.log()
        writer.wait_for_progress()

    assert writer.lost_on(fleet.primary("g")) == []
    assert not runs & {node.info()["run_id"] for node in fleet.nodes}
    assert [(host["primary_count"], host["maintenance"]) for host in hosts(fleet)] == [(1, False)] * 3
    assert {each["kind"] for each in fleet.api.get("/failovers")["items"]} == {"switchover"}


def test_a_restart_waits_until_it_is_safe_and_stops_at_a_failed_command(lab):
    fleet = fleet_with_sentinels_on(lab, A, B, C)
    env = environment(fleet)
    *_, last = fleet.create_group("g", [A, B, C], down_after_ms=20_000)
    assert "no host named 'db9'" in run_cli(env, "host", "restart", B.host, "db9", "--exec", ASK, status=1).stderr
    last.kill()
    eventually(lambda: not fleet.api.get(f"/hosts/{B.host}")["if_lost"]["safe"])
    assert "must wait" in run_cli(env, "host", "restart", B.host, "--dry-run").stdout
    refused = run_cli(env, "host", "restart", B.host, "--exec", ASK, "--timeout", 1, status=1)
    assert "1 group would stop taking writes" in refused.stdout and "please restart" not in refused.stderr
    assert not any(host["maintenance"] for host in hosts(fleet))

    last.start()
    failed = run_cli(env, "host", "restart", B.host, A.host, "--exec", "false", status=1)
    assert f"the command failed for host {B.host}. No other host was restarted" in failed.stderr
    assert [host["name"] for host in hosts(fleet) if host["maintenance"]] == [B.host]
