"""An etcd that fills up, and one that has other users."""

import pytest

from e2e.sentinel.etcd import Etcd, spelt
from e2e.sentinel.support import Link, start_sentinel, wait_for_majority
from harness import OK, eventually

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
