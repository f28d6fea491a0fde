"""A group's or cluster's settings outrank the nodes' files, and last."""

import pytest

from e2e.cli.support import environment, run_cli
from e2e.settings.support import MB, PATIENT, bare_node, fill, findings, setting, wait_for_finding, wait_until_following
from harness import eventually

SMALL = ["--maxmemory", "5mb", "--maxmemory-policy", "allkeys-lru"]


def test_a_raised_limit_reaches_nodes_that_restart_return_or_join(fleet):
    primary, restarted, away = fleet.create_group("raised", 3, SMALL, **PATIENT)
    away.kill()
    reply = fleet.api.patch("/groups/raised/settings", settings={"MaxMemory": "64mb"})
    assert (reply["stored"], reply["unreachable"]) == ({"maxmemory": str(64 * MB)}, [away.address])
    keys = fill(primary)
    away.start()
    restarted.restart()
    new = fleet.start_node(*SMALL)
    fleet.api.post("/groups/raised/nodes", address=new.address)
    for node in (away, restarted, new):
        wait_until_following(node)
        assert node.info()["maxmemory"] == 64 * MB
    fleet.wait_in_sync("raised")
    fleet.api.wait_job(fleet.api.post("/groups/raised/switchover", to=new.address))
    new.call("SET", "one", "more")
    assert (new.call("DBSIZE"), new.info()["evicted_keys"]) == (keys + 1, 0)


def test_appendonly_holds_from_the_start_with_no_sentinel(lab):
    fleet = lab.fleet()
    nodes = fleet.create_group("g", 3, **PATIENT)
    fleet.api.patch("/groups/g/settings", settings={"appendonly": "yes"})
    keys = fill(nodes[0], 1000)
    for process in (*fleet.sentinels, *nodes):
        process.kill()
    for node in nodes:
        node.start()
        eventually(lambda: node.info("persistence")["loading"] == 0)
        assert setting(node, "appendonly") == "yes"
    assert f"keys={keys}," in nodes[0].info("keyspace")["db0"]


def test_removal_returns_to_the_file_which_a_rewrite_keeps_clean(fleet, tmp_path):
    file = tmp_path / "node.conf"
    file.write_text("managed yes\ntimeout 500\n")
    node = bare_node(fleet, config=file)
    fleet.api.post("/groups", name="filed", nodes=[node.address], settings={"timeout": "600", "hz": "20"}, **PATIENT)
    assert (setting(node, "timeout"), setting(node, "hz")) == ("600", "20")
    node.call("CONFIG", "REWRITE")
    assert "timeout 500\n" in file.read_text() and "\nhz " not in file.read_text()
    assert fleet.api.patch("/groups/filed/settings", settings={"timeout": None, "hz": None})["stored"] == {}
    assert (setting(node, "timeout"), setting(node, "hz")) == ("500", "10")
    node.restart()
    assert (setting(node, "timeout"), setting(node, "appendonly")) == ("500", "yes")


def test_bad_settings_store_nothing(fleet):
    (node,) = fleet.create_group("strict", 1, **PATIENT)
    for bad in (
        {"maxmemory": "much"},
        {"maxmemry": "1gb"},
        {"maxmemry": None},
        {"databases": "4"},
        {"port": "1"},
        {"dbfilename": "x.rdb"},
        {"requirepass": None},
        {"lua-time-limit": "1", "busy-reply-threshold": "2"},
    ):
        body = {"settings": {"hz": "20", **bad}}
        assert fleet.api.request("PATCH", "/groups/strict/settings", body).status == 422, bad
    assert (fleet.api.get("/groups/strict/settings")["stored"], setting(node, "hz")) == ({}, "10")
    reply = fleet.api.patch("/groups/strict/settings", settings={"lua-time-limit": "9", "masterauth": "hunter2"})
    assert (reply["stored"], setting(node, "masterauth")) == ({"busy-reply-threshold": "9"}, "hunter2")
    assert "hunter2" not in (node.dir / "redoubt-settings.json").read_text()


def test_a_node_that_changes_group_changes_settings(fleet):
    _, mover = fleet.create_group("left", 2, settings={"timeout": "700", "hz": "20"}, **PATIENT)
    fleet.create_group("right", 1, settings={"hz": "30"}, **PATIENT)
    fleet.api.delete(f"/groups/left/nodes/{mover.address}")
    fleet.api.post("/groups/right/nodes", address=mover.address)
    eventually(lambda: mover.info().get("group") == "right")
    assert (setting(mover, "timeout"), setting(mover, "hz")) == ("0", "30")


def test_groups_take_a_clusters_settings_and_keep_them_on_leaving(fleet):
    a, b, c = (fleet.create_group(name, 1, settings={"hz": "20"}, **PATIENT)[0] for name in "abc")
    fleet.api.post("/clusters", name="main", groups=["a", "b"])
    fleet.api.patch("/clusters/main/settings", settings={"hz": "30", "maxmemory-policy": "allkeys-lru"})
    fleet.api.post("/clusters/main/groups", group="c")
    assert [setting(node, "hz") for node in (a, b, c)] == ["30"] * 3

    own = fleet.api.patch("/groups/b/settings", settings={"maxmemory-policy": "volatile-lru"})
    assert (own["stored"], own["inherited"]["hz"]) == ({"maxmemory-policy": "volatile-lru"}, "30")
    eventually(lambda: "volatile-lru on b" in wait_for_finding(fleet, None, "shard_settings_differ")["detail"])
    fleet.api.patch("/groups/b/settings", settings={"maxmemory-policy": None})
    assert setting(b, "maxmemory-policy") == "allkeys-lru"

    fleet.api.wait_job(fleet.api.delete("/clusters/main/groups/c"))
    fleet.api.delete("/clusters/main?force=true")
    for name, node in zip("abc", (a, b, c)):
        assert (fleet.api.get(f"/groups/{name}/settings")["stored"]["hz"], setting(node, "hz")) == ("30", "30")


def test_nodes_that_differ_are_a_finding_until_the_group_sets_a_value(fleet):
    _, replica = fleet.create_group("uneven", 2, **PATIENT)
    replica.call("CONFIG", "SET", "maxmemory", "100mb")
    assert f"{100 * MB} on {replica.address}" in wait_for_finding(fleet, "uneven", "settings_differ")["detail"]
    for _ in range(2):
        assert fleet.api.patch("/groups/uneven/settings", settings={"maxmemory": "1gb"})["differences"] == []
        eventually(lambda: not {"settings_differ", "settings_overridden"} & set(findings(fleet, "uneven")))
        replica.call("CONFIG", "SET", "maxmemory", "100mb")
        assert "maxmemory" in wait_for_finding(fleet, "uneven", "settings_overridden")["detail"]


@pytest.mark.parametrize("obstacle", ["appendonlydir", "redoubt-settings.json"])
def test_a_node_that_cannot_take_a_setting_says_so_and_tries_again(fleet, obstacle):
    name = obstacle.replace(".", "-")
    _, replica = fleet.create_group(name, 2, **PATIENT)
    path = replica.dir / obstacle
    path.unlink(missing_ok=True)
    path.mkdir() if path.suffix else path.write_text("in the way")
    reply = fleet.api.request("PATCH", f"/groups/{name}/settings", {"settings": {"appendonly": "yes", "hz": "20"}})
    assert reply.status == 502 and replica.address in reply.json["detail"]
    assert setting(replica, "hz") == "20"
    assert obstacle in wait_for_finding(fleet, name, "settings_failed")["detail"]
    path.rmdir() if path.suffix else path.unlink()
    eventually(lambda: "settings_failed" not in findings(fleet, name))
    assert setting(replica, "appendonly") == "yes"
    assert "appendonly" in (replica.dir / "redoubt-settings.json").read_text()


def test_a_damaged_copy_of_the_settings_is_replaced(fleet):
    _, replica = fleet.create_group("damaged", 2, settings={"hz": "20"}, **PATIENT)
    replica.kill()
    (replica.dir / "redoubt-settings.json").write_text("{")
    replica.start()
    wait_until_following(replica)
    assert setting(replica, "hz") == "20" and "hz" in (replica.dir / "redoubt-settings.json").read_text()


def test_the_command_line_and_the_fleet_file_store_and_remove_settings(fleet, tmp_path):
    node, file, env = fleet.start_node(), tmp_path / "fleet.yaml", environment(fleet)

    def apply(of_group, of_cluster):
        file.write_text(
            f"groups: [{{name: f, nodes: ['{node.address}'], down_after_ms: 10000, settings: {of_group}}}]\n"
            f"clusters: [{{name: filed, groups: [f], settings: {of_cluster}}}]\n"
        )
        run_cli(env, "apply", file)
        assert "nothing to change" in run_cli(env, "apply", file).stdout

    apply("{hz: 20, lua-time-limit: 9}", "{maxmemory: 1gb}")
    assert (setting(node, "hz"), setting(node, "maxmemory")) == ("20", str(1024 * MB))
    apply("{hz: null}", "{maxmemory: null}")
    assert (setting(node, "hz"), setting(node, "maxmemory")) == ("10", "0")
    run_cli(env, "cluster", "config", "filed", "timeout=900")
    assert "on the cluster" in run_cli(env, "group", "config", "f").stdout
    run_cli(env, "cluster", "config", "filed", "--unset", "timeout")
    assert setting(node, "timeout") == "0"


@pytest.mark.parametrize(
    "name, flags, before_joining, at_start, once_joined",
    [
        ("managed", ["--managed", "yes"], [], "yes", "yes"),
        ("saves", ["--managed", "yes", "--save", "900 1"], [], "no", "no"),
        ("declines", ["--managed", "yes", "--appendonly", "no"], [], "no", "no"),
        ("adopted", [], [], "no", "yes"),
        ("told", [], ["save", ""], "no", "no"),
    ],
)
def test_a_managed_node_uses_the_aof_unless_configured(fleet, name, flags, before_joining, at_start, once_joined):
    node = bare_node(fleet, *flags)
    assert setting(node, "appendonly") == at_start
    if before_joining:
        node.call("CONFIG", "SET", *before_joining)
    fleet.api.post("/groups", name=name, nodes=[node.address], **PATIENT)
    assert setting(node, "appendonly") == once_joined
    if once_joined == "no":
        return
    assert setting(node, "save") == "3600 1 300 100 60 10000"
    keys = fill(node, 100)
    node.kill()
    node.start()
    eventually(lambda: f"keys={keys}," in node.info("keyspace").get("db0", ""))
    fleet.api.patch(f"/groups/{name}/settings", settings={"appendonly": "no"})
    eventually(lambda: setting(node, "appendonly") == "no")
    node.restart()
    assert setting(node, "appendonly") == "no"
    fleet.api.patch(f"/groups/{name}/settings", settings={"appendonly": None})
    eventually(lambda: setting(node, "appendonly") == "yes")


def test_tls_settings_are_tried_before_they_are_stored(lab):
    fleet = lab.fleet(tls=lab.certificates())
    (node,) = fleet.create_group("g", 1, **PATIENT)
    assert fleet.api.request("PATCH", "/groups/g/settings", {"settings": {"tls-ciphers": "nonsense"}}).status == 422
    assert fleet.api.patch("/groups/g/settings", settings={"tls-ciphers": "HIGH"})["stored"] == {"tls-ciphers": "HIGH"}
    node.restart()
    assert setting(node, "tls-ciphers") == "HIGH"
