import hashlib
import re
import socket

import psutil
import pytest
import redis

from harness import OK, ROOT, Error, RestClient, eventually, program
from harness.network import Network
from harness.writer import Writer


def test_every_program_listens_only_on_loopback_by_default(lab):
    env = {"REDOUBT_FLEET_SECRET": "s"}
    for name in ("redoubt-server", "redoubt-sentinel"):
        port = lab.port()
        peers = ("--peers", f"127.0.0.1:{port}") if name == "redoubt-sentinel" else ()
        process = lab.listener(name, [program(name), "--port", port, *peers], port, env)
        hosts = {each.laddr.ip for each in psutil.net_connections() if each.pid == process.pid}
        assert "127.0.0.1" in hosts and hosts <= {"127.0.0.1", "::1"}


def test_protected_mode_admits_other_machines_only_with_a_password(lab):
    with Network(lab) as network:
        machine = network.add_machine()
        for name in ("redoubt-server", "redoubt-sentinel"):
            for flags, code in [((), "DENIED"), (("--requirepass", "p"), "NOAUTH")]:
                port = lab.port()
                flags += ("--peers", f"{machine.host}:{port}") if name == "redoubt-sentinel" else ()
                server = lab.server(name, program(name), "--protected-mode", "yes", *flags, port=port, on=machine)
                assert server.call("PING").code == code


def test_the_manuals_sentinel_user_can_only_find_the_primary(lab):
    lines = re.search(r"```\n(requirepass .*?)```", (ROOT / "docs/security.md").read_text(), re.DOTALL)[1]
    (lab.dir / "users.conf").write_text(lines)
    fleet = lab.fleet(sentinels=1, sentinel_flags=["--include", lab.dir / "users.conf"])
    fleet.create_group("g", 2)
    login = {"username": "app", "password": "APP-PASSWORD"}
    sentinel = redis.Sentinel(fleet.sentinel_addresses, sentinel_kwargs=login)
    assert sentinel.master_for("g").set("k", "v") and len(sentinel.discover_slaves("g")) == 1
    with fleet.sentinels[0].raw() as client:
        assert client.call("AUTH", *login.values()) == OK
        assert client.call("SENTINEL", "FAILOVER", "g").code == "NOPERM"


def test_an_ordinary_client_with_every_permission_cannot_steer_a_node(lab):
    fleet = lab.fleet(sentinels=1)
    primary, replica = fleet.create_group("g", 2, down_after_ms=60_000)
    for node in (primary, replica):
        for request in [
            ("REPLICAOF", "NO", "ONE"),
            ("SLAVEOF", replica.host, replica.port),
            ("FAILOVER",),
            ("CLUSTER", "FAILOVER"),
            ("PSYNC", node.info("replication")["master_replid"], 1, "FAILOVER"),
            ("CONFIG", "SET", "replicaof", "no one"),
            ("CONFIG", "SET", "managed", "no"),
            ("CONFIG", "SET", "fleet-secret-file", "mine"),
            ("CONFIG", "SET", "replica-announce-ip", "127.0.0.2"),
            ("CONFIG", "SET", "replica-announce-port", 1),
            ("CONFIG", "SET", "dir", lab.dir),
            ("CONFIG", "SET", "dbfilename", "redoubt-users"),
            ("EVAL", "return redis.call('REPLICAOF', 'NO', 'ONE')", 0),
        ]:
            assert isinstance(node.call(*request), Error), request
    assert [node.info("replication")["role"] for node in (primary, replica)] == ["master", "slave"]

    # A client may follow the stream, but what it acknowledges releases nobody's reply.
    run, offset = replica.info("server")["run_id"], primary.info("replication")["master_repl_offset"]
    with primary.raw() as follower, primary.raw(timeout=0.3) as writer:
        follower.call("REPLCONF", "listening-port", replica.port)
        assert follower.call("PSYNC", primary.info("replication")["master_replid"], offset + 1).text.startswith("CONT")
        replica.freeze()
        writer.send("SET", "k", "v")
        eventually(lambda: primary.info("keyspace"))
        end = primary.info("replication")["master_repl_offset"]
        follower.send("REPLCONF", "ACK", end, "FACK", end, fleet.group("g")["epoch"], run, end)
        eventually(lambda: any(f"offset={end}," in str(line) for line in primary.info("replication").values()))
        with pytest.raises(TimeoutError):
            writer.read()
        replica.thaw()
        assert eventually(writer.read) == OK


def test_an_ordinary_client_with_every_permission_cannot_change_the_voters_or_release_a_node(lab):
    fleet = lab.fleet(sentinels=2)
    (node,) = fleet.create_group("g", 1, quorum=1)
    sentinel, other = fleet.sentinels
    newcomer = lab.server("sentinel", program("redoubt-sentinel"), "--peers", fleet.peers, env=fleet.env)
    other_id = other.call("SENTINEL", "MYID")
    for request in [
        ("VOTER", "ADD", newcomer.host, newcomer.port),
        ("VOTER", "REPLACE", other_id, newcomer.host, newcomer.port),
        ("VOTER", "REMOVE", other_id),
        ("VOTER", "RECOVER", "FORCE"),
        ("REMOVE", "g", "FORCE"),
    ]:
        assert "enable-protected-commands" in sentinel.call("SENTINEL", *request).text
    assert len(sentinel.call("SENTINEL", "VOTER", "LIST")) == 2
    assert node.call("SET", "k", "v") == OK


def test_trust_in_loopback_is_no_trust_in_other_machines(lab):
    with Network(lab) as network:
        machine = network.add_machine()
        for trust, complaint in [("local", "enable-protected-commands"), ("yes", "none is lost")]:
            port = lab.port()
            flags = ("--enable-protected-commands", trust, "--peers", f"{machine.host}:{port}")
            sentinel = lab.server("sentinel", program("redoubt-sentinel"), *flags, port=port, on=machine)
            eventually(lambda: complaint in sentinel.call("SENTINEL", "VOTER", "RECOVER", "FORCE").text)


def test_no_link_opens_without_the_secret(lab):
    fleet = lab.fleet(sentinels=1)
    (node,) = fleet.create_group("g", 1)
    doors = [(node, purpose) for purpose in ("control", "replica", "move", "publish", "search", "users")]
    for server, purpose in [*doors, (fleet.sentinels[0], "control")]:
        for proof in ([], [""], ["0" * 64], [fleet.env["REDOUBT_FLEET_SECRET"]]):
            with server.raw() as client:
                request = ["REDOUBT", "LINK", protocol_of(server), purpose, "sentinel", "", "id", "run", "nonce"]
                assert isinstance(client.call(*request), list), purpose
                assert "secrets differ" in client.call(*proof).text
                assert client.socket.recv(1) == b""


def protocol_of(server):
    return re.findall(r"version (\d+)", server.call("REDOUBT", "LINK", 0).text)[-1]


def test_the_secret_is_not_sent_and_a_proof_is_good_once(lab):
    secret = "a secret that must not travel"
    node = lab.node(env={"REDOUBT_FLEET_SECRET": secret})
    with socket.create_server(("127.0.0.1", 0)) as tap:
        flags = ["--listen", f"127.0.0.1:{lab.port()}", "--sentinels", f"127.0.0.1:{tap.getsockname()[1]}"]
        lab.spawn("clusterd", [program("redoubt-clusterd"), *flags], {"REDOUBT_FLEET_SECRET": secret})
        tap.settimeout(30)
        dialler, _ = tap.accept()
    with dialler, node.raw() as acceptor:
        said = []
        for _ in range(2):
            said.append(dialler.recv(4096))
            acceptor.send_bytes(said[-1])
            assert isinstance(acceptor.read(), list)
            said.append(acceptor.last_bytes)
            dialler.sendall(said[-1])
    assert secret.encode() not in b"".join(said)
    with node.raw() as again:
        again.send_bytes(said[0])
        again.read()
        again.send_bytes(said[2])
        assert "secrets differ" in again.read().text


def test_the_secret_is_replaced_on_a_live_fleet(lab):
    path = lab.dir / "secret"
    path.write_text("old\n")
    flags = ("--fleet-secret-file", path)
    fleet = lab.fleet(sentinel_flags=flags, clusterd_flags=flags)
    primary, *_ = nodes = fleet.create_group("g", 3, flags)

    def distribute(text, news):
        (lab.dir / "draft").write_text(text)
        (lab.dir / "draft").rename(path)
        for process in [*fleet.sentinels, fleet.clusterd, *nodes]:
            process.wait_for_log(news)

    def joins(name, secret):
        node = lab.node("--managed", "yes", env={"REDOUBT_FLEET_SECRET": secret})
        return fleet.api.request("POST", "/groups", {"name": name, "nodes": [node.address]}).status == 201

    with Writer(fleet.sentinel_addresses, "g") as writer:
        distribute("", "Keeping the fleet secret")
        distribute("new\r\nold\r\n", "two secrets")
        assert joins("behind", "old") and joins("ahead", "new")
        cookie = {"Cookie": fleet.api.request("POST", "/session").headers["Set-Cookie"].split(";")[0]}
        distribute("new\n", "one secret")
        assert not joins("stale", "old")
        assert RestClient(fleet.clusterd.address, None).request("GET", "/topology", headers=cookie).status == 200
        writer.wait_for_progress()
        assert fleet.group("g")["epoch"] == 1

        # Every link from here on is made with the new secret.
        primary.kill()
        successor = fleet.wait_new_primary("g", primary)
        primary.start()
        fleet.wait_in_sync("g")
    assert writer.lost_on(successor) == []


def test_secrets_stay_out_of_logs_monitor_the_slow_log_and_the_api(lab):
    fleet = lab.fleet(sentinels=1, sentinel_flags=["--loglevel", "debug"], clusterd_flags=["--loglevel", "debug"])
    flags = ["--loglevel", "debug", "--slowlog-log-slower-than", 0, "--masterauth", "hunter-a"]
    nodes = fleet.create_group("g", 2, flags)
    monitors = [node.raw() for node in nodes]
    assert [monitor.call("MONITOR") for monitor in monitors] == [OK, OK]
    for request in [
        ("ACL", "SETUSER", "ann", "on", ">hunter-b"),
        ("AUTH", "ann", "hunter-b"),
        ("HELLO", 2, "AUTH", "ann", "hunter-c"),
        ("CONFIG", "SET", "tls-key-file-pass", "hunter-d", "masterauth", "hunter-e"),
        ("MIGRATE", nodes[1].host, nodes[1].port, "absent", 0, 1000, "AUTH2", "ann", "hunter-f"),
        ("SET", "last", 1),
    ]:
        nodes[0].call(*request)

    stock, sentinel = lab.peer("redis", "--requirepass", "hunter-g"), fleet.sentinels[0]
    assert sentinel.call("SENTINEL", "MONITOR", "stock", stock.host, stock.port, 1) == OK
    for password in ("hunter-h", "hunter-g"):
        assert sentinel.call("SENTINEL", "SET", "stock", "auth-pass", password) == OK
    eventually(lambda: fleet.api.get("/groups/stock/settings"))
    assert sentinel.call("ACL", "SETUSER", "bob", "on", ">hunter-j") == OK
    assert not any(b"hunter-j" in held for held in sentinel.files().values())
    source = {"address": stock.address, "password": "hunter-g"}
    fleet.api.post("/groups", name="in", nodes=[fleet.start_node("--loglevel", "debug").address], source=source)
    fleet.api.patch("/groups/g/settings", settings={"masterauth": "hunter-i"})

    seen = [sentinel.call("SENTINEL", "MASTERS"), sentinel.call("INFO"), fleet.api.request("GET", "/metrics", base="").body]
    for node, monitor in zip(nodes, monitors):
        seen += [node.call("SLOWLOG", "GET", -1), node.call("ACL", "LOG"), node.call("INFO", "everything")]
        while '"last"' not in str(seen[-1]):
            seen.append(monitor.read())
    assert any("(redacted)" in str(each) for each in seen)
    subjects = [("g", nodes[0]), ("g", nodes[1]), ("stock", stock), ("in", fleet.nodes[-1])]
    for template, operations in fleet.api.get("/openapi.json")["paths"].items():
        paths = {template.replace("{name}", group).replace("{id}", node.address) for group, node in subjects}
        seen += [fleet.api.request("GET", path).body for path in paths if "get" in operations]
    assert sum(b"slowlog-max-len" in each for each in seen if isinstance(each, bytes)) >= len(subjects)
    seen += [process.log() for process in lab.processes if process is not stock]

    visible = "\n".join(map(str, seen))
    for secret in ("hunter-", hashlib.sha256(b"hunter-b").hexdigest(), *fleet.env.values()):
        assert secret not in visible, [line[:300] for line in visible.splitlines() if secret in line]
