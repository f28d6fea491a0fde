"""The examples of docs/patterns, on one `sync` group whose primary is killed once."""

import runpy

import locks
import pytest
from connection import connect, retried

from e2e.patterns.scenarios import HOUR, SCENARIOS
from harness import ROOT

PAGES = ROOT / "docs/patterns"
EXAMPLES = sorted(path for path in (PAGES / "examples").glob("*.py") if path.stem != "connection")


@pytest.fixture(scope="module")
def fleet(module_lab):
    fleet = module_lab.fleet()
    fleet.create_group("g", 3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENTINELS", fleet.peers)
        patch.setenv("GROUP", "g")
        yield fleet


@pytest.fixture(scope="module")
def interrupted(fleet):
    """Nothing waits for the new primary: the examples must find it."""
    runs = {scenario: scenario(connect()) for scenario in SCENARIOS}
    for run in runs.values():
        next(run)
    fleet.primary("g").kill()
    return runs


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_promise_holds_through_a_failover(interrupted, scenario):
    with pytest.raises(StopIteration):
        next(interrupted[scenario])


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example_runs_and_has_a_page(fleet, example, capsys):
    retried(connect().flushall)()
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out.strip() not in ("", "None", "[]")
    page = PAGES / f"{example.stem.replace('_', '-')}.md"
    assert f"(examples/{example.name})" in page.read_text()
    assert f"({page.name})" in (PAGES / "README.md").read_text()


def test_redlock_outlasts_a_server_that_forgets(lab):
    nodes = [lab.node() for _ in range(3)]
    clients = [node.client() for node in nodes]
    assert locks.redlock(clients, "r", "mine", HOUR)
    nodes[0].kill()
    nodes[0].start()
    clients[0] = nodes[0].client()
    assert not locks.redlock(clients, "r", "theirs", HOUR)
    assert [client.get("lock:{r}") for client in clients] == [None, "mine", "mine"]
