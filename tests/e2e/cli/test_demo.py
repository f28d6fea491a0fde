import json
import re
import signal

import psutil
import redis

from harness import RestClient, eventually, program


def start_demo(lab, *flags):
    (lab.dir / "tmp").mkdir()
    return lab.spawn("demo", [program("redoubt"), "demo", *flags], {"TMPDIR": str(lab.dir / "tmp")})


def have_ended(processes):
    return all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in processes)


def test_the_demo_prints_a_working_link_and_stops_all_on_ctrl_c(lab):
    demo = start_demo(lab)
    demo.wait_until(lambda: "Ctrl-C" in demo.log(), "to be up")
    address, token = re.search(r"http://(\S+)/#token=(\S+)", demo.log()).groups()
    topology = RestClient(address, token).get("/topology")
    assert (len(topology["sentinels"]), len(topology["groups"][0]["nodes"])) == (3, 3)
    proxy, primary = (int(port) for port in re.findall(r"redis-cli -p (\d+)", demo.log()))
    assert re.search(rf"Proxy +127.0.0.1:{proxy} ", demo.log()) and redis.Redis("127.0.0.1", proxy).set("k", "v")
    assert redis.Redis("127.0.0.1", primary).get("k") == b"v"

    children = psutil.Process(demo.pid).children()
    assert len(children) == 8
    demo.signal(signal.SIGINT)
    assert demo.wait() == 0
    assert have_ended(children) and list((lab.dir / "tmp").iterdir()) == []


def test_the_failover_demo_loses_nothing(lab):
    demo = start_demo(lab, "--failover", "--json")
    assert demo.wait(100) == 0, demo.log()
    result = json.loads(demo.log().splitlines()[-1])
    assert [result[count] for count in ("errors", "reconnects", "duplicates", "lost")] == [0, 0, 0, 0]
    assert result["acknowledged"] > 2 and result["gap_ms"] > 0
    assert result["new_primary"] != result["old_primary"]


def test_the_cluster_demo_serves_a_cluster_client_and_dies_with_its_launcher(lab):
    demo = start_demo(lab, "--cluster")
    demo.wait_until(lambda: "Ctrl-C" in demo.log(), "to be up")
    port = int(re.search(r"redis-cli -c -p (\d+)", demo.log())[1])
    client = eventually(lambda: redis.RedisCluster("127.0.0.1", port))
    assert len(client.get_primaries()) == 3 and all(client.set(f"k{n}", n) for n in range(30))
    proxy = redis.Redis("127.0.0.1", int(re.search(r"redis-cli -p (\d+)", demo.log())[1]))
    assert proxy.mget(f"k{n}" for n in range(30)) == [b"%d" % n for n in range(30)]

    api = RestClient(*re.search(r"http://(\S+)/#token=(\S+)", demo.log()).groups())
    spread = [("a", 3, 1, 0), ("b", 3, 1, 0), ("c", 3, 1, 0), ("a", 0, 0, 1)]
    facts = ("zone", "node_count", "primary_count", "spare_count")
    eventually(lambda: [tuple(host[fact] for fact in facts) for host in api.get("/hosts")["items"]] == spread)
    eventually(lambda: [zone["safe"] for zone in api.get("/resilience")["zones"]] == [True] * 3)
    eventually(lambda: api.get("/health")["status"] == "ok", 100)  # A slow sync is a warning for a minute.

    children = psutil.Process(demo.pid).children()
    demo.signal(signal.SIGKILL)
    eventually(lambda: have_ended(children))
