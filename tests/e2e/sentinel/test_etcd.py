"""An etcd that fills up, has other users or asks for a login, and changes beyond its limits on a request."""

import contextlib
import select
import socket
import socketserver
import subprocess
import time

import pytest

from e2e.sentinel.etcd import Etcd, spelt
from e2e.sentinel.support import (
    Link,
    create_empty_groups,
    start_sentinel,
    start_sentinels,
    topology_of,
    wait_for_majority,
)
from harness import Background, OK, eventually, tool

MEGABYTE = 1024 * 1024
LARGE = 32 * 1024


def churn(sentinel, megabytes):
    link = Link(sentinel)
    for number in range(megabytes * MEGABYTE // LARGE):
        assert "refusal" not in link.write("large", str(number).ljust(LARGE, "."))


@pytest.mark.parametrize("shared", [False, True], ids=["alone", "shared"])
def test_writes_of_twice_the_quota_do_not_fill_it(lab, shared):
    etcd = Etcd(lab, "--quota-backend-bytes", 12 * MEGABYTE)
    if shared:
        etcd.put("other/key", "value")
    sentinel = start_sentinel(lab, *etcd.flags)
    wait_for_majority([sentinel])
    churn(sentinel, 24)
    assert "alarms" not in etcd.call("maintenance/alarm")


def test_the_history_of_other_users_is_left_while_there_is_room(lab):
    etcd = Etcd(lab, "--quota-backend-bytes", 24 * MEGABYTE)
    first = etcd.put("other/key", "old")["header"]["revision"]
    etcd.put("other/key", "new")
    sentinel = start_sentinel(lab, *etcd.flags)
    wait_for_majority([sentinel])
    churn(sentinel, 6)
    assert etcd.call("kv/range", key=spelt("other/key"), revision=first)["kvs"][0]["value"] == spelt("old")


def test_a_full_etcd_is_reported_before_a_failover_needs_it_and_the_fleet_resumes(lab):
    etcd = Etcd(lab, "--quota-backend-bytes", 4 * MEGABYTE)
    fleet = lab.fleet(sentinel_flags=etcd.flags)
    primary = fleet.create_group("g", 2, down_after_ms=20_000)[0]
    while "error" not in etcd.put("other/key", "x" * 8 * LARGE):
        pass
    for sentinel in fleet.sentinels:
        eventually(lambda: "space exceeded" in str(sentinel.call("SENTINEL", "CKQUORUM", "g")))
        assert sentinel.call("SENTINEL", "CKQUORUM", "g").code == "NOQUORUM"
    eventually(lambda: fleet.api.get("/health")["findings"][0]["code"] == "store_unwritable")
    eventually(lambda: "redoubt_quorum_up 0" in fleet.api.request("GET", "/metrics", base="").body.decode())
    assert "redoubt_store_fault 1" in fleet.api.request("GET", "/metrics", base="").body.decode()
    assert primary.call("SET", "k", "v") == OK

    primary.kill()
    etcd.call("kv/compaction", revision=etcd.revision(), physical=True)
    etcd.call("maintenance/defragment")
    for alarm in etcd.call("maintenance/alarm")["alarms"]:
        etcd.call("maintenance/alarm", action="DEACTIVATE", **alarm)
    assert fleet.wait_new_primary("g", primary).call("GET", "k") == b"v"
    eventually(lambda: "store_unwritable" not in [each["code"] for each in fleet.api.get("/health")["findings"]])


def test_a_second_fleet_on_one_prefix_is_told_so_and_a_newcomer_is_not(lab):
    etcd = Etcd(lab)
    first = start_sentinel(lab, *etcd.flags)
    wait_for_majority([first])
    newcomer = start_sentinel(lab, *etcd.flags, "--peers", f"localhost:{first.port}")
    second = start_sentinel(lab, *etcd.flags)
    second.wait_for_log("holds another fleet")
    assert second.info()["sentinel_fleet"] == ""
    assert "etcd-prefix" in second.call("SENTINEL", "MONITOR", "g", "127.0.0.1", lab.port(), 1).text
    eventually(lambda: newcomer.info()["sentinel_fleet"] == first.info()["sentinel_fleet"])


def test_a_change_writes_only_its_rows_and_one_beyond_the_limits_is_seen_whole(lab):
    etcd = Etcd(lab)
    first, second, third = start_sentinels(lab, *etcd.flags)
    third.kill()
    link, shards = Link(first), 150
    create_empty_groups(link, shards, lab.port(), run="r" * 4000)
    eventually(lambda: not etcd.pairs("redoubt/topology/staged/"))
    before = etcd.pairs("redoubt/topology/rows/groups/")
    assert sum(len(value) for value, _ in before.values()) > 1.5 * MEGABYTE
    assert "refusal" not in link.propose("ConfigureGroup", group="g7", down_after=500_000)
    after = etcd.pairs("redoubt/topology/rows/groups/")
    assert [key for key in after if after[key] != before[key]] == ["redoubt/topology/rows/groups/g7"]

    watcher = Link(second)
    watcher.send("Watch", format=2)
    watcher.next("TopologyUpdate")
    slots = [f"{number * 16384 // shards}-{(number + 1) * 16384 // shards - 1}" for number in range(shards)]
    owners = [{"group": f"g{number}", "slots": owned} for number, owned in enumerate(slots)]
    assert "refusal" not in link.propose("CreateCluster", name="shop", shards=owners)
    assert "refusal" not in link.propose("ConfigureGroup", group="g99", down_after=400_000)
    while not (changed := watcher.next("TopologyUpdate")["patch"]["changed"])["clusters"]:
        assert not any(group["cluster"] for group in changed["groups"])
    assert [group["cluster"] for group in changed["groups"]] == ["shop"] * shards

    eventually(lambda: not etcd.pairs("redoubt/topology/staged/"))
    third.start()
    eventually(lambda: topology_of(third) == topology_of(first))


def test_a_row_that_is_deleted_behind_the_sentinels_back_is_missed(lab):
    etcd = Etcd(lab)
    sentinel = start_sentinel(lab, *etcd.flags, "--enable-protected-commands", "local")
    wait_for_majority([sentinel])
    create_empty_groups(Link(sentinel), 2, lab.port())
    etcd.call("kv/deleterange", key=spelt("redoubt/topology/rows/groups/g1"))
    sentinel.wait_for_log("lacks some rows")
    assert len(topology_of(sentinel)["groups"]) == 2
    assert sentinel.call("SENTINEL", "VOTER", "RECOVER", "FORCE") == OK
    assert len(etcd.pairs("redoubt/topology/rows/groups/")) == 2


def login_flags(lab, password):
    path = lab.directory("login") / "password"
    path.write_text(f"{password}\n")
    return ["--etcd-user", "fleet", "--etcd-password-file", path]


def test_sentinels_log_in_and_renew_their_tokens(lab):
    key = lab.directory("jwt") / "key.pem"
    subprocess.run([tool("openssl"), "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    etcd = Etcd(lab, "--auth-token", f"jwt,priv-key={key},sign-method=RS256,ttl=2s", "--bcrypt-cost", 4)
    etcd.require_login("fleet", "hunter-etcd", "redoubt/")
    fleet = lab.fleet(sentinel_flags=[*etcd.flags, *login_flags(lab, "hunter-etcd")])
    primary = fleet.create_group("g", 2, down_after_ms=20_000)[0]
    link = Link(fleet.sentinels[0], fleet.env["REDOUBT_FLEET_SECRET"])

    # This token is younger than the sentinels' own.
    etcd.headers = {"Authorization": etcd.call("auth/authenticate", name="fleet", password="hunter-etcd")["token"]}
    assert "permission denied" in etcd.put("other/key", "value")["error"]

    def writes_until_it_expires():
        assert "refusal" not in link.write("key", "value"), "a write was refused"
        return "invalid auth token" in etcd.call("kv/range", key=spelt("redoubt/topology")).get("error", "")

    while not writes_until_it_expires():
        pass
    primary.kill()
    fleet.wait_new_primary("g", primary)
    for sentinel in fleet.sentinels:
        assert "hunter" not in sentinel.log() + str(sentinel.info())
        assert "cannot change" not in sentinel.log()


class SlowLogins(socketserver.BaseRequestHandler):
    """Passes everything on to etcd, and each login later than an ordinary request may take."""

    def handle(self):
        with socket.create_connection(self.server.etcd) as etcd, contextlib.suppress(OSError):
            other_end = {etcd: self.request, self.request: etcd}
            while data := (ready := select.select(other_end, [], [])[0][0]).recv(65536):
                if b"/v3/auth/authenticate" in data:
                    self.server.logins.append(data)
                    time.sleep(3)
                other_end[ready].sendall(data)


def test_a_slow_login_is_waited_for_and_made_once(lab):
    etcd = Etcd(lab, "--bcrypt-cost", 4)
    etcd.require_login("fleet", "hunter-etcd", "redoubt/")
    with socketserver.ThreadingTCPServer(("127.0.0.1", lab.port()), SlowLogins) as relay:
        relay.daemon_threads, relay.etcd, relay.logins = True, ("127.0.0.1", int(etcd.url.rpartition(":")[2])), []
        relay.timeout = 0.05
        with Background(relay.handle_request):
            flags = ["--store", "etcd", "--etcd", f"http://127.0.0.1:{relay.server_address[1]}"]
            fleet = lab.fleet(sentinel_flags=[*flags, *login_flags(lab, "hunter-etcd")])
            wait_for_majority(fleet.sentinels)
        assert len(relay.logins) == 3


def test_a_refused_login_is_named_in_the_log_and_in_health_until_it_is_put_right(lab):
    etcd = Etcd(lab, "--bcrypt-cost", 4)
    fleet = lab.fleet(sentinel_flags=[*etcd.flags, *login_flags(lab, "hunter-etcd")])
    etcd.require_login("fleet", "another", "redoubt/")

    def faults():
        return [each["detail"] for each in fleet.api.get("/health")["findings"] if each["code"] == "store_unwritable"]

    for sentinel in fleet.sentinels:
        sentinel.wait_for_log("etcd refused the login of user 'fleet'")
    eventually(lambda: "etcd refused the login of user 'fleet'" in str(faults()))
    assert "hunter" not in fleet.sentinels[0].log() + str(faults())
    etcd.call_as_root("auth/user/changepw", name="fleet", password="hunter-etcd")
    wait_for_majority(fleet.sentinels)
    eventually(lambda: not faults())

    start_sentinel(lab, *etcd.flags).wait_for_log("etcd asks for a login")
    outsider = start_sentinel(lab, *etcd.flags, *login_flags(lab, "hunter-etcd"), "--etcd-prefix", "other/")
    outsider.wait_for_log("the etcd user 'fleet' lacks permission")
