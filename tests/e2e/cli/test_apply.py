"""`redoubt apply` and `redoubt export`."""

import re
import subprocess
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from e2e.cli.support import environment, run_cli
from harness import OK, ROOT, eventually, program
from harness.writer import Writer

PATIENT = {"down_after_ms": 30_000}


def apply(fleet, wanted, *flags, status=0):
    file = fleet.lab.dir / "fleet.yaml"
    file.write_bytes((wanted if isinstance(wanted, str) else yaml.dump(wanted)).encode())
    result = run_cli(environment(fleet), "apply", file, *flags, status=status)
    return result.stdout + result.stderr


def converge(fleet, wanted, *flags):
    """One run must be enough."""
    shown = apply(fleet, wanted, *flags)
    audited = fleet.api.get("/audit")
    assert "nothing to change" in apply(fleet, wanted, *flags) and fleet.api.get("/audit") == audited
    return shown


def start_spares(fleet, hosts):
    """One for each letter, which names its host and its zone."""
    spares = [fleet.start_spare(host=host, zone=host) for host in hosts]
    wait_until_ready(fleet, spares)
    return spares


def wait_until_ready(fleet, spares):
    wanted = {spare.address for spare in spares}
    eventually(lambda: wanted <= {each["address"] for each in fleet.api.get("/spares")["items"] if each["state"] == "ready"})


def addresses(nodes):
    return [node.address for node in nodes]


def hosts_of(fleet):
    return {group["name"]: "".join(sorted(node["host"] for node in group["nodes"])) for group in fleet.api.get("/groups")["items"]}


def test_the_example_converges_and_a_second_run_changes_nothing(fleet):
    nodes = [fleet.start_node() for _ in range(4)]
    start_spares(fleet, "aaabbbccc")
    text = re.sub(r"127.0.0.1:700(\d)", lambda port: nodes[int(port[1]) - 1].address, (ROOT / "configs/fleet.yaml").read_text())
    assert "+ group sessions" in apply(fleet, text, "--dry-run") and "+ cluster orders" in apply(fleet, text, "--check", status=6)
    assert fleet.api.get("/groups")["items"] == []
    converge(fleet, "\ufeff" + text.replace("\n", "\r\n"))
    apply(fleet, text, "--check")
    assert nodes[1].info()["maxmemory"] == 2**30 and fleet.api.get(f"/nodes/{nodes[2].address}")["priority"] == 0
    assert {each["group"] for each in fleet.api.get("/clusters/orders")["slots"]} == {"orders-1", "orders-2"}
    assert [(hosts_of(fleet)[name], fleet.group(name)["reads"]) for name in ("queue", "orders-1", "orders-2")] == [("abc", "leased")] * 3

    fleet.primary("sessions").call("SET", "session", "kept")
    wanted = yaml.safe_load(text)
    wanted["groups"][1]["nodes"] = addresses([nodes[3], nodes[2]])
    wanted["clusters"][0]["shards"] = 1
    text = f"# Lines end as on an old Mac\n{yaml.dump(wanted)}".replace("\n", "\r")
    assert "--yes" in apply(fleet, text, "--prune", status=2)
    assert f"- node {nodes[0].address}" in converge(fleet, text, "--prune", "--yes")
    assert fleet.primary("sessions") is nodes[3] and nodes[3].info()["maxmemory"] == 2**30
    assert nodes[3].call("GET", "session") == b"kept"
    assert list(hosts_of(fleet)) == ["orders-1", "queue", "sessions"]


def test_a_host_that_has_just_died_is_replaced_in_one_run(fleet):
    # The host has the first node of each group, and a sentinel. Its primaries still seem up when the run begins.
    groups = {
        "early": fleet.create_group("early", 3, down_after_ms=2000),
        "late": fleet.create_group("late", 3, down_after_ms=4000),
        "strict": fleet.create_group("strict", 3, down_after_ms=2000, min_in_sync=3),
        "pair": fleet.create_group("pair", 2, down_after_ms=2000),
    }
    staying = {name: addresses([*nodes[1:], fleet.start_node()]) for name, nodes in groups.items()}
    sentinel = fleet.lab.server("sentinel", program("redoubt-sentinel"), "--peers", fleet.peers, env=fleet.env)
    sentinels = addresses([*fleet.sentinels[1:], sentinel])
    for name in groups:
        assert eventually(lambda: fleet.primary(name).call("SET", "k", name) == OK)
    fleet.sentinels[0].kill()
    eventually(lambda: not (now := fleet.api.get("/topology"))["stale"] and "down" in [each["state"] for each in now["sentinels"]])
    for nodes in groups.values():
        nodes[0].freeze()

    converge(fleet, {"sentinels": sentinels, "groups": [{"name": name, "nodes": nodes} for name, nodes in staying.items()]})
    assert {each["address"] for each in fleet.api.get("/sentinels")["items"]} == set(sentinels)
    for name, nodes in staying.items():
        fleet.wait_in_sync(name)
        assert [node["address"] for node in fleet.group(name)["nodes"]] == nodes
        assert eventually(lambda: fleet.primary(name).call("GET", "k") == name.encode())
    assert fleet.group("strict")["min_in_sync"] == 3


def test_a_file_that_would_fail_anywhere_changes_nothing(fleet):
    (first,), (last,) = (fleet.create_group(name, 1, **PATIENT) for name in ("first", "last"))
    start_spares(fleet, "aabbc")
    free, full, nowhere = fleet.start_node(), fleet.lab.node(env=fleet.env), f"127.0.0.1:{fleet.lab.port()}"
    full.call("SET", "k", "v")
    new, old = {"name": "new", "nodes": [free.address]}, {"name": "last", "nodes": [last.address]}
    audited = fleet.api.get("/audit")
    for cause, status, rest in [
        ("maxmemroy", 1, {"groups": [new | {"settings": {"maxmemroy": "1gb"}}]}),
        ("maxmemroy", 1, {"clusters": [{"name": "c", "shards": 1, "size": 1, "settings": {"maxmemroy": "1gb"}}]}),
        ("maxmemory-policy", 1, {"groups": [old | {"settings": {"maxmemory-policy": "nicest"}}]}),
        ("quorum must be", 2, {"groups": [new | {"quorum": 9}]}),
        ("priority", 1, {"groups": [new | {"nodes": [{"address": free.address, "priority": 10**7}]}]}),
        ("Cannot reach", 1, {"groups": [old | {"nodes": [last.address, nowhere]}]}),
        ("holds data", 1, {"groups": [old | {"nodes": [last.address, full.address]}]}),
        ("Cannot reach", 1, {"sentinels": [*addresses(fleet.sentinels[1:]), nowhere]}),
        ("not a sentinel", 1, {"sentinels": addresses([*fleet.sentinels, free])}),
        ("nowhere", 1, {"hosts": [{"name": "nowhere", "maintenance": True}]}),
        ("nowhere", 1, {"hosts": [{"name": "nowhere", "drained": True}]}),
        # The spares are enough for any one of these groups.
        ("lacks 1", 1, {"groups": [{"name": "x", "size": 3}, {"name": "y", "size": 3}]}),
        ("other groups leave", 1, {"groups": [{"name": "x", "size": 3}, old | {"nodes": None, "size": 4}]}),
    ]:
        wanted = rest | {"groups": [{"name": "first", "nodes": [first.address], "down_after_ms": 20_000}, *rest.get("groups", [])]}
        for flags in ["--dry-run"], []:
            assert cause in apply(fleet, wanted, *flags, status=status)
    assert fleet.api.get("/audit") == audited and fleet.group("first")["down_after_ms"] == 30_000


def test_a_token_that_only_reads_can_watch_for_drift(fleet):
    fleet.create_group("g", 1, **PATIENT)
    (token := fleet.lab.dir / "viewer.token").write_text(fleet.api.post("/tokens", name="watch", role="viewer")["token"])
    wanted = {"groups": [{"name": "g", "size": 1, "down_after_ms": 20_000}]}
    assert "Not checked" in apply(fleet, wanted, "--dry-run", "--token-file", token)
    assert "down_after_ms 30000 -> 20000" in apply(fleet, wanted, "--check", "--token-file", token, status=6)
    assert "nothing was changed" in apply(fleet, wanted, "--token-file", token, status=4)


def test_a_newcomer_is_judged_by_the_settings_that_the_same_file_gives(fleet):
    (primary,) = fleet.create_group("g", 1, **PATIENT)
    primary.call("SET", "big", "x" * 20_000_000)
    group = {"name": "g", "nodes": addresses([primary, fleet.start_node("--maxmemory", "5mb")])}
    assert "maxmemory" in apply(fleet, {"groups": [group]}, "--dry-run", status=1)
    assert 'maxmemory "0" -> "1gb"' in converge(fleet, {"groups": [group | {"settings": {"maxmemory": "1gb"}}]})


def test_a_group_grows_leaves_a_host_and_shrinks_under_a_writer(fleet):
    start_spares(fleet, "abcd")
    converge(fleet, {"groups": [{"name": "g", "size": 1, "primary_zone": "a", **PATIENT}]})
    with Writer(fleet.sentinel_addresses, "g", timeout=5, rest=0.002) as writer:
        wanted = {"groups": [{"name": "g", "size": 3}], "hosts": [{"name": "d", "maintenance": True}]}
        assert "min_in_sync 1 -> 2" in converge(fleet, wanted) and hosts_of(fleet) == {"g": "abc"}
        fleet.wait_in_sync("g")
        wanted["hosts"].append({"name": "a", "drained": True})
        assert "host a cannot be drained" in apply(fleet, wanted, "--dry-run", status=2)
        wanted["hosts"][0]["maintenance"] = False
        assert "host d: maintenance true -> false" in converge(fleet, wanted) and hosts_of(fleet) == {"g": "bcd"}
        writer.wait_for_progress()

        dead = fleet.replicas("g")[0]
        dead.kill()
        eventually(lambda: fleet.api.get(f"/nodes/{dead.address}")["state"] == "down")
        shown = converge(fleet, {"groups": [{"name": "g", "size": 2}], "hosts": [{"name": "a", "drained": False}]})
        assert f"- node {dead.address}" in shown and "min_in_sync 2 -> 1" in shown
        writer.wait_for_progress()
    assert writer.lost_on(fleet.primary("g")) == [] and not fleet.api.get("/hosts/a")["drained"]


@pytest.fixture
def cutting_url(fleet):
    """Of a proxy that hangs up on a run as soon as the daemon has taken one change from it."""

    class Proxy(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = urllib.request.Request(fleet.url + self.path, body or None, dict(self.headers), method=self.command)
            try:
                reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
            except urllib.error.HTTPError as refusal:
                reply = refusal
            answer = reply.read()
            is_change = self.command != "GET" and not re.search("dry_run|/preview", self.path + body.decode())
            if is_change and reply.status < 300:
                return
            self.send_response(reply.status)
            self.send_header("Content-Length", len(answer))
            self.end_headers()
            self.wfile.write(answer)

        do_GET = do_POST = do_PATCH = do_DELETE = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_run_that_is_cut_off_after_any_change_is_finished_by_the_next(fleet, cutting_url):
    def finish(wanted):
        planned = len(re.findall("^[-+~] ", apply(fleet, wanted, "--prune", "--dry-run"), re.MULTILINE))
        command = [program("redoubt"), "apply", fleet.lab.dir / "fleet.yaml", "--prune", "--yes", "--url", cutting_url]
        runs = []
        # A run that finds a rebalance under way waits for it, and asks for one more in case that was another's.
        while len(runs) <= planned + 1 and (not runs or runs[-1].returncode == 3):
            runs.append(subprocess.run(command, env=environment(fleet), capture_output=True, timeout=100))
        assert len(runs) > 1 and runs[-1].returncode == 0, runs
        apply(fleet, wanted, "--prune", "--check")

    def shards():
        """The slots and keys of each."""
        ranges = fleet.api.get("/clusters/c")["slots"]
        slots = {name: sum(each["last"] - each["first"] + 1 for each in ranges if each["group"] == name) for name in hosts_of(fleet)}
        return sorted(slots.values()), sum(fleet.primary(name).call("DBSIZE") for name in slots)

    start_spares(fleet, "aaabbb")
    cluster = {"name": "c", "shards": 1, "size": 1, "settings": {"hz": 20}, **PATIENT}
    finish({"clusters": [cluster]})
    assert fleet.primary("c-1").pipeline([("SET", f"key:{n}", n) for n in range(500)]) == [OK] * 500
    finish({"clusters": [cluster | {"shards": 3, "size": 2}]})
    assert hosts_of(fleet) == {"c-1": "ab", "c-2": "ab", "c-3": "ab"}
    eventually(lambda: shards() == ([5461, 5461, 5462], 500))
    finish({"clusters": [cluster | {"shards": 2}]})
    eventually(lambda: shards() == ([8192, 8192], 500))
    assert [len(hosts) for hosts in hosts_of(fleet).values()] == [1, 1]


def test_an_export_has_all_that_lasts_and_no_secret_and_applying_it_changes_nothing(fleet):
    start_spares(fleet, "aaabbbc")
    named = fleet.create_group("named", 2, durability="async", min_in_sync=1, **PATIENT)
    fleet.api.patch(f"/nodes/{named[1].address}", priority=7)
    fleet.api.patch("/groups/named/settings", settings={"appendonly": "no", "save": "", "masterauth": "hush-hush"})
    fleet.api.patch("/hosts/c", maintenance=True)
    fleet.api.post("/groups", name="sized", size=2, detection="adaptive", primary_zone="b", replace_after_ms=0, **PATIENT)
    fleet.api.post("/clusters", name="shop", shards=2, size=2, settings={"hz": "20"}, **PATIENT)

    def export(*flags):
        text = run_cli(environment(fleet), "export", *flags).stdout
        assert "hush" not in text and "nothing to change" in apply(fleet, text, "--check", "--prune")
        return yaml.safe_load(text)

    assert export() == {
        "hosts": [{"name": "c", "maintenance": True}],
        "groups": [
            {
                "name": "named",
                "nodes": [named[0].address, {"address": named[1].address, "priority": 7}],
                "durability": "async",
                "min_in_sync": 1,
                "settings": {"appendonly": "no", "save": ""},
                **PATIENT,
            },
            {"name": "sized", "size": 2, "detection": "adaptive", "primary_zone": "b", "replace_after_ms": 0, **PATIENT},
        ],
        "clusters": [{"name": "shop", "shards": 2, "size": 2, "settings": {"hz": "20"}, **PATIENT}],
    }
    assert [group["size"] for group in export("--as", "sizes")["groups"]] == [2, 2]
    assert set(export("--as", "addresses")["sentinels"]) == set(addresses(fleet.sentinels))

    # A shard's own value outlasts a change of its cluster's.
    fleet.api.patch("/groups/shop-2/settings", settings={"hz": "30"})
    wanted = export()
    wanted["clusters"][0]["settings"]["hz"] = 25
    converge(fleet, wanted)
    assert [fleet.primary(name).info()["configured_hz"] for name in ("shop-1", "shop-2")] == [25, 30]
