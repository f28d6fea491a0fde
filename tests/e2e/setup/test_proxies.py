"""The proxies that `redoubt host init`, `join` and `update` run."""

import os
import re
import shutil
import socket
import stat
import time

import pytest
import redis

from e2e.setup.support import expiry, files_of, pids_of, refusal, shorten_lifetime, shown
from harness import OK, ROOT, RespClient, eventually, program
from harness.hosts import FIRST_PROXY_PORT, SENTINEL, SENTINEL_PORT, node_unit, proxy_unit

MAIN = proxy_unit("main")


def test_hosts_run_a_proxy_that_outlasts_renewals_and_restarts_of_their_nodes(new_host):
    a, b = new_host("a"), new_host("b")
    line = a.init("--proxy", "main", "--nodes", 2, "--node-memory", "64mb")[0]
    assert f"{b.address}:{FIRST_PROXY_PORT} serves main" in b.join(line, "--nodes", 1)
    nodes = [f"{a.address}:6379", f"{a.address}:6380", f"{b.address}:6379"]
    a.cli("group", "create", "main", *nodes, "--down-after-ms", 30_000)
    assert MAIN in a.enabled and MAIN in b.enabled

    with RespClient(b.address, FIRST_PROXY_PORT, tls=b.tls) as anonymous:
        assert anonymous.call("GET", "n").text.startswith("NOAUTH")
    with a.raw(FIRST_PROXY_PORT) as on_a, b.raw(FIRST_PROXY_PORT) as on_b:
        assert (on_a.call("INCR", "n"), on_b.call("INCR", "n")) == (1, 2)
        shorten_lifetime(a, 3600)
        eventually(lambda: expiry(shown(a, FIRST_PROXY_PORT)) < time.time() + 3700)
        a.systemctl("restart", node_unit(6379))
        assert (on_a.call("INCR", "n"), on_b.call("INCR", "n")) == (3, 4)

    with RespClient(a.address, SENTINEL_PORT, tls=a.tls) as sentinel:
        assert sentinel.call("AUTH", "redoubt-proxy", (b.proxy_etc / "host/sentinel.pass").read_text().strip()) == OK
        assert sentinel.call("SENTINEL", "FAILOVER", "main").text.startswith("NOPERM")


def test_an_update_stops_only_the_proxies_that_it_changes(new_host):
    host = new_host("a", sentinel="user app on nopass +ping")
    assert "overridden" not in host.run("host", "init", "--node-memory", "64mb").stderr
    host.cli("group", "create", "main", f"{host.address}:6379")
    before = files_of(host), pids_of(host)
    for options, cause in [
        (["--proxy", "../main"], "a name is"),
        (["--proxy", "main=80"], "from 1024"),
        (["--proxy", "main=6379"], "another of this host's services"),
        (["--proxy", "main=7400", "--proxy", "cache=7400"], "another of this host's services"),
        (["--proxy", "main", "--proxy", "main=7400"], "twice"),
        (["--proxy", "main", "--no-proxy"], "not both"),
    ]:
        assert cause in refusal(host, "host", "update", *options)
    assert (files_of(host), pids_of(host)) == before

    host.cli("host", "update", "--proxy", "old", "--proxy", "main")
    assert before[1].items() < pids_of(host).items()
    with (host.proxy_etc / "main.conf").open("a") as own:
        own.write("listen 0.0.0.0:7500\n")
    with host.raw(FIRST_PROXY_PORT + 1) as client:
        assert client.call("SET", "k", "v") == OK
        ran = host.run("host", "update", "--proxy", "main", "--proxy", "eu:new@1", "--node-memory", "80mb", "--force")
        assert ran.returncode == 0 and "proxy for old must stop" in ran.stderr and "for main" not in ran.stderr, ran.stderr
        assert f"{FIRST_PROXY_PORT + 2} serves eu:new@1" in ran.stdout
        assert client.call("GET", "k") == b"v"
    assert proxy_unit("old") not in host.enabled | pids_of(host).keys()

    host.cut_off = lambda words: words == ["stop", MAIN]
    assert host.run("host", "update", "--proxy", "main=7400").returncode != 0
    host.cut_off = lambda _: False
    host.cli("host", "update", "--proxy", "main=7400")
    assert host.client(7400).get("k") == "v"
    socket.create_connection((host.address, 7500)).close()

    sentinel = pids_of(host)[SENTINEL]
    host.cli("host", "update", "--no-proxy")
    assert [unit for unit in host.enabled | pids_of(host).keys() if "proxy" in unit] == []
    assert pids_of(host)[SENTINEL] == sentinel


def test_the_packaged_file_serves_an_applications_machine_with_the_two_files_of_the_manual(new_host, lab):
    host, etc, port = new_host("a"), lab.directory("etc"), lab.port()
    host.init()
    host.cli("group", "create", "main", f"{host.address}:6379")
    manual = (ROOT / "docs/running-a-proxy.md").read_text()
    for source, target in re.findall(r"\| `/etc/redoubt/(\S+)` \| `/etc/redoubt-proxy/(\S+)`", manual):
        shutil.copy(host.etc / source, etc / target)
    example = (ROOT / "packaging/etc/proxy.conf").read_text().replace("/etc/redoubt-proxy", str(etc))
    (etc / "main.conf").write_text(re.sub(r"^# (sentinel-|tls-)", r"\1", example, flags=re.MULTILINE))
    flags = ["--name", "main", "--listen", f"127.0.0.1:{port}", "--sentinels", f"{host.address}:{SENTINEL_PORT}"]
    lab.listener("proxy", [program("redoubt-proxy"), etc / "main.conf", *flags], port)
    assert redis.Redis("127.0.0.1", port, password=host.password).set("k", "v")


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give files away")
def test_a_proxys_user_is_given_no_secret_of_the_fleet(new_host):
    host = new_host("a")
    (host.root / "etc/passwd").write_text("redoubt:x:901:902::/:/bin/false\nredoubt-proxy:x:903:904::/:/bin/false\n")
    host.init("--proxy", "main")
    files = {str(path.relative_to(host.proxy_etc)): path for path in host.proxy_etc.rglob("*")}
    owners = {name: (path.stat().st_uid, path.stat().st_gid, stat.S_IMODE(path.stat().st_mode)) for name, path in files.items()}
    assert owners["tls"] == (901, 904, 0o2755) and owners["tls/host.key"] == (901, 904, 0o640)
    assert owners["main.conf"] == owners["host/main.conf"] == owners["host/sentinel.pass"] == (0, 904, 0o640)
    given = "".join(path.read_text() for path in files.values() if path.is_file())
    for secret in (host.password, *((host.etc / name).read_text().strip() for name in ("fleet.secret", "host/tls/ca.key"))):
        assert secret not in given
    assert f"{host.etc}/" not in given
