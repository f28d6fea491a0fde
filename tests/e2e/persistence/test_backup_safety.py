"""Backups and restores destroy nothing that they cannot replace."""

import json
import os
import shutil
from http.server import BaseHTTPRequestHandler, HTTPServer

from e2e.cli.support import environment
from e2e.cluster.support import Shop
from e2e.persistence.test_backup import redoubt
from harness import OK, ROOT, Background


class Shelf:
    """A directory of backups, each known by the order in which it was taken."""

    def __init__(self, lab, fleet=None):
        self.dir, self.fleet, self.taken = lab.dir / "backups", fleet, []

    def take(self, *words, keep=1):
        redoubt("backup", self.dir, *words, "--keep", keep, fleet=self.fleet)
        self.taken.append(max(self.dir.iterdir()))
        return [number for number, path in enumerate(self.taken) if path.exists()]


def test_keep_removes_only_what_newer_backups_hold(lab, fleet):
    shop, shelf = Shop(fleet, nodes=1), Shelf(lab, fleet)
    assert shelf.take("--group", "b") == [0]
    assert shelf.take("--group", "a") == [0, 1]
    assert shelf.take("--group", "a") == [0, 2]
    shop.move("0-99", "b")
    assert shelf.take("--group", "a") == [0, 2, 3]
    assert shelf.take("--cluster", "shop", keep=2) == [0, 2, 3, 4]
    assert shelf.take("--cluster", "shop", keep=2) == [4, 5]
    assert shelf.take("--group", "a") == [4, 5, 6]


def test_keep_tells_apart_what_shares_a_name(lab, fleet):
    shelf = Shelf(lab, fleet)
    of_0_1_0 = shutil.copytree(ROOT / "tests/fixtures/storage/redoubt-0.1-backup", shelf.dir / "20200101T000000.000Z")
    one, two = lab.node(), lab.node()
    assert shelf.take("--node", one.address) == [0]
    assert shelf.take("--node", two.address) == [0, 1]
    one.restart()
    assert shelf.take("--node", one.address) == [1, 2]
    fleet.create_group("node", 1)
    assert shelf.take() == [1, 2, 3]
    fleet.api.delete("/groups/node")
    fleet.create_group("node", 1)
    assert shelf.take() == [1, 2, 3, 4]
    assert shelf.take() == [1, 2, 3, 5]
    assert "OK" in redoubt("check", of_0_1_0)


def test_slots_that_leave_and_return_during_a_copy_are_in_the_backup(lab, fleet, node):
    shop, backups = Shop(fleet, nodes=1), lab.dir / "backups"
    [a] = shop.groups["a"]
    slot = a.call("CLUSTER", "KEYSLOT", "b")
    assert a.call("SET", "b", "kept") == OK

    class Relay(BaseHTTPRequestHandler):
        """Shows the slot at home, and until the first copy is taken moves it away just afterwards."""

        def do_GET(self):
            if shop.owner(slot) != "a":
                shop.move(slot, "a")
            body = json.dumps(fleet.api.get("/topology")).encode()
            if not list(backups.glob("*/a.rdb")):
                shop.move(slot, "b")
            self.send_response(200)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Relay) as relay:
        relay.timeout = 0.05
        with Background(relay.handle_request):
            env = environment(fleet) | {"REDOUBT_URL": f"http://127.0.0.1:{relay.server_port}"}
            redoubt("backup", backups, "--cluster", "shop", env=env)
    redoubt("restore", *backups.iterdir(), "--node", node.address)
    assert node.call("GET", "b") == b"kept"


def test_a_restore_replaces_no_function_and_notices_evictions(lab, node):
    def library(answer):
        return f"#!lua name=shop\nredis.register_function('price', function() return {answer} end)"

    node.call("FUNCTION", "LOAD", library(1))
    node.pipeline([("SET", number, os.urandom(100_000)) for number in range(200)])
    redoubt("backup", lab.dir / "backups", "--node", node.address)
    restore = ("restore", *(lab.dir / "backups").iterdir(), "--node")

    target = lab.node()
    target.call("FUNCTION", "LOAD", library(2))
    assert 'library named "shop"' in redoubt(*restore, target.address, status=1)
    assert target.pipeline([("FCALL", "price", 0), ("DBSIZE",)]) == [2, 0]
    target.call("FUNCTION", "LOAD", "REPLACE", library(1))
    redoubt(*restore, target.address)

    small = lab.node("--maxmemory", "10mb", "--maxmemory-policy", "allkeys-lru")
    assert "evicted" in redoubt(*restore, small.address, status=1)
