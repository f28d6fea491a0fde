"""Settings and adoptions that would lose data are refused."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from e2e.cli.support import environment, run_cli
from e2e.settings.support import MB, PATIENT, bare_node, fill, refusal, setting, wait_for_finding, wait_until_following
from harness import OK, eventually

LIBRARY = "#!lua name=kept\nredis.register_function('one', function() return 1 end)"


def test_a_value_that_evicts_or_refuses_writes_needs_force(fleet):
    primary, replica = fleet.create_group("full", 2, ["--maxmemory", "5mb"], settings={"maxmemory": "64mb"}, **PATIENT)
    keys = fill(primary)

    def refused(settings):
        return refusal(fleet, "PATCH", "/groups/full/settings", settings=settings)

    detail = refused({"maxmemory": "512"})
    assert "refuse writes" in detail and "512 bytes" in detail and f"{keys} keys" in detail
    assert "evict keys" in refused({"maxmemory": "4mb", "maxmemory-policy": "allkeys-lru"})
    assert f"{5 * MB} bytes" in refused({"maxmemory": None})
    assert "1 replicas" in refused({"min-replicas-to-write": "2"})
    with primary.raw() as connection:
        connection.call("PING")
        assert "new clients" in refused({"maxclients": "1"})
    assert setting(primary, "maxmemory") == str(64 * MB)

    fleet.api.patch("/groups/full/settings", settings={"maxmemory": "4mb"}, force=True)
    assert "evict keys" in refused({"maxmemory-policy": "allkeys-lru"})
    fleet.api.patch("/groups/full/settings", settings={"maxmemory": "6mb"})
    fleet.api.patch("/groups/full/settings", settings={"maxmemory": "64mb", "maxmemory-policy": "allkeys-lru"})
    assert primary.call("DBSIZE") == keys


def test_what_cannot_be_checked_needs_force(lab):
    fleet = lab.fleet()
    primary, replica = fleet.create_group("g", 2, settings={"maxmemory": "64mb"}, **PATIENT)
    replica.kill()
    assert "is down" in refusal(fleet, "PATCH", "/groups/g/settings", settings={"maxmemory": None})
    primary.kill()
    assert "cannot be checked" in refusal(fleet, "PATCH", "/groups/g/settings", settings={"maxmemory": "1gb"})
    fleet.api.patch("/groups/g/settings", settings={"maxmemory": "1gb"}, force=True)
    primary.start()
    eventually(lambda: primary.info()["maxmemory"] == 1024 * MB)
    assert primary.info()["settings_overridden"] == ""


@pytest.mark.parametrize("name, value", [("maxmemory", "5mb"), ("databases", "1"), ("proto-max-bulk-len", "1mb")])
def test_a_node_that_cannot_hold_the_data_is_refused_at_the_door(fleet, name, value):
    first, small = bare_node(fleet, "--save", ""), fleet.start_node(f"--{name}", value)
    fill(first)
    both = [first.address, small.address]
    assert name in refusal(fleet, "POST", "/groups", name=name, nodes=both, force=True)
    fleet.api.post("/groups", name=name, nodes=both[:1], **PATIENT)
    assert name in refusal(fleet, "POST", f"/groups/{name}/nodes", address=small.address, force=True)
    assert len(fleet.group(name)["nodes"]) == 1


def test_a_cluster_and_a_switchover_refuse_a_member_that_has_become_too_small(fleet):
    primary, replica = fleet.create_group("shard", 2, **PATIENT)
    fill(primary)
    replica.call("CONFIG", "SET", "maxmemory", "5mb")
    assert replica.address in refusal(fleet, "POST", "/clusters", name="c", groups=["shard"])
    assert replica.address in refusal(fleet, "POST", "/groups/shard/switchover")
    assert "maxmemory" in refusal(fleet, "POST", "/groups/shard/switchover", to=replica.address)
    fleet.api.patch("/groups/shard/settings", settings={"maxmemory": "64mb"})
    fleet.api.wait_job(fleet.api.post("/groups/shard/switchover"))
    fleet.api.post("/clusters", name="c", groups=["shard"])


def test_a_new_group_does_not_put_its_data_under_the_files_limit(fleet):
    flags = ["--maxmemory", "5mb", "--maxmemory-policy", "allkeys-lru"]
    (node,) = fleet.create_group("again", 1, flags, settings={"maxmemory": "64mb"}, **PATIENT)
    keys = fill(node)
    fleet.api.delete("/groups/again")
    assert "maxmemory" in refusal(fleet, "POST", "/groups", name="again", nodes=[node.address])
    run_cli(environment(fleet), "group", "create", "again", node.address, "--set", "maxmemory=64mb")
    assert node.call("DBSIZE") == keys


def test_functions_are_data_and_losing_data_needs_yes(fleet, tmp_path):
    (primary,) = fleet.create_group("asks", 1, **PATIENT)
    node, other, env = bare_node(fleet, "--save", ""), fleet.start_node(), environment(fleet)
    node.call("FUNCTION", "LOAD", LIBRARY)
    assert "holds data" in refusal(fleet, "POST", "/groups/asks/nodes", address=node.address)
    file = tmp_path / "fleet.yaml"
    file.write_text(f"groups: [{{name: asks, durability: async, nodes: ['{primary.address}']}}]")
    for words in (
        ["node", "add", "asks", node.address, "--force"],
        ["group", "create", "other", other.address, node.address, "--force"],
        ["group", "set", "asks", "--durability", "async"],
        ["group", "config", "asks", "maxmemory=512", "--force"],
        ["apply", file],
    ):
        assert "--yes" in run_cli(env, *words, status=2).stderr
    assert (node.call("FCALL", "one", 0), fleet.group("asks")["durability"]) == (1, "sync")
    run_cli(env, "node", "add", "asks", node.address, "--force", "--yes")
    run_cli(env, "group", "set", "asks", "--durability", "async", "--yes")
    wait_until_following(node)


def test_a_write_that_races_an_adoption_is_kept_or_refused(fleet):
    fleet.create_group("race", 1, **PATIENT)
    for _ in range(4):
        node = bare_node(fleet, "--save", "")
        with ThreadPoolExecutor() as pool, node.raw() as connection:
            adoption = pool.submit(fleet.api.request, "POST", "/groups/race/nodes", {"address": node.address})
            # Written as soon as the node has been found empty.
            while "cmdstat_redoubt|preview" not in node.info("commandstats") and not adoption.done():
                pass
            reply = connection.call("SET", "order", "paid")
            acknowledged = reply == OK
            assert acknowledged or reply.text.startswith(("READONLY", "MASTERDOWN"))
            assert adoption.result().status == (409 if acknowledged else 201)
            assert not acknowledged or node.call("EXISTS", "order") == 1


def test_a_hold_ends_by_itself_and_a_late_adoption_wipes_nothing(lab):
    fleet = lab.fleet()
    fleet.create_group("g", 1, down_after_ms=60_000)
    node = bare_node(fleet, "--save", "")
    for sentinel in fleet.sentinels:
        sentinel.freeze()
    with ThreadPoolExecutor() as pool:
        adoption = pool.submit(fleet.api.request, "POST", "/groups/g/nodes", {"address": node.address})
        eventually(lambda: node.info("commandstats").get("cmdstat_redoubt|adoption", "").startswith("calls=2,"))
        node.call("SET", "order", "paid")
        for sentinel in fleet.sentinels:
            sentinel.thaw()
        adoption.result()
    wait_for_finding(fleet, "g", "join_refused")
    assert node.call("EXISTS", "order") == 1
    node.call("FLUSHALL")
    wait_until_following(node)


def test_stock_servers_get_settings_by_config_set_under_the_same_guard(lab):
    server = lab.peer("redis")
    file = lab.directory("config") / "sentinel.conf"
    file.write_text(f"sentinel monitor g {server.host} {server.port} 1\n")
    fleet = lab.fleet(sentinels=1, sentinel_flags=["--include", file])
    eventually(lambda: fleet.group("g"))
    fill(server)
    assert "512 bytes" in refusal(fleet, "PATCH", "/groups/g/settings", settings={"maxmemory": "512"})
    assert fleet.api.patch("/groups/g/settings", settings={"maxmemory": "64mb"})["stored"] is None
    assert setting(server, "maxmemory") == str(64 * MB)


def test_a_cutover_waits_for_a_limit_that_holds_the_copy(fleet):
    source = fleet.lab.node("--repl-diskless-sync-delay", 0)
    keys = fill(source)
    flags = ["--maxmemory", "5mb", "--maxmemory-policy", "allkeys-lru"]
    (node,) = fleet.create_group("moved", 1, flags, source={"address": source.address}, **PATIENT)
    wait_until_following(node)
    assert f"{keys} keys" in refusal(fleet, "POST", "/groups/moved/cutover")
    fleet.api.patch("/groups/moved/settings", settings={"maxmemory": "64mb"})
    eventually(lambda: fleet.api.post("/groups/moved/cutover"))
    eventually(lambda: node.call("SET", "one", "more") == OK)
    assert node.call("DBSIZE") == keys + 1


def test_a_file_with_a_setting_out_of_range_changes_nothing(fleet, tmp_path):
    groups = []
    for name, delay in ("early", 2000), ("late", 5):
        (node,) = fleet.create_group(name, 1, down_after_ms=9000)
        groups.append(f"{{name: {name}, down_after_ms: {delay}, nodes: ['{node.address}']}}")
    file = tmp_path / "fleet.yaml"
    file.write_text(f"groups: [{', '.join(groups)}]")
    for flags in ["--dry-run"], []:
        assert "down_after_ms must be from 10" in run_cli(environment(fleet), "apply", file, *flags, status=2).stderr
    assert fleet.group("early")["down_after_ms"] == 9000


def test_the_command_line_and_sentinel_set_take_the_same_words(fleet):
    fleet.create_group("words", 1, **PATIENT)
    env = environment(fleet)
    for word, meaning in ("YES", True), ("no", False), ("On", True), ("off", False):
        run_cli(env, "group", "set", "words", "--maintenance", word)
        assert fleet.group("words")["maintenance"] is meaning
        assert fleet.sentinels[0].call("SENTINEL", "SET", "words", "maintenance", word) == OK
    assert "--yes" in run_cli(env, "group", "set", "words", "--durability", "ASYNC", status=2).stderr
    run_cli(env, "group", "set", "words", "--durability", "ASYNC", "--yes")
    assert fleet.group("words")["durability"] == "async"
