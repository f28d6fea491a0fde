"""Bursts and full logs."""

import json

from e2e.history.support import everything, link_to, outbox, write_audit_list
from harness import eventually


def test_two_thousand_failovers_at_once_are_all_kept_though_the_archiving_sentinel_dies(lab):
    fleet = lab.fleet()
    link = link_to(fleet)
    nodes = [{"id": name, "run": name, "address": f"127.0.0.1:{lab.port()}"} for name in "ab"]
    assert "refusal" not in link.propose("CreateGroup", name="g", nodes=nodes)
    for epoch in range(1, 2001):
        candidate = dict.fromkeys(["node", "run"], "ab"[epoch % 2])
        link.send("Propose", change={"Promote": {"group": "g", "epoch": epoch, "candidate": candidate, "basis": "forced"}})
    assert not any("refusal" in link.next("Outcome") for _ in range(2000))

    def epochs():
        return [failover["epoch"] for failover in everything(fleet.api, "/failovers?kind=forced")]

    eventually(lambda: epochs() == list(range(2001, 1, -1)))
    eventually(lambda: link.read("pages/failovers/000000000001"))
    fleet.sentinels[0].restart()
    eventually(lambda: len(outbox(fleet)) <= 512, 60, "the outbox to be trimmed")
    fleet.clusterd.restart()
    assert eventually(epochs) == list(range(2001, 1, -1))
    assert fleet.api.get("/failovers")["dropped_until"] is None


def test_a_full_log_keeps_a_hundred_thousand_entries_and_can_be_searched(lab):
    fleet = lab.fleet(sentinels=1)
    link, page = link_to(fleet), 1

    def last_paged():
        nonlocal page
        while link.read(f"pages/audit/{page + 1:012}"):
            page += 1
        values = [entry["value"] for entry in link.read(f"pages/audit/{page:012}").values()]
        return json.loads(bytes.fromhex(values[0]["hex"]).partition(b"\n")[0])["last"] if values else 0

    for last in range(2000, 102_001, 2000):
        write_audit_list(fleet, range(max(1, last - 2200), last + 1), days_ago=1)
        eventually(lambda: last_paged() > last - 200)
    eventually(lambda: fleet.api.get("/audit?group=old-1000")["items"] == [])
    found = fleet.api.get("/audit?group=old-2001")
    assert [entry["id"] for entry in found["items"]] == [2001] and found["dropped_until"]
    pages = link.read("pages/audit/")
    assert len(pages) < 500 and sum(len(page["value"]["hex"]) // 2 for page in pages.values()) < 8 << 20
