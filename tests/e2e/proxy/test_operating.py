"""Starting, watching and stopping redoubt-proxy."""

import contextlib
import re
import signal
import socket
import stat
import subprocess

import psutil
import pytest
import redis

from harness import OK, PONG, ROOT, Error, RespClient, eventually, program, tool

MANUAL = (ROOT / "docs/running-a-proxy.md").read_text()


@pytest.fixture(scope="module")
def served(module_lab):
    """A fleet with the group g, which no test harms."""
    fleet = module_lab.fleet(sentinels=1)
    fleet.create_group("g", 1)
    return fleet


@pytest.fixture
def socket_path(tmp_path_factory):
    return tmp_path_factory.mktemp("s") / "proxy.sock"


def refusal(lab, *flags):
    command = [program("redoubt-proxy"), "--sentinels", f"127.0.0.1:{lab.port()}", *map(str, flags)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=30, cwd=lab.directory("proxy"))
    assert ended.returncode == 1, ended
    [line] = ended.stderr.splitlines()
    return line


def listening_ports(process):
    return {each.laddr.port for each in psutil.net_connections() if (each.pid, each.status) == (process.pid, "LISTEN")}


@contextlib.contextmanager
def held_write(fleet, proxy):
    """A client whose write the primary holds until CLIENT UNPAUSE."""
    assert fleet.primary("g").call("CLIENT", "PAUSE", 600_000, "WRITE") == OK
    try:
        before = proxy.metrics()["redoubt_proxy_requests_total"]
        with proxy.raw() as client:
            client.send("SET", "held", 1)
            eventually(lambda: proxy.metrics()["redoubt_proxy_requests_total"] > before)
            yield client
    finally:
        fleet.primary("g").call("CLIENT", "UNPAUSE")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--name", ""], "which group or cluster"),
        (["--name", "../g"], "name: a name is"),
        (["--listen", "6379"], "listen: "),
        (["--listen", ""], "set listen, tls-listen or unixsocket"),
        (["--sentinels", ""], "sentinels: name at least one"),
        (["--replica-reads", "yes"], "needs availability-zone"),
        (["--request-timeout-ms", "120001"], "120000"),
        (["--unixsocketperm", "778"], "octal"),
        (["--unixsocket", "s" * 200], "limited to 107 bytes"),
        (["--sentinel-pass", "a", "--sentinel-pass-file", "b"], "not both"),
        (["--sentinel-pass-file", "absent"], "absent"),
        (["--tls-listen", "127.0.0.1:1"], "tls-cert-file"),
        (["--dir", "/dev/null/routes"], "/dev/null/routes"),
        (["--fleet-secret-file", "secret"], "unknown directive"),
    ],
)
def test_a_proxy_that_cannot_start_says_why_in_one_line(lab, flags, cause):
    assert cause in refusal(lab, "--name", "g", *flags)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("proxy.conf", '\ufeffNAME "g"\r\n\r\nSentinels {sentinels}\r\nlisten 127.0.0.1:{port}\r\nunixsocketperm 770\r\n'),
        ("proxy.yaml", "name: g\nsentinels: ['{sentinels}']\nlisten: 127.0.0.1:{port}\nunixsocketperm: 0770\n"),
    ],
)
def test_settings_come_from_either_kind_of_file(served, lab, file, text):
    port = lab.port()
    (lab.dir / file).write_text(text.format(sentinels=served.peers, port=port))
    proxy = lab.listener("proxy", [program("redoubt-proxy"), lab.dir / file], port)
    assert redis.Redis("127.0.0.1", port).set("from", file)
    assert "unixsocketperm has no effect without unixsocket" in proxy.log()
    assert listening_ports(proxy) == {port}


def test_a_unix_socket_replaces_only_a_stale_one_and_is_removed(served, lab, socket_path):
    socket_path.write_text("precious")
    assert "not a socket" in refusal(lab, "--name", "g", "--unixsocket", socket_path)
    assert socket_path.read_text() == "precious"
    socket_path.unlink()

    flags = ["--name", "g", "--sentinels", served.peers, "--unixsocket", socket_path, "--unixsocketperm", "660"]
    proxy = lab.spawn("proxy", [program("redoubt-proxy"), *flags])
    proxy.wait_until(lambda: redis.Redis(unix_socket_path=str(socket_path)).set("local", 1), "to serve")
    assert stat.S_IMODE(socket_path.stat().st_mode) == 0o660 and listening_ports(proxy) == set()
    assert "another process listens" in refusal(lab, "--name", "g", "--unixsocket", socket_path)

    proxy.kill()
    assert socket_path.exists()
    proxy.start()
    proxy.wait_until(lambda: redis.Redis(unix_socket_path=str(socket_path)).get("local") == b"1", "to serve again")
    assert proxy.stop() == 0 and not socket_path.exists()


def test_a_proxy_makes_a_label_of_any_sockets_path(served):
    path = "a b,=<i>" + "é" * 44 + "end.sock"
    proxy = served.start_proxy("g", listen="", unixsocket="./" + path)
    name = eventually(lambda: next((each["name"] for each in served.group("g")["proxies"] if "end.sock" in each["name"]), None))
    assert re.fullmatch(r"[\w./:-]{1,128}", name, re.ASCII) and (proxy.dir / path).is_socket()


def test_a_drain_lets_a_waiting_client_have_its_reply(served, socket_path):
    proxy = served.start_proxy("g", drain_timeout_ms=600_000, unixsocket=socket_path)
    with held_write(served, proxy) as waiting, proxy.raw() as idle:
        assert idle.call("PING") == PONG
        proxy.signal(signal.SIGTERM)
        eventually(lambda: proxy.health().body == b"draining\n")
        assert proxy.health().status == 503
        assert proxy.port not in listening_ports(proxy) and not socket_path.exists()
        with pytest.raises(ConnectionError):
            idle.read()
        served.primary("g").call("CLIENT", "UNPAUSE")
        assert waiting.read() == OK
    assert proxy.wait() == 0


@pytest.mark.parametrize("second_signal", [False, True])
def test_a_drain_ends_at_its_timeout_or_at_a_second_signal(served, second_signal):
    proxy = served.start_proxy("g", drain_timeout_ms=600_000 if second_signal else 50)
    with held_write(served, proxy):
        proxy.signal(signal.SIGINT)
        proxy.wait_for_log("Draining 1 clients")
        if second_signal:
            proxy.signal(signal.SIGTERM)
        assert proxy.wait() == 0


def test_the_metrics_count_and_are_all_in_the_manual(served):
    proxy = served.start_proxy("g", maxclients=1)
    with proxy.raw() as client:
        assert client.call("SET", "counted", 1) == OK
        with proxy.raw() as refused:
            assert "max number of clients" in refused.read().text
        metrics = proxy.metrics()
    wanted = {"healthy": 1, "clients": 1, "clients_limit": 1, "clients_rejected_total": 1, "requests_total": 1}
    wanted |= {'group_up{group="g"}': 1, 'group_slots{group="g"}': 16384, "sentinels_reached": 1}
    assert {name: metrics[f"redoubt_proxy_{name}"] for name in wanted} == wanted

    names = {re.match(r"redoubt_proxy_(\w+)", name)[1] for name in metrics}
    assert {name for name in names if f"`{name}`" not in MANUAL} == set()
    assert set(re.findall(r"redoubt_proxy_(\w+)", (ROOT / "configs/alerts.yml").read_text())) <= names
    assert proxy.get("/other").status == 404
    subprocess.run([tool("promtool"), "check", "metrics"], input=proxy.get("/metrics").body, check=True)


def test_maxclients_is_lowered_to_the_limit_on_open_files(served):
    proxy = served.start_proxy("g")
    proxy.command = [tool("prlimit"), "--nofile=128:512", *proxy.command]
    proxy.restart()
    limit = proxy.metrics()["redoubt_proxy_clients_limit"]
    assert 128 < limit < 512 and f"room for {limit:.0f} clients" in proxy.log()


def test_clients_get_tcp_keepalive(served):
    proxy = served.start_proxy("g")
    with proxy.raw() as client:
        assert client.call("PING") == PONG
        command = [tool("ss"), "-tno", "state", "established", f"( sport = :{proxy.port} )"]
        eventually(lambda: "keepalive" in subprocess.check_output(command, text=True))


def test_the_health_check_says_what_is_missing(lab):
    fleet = lab.fleet(sentinels=1)
    proxy = fleet.start_proxy("later", healthy=False)
    eventually(lambda: re.match(rb"no routes: .*later", proxy.health().body))
    assert proxy.health().status == 503 and proxy.metrics()["redoubt_proxy_healthy"] == 0
    [node] = fleet.create_group("later", 1)
    proxy.wait_healthy()
    node.kill()
    eventually(lambda: proxy.health().body.startswith(b"no link to the primary of later"))
    assert proxy.metrics()['redoubt_proxy_group_up{group="later"}'] == 0


def test_a_prefix_says_that_the_name_is_a_groups_or_a_clusters(lab, served):
    directory = lab.directory("routes")
    assert served.start_proxy("group/g", dir=directory).call("PING") == PONG
    eventually((directory / "routes-group-g.json").exists)
    other = served.start_proxy("cluster/g", healthy=False)
    eventually(lambda: b'No group or cluster is named "cluster/g"' in other.health().body)


def test_remembered_routes_serve_without_sentinels_unless_they_are_damaged_or_foreign(lab):
    fleet = lab.fleet(sentinels=1)
    fleet.create_group("g", 1)
    directory = lab.directory("routes")
    file = directory / "routes-g.json"
    first = fleet.start_proxy("g", dir=directory)
    assert first.call("SET", "k", "v") == OK
    eventually(file.exists)
    assert first.stop() == 0
    fleet.sentinels[0].kill()

    again = fleet.start_proxy("g", dir=directory)
    assert again.call("GET", "k") == b"v" and again.metrics()["redoubt_proxy_sentinels_reached"] == 0
    assert again.stop() == 0

    def warning(name, **settings):
        proxy = fleet.start_proxy(name, healthy=False, dir=directory, **settings)
        assert proxy.health().body.startswith(b"no routes")
        return re.search("Ignoring .*", proxy.log())[0]

    assert "other sentinels" in warning("g", sentinels=f"127.0.0.1:{lab.port()}")
    (directory / "routes-h.json").write_bytes(file.read_bytes())
    assert "not those of h" in warning("h")
    file.write_bytes(file.read_bytes()[:40])
    assert str(file) in warning("g")
    fleet.sentinels[0].start()
    assert fleet.start_proxy("g", dir=directory).call("GET", "k") == b"v"


def test_the_manuals_sentinel_user_is_enough_and_its_password_comes_from_any_source(lab):
    user = re.search(r"^user (redoubt-proxy .*)", MANUAL, re.MULTILINE)[1].split()
    fleet = lab.fleet(sentinels=1, sentinel_flags=["--requirepass", "operator", "--user", *user])
    fleet.create_group("g", 1)
    wrong = fleet.start_proxy("g", healthy=False, sentinel_user=user[0], sentinel_pass="mistaken")
    eventually(lambda: b"password is wrong" in wrong.health().body)
    assert "mistaken" not in wrong.log()

    (lab.dir / "password").write_text("PROXY-PASSWORD\r\n")
    fleet.start_proxy("g", sentinel_user=user[0], sentinel_pass="PROXY-PASSWORD")
    fleet.start_proxy("g", sentinel_user=user[0], sentinel_pass_file=lab.dir / "password")
    fleet.env["REDOUBT_SENTINEL_PASS"] = "PROXY-PASSWORD"
    assert fleet.start_proxy("g", sentinel_user=user[0]).call("SET", "k", "v") == OK


def test_tls_on_both_sides(lab):
    certificates = lab.certificates()
    fleet = lab.fleet(sentinels=1, tls=certificates)
    fleet.create_group("g", 1)
    proxy = fleet.start_proxy("g")
    assert proxy.client().set("k", "v")
    for context in (None, certificates.context(client=None)):
        with pytest.raises(OSError), RespClient(proxy.host, proxy.port, tls=context) as unwelcome:
            unwelcome.call("PING")

    distrustful = fleet.start_proxy("g", healthy=False, tls_ca_cert_file=lab.certificates().ca)
    eventually(lambda: b"certificate" in distrustful.health().body)


def test_a_node_in_protected_mode_refuses_a_proxys_clients_from_other_machines(network):
    machine = network.add_machine()
    fleet = network.fleet_on([machine])
    [node] = fleet.create_group("g", [machine])
    proxy = fleet.start_proxy("g", on=machine)
    assert proxy.call("SET", "k", "v") == OK
    assert node.call("CONFIG", "SET", "protected-mode", "yes") == OK
    reply = proxy.call("GET", "k")
    assert isinstance(reply, Error) and reply.text.startswith("DENIED")


def test_the_api_and_the_command_line_list_the_proxies_that_a_group_sees(lab):
    fleet = lab.fleet(sentinels=1)
    [node] = fleet.create_group("g", 1)
    assert fleet.group("g")["proxies"] == []
    proxy = fleet.start_proxy("g")
    [link] = eventually(lambda: fleet.group("g")["proxies"])
    assert (link["name"], link["node"]) == (f"{socket.gethostname()}/{proxy.address}", node.address)
    with proxy.raw() as first, proxy.raw() as second:
        assert first.call("SET", "a", 1) == second.call("SET", "b", 1) == OK
        eventually(lambda: fleet.group("g")["proxies"][0]["channels"] == 2)
    assert "proxies" in fleet.api.get("/groups?name=g")["items"][0]
    assert "proxies" not in fleet.api.get("/groups")["items"][0]
    command = [program("redoubt"), "--url", fleet.url, "group", "show", "g"]
    assert link["name"] in subprocess.check_output(command, env={"REDOUBT_TOKEN": fleet.token}, text=True)
    proxy.kill()
    eventually(lambda: fleet.group("g")["proxies"] == [])
