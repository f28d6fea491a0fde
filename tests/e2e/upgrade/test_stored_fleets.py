"""The stopped fleets of earlier releases open whole."""

import json

import pytest

from e2e.recovery.support import set_aside
from e2e.upgrade.stored_fleet import GROUPS, STOCK_PASSWORD, StoredFleet, fixed_addresses
from harness import OK, ROOT, RestClient, eventually

SAVED = sorted(path.parent for path in (ROOT / "tests/fixtures/storage").glob("*/fleet.json"))


@pytest.fixture
def addresses(lab):
    with fixed_addresses():
        yield
        lab.close()


def first_history(api):
    """What the saved fleet did before it was upgraded."""
    (raised,) = eventually(lambda: api.get("/events?kind=format_raised")["items"])
    until = f"until={raised['at'] - 1}&limit=1000"
    events, failovers, jobs = (api.get(f"/{log}?{until}")["items"] for log in ("events", "failovers", "jobs"))
    assert [event["id"] for event in events[-18:]] == list(range(18, 0, -1))
    assert (failovers[-1]["group"], failovers[-1]["steps"][-1]["name"]) == ("plain", "serving")
    assert [job["kind"] for job in jobs] == ["migration", "switchover"]
    assert [entry["path"] for entry in api.get("/audit?group=plain")["items"]] == [
        "/api/v1/groups/plain/switchover",
        "/api/v1/groups",
    ]
    return events[-18:], failovers[-1], jobs


@pytest.mark.parametrize("saved", SAVED, ids=lambda path: path.name)
def test_a_stopped_fleet_opens_whole(lab, addresses, saved):
    record = json.loads((saved / "fleet.json").read_text())
    fleet = StoredFleet(lab, saved.name.rpartition("-")[2], saved)

    def is_whole():
        assert fleet.facts() == record["facts"]
        stock = fleet.api.get("/groups/stock")["nodes"][0]
        assert (stock["state"], stock["keys"]) == ("up", 1), stock  # Both need its stored password.
        return True

    def wait_recovered(epochs):
        for name in GROUPS:
            eventually(lambda: fleet.api.get(f"/groups/{name}")["epoch"] > epochs[name], 60, f"{name} to recover")
        fleet.wait_healthy()
        eventually(is_whole)
        return {name: fleet.api.get(f"/groups/{name}")["epoch"] for name in GROUPS}

    epochs = wait_recovered(dict.fromkeys(GROUPS, 1) | {"plain": 2})
    assert RestClient(fleet.clusterd.address, record["token"]).get("/session")["name"] == "ci"
    assert fleet.api.get("/audit")["items"] == record["audit"]
    history = first_history(fleet.api)
    # The stock server is a new one, so the copy of the old one is kept.
    assert [name for name, node in fleet.nodes.items() if set_aside(node)] == ["copy-1"]
    fleet.stock.client(password=STOCK_PASSWORD).set("outside", "newer")
    eventually(lambda: fleet.nodes["copy-1"].call("GET", "outside") == b"newer")
    fleet.stock.client(password=STOCK_PASSWORD).set("outside", "data")

    # Once more, from the files that this release has made of them.
    processes = [*fleet.sentinels.values(), *fleet.nodes.values()]
    assert [process.stop() for process in processes] == [0] * len(processes)
    for process in processes:
        process.start()
    wait_recovered(epochs)
    assert first_history(fleet.api) == history and fleet.api.get("/audit")["items"] == record["audit"]
    assert fleet.primary("plain").call("SET", "after", "the upgrade") == OK
