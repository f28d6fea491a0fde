import json
import re
import shlex
import signal
import subprocess

import redis

from harness import COPY_AT_ONCE, OK, RestClient, eventually, peer_program, program, tool
from harness.cluster import tag_in


def cli(fleet, *arguments):
    command = [program("redoubt"), "--url", fleet.url, *arguments]
    return subprocess.run(command, env={"REDOUBT_TOKEN": fleet.token}, capture_output=True, text=True)


def test_a_stock_client_rides_through_a_failover(lab, certs):
    fleet = lab.fleet(tls=certs)
    old, *_ = fleet.create_group("g")
    options = {**certs.redis_options, "socket_timeout": 30}
    client = redis.Sentinel(fleet.sentinel_addresses, sentinel_kwargs=options, **options).master_for("g")
    for number in range(100):
        if number == 50:
            old.kill()
        eventually(lambda: client.sadd("written", number) in (0, 1))  # master_for leaves retrying to its caller.
    assert fleet.wait_new_primary("g", old).call("SCARD", "written") == 100
    old.start()
    fleet.wait_in_sync("g")
    assert old.call("SCARD", "written") == 100


def test_a_cluster_moves_slots_relays_searches_and_is_backed_up(lab, certs):
    fleet = lab.fleet(sentinels=1, tls=certs)
    (a, _), (b,), (spare,) = fleet.create_group("a", 2), fleet.create_group("b", 1), fleet.create_group("spare", 1)
    fleet.api.post("/clusters", name="shop", groups=["a", "b"])
    client = redis.RedisCluster(a.host, a.port, **certs.redis_options)
    assert a.call("FT.CREATE", "i", "PREFIX", 1, "{", "SCHEMA", "n", "NUMERIC") == OK
    keys = [f"{tag}{number}" for tag in (tag_in(0), tag_in(1), tag_in(16383)) for number in range(40)]
    for key in keys:
        client.hset(key, mapping={"n": 1, "padding": "x" * 30_000})
    fleet.api.wait_job(fleet.api.post("/clusters/shop/migrations", slots="1", to="b"))
    assert b.call("CLUSTER", "COUNTKEYSINSLOT", 1) == 40 and all(client.hget(key, "n") == b"1" for key in keys)
    eventually(lambda: a.call("FT.SEARCH", "i", "@n:[1 1]", "LIMIT", 0, 0) == [120])
    with b.raw() as subscriber:
        subscriber.call("SUBSCRIBE", "news")
        a.call("PUBLISH", "news", "hello")
        assert subscriber.read() == [b"message", b"news", b"hello"]

    done = cli(fleet, "backup", lab.dir / "backups", "--cluster", "shop", "--tls", *certs.cli_flags)
    assert done.returncode == 0, done.stderr
    done = cli(fleet, "restore", *(lab.dir / "backups").glob("*Z"), "--group", "spare", "--tls", *certs.cli_flags)
    assert done.returncode == 0 and spare.call("DBSIZE") == 120, done.stderr


def test_the_api_is_served_over_https(lab, certs):
    fleet = lab.fleet(sentinels=1, tls=certs)
    assert fleet.api.request("POST", "/session").headers["Set-Cookie"].endswith("; Secure")
    assert fleet.api.request("POST", "/groups", b"x" * 2_000_000).status == 413
    assert cli(fleet, "status", "--cacert", certs.ca).returncode == 0
    unknown = cli(fleet, "status")
    assert unknown.returncode == 3 and "certificate is not accepted" in unknown.stderr

    fleet.url = f"https://{fleet.start_clusterd('--tls-auth-clients', 'yes').address}"
    assert cli(fleet, "status", "--cacert", certs.ca).returncode == 3
    eventually(lambda: cli(fleet, "status", *certs.cli_flags).returncode == 0)


def test_the_authority_is_replaced_on_a_live_fleet(lab, certs):
    fleet = lab.fleet(sentinels=1, tls=certs)
    primary, replica = fleet.create_group("g", 2)
    successor, daemons = lab.certificates(), [*fleet.sentinels, fleet.clusterd, primary, replica]

    def distribute(files):
        before = [daemon.log().count("Reloaded the TLS files") for daemon in daemons]
        for name, text in files.items():
            (certs.dir / "draft").write_text(text)
            (certs.dir / "draft").rename(certs.dir / name)
        for daemon, count in zip(daemons, before):
            eventually(lambda: daemon.log().count("Reloaded the TLS files") > count)

    distribute({"ca.crt": certs.ca.read_text() + successor.ca.read_text()})
    distribute({path.name: path.read_text() for path in successor.dir.iterdir() if path.stem != "ca"})
    distribute({"ca.crt": successor.ca.read_text()})
    fleet.api.tls = successor.context(None)
    assert fleet.group("g")["epoch"] == 1 and primary.call("SET", "k", "v") == OK
    primary.restart()
    assert fleet.wait_new_primary("g", primary).call("GET", "k") == b"v"
    fleet.wait_in_sync("g")


def test_a_plain_fleet_is_restarted_with_tls_and_fed_by_a_plain_source(lab, certs):
    fleet = lab.fleet(sentinels=1)
    nodes = fleet.create_group("g", 2, ("--appendonly", "yes"))
    assert nodes[0].call("SET", "k", "v") == OK
    words = list(map(str, certs.flags))
    (lab.dir / "tls.conf").write_text("".join(f"{name[2:]} {value}\n" for name, value in zip(words[::2], words[1::2])))
    for daemon in (daemons := [fleet.clusterd, *fleet.sentinels, *nodes]):
        daemon.stop()
    for daemon in daemons:
        own = ["--https", "yes"] if daemon is fleet.clusterd else ["--port", "0", "--tls-port", str(daemon.port)]
        daemon.command += ["--include", str(lab.dir / "tls.conf"), *own]
        daemon.tls = certs
        daemon.start()
    fleet.tls, fleet.api = certs, RestClient(fleet.clusterd.address, fleet.token, certs.context(None))
    eventually(lambda: fleet.primary("g").call("GET", "k") == b"v")

    source = lab.peer("redis", *COPY_AT_ONCE)
    source.call("SET", "k", "plain")
    importers = [fleet.start_node("--tls-replication", "no") for _ in range(2)]
    fleet.api.post("/groups", name="in", nodes=[node.address for node in importers], source={"address": source.address})
    eventually(lambda: importers[1].call("GET", "k") == b"plain")


def test_a_node_with_the_wrong_certificate_is_refused_with_the_cause(lab, certs):
    fleet = lab.fleet(sentinels=1, tls=certs)
    stranger = lab.node("--managed", "yes", env=fleet.env, tls=lab.certificates())
    refusal = fleet.api.request("POST", "/groups", {"name": "g", "nodes": [stranger.address]})
    assert "certificate is not accepted" in refusal.json["detail"]
    fleet.sentinels[0].call("SENTINEL", "MONITOR", "s", stranger.host, stranger.port, 1)
    fleet.sentinels[0].wait_for_log(f"Cannot reach {stranger.address}: TLS")


def test_stock_servers_are_supervised(lab, certs):
    fleet = lab.fleet(sentinels=1, tls=certs)
    sentinel = fleet.sentinels[0]
    primary = lab.peer("redis", *COPY_AT_ONCE, tls=certs)
    replica = lab.replica(primary, kind="redis", tls=certs)
    assert sentinel.call("SENTINEL", "MONITOR", "g", primary.host, primary.port, 1) == OK
    assert sentinel.call("SENTINEL", "SET", "g", "down-after-milliseconds", 500) == OK
    fleet.wait_in_sync("g", 2)
    assert fleet.api.get(f"/nodes/{primary.address}/settings")["settings"]["tls-replication"] == "yes"
    primary.kill()
    eventually(lambda: replica.info("replication")["role"] == "master")


def test_etcd_is_reached_with_a_client_certificate(lab):
    theirs = lab.certificates()
    url, peer = f"https://127.0.0.1:{lab.port()}", f"http://127.0.0.1:{lab.port()}"
    command = [tool("etcd"), "--listen-client-urls", url, "--advertise-client-urls", url, "--client-cert-auth"]
    command += ["--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", f"default={peer}"]
    command += ["--cert-file", theirs.dir / "redoubt.crt", "--key-file", theirs.dir / "redoubt.key"]
    lab.spawn("etcd", [*command, "--trusted-ca-file", theirs.ca])
    flags = ["--store", "etcd", "--etcd", url, "--etcd-ca-cert-file", theirs.ca]
    own = ["--etcd-cert-file", theirs.dir / "client.crt", "--etcd-key-file", theirs.dir / "client.key"]
    fleet = lab.fleet(sentinels=1, sentinel_flags=flags + own)
    assert fleet.create_group("g", 1)[0].call("SET", "k", "v") == OK
    lab.server("sentinel", program("redoubt-sentinel"), *flags, "--peers", fleet.peers, env=fleet.env).wait_for_log("certificate")


def test_the_demo_prints_commands_that_work(lab):
    demo = lab.spawn("demo", [program("redoubt"), "demo", "--tls"], {"TMPDIR": str(lab.dir)})
    demo.wait_until(lambda: "Ctrl-C" in demo.log(), "to be up")
    connect, status = (shlex.split(re.search(f" {name} (.*)", demo.log())[1]) for name in ("redis-cli", "redoubt"))
    assert subprocess.check_output([peer_program("debian", "redis-cli"), *connect, "SET", "k", "v"]) == b"OK\n"
    assert b"demo" in subprocess.check_output([program("redoubt"), *status])
    demo.signal(signal.SIGINT)
    assert demo.wait() == 0


def test_the_demo_fails_over(lab):
    demo = lab.spawn("demo", [program("redoubt"), "demo", "--failover", "--json", "--tls"], {"TMPDIR": str(lab.dir)})
    assert demo.wait(100) == 0, demo.log()
    assert json.loads(demo.log().splitlines()[-1])["lost"] == 0
