"""Each log is filtered by group, kind, actor and time, in the API and on the command line."""

import json

import pytest

from e2e.api.contract import CheckedApi
from e2e.cli.support import environment, run_cli
from e2e.history.support import LOGS


@pytest.fixture(scope="module")
def fleet(module_lab):
    """`deployer` has switched `gone` over and changed a node of `kept`. Then `admin` deleted `gone`."""
    fleet = module_lab.fleet(sentinels=1)
    fleet.api = CheckedApi(fleet)
    (node,) = fleet.create_group("kept", 1)
    fleet.create_group("gone", 2, down_after_ms=20_000)
    deployer = CheckedApi(fleet, fleet.api.post("/tokens", name="deployer", role="operator")["token"])
    deployer.wait_job(deployer.post("/groups/gone/switchover"))
    deployer.patch(f"/nodes/{node.address}", priority=7)
    fleet.api.delete("/groups/gone")
    return fleet


def column(fleet, path, field):
    return [item[field] for item in fleet.api.get(path)["items"]]


def test_events_say_who_changed_what_from_what_to_what(fleet):
    configured, switched = fleet.api.get("/events?actor=deployer")["items"]
    assert configured["changes"] == [{"field": "priority", "from": "100", "to": "7"}]
    (failover,) = fleet.api.get("/failovers?actor=deployer")["items"]
    assert switched["changes"] == [{"field": "primary", "from": failover["old_primary"], "to": failover["new_primary"]}]


def test_a_deleted_group_keeps_its_history(fleet):
    kinds = column(fleet, "/events?group=gone", "type")
    assert (kinds[0], kinds[-1]) == ("group_deleted", "group_created") and "node_configured" not in kinds
    assert column(fleet, "/audit?group=gone", "method") == ["DELETE", "POST", "POST"]
    assert column(fleet, "/audit?group=kept", "method") == ["PATCH", "POST"]
    for log in ("failovers", "jobs"):
        assert column(fleet, f"/{log}?group=gone", "kind") == ["switchover"]
        assert column(fleet, f"/{log}?group=kept", "kind") == []


def test_filters_combine(fleet):
    assert column(fleet, "/events?kind=group_created", "group") == ["gone", "kept"]
    assert column(fleet, "/events?kind=group_created&actor=deployer", "group") == []
    assert column(fleet, "/audit?kind=createGroup&group=kept", "actor") == ["admin"]
    assert column(fleet, "/jobs?kind=switchover&actor=deployer", "group") == ["gone"]
    assert column(fleet, "/jobs?kind=drain", "id") == column(fleet, "/failovers?kind=forced", "id") == []
    later, earlier = column(fleet, "/events?kind=group_created", "at")
    assert column(fleet, f"/events?kind=group_created&since={later}", "group") == ["gone"]
    assert column(fleet, f"/events?kind=group_created&until={earlier}", "group") == ["kept"]


@pytest.mark.parametrize("log", LOGS)
def test_a_bad_filter_is_refused_by_name(fleet, log):
    for query, field in [("kind=nonsense", "kind"), ("since=noon", "since"), ("since=2&until=1", "until"), ("cursor=x", "cursor")]:
        assert fleet.api.refused("GET", f"/{log}?{query}") == (422, field)


@pytest.mark.parametrize("command, kind", [("events", "switchover"), ("failovers", "switchover"), ("job list", "switchover"), ("audit", "switchOver")])
def test_the_command_line_has_the_same_filters(fleet, command, kind):
    def listed(*flags):
        return json.loads(run_cli(environment(fleet), *command.split(), "--json", *flags).stdout)

    assert len(listed("--group", "gone", "--kind", kind, "--actor", "deployer", "--since", "1h")) == 1
    assert listed("--since", "2001-02-03 04:05") == listed() != []
    assert listed("--until", "2001-02-03") == listed("--until", "1d") == listed("--actor", "nobody") == []
    for time in ("yesterday", "2026-02-30", "5"):
        assert "--since takes" in run_cli(environment(fleet), *command.split(), "--since", time, status=2).stderr
