import json
import time

from e2e.sentinel.support import Link
from harness import eventually

LOGS = ("events", "failovers", "jobs", "audit")


def link_to(fleet, sentinel=0):
    return Link(fleet.sentinels[sentinel], fleet.env["REDOUBT_FLEET_SECRET"])


def everything(api, path, limit=1000):
    """The items of every page."""
    path += f"{'&' if '?' in path else '?'}limit={limit}"
    pages = [api.get(path)]
    while pages[-1]["next_cursor"]:
        pages.append(api.get(f"{path}&cursor={pages[-1]['next_cursor']}"))
    assert not pages[-1]["unreadable"], pages[-1]["unreadable"]
    return [item for page in pages for item in page["items"]]


def outbox(fleet):
    """The ids of the events that the topology holds."""
    link = link_to(fleet)
    link.send("Watch", format=2)
    return [event["id"] for event in link.next("TopologyUpdate")["patch"]["changed"]["history"]]


def make_noise(fleet, group, count):
    """So many events that do not fold, made without a cluster daemon."""
    commands = [("SENTINEL", "SET", group, "failover-timeout", 200_000 + n) for n in range(count)]
    assert len(set(map(str, fleet.sentinels[0].pipeline(commands)))) == 1


def wait_trimmed(fleet, past):
    eventually(lambda: outbox(fleet)[0] > past, 60, f"event {past} to leave the topology")


def write_audit_list(fleet, ids, days_ago):
    """As a cluster daemon of release 0.1.0 left it."""
    at = int((time.time() - days_ago * 86_400) * 1000)
    call = {"at": at, "actor": "admin", "role": "admin", "client": "127.0.0.1", "method": "DELETE", "request": "", "status": 204}
    items = [call | {"id": n, "nonce": str(n), "path": f"/api/v1/groups/old-{n}"} for n in ids]
    assert "refusal" not in link_to(fleet).write("audit", json.dumps({"format": 1, "items": items}))
    return at


def lose_audit_entries(fleet):
    """The list begins after entries that it had no room for."""
    return write_audit_list(fleet, [500], days_ago=1)
