"""Outside sources in the fleet file."""

import json

import yaml

from e2e.cli.support import environment, run_cli
from e2e.sources.support import PASSWORD, ask, cli, refuses_writes, start_nodes, stock_server, wait_following
from harness import COPY_AT_ONCE, OK, PONG, eventually


def written(fleet, wanted):
    file = fleet.lab.dir / "fleet.yaml"
    file.write_text(yaml.dump(wanted))
    return file


def apply(fleet, wanted, *flags, status=0):
    result = cli(fleet, "apply", written(fleet, wanted), *flags, status=status)
    assert PASSWORD not in result.stdout + result.stderr
    return result.stdout + result.stderr


def changes_nothing(fleet, wanted, *flags):
    """Yields the remarks."""
    report = json.loads(cli(fleet, "apply", written(fleet, wanted), "--json", *flags).stdout)
    assert report["changes"] == []
    return " ".join(report["remarks"])


def export(fleet):
    text = cli(fleet, "export").stdout
    assert PASSWORD not in text
    return yaml.safe_load(text)


def stored(fleet, path):
    return fleet.api.get(f"{path}/settings")["stored"]


def test_a_standby_is_made_and_kept_and_its_file_is_harmless_after_a_switch(lab):
    east, west = lab.fleet(), lab.fleet(sentinels=1)
    first, second, _ = east.create_group("shop", node_flags=COPY_AT_ONCE)
    assert first.call("ACL", "SETUSER", "default", f">{PASSWORD}") == OK
    eastern = export(east)
    [node] = start_nodes(west, 1)
    group = {"name": "shop", "nodes": [node.address], "source": {"address": first.address}}
    wanted = {"groups": [group]}
    assert "cannot be read" in run_cli(environment(west), "apply", written(west, wanted), status=1).stderr
    assert f"It copies {first.address}" in apply(west, wanted, "--check", status=6)
    assert west.api.get("/groups")["items"] == []
    apply(west, wanted)
    wait_following(west, "shop", source=first)
    assert changes_nothing(west, wanted) == ""

    east.api.wait_job(east.api.post("/groups/shop/switchover", to=second.address))
    wait_following(west, "shop", source=second)
    assert f"finds its source at {second.address}" in changes_nothing(west, wanted)
    group["source"]["users"] = "missing"
    assert "users default -> missing" in apply(west, wanted)
    wait_following(west, "shop", source=second)

    sentinels = east.peers.split(",")
    group["source"] = {"sentinels": sentinels}
    assert f"{second.address} -> shop at the sentinels" in apply(west, wanted)
    wait_following(west, "shop", source=second)
    group["source"] = {"sentinels": sentinels[::-1]}
    assert changes_nothing(west, wanted) == ""
    exported = export(west)
    assert exported["groups"][0]["source"] == {"sentinels": sentinels, "name": "shop", "users": "missing"}
    assert changes_nothing(west, exported) == ""

    east.wait_in_sync("shop")
    cli(west, "group", "cutover", "shop")
    wait_following(east, "shop")
    assert "takes writes, so its source in the file is ignored" in changes_nothing(west, wanted, "--check")
    assert "goes on copying" in changes_nothing(east, eastern, "--prune", "--yes")
    assert ask(node, "SET", "key", 1) == OK and refuses_writes(second)
    assert "source" not in export(west)["groups"][0]


def test_settings_that_are_copied_go_on_following_the_source(lab):
    fleet, stock = lab.fleet(sentinels=1), stock_server(lab, "redis", "maxmemory 100mb", "maxmemory-policy allkeys-lru")
    [node] = start_nodes(fleet, 1)
    settings = {"maxmemory": "200mb", "maxmemory-policy": None}
    wanted = {"groups": [{"name": "shop", "nodes": [node.address], "source": {"address": stock.address}, "settings": settings}]}
    apply(fleet, wanted)
    eventually(lambda: stored(fleet, "/groups/shop").get("maxmemory-policy") == "allkeys-lru")
    assert "keeps maxmemory-policy while it follows" in changes_nothing(fleet, wanted)
    exported = export(fleet)
    assert ask(stock, "CONFIG", "SET", "maxmemory-policy", "volatile-ttl", "maxmemory", "150mb") == OK
    eventually(lambda: stored(fleet, "/groups/shop")["maxmemory-policy"] == "volatile-ttl", 60)
    changes_nothing(fleet, exported)
    changes_nothing(fleet, wanted)
    assert node.info()["maxmemory"] == 200 * 2**20


def test_a_cluster_that_follows_is_not_resharded(lab):
    east, west = lab.fleet(sentinels=1), lab.fleet(sentinels=1)
    for name in "ab":
        east.create_group(name, 1, COPY_AT_ONCE)
    east.api.post("/clusters", name="shop", groups=["a", "b"])
    east.api.patch("/clusters/shop/settings", settings={"maxmemory-policy": "allkeys-lru"})
    assert east.nodes[0].call("ACL", "SETUSER", "default", f">{PASSWORD}") == OK
    eventually(lambda: east.nodes[1].call("PING") != PONG)
    for host in "abc":
        west.start_spare(host=host)
    eventually(lambda: [each["state"] for each in west.api.get("/spares")["items"]] == ["ready"] * 3)
    cluster = {"name": "shop", "shards": 1, "size": 1, "source": {"address": east.nodes[0].address}}
    cluster["settings"] = {"maxmemory-policy": "allkeys-lru"}
    wanted = {"clusters": [cluster]}
    assert "its source has 2 shards" in apply(west, wanted, status=1)
    assert west.api.get("/groups")["items"] == []

    cluster["shards"] = 3
    apply(west, wanted)
    [first, second] = [span["group"] for span in west.api.get("/clusters/shop")["slots"]]
    wait_following(west, first, second)
    assert "neither rebalanced nor drained" in changes_nothing(west, wanted)
    assert "neither rebalanced nor drained" in changes_nothing(west, {"clusters": [cluster | {"shards": 1}]}, "--prune", "--yes")
    exported = export(west)
    assert exported["clusters"][0]["source"] == cluster["source"] and "groups" not in exported
    assert changes_nothing(west, exported) == ""

    # The file's value is the cluster's own, though the source had the same.
    east.api.patch("/clusters/shop/settings", settings={"maxmemory-policy": "volatile-ttl", "notify-keyspace-events": "Ex"})
    eventually(lambda: "notify-keyspace-events" in stored(west, "/clusters/shop"), 60)
    changes_nothing(west, wanted)

    cluster["source"]["users"] = "none"
    assert "source of cluster shop: users default -> none" in apply(west, wanted)
    wait_following(west, first, second)
    cli(west, "cluster", "cutover", "shop")
    assert "its source in the file is ignored" in changes_nothing(west, {"clusters": [cluster | {"rebalance": False}]})
    assert "source" not in west.api.get("/clusters/shop")
