"""What the console, the API and the CLI read in a fleet of 300 groups of simulated nodes, one of which is down."""

import json
import resource

import pytest

from bench.fleets import create_simulated_groups, simulate_nodes
from e2e.api.contract import CheckedApi
from e2e.cli.support import environment, run_cli
from harness import PONG, eventually, run_browser

pytestmark = pytest.mark.timeout(600)

GROUPS = 300
DOWN = 17


def simulated_fleet(lab, groups):
    fleet = lab.fleet(sentinels=1)
    ports = [lab.port() for _ in range(3 * groups)]
    lost = ports[DOWN::groups]
    doomed = simulate_nodes(fleet, lost)
    simulate_nodes(fleet, [port for port in ports if port not in lost])
    create_simulated_groups(fleet, ports, down_after_ms=30_000)
    api = fleet.api = CheckedApi(fleet)
    eventually(lambda: all(each["used_memory"] for each in api.get("/summary/groups?limit=1000")["items"]), 120)
    api.patch(f"/groups/group-{DOWN}", down_after_ms=500)
    doomed.kill()
    eventually(lambda: api.get("/summary")["nodes_up"] == 3 * (groups - 1), 120)
    eventually(lambda: api.get(f"/groups/group-{DOWN}")["state"] == "down")
    # The finding is reworded once the sentinel has said why it cannot fail over.
    eventually(lambda: "will promote" not in api.get(f"/health?group=group-{DOWN}")["findings"][0]["detail"])
    return fleet


@pytest.fixture(scope="module")
def large(module_lab):
    return simulated_fleet(module_lab, GROUPS)


def names(page):
    return [group["name"] for group in page["items"]]


def test_a_sentinel_whose_links_take_most_of_its_descriptors_still_serves_clients(large):
    sentinel = large.sentinels[0]
    usual = resource.prlimit(sentinel.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(sentinel.pid, resource.RLIMIT_NOFILE, (4 * GROUPS, usual[1]))
    try:
        with sentinel.raw() as client:
            assert client.call("PING") == PONG
    finally:
        resource.prlimit(sentinel.pid, resource.RLIMIT_NOFILE, usual)


def test_the_summary_adds_up_the_whole_fleet(large):
    summary, groups = large.api.get("/summary"), large.api.get("/groups?limit=1000")["items"]
    assert (summary["groups"], summary["healthy_groups"], summary["nodes"]) == (GROUPS, GROUPS - 1, 3 * GROUPS)
    primaries = [node for group in groups for node in group["nodes"] if node["role"] == "primary"]
    assert summary["used_memory"] == sum(node["used_memory"] for node in primaries) > 0
    severities = [finding["severity"] for finding in large.api.get("/health")["findings"]]
    assert (summary["health"]["critical"], summary["health"]["warning"]) == (1, severities.count("warning"))


def test_pages_of_groups_come_worst_first_and_miss_none(large):
    seen, cursor = [], ""
    while cursor is not None:
        page = large.api.get("/summary/groups?order=worst&limit=70" + (cursor and f"&cursor={cursor}"))
        assert page["total"] == GROUPS
        seen += names(page)
        cursor = page["next_cursor"]
    assert seen == [f"group-{DOWN}", *(f"group-{index}" for index in range(GROUPS) if index != DOWN)]
    assert names(large.api.get("/groups?limit=3")) == ["group-0", "group-1", "group-10"]


def test_groups_can_be_filtered(large):
    api = large.api
    node = api.get("/groups/group-42")["nodes"][1]
    for query in ("name=group-42", f"node={node['id']}", f"node={node['address']}", f"search={node['address']}"):
        assert names(api.get(f"/groups?{query}")) == ["group-42"], query
    for query in ("name=group-", "node=nobody", "cluster=none", "standalone=false"):
        assert api.get(f"/groups?{query}") == {"items": [], "next_cursor": None, "total": 0}, query
    assert api.get("/groups?search=OUP-29&limit=1")["total"] == 11
    assert names(api.get("/groups?healthy=false")) == [f"group-{DOWN}"]
    assert api.refused("GET", "/groups?order=best") == (422, "order")


def test_findings_can_be_limited_and_keep_their_total(large):
    everything, first = large.api.get("/health"), large.api.get("/health?limit=2")
    assert first == everything | {"findings": everything["findings"][:2]}
    assert first["total"] == len(everything["findings"]) >= GROUPS
    of_one = large.api.get("/health?group=group-3")
    assert [(each["group"], each["code"]) for each in of_one["findings"]] == [("group-3", "single_host")]
    assert (of_one["total"], of_one["status"]) == (1, "critical")


def test_a_shared_diagnosis_is_never_older_than_a_change(large):
    for maintenance in (True, False) * 5:
        large.api.get("/summary")
        large.api.patch("/groups/group-5", maintenance=maintenance)
        codes = [each["code"] for each in large.api.get("/health?group=group-5")["findings"]]
        assert ("group_maintenance" in codes) == maintenance


def test_a_group_that_is_looked_at_is_sampled_more_often_than_the_rest(large):
    def samples(group, since=0):
        return large.api.get(f"/groups/{group}/samples?since={since}")["samples"]

    began = eventually(lambda: samples("group-1"))[-1]["at"]
    eventually(lambda: len(samples("group-1", began)) >= 9, 120)
    assert len(samples("group-2", began)) <= 6


def test_status_and_doctor_fit_a_screen_or_two(large):
    env = environment(large)
    status = run_cli(env, "status", status=5).stdout.splitlines()
    assert len(status) < 40 and f"{GROUPS - 1} of {GROUPS} groups are healthy" in status[2]
    assert status[4].split()[:2] == [f"group-{DOWN}", "down"]
    assert len(json.loads(run_cli(env, "status", "--json", status=5).stdout)["groups"]) == GROUPS
    assert len(run_cli(env, "group", "list").stdout.splitlines()) == GROUPS + 1

    doctor = run_cli(env, "doctor", status=5).stdout
    assert doctor.count("All nodes of group") == 10 and f"{GROUPS - 11} more of the kind single_host" in doctor
    assert run_cli(env, "doctor", "--all", status=5).stdout.count("All nodes of group") == GROUPS - 1


def test_a_refresh_of_the_console_costs_the_same_with_ten_times_the_groups(large, lab):
    few = run_browser("refresh-cost.js", simulated_fleet(lab, GROUPS // 10))
    many = run_browser("refresh-cost.js", large)
    for page, cost in many.items():
        assert cost.keys() == few[page].keys(), page
        assert sum(cost.values()) < 1.25 * sum(few[page].values()), (page, cost, few[page])


def test_the_console_pages_and_searches_a_large_fleet(large):
    run_browser("large-fleet.js", large, down=f"group-{DOWN}")
