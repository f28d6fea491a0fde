"""`redoubt host join`, and its tokens."""

import json
import shlex
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

from e2e.setup.support import files_of, pids_of, refusal
from harness import ROOT, RestClient, eventually
from harness.hosts import CLUSTERD, SENTINEL, group_client, node_unit, wait_for_voters


def test_the_manuals_commands_give_a_fleet_that_outlives_its_first_host(new_host):
    page = (ROOT / "docs/deployment.md").read_text().splitlines()
    init, *joins, create = (shlex.split(line, comments=True)[2:] for line in page if line.startswith("sudo redoubt "))
    a, b, c, d = (new_host(name) for name in "abcd")
    for host, printed, written in zip((b, c), a.init(*init[2:], "--node-memory", "64mb"), joins, strict=True):
        host.join(printed, *written[len(printed) :])
    c.cli(*create)
    wait_for_voters(a, 3)
    eventually(lambda: c.api.get("/groups/main")["state"] == "healthy")
    assert sorted((node["host"], node["zone"]) for node in c.api.get("/groups/main")["nodes"]) == list(zip("abc", "abc"))
    assert c.client().config_get("maxmemory") == {"maxmemory": str(64 << 20)}
    assert eventually(lambda: group_client([b, c], "main").set("order:1", "paid"))
    assert len({(host.etc / "host/tls/host.key").read_text() for host in (a, b, c)}) == 3

    made_by_a = a.invite()
    a.power_off()
    assert eventually(lambda: group_client([b, c], "main", socket_timeout=2).get("order:1"), 60) == "paid"
    eventually(lambda: b.api.get("/tokens"))
    d.join([word.replace(a.address, b.address) for word in made_by_a], "--zone", "a")
    assert "main" in d.cli("group", "list") and d.invite()


def test_a_token_lets_one_host_in_once_and_leaves_no_secret_in_a_log(new_host, network):
    a, b, c, d = (new_host(name) for name in "abcd")
    first, second = a.init()
    b.join(first)
    before = files_of(b), pids_of(b)
    b.join(first)
    b.join(second)
    assert (files_of(b), pids_of(b)) == before
    assert "has been used, by host b" in refusal(c, *first, "--host-name", "c")
    assert "cannot start another" in refusal(b, "host", "init")
    assert "already named a" in refusal(c, *second, "--host-name", "a")
    assert not c.services and not (c.etc / "host/tls/ca.key").exists()

    # None of that has spent the second token. Two hosts now bring it at once, to different daemons.
    at_b = [word.replace(a.address, b.address) for word in second]
    with ThreadPoolExecutor() as pool:
        racers = [pool.submit(host.run, *line, "--host-name", host.name) for host, line in ((c, second), (d, at_b))]
        winner, loser = sorted((racer.result() for racer in racers), key=lambda ran: ran.returncode)
    assert winner.returncode == 0 and "has been used" in loser.stderr, (winner, loser)

    def audited(kind):
        return sum(each.get("count", 1) for each in a.api.get("/audit")["items"] if each["kind"] == kind)

    eventually(lambda: audited("joinHost") == audited("inviteHost") == 2)
    logs = "".join(process.log() for process in network.lab.processes) + json.dumps(eventually(lambda: a.api.get("/audit")))
    stored = b"".join(b"".join(host.services[SENTINEL].files().values()) for host in (a, b)).decode(errors="replace")
    secrets = [line[-1].rpartition("_")[2] for line in (first, second)]
    for secret in (*secrets, a.password, (a.etc / "fleet.secret").read_text().strip(), "PRIVATE KEY"):
        assert secret not in logs and secret not in stored


def test_a_token_that_is_expired_altered_or_of_another_fleet_gets_nothing(new_host, tmp_path):
    a, other, b = new_host("a"), new_host("other"), new_host("b")
    [good] = a.init("--invite", 1)
    other.init("--invite", 0)
    *command, token = good
    secret = (b.etc / "fleet.secret").read_text()

    brief = a.api.post("/invitations", valid_for_ms=1)
    eventually(lambda: time.time() * 1000 > brief["expires_at"])
    assert "expired" in refusal(b, *command, brief["token"])
    assert "unknown" in refusal(b, *command, token[:-1] + ("1" if token.endswith("0") else "0"))
    assert "cut short" in refusal(b, *command, token[:-1])
    assert "cannot reach" in refusal(b, "host", "join", f"{a.address}:8444", token)
    assert "not of the fleet" in refusal(b, "host", "join", other.address, token)
    assert "another fleet" in refusal(other, *good)
    operator = a.api.post("/tokens", name="operator", role="operator")["token"]
    assert RestClient(a.api.address, operator, a.tls).request("POST", "/invitations").status == 403
    for body in (b"", b"[]", b'{"token": 1}', b'{"token": "x"}'):
        assert RestClient(a.api.address, None, a.tls).request("POST", "/join", body, base="").status == 400

    # A server that shows the right authority's certificate, which has not signed its own.
    other.services[CLUSTERD].kill()
    chain = tmp_path / "chain.crt"
    chain.write_text((other.etc / "host/tls/host.crt").read_text() + a.ca.read_text())
    with (other.etc / "clusterd.conf").open("a") as settings:
        settings.write(f"tls-cert-file {chain}\n")
    other.systemctl("start", CLUSTERD)
    assert "certificate" in refusal(b, "host", "join", other.address, token)
    assert "Refused to let" not in other.services[CLUSTERD].log()
    assert (b.etc / "fleet.secret").read_text() == secret and not b.services

    (tmp_path / "token").write_bytes(b"\xef\xbb\xbf" + token.upper().encode() + b"\r\n")
    b.join([*command, "--token-file", tmp_path / "token"])
    assert b.password == a.password


def test_a_join_that_is_cut_off_is_finished_by_the_same_line(new_host):
    a, b = new_host("a"), new_host("b")
    line = [*a.init()[0], "--host-name", "b"]
    # The token is spent, and then the secrets cannot all be stored.
    (b.etc / "host/login.conf").mkdir(parents=True)
    assert "login.conf" in refusal(b, *line)
    assert "has been used" in refusal(new_host("c"), *line)
    (b.etc / "host/login.conf").rmdir()
    for last in (["enable"], ["start", CLUSTERD], ["start", node_unit()]):
        b.cut_off = lambda words: words[: len(last)] == last
        assert b.run(*line).returncode < 0
    b.cut_off = lambda _: False
    b.cli(*line)
    b.cli("group", "create", "main", f"{a.address}:6379", f"{b.address}:6379")


def test_the_first_host_founds_no_second_fleet_when_its_sentinel_loses_its_directory(new_host):
    a, b, c = (new_host(name) for name in "abc")
    for host, line in zip((b, c), a.init("--nodes", 0)):
        host.join(line, "--nodes", 0)
    wait_for_voters(a, 3)

    def ids():
        return {each["id"] for each in b.api.get("/sentinels")["items"] if each["state"] == "up"}

    a.services[SENTINEL].kill()
    shutil.rmtree(a.services[SENTINEL].dir)
    a.systemctl("start", SENTINEL)
    with a.raw(26379) as sentinel:
        new_id = sentinel.call("SENTINEL", "MYID").decode()
    eventually(lambda: new_id in ids(), 60)
