import json

from e2e.cli.support import environment, run_cli
from e2e.zones.support import A, B, C, findings, fleet_with_sentinels_on, kill_host, processes_on
from harness import eventually


def metrics(fleet):
    return fleet.api.request("GET", "/metrics", base="").body.decode()


def test_a_host_is_listed_marked_and_named_once_when_it_is_down(lab):
    fleet = fleet_with_sentinels_on(lab, A, B, C)
    api, env, path = fleet.api, environment(fleet), f"/hosts/{A.host}"
    led = fleet.create_group("led", [A, B, C], ["--maxmemory", "64mb"], down_after_ms=20_000)
    fleet.create_group("follows", [B, A, C], ["--maxmemory", "32mb"], down_after_ms=20_000)
    eventually(lambda: [host["state"] for host in api.get("/hosts")["items"]] == ["up"] * 3)
    eventually(lambda: api.get(path)["promised_memory"] == 96 << 20 and api.get(path)["if_lost"]["safe"])
    host = json.loads(run_cli(env, "host", "show", A.host, "--json").stdout)
    assert (host["zone"], host["node_count"], host["primary_count"]) == (None, 2, 1)
    assert [sentinel["votes"] for sentinel in host["sentinels"]] == [True]
    assert api.get(f"/nodes/{led[1].address}")["host"] == B.host
    assert [each["host"] for each in api.get("/sentinels")["items"]] == [A.host, B.host, C.host]
    assert led[0].address in run_cli(env, "host", "show", A.host).stdout
    assert api.get("/hosts?limit=1")["total"] == 3 and api.get("/hosts?search=nowhere")["items"] == []

    assert "There is no host named 'db9'" in run_cli(env, "host", "set", "db9", "--maintenance", "on", status=1).stderr
    assert "`redoubt host drain " in run_cli(env, "host", "set", A.host, "--drained", "on", status=1).stderr
    run_cli(env, "host", "set", A.host, "--maintenance", "on", "--dry-run")
    assert not api.get(path)["maintenance"]
    assert "maintenance" in run_cli(env, "host", "set", A.host, "--maintenance", "on").stdout
    assert [each["code"] for each in findings(fleet, "warning")] == ["host_maintenance"]
    assert not api.patch(path, maintenance=False)["maintenance"]

    kill_host(fleet, A)
    fleet.wait_new_primary("led", led[0])

    def is_named_once():
        warnings = findings(fleet, "warning")
        assert len(warnings) == 2, warnings
        down, quorum = warnings
        assert (down["code"], down["host"], quorum["code"]) == ("host_down", A.host, "quorum_at_risk")
        return "The sentinels failed over group led. One more failure would stop groups follows and led." in down["detail"]

    eventually(is_named_once)
    assert "host_down" in [each["code"] for each in api.get("/health?group=follows")["findings"]]
    assert [each["name"] for each in api.get("/hosts?state=down")["items"]] == [A.host]
    assert f'redoubt_host_up{{host="{A.host}",zone=""}} 0' in metrics(fleet)
    assert not api.get(f"/hosts/{B.host}")["if_lost"]["safe"]

    for process in processes_on(fleet, A):
        process.start()
    eventually(lambda: api.get(path)["state"] == "up" and api.get(f"/hosts/{B.host}")["if_lost"]["safe"])
