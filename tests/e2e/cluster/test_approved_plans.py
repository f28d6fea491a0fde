"""The plan that a dry run showed is the plan that runs, or the call is refused."""

import os
import pty
import re
import subprocess

import pytest

from e2e.cli.support import environment, run_cli
from e2e.cluster.support import Shop, fill
from harness import RestClient, eventually, program, run_browser
from harness.cluster import tag_in


@pytest.fixture
def shop(lab):
    """Evening out its memory moves slots 2 and 3."""
    shop = Shop(lab.fleet(sentinels=1), nodes=1, down_after_ms=30000)
    for slot in range(4):
        fill(shop.nodes[0], [tag_in(slot)], size=100_000)
    return shop


def change_the_figures(shop):
    for slot in range(10, 20):
        fill(shop.nodes[0], [tag_in(slot)], size=100_000)


def routes(plan_or_job):
    return [(move["slots"], move["from"], move["to"]) for move in plan_or_job["moves"]]


def test_another_daemon_runs_the_plan_that_was_shown_before_some_writes(shop):
    path = f"{shop.path}/rebalance"
    plan = shop.api.post(path, by="memory", dry_run=True)
    change_the_figures(shop)
    assert routes(shop.api.post(path, by="memory", dry_run=True)) != routes(plan) == [("2-3", "a", "b")]
    other_api = RestClient(shop.fleet.start_clusterd().address, shop.fleet.token)
    eventually(lambda: other_api.get(shop.path))
    assert other_api.post(path, by="memory", plan=plan["id"], dry_run=True)["id"] == plan["id"]
    assert routes(other_api.wait_job(other_api.post(path, by="memory", plan=plan["id"]))) == routes(plan)


def test_a_plan_is_outdated_once_slots_have_moved(shop):
    drain = shop.api.delete(f"{shop.path}/groups/a?dry_run=true")["id"]
    migration = shop.start_move("0-9", "b", dry_run=True)["id"]
    shop.move(5, "b")
    for reply in (
        shop.api.request("DELETE", f"{shop.path}/groups/a?plan={drain}"),
        shop.api.request("POST", f"{shop.path}/migrations", {"slots": "0-9", "to": "b", "plan": migration}),
    ):
        assert reply.status == 409 and "outdated" in reply.json["detail"]
    assert shop.owner(0) == "a"


def test_an_id_is_good_only_for_its_own_request(shop):
    plan = shop.start_move("0-9", "b", dry_run=True)["id"]
    for slots, given in [("0-8", plan), ("0-9", plan[:-1]), ("0-9", "nonsense")]:
        reply = shop.api.request("POST", f"{shop.path}/migrations", {"slots": slots, "to": "b", "plan": given})
        assert (reply.status, reply.json["field"]) == (422, "plan")


def test_an_approved_plan_still_may_not_overfill_its_target(shop):
    plan = shop.start_move("0-9", "b", dry_run=True)["id"]
    shop.nodes[1].call("CONFIG", "SET", "maxmemory", 100_000)
    reply = shop.api.request("POST", f"{shop.path}/migrations", {"slots": "0-9", "to": "b", "plan": plan})
    assert reply.status == 409 and "overfilled" in reply.json["detail"]


def test_the_command_line_runs_the_plan_that_it_asked_about(shop):
    keyboard, terminal = pty.openpty()
    command = [program("redoubt"), "cluster", "rebalance", "shop", "--by", "memory"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment(shop.fleet), stdin=terminal, **pipes) as cli:
        try:
            assert cli.stderr.read(9) == b"Go ahead?"
            change_the_figures(shop)
        finally:
            os.write(keyboard, b"yes\n")
        assert b" 2-3\n" in cli.communicate(timeout=60)[0] and cli.returncode == 0
    os.close(keyboard)
    os.close(terminal)
    assert routes(shop.api.get("/jobs")["items"][0]) == [("2-3", "a", "b")]


def test_the_command_line_takes_the_id_that_its_dry_run_gave(shop):
    env, remove = environment(shop.fleet), ["cluster", "remove", "shop", "a"]

    def planned():
        return re.search(r"--plan \S+", run_cli(env, *remove, "--dry-run").stdout)[0].split()

    old = planned()
    shop.move(5, "b")
    assert "outdated" in run_cli(env, *remove, *old, status=1).stderr
    assert "(succeeded)" in run_cli(env, *remove, *planned()).stdout


@pytest.mark.timeout(600)
def test_the_console_runs_the_plan_that_it_shows(shop):
    shop.nodes[1].call("CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", 8_000_000)
    fill(shop.nodes[1], [tag_in(slot) for slot in range(9000, 9100)], size=100_000)
    run_browser("plan.js", shop.fleet)
