"""Spares are placed, dead members replaced, hosts drained and primaries evened out."""

from collections import Counter

import pytest

from e2e.api.contract import CheckedApi
from e2e.cli.support import environment, run_cli
from harness import OK, eventually
from harness.writer import Writer

# A busy machine must not move a primary, or fail a step, by itself.
PATIENT = {"down_after_ms": 10_000}


@pytest.fixture
def fleet(lab):
    fleet = lab.fleet(clusterd_flags=["--replace-sentinel-after", 1000])
    fleet.api = CheckedApi(fleet)
    return fleet


def spare_states(fleet):
    return {spare["address"]: spare["state"] for spare in fleet.api.get("/spares")["items"]}


def start_hosts(fleet, nodes, **zones):
    """Returns each host's nodes, once all are ready spares."""
    hosts = {host: [fleet.start_spare(host=host, zone=zone) for _ in range(nodes)] for host, zone in zones.items()}
    addresses = [node.address for each in hosts.values() for node in each]
    eventually(lambda: all(spare_states(fleet).get(address) == "ready" for address in addresses))
    return hosts


def host_of(fleet, address):
    command = [str(word) for word in fleet.node_at(address).command]
    return command[command.index("--host-name") + 1]


def hosts_of(fleet, group):
    return sorted(host_of(fleet, node["address"]) for node in fleet.group(group)["nodes"])


def primaries(fleet):
    return Counter(host_of(fleet, group["primary"]) for group in fleet.api.get("/groups")["items"])


def finding(fleet, code):
    return next((each for each in fleet.api.get("/health")["findings"] if each["code"] == code), None)


def create_on(fleet, name, nodes, **settings):
    fleet.api.post("/groups", name=name, nodes=[node.address for node in nodes], **settings)
    eventually(lambda: fleet.group(name)["state"] == "healthy")


def redoubt(fleet, *words):
    return run_cli(environment(fleet), *words).stdout


def test_groups_shards_and_nodes_are_made_of_spares(fleet):
    start_hosts(fleet, 3, a1="a", a2="a", b1="b", c1="c")
    plan = redoubt(fleet, "cluster", "create", "shop", "--shards", 2, "--dry-run")
    assert "The group has no other node in zone c." in plan and "its 2 groups share the slots evenly" in plan
    assert fleet.api.get("/groups")["items"] == []

    redoubt(fleet, "cluster", "create", "shop", "--shards", 2, "--down-after-ms", 10_000, "--set", "maxmemory=50mb")
    assert fleet.api.get("/clusters/shop")["groups"] == ["shop-1", "shop-2"]
    assert [hosts_of(fleet, name)[1:] for name in ("shop-1", "shop-2")] == [["b1", "c1"]] * 2

    redoubt(fleet, "cluster", "add", "shop")
    assert hosts_of(fleet, "shop-3")[1:] == ["b1", "c1"] and fleet.group("shop-3")["down_after_ms"] == 10_000
    assert fleet.primary("shop-3").client().config_get("maxmemory") == {"maxmemory": str(50 * 2**20)}
    assert set(primaries(fleet).values()) == {1}

    refusal = fleet.api.request("POST", "/groups", {"name": "orders", "size": 3})
    assert refusal.status == 409 and "3 ready, on 2 hosts, so it lacks 1" in refusal.json["detail"]
    redoubt(fleet, "group", "create", "orders", "--size", 1)
    redoubt(fleet, "node", "add", "orders")
    assert hosts_of(fleet, "orders") == ["a1", "a2"]
    refusal = fleet.api.request("POST", "/groups/orders/nodes", {})
    assert refusal.status == 409 and "1 spare on a host that the group already uses" in refusal.json["detail"]

    assert fleet.api.refused("POST", "/groups", {"name": "g"}) == (422, "nodes")
    assert fleet.api.refused("POST", "/clusters", {"name": "c", "groups": ["orders"], "size": 2}) == (422, "size")
    assert fleet.api.refused("POST", "/groups", {"name": "g", "size": 1, "quorum": 9}) == (422, "quorum")


@pytest.mark.parametrize("durability", ["sync", "async"])
def test_a_dead_node_is_replaced_and_returns_as_a_spare(fleet, durability):
    (primary,), (replica,), (dead,), (spare,), _ = start_hosts(fleet, 1, a1="a", b1="b", c1="c", c2="c", a2="a").values()
    create_on(fleet, "g", [primary, replica, dead], durability=durability, replace_after_ms=500, **PATIENT)
    primary.call("SET", "kept", "yes")
    eventually(lambda: dead.client().get("kept"))
    dead.call("SAVE")
    dead.kill()
    eventually(lambda: hosts_of(fleet, "g") == ["a1", "b1", "c2"])
    assert spare.client().get("kept") == "yes"
    (job,) = eventually(lambda: [each for each in fleet.api.get("/jobs?kind=repair")["items"] if each["finished_at"]])
    assert (job["state"], job["summary"]) == ("succeeded", f"Replace {dead.address} with {spare.address} in group g")
    assert "has been down for" in redoubt(fleet, "job", "show", job["id"])

    dead.restart()
    eventually(lambda: spare_states(fleet).get(dead.address) == "ready")
    fleet.clusterd.wait_for_log(f"The spare {dead.address} has discarded its old copy")


def test_the_data_of_a_deleted_group_stays_until_it_is_discarded(fleet):
    (node,) = start_hosts(fleet, 1, a1="a")["a1"]
    fleet.api.post("/groups", name="g", size=1, **PATIENT)
    node.call("SET", "k", "v")
    fleet.api.delete("/groups/g")
    assert node.address in eventually(lambda: finding(fleet, "spare_holds_data"))["summary"]
    assert "holds_data" in redoubt(fleet, "spare", "list")
    assert "1 holding data" in fleet.api.request("POST", "/groups", {"name": "g", "size": 1}).json["detail"]
    redoubt(fleet, "spare", "discard", node.address, "--yes")
    eventually(lambda: spare_states(fleet) == {node.address: "ready"})
    fleet.api.post("/groups", name="g", size=1)
    assert node.call("DBSIZE") == 0


def test_repair_stops_to_ask_when_much_of_the_fleet_is_down(fleet):
    hosts = start_hosts(fleet, 2, h1=None, h2=None, h3=None)
    create_on(fleet, "g1", [hosts["h1"][0], hosts["h2"][0]], replace_after_ms=500, **PATIENT)
    create_on(fleet, "g2", [hosts["h1"][1], hosts["h3"][0]], replace_after_ms=500, **PATIENT)
    for node in hosts["h2"] + hosts["h3"]:
        node.kill()
    assert "2 of the 3 hosts" in eventually(lambda: finding(fleet, "repair_stopped"))["detail"]
    assert len(fleet.api.post("/repair", dry_run=True)["unmet"]) == 2

    start_hosts(fleet, 2, h4=None)
    assert "2. Replace" in redoubt(fleet, "repair")
    assert hosts_of(fleet, "g1") == hosts_of(fleet, "g2") == ["h1", "h4"]
    eventually(lambda: not finding(fleet, "repair_stopped"))


def test_a_spare_that_cannot_hold_the_data_fails_its_step(fleet):
    (primary,), (dead,) = start_hosts(fleet, 1, h1=None, h2=None).values()
    create_on(fleet, "g", [primary, dead], replace_after_ms=500, **PATIENT)
    dead.kill()
    assert "no spare is ready" in eventually(lambda: finding(fleet, "repair_lacks_spare"))["detail"]
    fleet.start_spare("--databases", 1, host="h3")
    job = fleet.api.wait_job(eventually(lambda: fleet.api.get("/jobs")["items"])[-1], "failed")
    assert "cannot hold the group's data" in job["steps"][0]["error"]
    assert hosts_of(fleet, "g") == ["h1", "h2"]
    fleet.start_spare(host="h4")
    eventually(lambda: hosts_of(fleet, "g") == ["h1", "h4"])


def test_a_drain_loses_no_write_and_ends_once_there_are_spares(fleet):
    hosts = start_hosts(fleet, 2, h1=None, h2=None)
    create_on(fleet, "pair", [hosts["h1"][0], hosts["h2"][0]], **PATIENT)
    create_on(fleet, "lone", [hosts["h1"][1]], **PATIENT)
    fleet.start_clusterd()
    assert fleet.api.request("POST", "/hosts/nowhere/drain").status == 404
    plan = fleet.api.post("/hosts/h1/drain", dry_run=True)
    assert [(step["group"], step["kind"]) for step in plan["steps"]] == [("lone", "replace_node"), ("pair", "switchover")]

    with Writer(fleet.sentinel_addresses, "lone", rest=0.002) as writer:
        job = fleet.api.wait_job(fleet.api.post("/hosts/h1/drain"), "failed")
        writer.wait_for_progress()
    assert writer.lost_on(fleet.primary("lone")) == []
    assert "of group pair cannot leave host h1" in job["error"] and primaries(fleet) == {"h2": 2}
    eventually(lambda: finding(fleet, "drain_unfinished"))

    fleet.start_spare(host="h3")
    eventually(lambda: hosts_of(fleet, "pair") == ["h2", "h3"] and not finding(fleet, "drain_unfinished"))
    eventually(lambda: [spare_states(fleet).get(node.address) for node in hosts["h1"]] == ["excluded"] * 2)


def test_a_balance_mends_the_spread_and_evens_out_the_primaries(fleet):
    hosts = start_hosts(fleet, 3, h1="a", h2="b")
    create_on(fleet, "g1", [hosts["h1"][0], hosts["h2"][0]], **PATIENT)
    create_on(fleet, "g2", hosts["h1"][1:], **PATIENT)
    assert "host h1 has 2 of the 2" in eventually(lambda: finding(fleet, "primaries_uneven"))["detail"]
    assert "shares its host with 1 other node" in redoubt(fleet, "balance")
    assert hosts_of(fleet, "g2") == ["h1", "h2"] and primaries(fleet) == {"h1": 1, "h2": 1}
    eventually(lambda: not finding(fleet, "primaries_uneven"))

    for name in ("g1", "g2"):
        fleet.api.patch(f"/groups/{name}", primary_zone="b", replace_after_ms=500)
    eventually(lambda: primaries(fleet) == {"h2": 2})


def live_voters(fleet):
    return {each["address"]: each["id"] for each in fleet.api.get("/sentinels")["items"] if each["state"] == "up"}


def test_a_blank_sentinel_is_admitted_and_a_dead_one_replaced(fleet):
    first, blank, dead = fleet.sentinels
    before = eventually(lambda: len(live_voters(fleet)) == 3 and live_voters(fleet))
    blank.kill()
    for file in blank.dir.glob("sentinel*"):
        file.unlink()
    blank.restart()
    eventually(lambda: live_voters(fleet).get(blank.address) not in (None, before[blank.address]))
    # As a script of the time before repair would.
    eventually(lambda: fleet.api.post("/sentinels", address=blank.address, replaces=before[blank.address]))

    dead.kill()
    standby = fleet.start_standby(host="h4")
    eventually(lambda: set(live_voters(fleet)) == {first.address, blank.address, standby.address})
    assert len(fleet.api.get("/sentinels")["items"]) == 3


def test_joining_hosts_become_voters_and_a_drain_moves_a_vote(lab):
    fleet = lab.fleet(sentinels=1, sentinel_flags=["--host-name", "h1", "--availability-zone", "a"])
    second, third = (fleet.start_standby(host=host, zone=zone) for host, zone in [("h2", "b"), ("h3", "c")])
    eventually(lambda: set(live_voters(fleet)) == {fleet.sentinels[0].address, second.address, third.address})
    fourth = fleet.start_standby(host="h4", zone="a")
    eventually(lambda: fleet.api.post("/hosts/h1/drain", dry_run=True)["steps"])
    job = fleet.api.post("/hosts/h1/drain")
    assert fleet.api.wait_job(job)["steps"][0]["to"] == {"address": fourth.address, "host": "h4", "zone": "a"}
    fleet.sentinels[0].kill()
    eventually(lambda: set(live_voters(fleet)) == {second.address, third.address, fourth.address})


def start_spare(fleet, host, *flags):
    node = fleet.start_spare(*flags, host=host)
    eventually(lambda: spare_states(fleet).get(node.address) == "ready")
    return node


def test_a_replacement_keeps_no_less_on_disk(fleet):
    old = start_spare(fleet, "h1", "--appendonly", "yes")
    create_on(fleet, "g", [old], **PATIENT)
    start_spare(fleet, "h2", "--appendonly", "no", "--save", "")
    plan = fleet.api.post("/hosts/h1/drain", dry_run=True)
    assert [step for step in plan["steps"] if step["group"]] == []
    assert any("1 spare that would keep less on disk" in each and "keeps an AOF" in each for each in plan["unmet"])

    redoubt(fleet, "group", "config", "g", "appendonly=yes", "--yes")
    assert [step["group"] for step in fleet.api.post("/hosts/h1/drain", dry_run=True)["steps"]] == ["g"]


def test_the_only_files_of_a_group_are_not_discarded_unasked(fleet):
    primary = start_spare(fleet, "h1", "--appendonly", "no", "--save", "")
    replica = start_spare(fleet, "h2", "--appendonly", "yes")
    create_on(fleet, "g", [primary, replica], **PATIENT)
    primary.call("SET", "k", "v")
    eventually(lambda: replica.client().get("k"))
    assert "its copy of the data is then discarded" in redoubt(fleet, "node", "remove", replica.address, "--dry-run")
    redoubt(fleet, "node", "remove", replica.address, "--yes")
    assert "no node of that group keeps files" in eventually(lambda: finding(fleet, "spare_holds_data"))["detail"]


@pytest.mark.parametrize("made", [1, 2])
def test_a_cluster_whose_creation_was_cut_off_is_finished(fleet, made):
    start_hosts(fleet, 2, h1=None)
    given = {"size": 1, "settings": {"maxmemory": "50mb"}, **PATIENT}
    for number in range(1, made + 1):
        fleet.api.post("/groups", name=f"s-{number}", **given)
    for other, why in [({"size": 2}, "has another size"), ({"settings": {}}, "has other settings")]:
        refusal = fleet.api.request("POST", "/clusters", {"name": "s", "shards": 2, **given, **other})
        assert refusal.status == 409 and why in refusal.json["detail"]
    assert fleet.api.post("/clusters", name="s", shards=2, **given)["groups"] == ["s-1", "s-2"]


def test_what_a_spare_has_set_aside_is_named_until_it_is_discarded(fleet):
    node = start_spare(fleet, "h1")
    node.kill()
    kept = node.dir / "set-aside-20270301T020000.000Z.rdb"
    kept.write_bytes(b"old data")
    node.restart()
    advice = eventually(lambda: finding(fleet, "data_set_aside"))["action"]
    assert f"redoubt node discard {node.address} {kept.name}" in advice
    eventually(lambda: spare_states(fleet)[node.address] == "ready")
    redoubt(fleet, "node", "discard", node.address, kept.name, "--yes")
    eventually(lambda: not kept.exists() and not finding(fleet, "data_set_aside"))


def test_a_group_that_is_down_is_brought_back_from_a_spare(fleet, tmp_path):
    (primary,), (former,) = start_hosts(fleet, 1, h1=None, h2=None).values()
    create_on(fleet, "g", [primary, former], durability="async", **PATIENT)
    primary.call("SET", "k", "v")
    eventually(lambda: former.client().get("k"))
    (tmp_path / "fleet.yaml").write_text("groups: [{name: g, size: 1}]\n")
    assert "its copy of the data is then discarded" in redoubt(fleet, "apply", tmp_path / "fleet.yaml", "--dry-run")
    former.call("SAVE")
    former.kill()
    redoubt(fleet, "node", "remove", former.address, "--yes")
    redoubt(fleet, "group", "set", "g", "--down-after-ms", 1000)
    primary.kill()
    eventually(lambda: fleet.group("g")["state"] == "down")
    former.restart()
    advice = eventually(lambda: finding(fleet, "spare_holds_group"))["action"]
    assert "which is down and may need it" in redoubt(fleet, "spare", "list")
    failure = run_cli(environment(fleet), "repair", "--yes", status=1)
    assert "the group has no primary to copy" in failure.stdout + failure.stderr

    for command in advice.split("`")[1::2]:
        redoubt(fleet, *command.split()[1:], "--yes")
    eventually(lambda: fleet.group("g")["primary"] == former.address and former.client().get("k") == "v")


def test_spares_with_a_copy_bring_back_a_sync_group_too(fleet):
    (primary,), (replica,), (former,) = start_hosts(fleet, 1, h1=None, h2=None, h3=None).values()
    create_on(fleet, "g", [primary, replica, former], durability="sync", **PATIENT)
    primary.call("SET", "k", "v")
    eventually(lambda: former.client().get("k"))
    former.call("SAVE")
    former.kill()
    redoubt(fleet, "node", "remove", former.address, "--yes")
    replica.kill()
    primary.kill()
    redoubt(fleet, "group", "set", "g", "--down-after-ms", 1000)
    eventually(lambda: fleet.group("g")["state"] == "down")
    former.restart()
    for command in eventually(lambda: finding(fleet, "spare_holds_group"))["action"].split("`")[1::2]:
        redoubt(fleet, *command.split()[1:], "--yes")
    eventually(lambda: fleet.group("g")["primary"] == former.address and former.call("DBSIZE") == 1)


def test_a_discard_that_gets_no_answer_does_not_claim_that_the_data_was_kept(lab):
    fleet = lab.fleet(sentinels=1)
    node = fleet.start_spare()
    fleet.api.post("/groups", name="g", nodes=[node.address])
    eventually(lambda: node.call("SET", "k", "v") == OK)
    fleet.api.delete("/groups/g")

    def ask_while_frozen():
        eventually(lambda: [spare["state"] for spare in fleet.api.get("/spares")["items"]] == ["holds_data"])
        node.freeze()
        reply = fleet.api.request("POST", f"/spares/{node.address}/discard", {})
        node.thaw()
        return None if reply.status == 409 else reply  # It was seen to be down first, and was told nothing.

    reply = eventually(ask_while_frozen, 60)
    assert reply.status == 502 and "may or may not have discarded its data" in reply.json["detail"]
