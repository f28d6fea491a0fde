"""A fleet that is built with one command a host, and then left to mend itself."""

from collections import Counter as Tally

from e2e.setup.support import findings
from harness import OK, eventually
from harness.cluster import ClusterClient, tag_in
from harness.counter import Counter
from harness.hosts import SENTINEL, node_unit

SHARDS = 3
DELAY_MS = 3000
PATIENCE = 120
KEYS = [f"order:{number}" for number in range(300)]
COUNTERS = [tag_in(slot) for slot in (0, 8000, 16000)]


def wait_until_mended(hosts):
    """Each group has a node in sync on each of the hosts, and each host has one primary and a vote."""
    names = sorted(host.name for host in hosts)

    def mended():
        groups = hosts[0].api.get("/groups")["items"]
        for group in groups:
            assert sorted(node["host"] for node in group["nodes"] if node["in_sync"]) == names, group
            assert len(group["nodes"]) == len(hosts), group
        primaries = Tally(node["host"] for group in groups for node in group["nodes"] if node["role"] == "primary")
        assert primaries == dict.fromkeys(names, 1)
        voters = hosts[0].api.get("/sentinels")["items"]
        assert sorted((voter["host"], voter["state"]) for voter in voters) == [(name, "up") for name in names]
        return True

    eventually(mended, PATIENCE, f"the fleet to settle on {names}")


def test_a_fleet_outlives_a_zone_a_host_and_a_drain_with_no_further_command(new_host):
    def add(name, inviter=None):
        host = new_host(name, clusterd=f"replace-sentinel-after {DELAY_MS}")
        options = ["--zone", name[0], "--nodes", SHARDS, "--node-memory", "100mb"]
        host.join(inviter.invite(), *options) if inviter else host.init(*options)
        return host

    c1 = add("c1")
    a1, b1 = add("a1", c1), add("b1", c1)
    eventually(lambda: len(a1.api.get("/spares")["items"]) == 3 * SHARDS)
    a1.cli("cluster", "create", "shop", "--shards", SHARDS, "--replace-after-ms", DELAY_MS)
    wait_until_mended([a1, b1, c1])
    c2 = add("c2", b1)

    def connect(address, port, timeout):
        return a1.raw(port, timeout, address)

    seeds = [a1.services[node_unit()]]
    with ClusterClient(seeds, connect=connect) as client:
        assert {client.call("SET", key, key) for key in KEYS} == {OK}

    with Counter(seeds, COUNTERS, rest=0.005, timeout=2, connect=connect) as counter:
        for host in (c2, c1):
            host.power_off()
        counter.wait_for_progress()
        eventually(lambda: findings(a1, "zone_down"))
        for host in (c1, c2):
            host.power_on()
        eventually(lambda: {host["state"] for host in a1.api.get("/hosts")["items"]} == {"up"})

        c1.power_off()
        counter.wait_for_progress()
        wait_until_mended([a1, b1, c2])

        a1.run("host", "drain", "b1", "--yes")
        eventually(lambda: findings(a1, "drain_unfinished"))
        b2 = add("b2", a1)
        wait_until_mended([a1, b2, c2])
        assert b1.services[SENTINEL].running
        counter.wait_for_progress()

    assert counter.wrong == []
    with ClusterClient(seeds, connect=connect) as client:
        assert [eventually(lambda: client.call("GET", key)) for key in KEYS] == [key.encode() for key in KEYS]
    eventually(lambda: b2.run("doctor", "--strict").returncode == 0, what="a clean bill of health")
    assert all(zone["safe"] for zone in b2.api.get("/resilience")["zones"])
