"""Files pass both ways between Redoubt and stock servers."""

import json
import subprocess

import pytest

from e2e.persistence.data import contents, fill, run_ok
from e2e.persistence.support import rewrite, started_from
from harness import ROOT, peer_program

FORMS = {
    "rdb": (),
    "aof": ("--appendonly", "yes"),
    "aof-commands": ("--appendonly", "yes", "--aof-use-rdb-preamble", "no"),
}
FIXTURES = ROOT / "tests/fixtures/storage"


def store(server, form, **options):
    """Leaves the sample data on disk. An AOF gets a base, and an increment after it."""
    fill(server, **options)
    if form == "rdb":
        server.call("SAVE")
    else:
        rewrite(server)
        run_ok(server, [("MULTI",), ("INCR", "count"), ("SPOP", "set:big"), ("EXEC",), ("LPOP", "list:small")])
    wanted = contents(server)
    assert server.stop() == 0
    return wanted


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["redis", "valkey", "debian"])
def test_redoubt_loads_a_stock_servers_files(lab, kind, form):
    stock = lab.peer(kind, *FORMS[form])
    wanted = store(stock, form)
    node = started_from(stock.dir, lab.node(*FORMS[form], start=False))
    assert contents(node) == wanted


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["redis", "valkey"])
def test_a_stock_server_loads_redoubts_files(lab, kind, form):
    node = lab.node(*FORMS[form])
    # Valkey stores the expiry of hash fields in a form of its own.
    wanted = store(node, form, field_expiry=kind == "redis")
    assert contents(started_from(node.dir, lab.peer(kind, *FORMS[form], start=False))) == wanted
    checker, path = ("rdb", "dump.rdb") if form == "rdb" else ("aof", "appendonlydir/appendonly.aof.manifest")
    subprocess.run([peer_program(kind, f"redis-check-{checker}"), node.dir / path], check=True, capture_output=True)


@pytest.mark.parametrize("fixture", sorted(path.parent.name for path in FIXTURES.glob("*/contents.json")))
def test_files_of_earlier_releases_still_load(lab, fixture):
    flags = FORMS["rdb" if fixture.endswith("rdb") else "aof"]
    node = started_from(FIXTURES / fixture, lab.node(*flags, start=False))
    wanted = json.loads((FIXTURES / fixture / "contents.json").read_text())
    assert contents(node) == wanted
    node.restart()
    assert contents(node) == wanted
