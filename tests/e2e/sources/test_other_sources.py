"""A name that is taken is not mistaken for the same source, and data is not given up unasked."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from e2e.sources.support import PASSWORD, Deployment, Tripwire, ask, cli, info, put_source, start_nodes, stock_server
from harness import OK, eventually


def one_shard_cluster(lab):
    server = stock_server(lab, "redis", "cluster-enabled yes", f"cluster-port {lab.port()}", "cluster-announce-ip 127.0.0.1")
    assert ask(server, "CLUSTER", "ADDSLOTSRANGE", 0, 16383) == OK
    eventually(lambda: b"cluster_state:ok" in ask(server, "CLUSTER", "INFO"))
    return server


def make_group(fleet, name):
    [node] = start_nodes(fleet, 1)
    fleet.api.post("/groups", name=name, nodes=[node.address])
    return node


def test_import_tells_apart_two_deployments_whose_sentinels_use_one_name(lab, fleet):
    first, second = Deployment(lab, "redis"), Deployment(lab, "redis")
    command = ("import", "shop", start_nodes(fleet, 1)[0].address, "--yes", "--source-sentinels")
    cli(fleet, *command, first.addresses, "--standby")
    assert "copies another source" in cli(fleet, *command, second.addresses, status=1).stderr
    cli(fleet, *command, first.sentinels[0].address)
    assert "from another source" in cli(fleet, *command, second.addresses, status=1).stderr
    for process in (*first.sentinels, *first.servers):
        process.kill()
    assert "imported already" in cli(fleet, *command, first.sentinels[2].address).stdout
    assert "imported already" in cli(fleet, "import", "shop", "--source", first.servers[1].address).stdout


def test_import_tells_two_clusters_apart(lab, fleet):
    first, second = one_shard_cluster(lab), one_shard_cluster(lab)
    make_group(fleet, "a")
    command = ("import", "shop", "--groups", "a", "--yes", "--source")
    cli(fleet, *command, first.address)
    assert "from another source" in cli(fleet, *command, second.address, status=1).stderr
    for address in (first.address, f"localhost:{first.port}"):
        assert "imported already" in cli(fleet, *command, address).stdout


def test_a_write_just_before_a_source_is_set_counts_as_data(lab, fleet):
    node = make_group(fleet, "main")
    with contextlib.closing(Tripwire(lab, stock_server(lab, "redis"))) as wire:
        wire.arm(b"\r\nreplication\r\n", lambda: node.call("SET", "key", 1), delivers=True)
        source = {"address": wire.address, "password": PASSWORD}
        reply = put_source(fleet, "/groups/main", source)
        assert reply.status == 409 and "has data of its own" in reply.json["detail"]
        assert node.call("DEL", "key") == 1
        assert put_source(fleet, "/groups/main", source).status == 200


def test_an_empty_group_takes_no_write_between_the_check_and_the_change(lab, fleet):
    node = make_group(fleet, "main")
    with contextlib.closing(Tripwire(lab, stock_server(lab, "redis"))) as wire, ThreadPoolExecutor() as pool:
        wire.arm(b"\r\nreplication\r\n", lambda: [sentinel.freeze() for sentinel in fleet.sentinels], delivers=True)
        change = pool.submit(put_source, fleet, "/groups/main", {"address": wire.address, "password": PASSWORD})
        eventually(lambda: "cmdstat_cluster|seal" in info(node, "commandstats"))
        write = pool.submit(node.call, "SET", "key", 1)
        eventually(lambda: write.done() or info(node, "clients")["blocked_clients"] == "1")
        for sentinel in fleet.sentinels:
            sentinel.thaw()
        assert change.result().status == 200
        assert write.exception() or write.result() != OK
