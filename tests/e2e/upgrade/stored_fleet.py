"""A fleet that has stored one of everything, at fixed addresses, since its topology names them.

To save the fixtures of a release, with REDOUBT_BIN_DIR naming its programs:

    PYTHONPATH=tests scripts/lib/python -m e2e.upgrade.stored_fleet tests/fixtures/storage/redoubt-VERSION
"""

import base64
import contextlib
import json
import shutil
import socket
import sys
import tempfile
import urllib.request
from pathlib import Path

from e2e.persistence.data import contents, fill, run_ok
from harness import COPY_AT_ONCE, OK, Lab, Machine, RestClient, eventually, program, tool
from harness.server import Listener

HOST = Machine("127.10.0.1")
ENV = {"REDOUBT_FLEET_SECRET": "the secret of the stored fleet", "REDOUBT_ADMIN_TOKEN": "the-token-of-the-stored-fleet"}
SENTINELS = {"sentinel-1": 11001, "sentinel-2": 11002, "sentinel-3": 11003}
STOCK_PORT, STOCK_PASSWORD = 11009, "stock-sesame"
AOF = ("--appendonly", "yes")
NODES = {
    "a-1": (11011, AOF),
    "a-2": (11012, AOF),
    "b-1": (11021, ()),
    "b-2": (11022, ()),
    "plain-1": (11031, (*AOF, "--appendfsync", "always")),
    "plain-2": (11032, (*AOF, "--appendfsync", "always")),
    "cache-1": (11041, ()),
    "cache-2": (11042, ()),
    "copy-1": (11051, ()),
}
PEERS = ",".join(f"{HOST.host}:{port}" for port in SENTINELS.values())
GROUPS = ("a", "b", "plain", "cache", "copy")


@contextlib.contextmanager
def fixed_addresses():
    """Keeps other suites on this machine off them."""
    with socket.socket(socket.AF_UNIX) as claim:
        eventually(lambda: claim.bind("\0redoubt-test-stored-fleet") or True, 250, "the stored fleet's addresses")
        yield


class Etcd:
    def __init__(self, lab):
        self.url, peer = (f"http://127.0.0.1:{lab.port()}" for _ in range(2))
        flags = ["--listen-client-urls", self.url, "--advertise-client-urls", self.url, "--listen-peer-urls", peer]
        lab.spawn("etcd", [tool("etcd"), *flags])
        eventually(self.dump, what="etcd")

    def call(self, method, **body):
        with urllib.request.urlopen(f"{self.url}/v3/kv/{method}", json.dumps(body).encode(), timeout=30) as reply:
            return json.load(reply)

    def dump(self):
        listed = self.call("range", key="AA==", range_end="AA==")
        text = lambda pair, part: base64.b64decode(pair.get(part, "")).decode()
        keys = [(int(each["mod_revision"]), text(each, "key"), text(each, "value")) for each in listed.get("kvs", [])]
        return {"revision": int(listed["header"]["revision"]), "keys": sorted(keys)}

    def load(self, dump):
        """Gives each key the revision that it had."""
        written_at = {}
        for revision, key, value in dump["keys"]:
            written_at.setdefault(revision, []).append((key, value))
        spell = lambda text: base64.b64encode(text.encode()).decode()
        for revision in range(2, dump["revision"] + 1):
            pairs = written_at.get(revision, [("filler", "")])
            self.call("txn", success=[{"request_put": {"key": spell(k), "value": spell(v)}} for k, v in pairs])


class StoredFleet:
    def __init__(self, lab, store, saved=None):
        self.lab = lab
        self.etcd = Etcd(lab) if store == "etcd" else None
        if self.etcd and saved:
            self.etcd.load(json.loads((saved / "etcd.json").read_text()))
        self.stock = lab.peer("redis", *COPY_AT_ONCE, "--requirepass", STOCK_PASSWORD, port=STOCK_PORT, on=HOST)
        self.stock.client(password=STOCK_PASSWORD).set("outside", "data")

        def start(name, executable, port, flags):
            server = lab.server(name, program(executable), *flags, port=port, on=HOST, env=ENV, start=False)
            if saved:
                shutil.copytree(saved / name, server.dir, dirs_exist_ok=True)
            server.start()
            return server

        flags = ["--peers", PEERS, *(["--store", "etcd", "--etcd", self.etcd.url] if self.etcd else [])]
        self.sentinels = {name: start(name, "redoubt-sentinel", port, flags) for name, port in SENTINELS.items()}
        self.nodes = {
            name: start(name, "redoubt-server", port, ["--managed", "yes", *flags]) for name, (port, flags) in NODES.items()
        }
        port = lab.port()
        command = [program("redoubt-clusterd"), "--listen", f"127.0.0.1:{port}", "--sentinels", PEERS]
        self.clusterd = lab.adopt(Listener("clusterd", command, lab.directory("clusterd"), ENV, "127.0.0.1", port))
        self.api = RestClient(self.clusterd.address, ENV["REDOUBT_ADMIN_TOKEN"])
        eventually(lambda: self.api.get("/topology"))

    def members(self, group):
        return [node for name, node in self.nodes.items() if name.startswith(f"{group}-")]

    def primary(self, group):
        return next(node for node in self.members(group) if node.address == self.api.get(f"/groups/{group}")["primary"])

    def wait_healthy(self):
        for name in GROUPS:
            eventually(lambda: self.api.get(f"/groups/{name}")["state"] == "healthy", 60, f"{name} to be healthy")
            eventually(lambda: isinstance(self.primary(name).call("DBSIZE"), int), 60, f"{name} to serve")

    def use(self):
        """Returns the new token."""
        settings = {
            "cache": {"durability": "async", "down_after_ms": 4000},
            "copy": {"source": {"address": self.stock.address, "password": STOCK_PASSWORD}},
        }
        for name in GROUPS:
            addresses = [node.address for node in self.members(name)]
            self.api.post("/groups", name=name, nodes=addresses, **{"down_after_ms": 5000, **settings.get(name, {})})
        self.wait_healthy()
        self.api.wait_job(self.api.post("/groups/plain/switchover"))
        self.wait_healthy()
        fill(self.primary("plain"))
        run_ok(self.primary("cache"), [("SET", f"cached:{number}", number) for number in range(20)])
        index = "FT.CREATE docs ON HASH PREFIX 1 doc: SCHEMA v VECTOR FLAT 6 TYPE FLOAT32 DIM 2 DISTANCE_METRIC L2"
        run_ok(self.primary("a"), [index.split(), *(("HSET", f"doc:{n}", "v", bytes(8)) for n in range(40))])
        for name in ("a", "plain"):
            assert self.primary(name).call("ACL", "SETUSER", "app", "on", ">sesame", "~*", "+@read") == OK
        self.api.post("/clusters", name="shop", groups=["a", "b"])
        self.api.wait_job(self.api.post("/clusters/shop/migrations", slots="8192-16383", to="b"))
        self.api.patch(f"/nodes/{self.nodes['b-2'].address}", priority=50)
        sentinel = self.sentinels["sentinel-1"]
        run_ok(
            sentinel,
            [
                ("SENTINEL", "MONITOR", "stock", HOST.host, STOCK_PORT, 2),
                ("SENTINEL", "SET", "stock", "auth-pass", STOCK_PASSWORD),
                ("SENTINEL", "CONFIG", "SET", "resolve-hostnames", "yes"),
                ("ACL", "SETUSER", "watcher", "on", ">sesame", "+@all"),
            ],
        )
        self.wait_healthy()
        return self.api.request("POST", "/tokens", {"name": "ci", "role": "viewer"}, {"Idempotency-Key": "once"}).json["token"]

    def facts(self):
        """What must be the same in any later release."""
        fields = ("durability", "down_after_ms", "cluster", "source")
        groups = {name: self.api.get(f"/groups/{name}") for name in GROUPS}
        return {
            "groups": {name: [group.get(field) for field in fields] for name, group in groups.items()},
            "nodes": {node["address"]: [node["id"], node["priority"]] for g in groups.values() for node in g["nodes"]},
            "slots": self.api.get("/clusters/shop")["slots"],
            "data": {name: contents(self.primary(name), (0, 3) if name == "plain" else (0,)) for name in GROUPS},
            "users": {name: [line.decode() for line in node.call("ACL", "LIST")] for name, node in self.nodes.items()},
            "indexes": {name: repr(self.primary(name).call("FT._LIST")) for name in ("a", "b")},
            "sentinel users": [line.decode() for line in self.sentinels["sentinel-2"].call("ACL", "LIST")],
            "sentinel settings": repr(self.sentinels["sentinel-3"].call("SENTINEL", "CONFIG", "GET", "resolve-hostnames")),
            "tokens": self.api.get("/tokens")["items"],
        }

    def save(self, directory):
        directory.mkdir(parents=True)
        token = self.use()
        record = {"token": token, "facts": self.facts(), "audit": self.api.get("/audit")["items"]}
        (directory / "fleet.json").write_text(json.dumps(record, indent=1) + "\n")
        self.clusterd.kill()
        for name, server in (self.sentinels | self.nodes).items():
            assert server.stop() == 0
            shutil.copytree(server.dir, directory / name)
        if self.etcd:
            (directory / "etcd.json").write_text(json.dumps(self.etcd.dump(), indent=1) + "\n")


if __name__ == "__main__":
    for store in ("quorum", "etcd"):
        with fixed_addresses(), tempfile.TemporaryDirectory() as scratch, Lab(Path(scratch)) as lab:
            StoredFleet(lab, store).save(Path(f"{sys.argv[1]}-fleet-{store}"))
