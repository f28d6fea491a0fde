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
    proxy = fleet.start_proxy("h")

    with Writer(fleet.sentinel_addresses, "g", rest=0.005) as writer, proxy.raw(timeout=60) as through_proxy:
        restart = lab.spawn("restart", [program("redoubt"), "host", "restart", "--exec", ASK], environment(fleet))
        for machine in (A, B, C):
            restart.wait_for_log(f"please restart {machine.host} at {machine.host};", timeout=90)
            marked = [(host["name"], host["primary_count"]) for host in hosts(fleet) if host["maintenance"]]
            assert marked == [(machine.host, 0)]
            processes = processes_on(fleet, machine) + ([fleet.clusterd] if machine is B else [])
            for process in processes:
                process.kill()
            assert through_proxy.call("RPUSH", "restarted", machine.host) > 0
            for process in processes:
                process.start()
        assert restart.wait(120) == 0, restart.log()
        writer.wait_for_progress()
        assert through_proxy.call("LRANGE", "restarted", 0, -1) == [machine.host.encode() for machine in (A, B, C)]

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


def test_two_runs_at_once_take_turns(lab):
    fleet = fleet_with_sentinels_on(lab, A, B, C)
    nodes = dict(zip((C.host, A.host, B.host), fleet.create_group("g", [C, A, B], down_after_ms=20_000)))
    command = [program("redoubt"), "host", "restart", "--exec", ASK]
    runs = {host: lab.spawn(f"restart-{host}", [*command, host], environment(fleet)) for host in (A.host, B.host)}

    [first] = eventually(lambda: [host for host, run in runs.items() if "please restart" in run.log()], 60)
    [second] = runs.keys() - {first}
    runs[second].wait_for_log(f"Waiting, since host {first} is in maintenance", timeout=60)
    assert "please restart" not in runs[second].log()
    for host in (first, second):
        runs[host].wait_for_log("please restart", timeout=60)
        nodes[host].kill()
        nodes[host].start()
        assert runs[host].wait(120) == 0, runs[host].log()
    assert not any(host["maintenance"] for host in hosts(fleet))


def test_a_host_left_in_maintenance_holds_the_others_up_and_is_finished_first(lab):
    fleet = fleet_with_sentinels_on(lab, A, B, C)
    env = environment(fleet)
    *_, last = fleet.create_group("g", [A, B, C], down_after_ms=20_000)
    run_cli(env, "host", "set", C.host, "--maintenance", "on")
    eventually(lambda: all(host["if_lost"]["safe"] for host in hosts(fleet)))
    refused = run_cli(env, "host", "restart", A.host, "--exec", ASK, "--timeout", 1, status=1)
    assert f"host {C.host} is in maintenance" in refused.stdout and "please restart" not in refused.stderr
    assert [host["name"] for host in hosts(fleet) if host["maintenance"]] == [C.host]

    rerun = lab.spawn("rerun", [program("redoubt"), "host", "restart", B.host, C.host, "--exec", ASK], env)
    rerun.wait_for_log(f"please restart {C.host} at", timeout=60)
    assert f"Host {C.host} is in maintenance already. Its restart will end that." in rerun.log()
    last.kill()
    last.start()
    rerun.wait_for_log(f"please restart {B.host} at", timeout=60)
    assert [host["name"] for host in hosts(fleet) if host["maintenance"]] == [B.host]
