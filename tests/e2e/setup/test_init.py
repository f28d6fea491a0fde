"""`redoubt host init` and `update`, and what they do to a machine's files."""

import os
import stat

import pytest

from e2e.setup.support import files_of, pids_of, refusal
from harness import RespClient, eventually
from harness.hosts import CLUSTERD, SENTINEL, group_client, node_unit
from harness.network import run


def test_one_command_gives_a_host_that_serves_only_over_tls_and_with_the_password(new_host, tmp_path):
    host = new_host("a")
    printed = host.cli("host", "init", "--zone", 'rack "1"', "--nodes", 2)
    assert host.enabled == {SENTINEL, CLUSTERD, node_unit(6379), node_unit(6380)}
    assert str(host.ca) in printed and "login.conf" in printed and host.password not in printed
    assert host.client().config_get("availability-zone") == {"availability-zone": 'rack "1"'}
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    assert memory / 8 < int(host.client().config_get("maxmemory")["maxmemory"]) < memory / 4

    host.cli("group", "create", "main", f"{host.address}:6379", f"{host.address}:6380", "--down-after-ms", 30_000)
    assert eventually(lambda: group_client([host], "main").set("order:1", "paid"))
    for port in (6379, 26379):
        with RespClient(host.address, port, tls=host.tls) as anonymous:
            assert anonymous.call("PING").text.startswith("NOAUTH")
        with RespClient(host.address, port) as plain, pytest.raises(OSError):
            plain.call("PING")
    host.cli("backup", tmp_path / "backup")
    assert list((tmp_path / "backup").rglob("*.rdb"))

    before = files_of(host), pids_of(host)
    host.cli("host", "init", "--zone", 'rack "1"', "--nodes", 2)
    assert "host update" in refusal(host, "host", "init", "--zone", "b")
    assert (files_of(host), pids_of(host)) == before


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give files away")
def test_keys_belong_to_the_services_user_and_nobody_else_reads_a_secret(new_host):
    host = new_host("a")
    (host.root / "etc/passwd").write_text("redoubt:x:901:902::/:/bin/false\nredoubt-proxy:x:903:904::/:/bin/false\n")
    host.init()
    found = {path.name: path.stat() for path in host.etc.rglob("*")}
    owners = {name: (each.st_uid, each.st_gid, stat.S_IMODE(each.st_mode)) for name, each in found.items()}
    assert owners["host.key"] == owners["ca.key"] == (901, 902, 0o600)
    assert owners["host.crt"] == owners["ca.crt"] == (901, 902, 0o644)
    assert owners["login.conf"] == owners["fleet.secret"] == owners["proxy.pass"] == (0, 902, 0o640)


def test_an_operators_edits_are_kept_or_named(new_host):
    own_lines = "appendfsync always\r\nMAXMEMORY 1gb\r\n"
    host = new_host("a", node=own_lines)
    ran = host.run("host", "init", "--node-memory", "64mb")
    assert ran.returncode == 0 and ran.stderr.count("overridden") == 1 and "`maxmemory`" in ran.stderr, ran.stderr
    assert own_lines.encode() in (host.etc / "node.conf").read_bytes()
    assert host.client().config_get("appendfsync", "maxmemory") == {"appendfsync": "always", "maxmemory": str(64 << 20)}

    generated = host.etc / "host/node.conf"
    edited = generated.read_text() + "maxclients 77\n"
    generated.write_text(edited)
    assert "left as it is" in host.run("host", "init").stderr and generated.read_text() == edited
    with (host.etc / "node.conf").open("a") as own:
        own.write("maxmemory 80mb\n")
    assert "was replaced" in host.run("host", "update", "--zone", "b").stderr
    assert [copy.read_text() for copy in generated.parent.glob("node.conf.edited-*")] == [edited]
    settings = host.client().config_get("availability-zone", "maxmemory")
    assert settings == {"availability-zone": "b", "maxmemory": str(80 << 20)}


def test_an_init_that_is_cut_off_at_any_order_to_the_service_manager_is_finished_by_another(new_host):
    host = new_host("a")
    for last in (["daemon-reload"], ["enable"], ["start", SENTINEL], ["start", CLUSTERD], ["start", node_unit()]):
        host.cut_off = lambda words: words[: len(last)] == last
        assert host.run("host", "init").returncode < 0
    host.cut_off = lambda _: False
    host.cli("host", "init")
    host.cli("group", "create", "main", f"{host.address}:6379")


def test_what_cannot_work_is_refused_before_anything_is_written(new_host, network):
    host = new_host("a")
    before = files_of(host)
    for options, cause in [
        (["--zone", "a\nport 1"], "--zone"),
        (["--host-name", "a b"], "--host-name"),
        (["--address", f"{host.address}:6379"], "with no port"),
        (["--address", "0.0.0.0"], "--address"),
        (["--address", "10.77.0.200"], "10.77.0.200"),
        (["--alias", "a,DNS:b"], "--alias"),
        (["--node-memory", "lots"], "--node-memory"),
        (["--nodes", 100_000], "--nodes"),
        (["--valid-for-ms", 0], "--valid-for-ms"),
    ]:
        assert cause in refusal(host, "host", "init", *options)
    assert "in no fleet" in refusal(host, "host", "update", "--nodes", 2)

    squatter = network.lab.node(port=6379, on=host.machine)
    assert "6379" in refusal(host, "host", "init")
    squatter.kill()
    run(*host.machine.prefix, network.ip, "-batch", "-", stdin="address add 10.77.0.201/24 dev eth0\n")
    assert f"{host.address}, 10.77.0.201" in refusal(host, "host", "init")
    (host.root / "var/lib/redoubt/node").mkdir(parents=True)
    (host.root / "var/lib/redoubt/node/dump.rdb").write_text("data")
    assert "holds its data" in refusal(host, "host", "init", "--address", host.address)
    assert files_of(host) == before and not host.services


def test_a_host_gets_more_nodes_and_then_another_address(new_host, network):
    host = new_host("a")
    host.init("--node-memory", "64mb")
    host.cli("group", "create", "main", f"{host.address}:6379")
    assert eventually(lambda: host.client().set("order:1", "paid"))
    before = pids_of(host)
    host.cli("host", "update", "--nodes", 2)
    assert pids_of(host).items() > before.items()
    assert "only be raised" in refusal(host, "host", "update", "--nodes", 1)

    moves = f"address del {host.address}/24 dev eth0\naddress add 10.77.0.99/24 dev eth0\n"
    run(*host.machine.prefix, network.ip, "-batch", "-", stdin=moves)
    host.address = "10.77.0.99"
    host.cli("host", "update", "--address", host.address)
    eventually(lambda: host.api.get("/groups/main")["primary"] == f"{host.address}:6379")
    assert eventually(lambda: group_client([host], "main").get("order:1")) == "paid"
