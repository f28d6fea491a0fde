"""Sources, standbys and cut-overs in the console. The steps and their checks are in tests/browser/sources.js."""

import pytest

from e2e.sources.support import PASSWORD, ask, refuses_writes, start_nodes, stock_server, wait_following
from harness import COPY_AT_ONCE, OK, eventually, run_browser

pytestmark = pytest.mark.timeout(600)


def play(fleet, *scenes, **scenario):
    run_browser("sources.js", fleet, scenes=scenes, password=PASSWORD, **scenario)


def test_both_consoles_show_a_standby_through_a_switch_a_loss_and_a_rejoin(lab):
    east, west = lab.fleet(sentinels=1), lab.fleet(sentinels=1)
    [active] = east.create_group("shop", 1, COPY_AT_ONCE)
    assert active.call("SET", "order", "paid") == OK
    assert active.call("ACL", "SETUSER", "<i>app</i>", "on", ">secret") == OK
    assert active.call("ACL", "SETUSER", "default", f">{PASSWORD}") == OK
    spares = [west.start_spare(host=host) for host in "abc"]
    eventually(lambda: [each["state"] for each in west.api.get("/spares")["items"]] == ["ready"] * 3)

    play(west, "createStandby", sentinels=east.peers, source=active.address)
    standby = west.primary("standby")
    play(east, "seeStandby", standby=standby.address)
    play(west, "cutOver", path="/groups/standby")
    assert ask(standby, "APPEND", "order", "!") == 5 and refuses_writes(active)

    play(east, "loseTheSource", sourcePids=[node.pid for node in spares])
    assert ask(active, "APPEND", "order", "?") == 6
    for node in spares:
        node.start()
    eventually(lambda: ask(west.primary("standby"), "SET", "unshared", 1) == OK)
    eventually(lambda: west.group("standby")["state"] == "healthy")
    play(west, "rejoin", sentinels=east.peers)
    eventually(lambda: [ask(node, "GET", "order") for node in spares] == [b"paid!?"] * 3)


def test_a_stock_group_is_replaced_under_its_name_and_gets_its_writes_back(lab):
    fleet, stock = lab.fleet(sentinels=1), stock_server(lab, "redis")
    assert fleet.sentinels[0].call("SENTINEL", "MONITOR", "shop", stock.host, stock.port, 1) == OK
    assert fleet.sentinels[0].call("SENTINEL", "SET", "shop", "auth-pass", PASSWORD) == OK
    eventually(lambda: fleet.group("shop")["state"] == "healthy")
    fleet.api.post("/groups", name="shop", nodes=[start_nodes(fleet, 1)[0].address], source={"name": "shop"})
    wait_following(fleet, "shop.import")
    play(fleet, "cutOver", "handBack", path="/groups/shop.import", becomes="shop")
    assert ask(stock, "SET", "key", 1) == OK


def test_a_cluster_is_created_as_a_standby_and_cut_over(lab):
    east, west = lab.fleet(sentinels=1), lab.fleet(sentinels=1)
    for region in (east, west):
        for name in "ab":
            region.create_group(name, 1, COPY_AT_ONCE)
    east.api.post("/clusters", name="shop", groups=["a", "b"])
    play(west, "createCluster", "cutOver", "seeClusterStandbys", source=east.nodes[0].address, path="/clusters/shop")
    wait_following(east, "a", "b")
