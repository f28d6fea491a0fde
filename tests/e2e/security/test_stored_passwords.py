"""The passwords of stock servers and outside sources are stored encrypted under the fleet secret."""

import json
import re

import pytest

from e2e.sentinel.support import start_sentinel, write_config
from e2e.sentinel.test_store_contract import start_etcd
from harness import COPY_AT_ONCE, OK, eventually


def files_with(password, processes):
    return [path for process in processes for path, held in process.files().items() if password.encode() in held]


def stored_copies(sentinel):
    text = (sentinel.dir / "sentinel.state").read_text()
    return {copy for copies in re.findall(r'"sealed":(\[.*?\])', text) for copy in json.loads(copies)}


def supervises(sentinel):
    return "status=ok" in sentinel.info().get("master0", "")


def logins_of(server, password):
    return server.client(password=password).client_list()


@pytest.mark.parametrize("store", ["quorum", "etcd"])
def test_they_are_never_stored_in_clear_and_outlast_a_new_secret(lab, store):
    path = lab.dir / "secret"
    path.write_text("old\n")
    flags = ("--fleet-secret-file", path)
    members, store_flags = start_etcd(lab) if store == "etcd" else ([], [])
    fleet = lab.fleet(sentinel_flags=[*flags, *store_flags], clusterd_flags=flags)
    stock = lab.peer("redis", "--requirepass", "hunter-stock")
    source = lab.peer("redis", "--requirepass", "hunter-source", *COPY_AT_ONCE)
    node = fleet.start_node(*flags)
    fleet.api.post("/groups", name="in", nodes=[node.address], source={"address": source.address, "password": "hunter-source"})
    assert fleet.sentinels[1].call("SENTINEL", "MONITOR", "g", stock.host, stock.port, 2) == OK
    eventually(lambda: all("name=g," in str(sentinel.info()) for sentinel in fleet.sentinels))
    # The sentinels and clusterd have connected with no password, and must log in once there is one.
    # clusterd polls no node that it knows to be unreachable, so a request has it connect.
    eventually(lambda: "NOAUTH" in fleet.api.request("GET", f"/nodes/{stock.address}/slowlog").body.decode())
    eventually(lambda: sum(client["cmd"] in ("info", "slowlog|get") for client in logins_of(stock, "hunter-stock")) == 4)
    assert fleet.sentinels[2].call("SENTINEL", "SET", "g", "auth-pass", "hunter-stock") == OK
    assert fleet.sentinels[0].call("SENTINEL", "SET", "g", "auth-user", "default") == OK
    daemons = [*fleet.sentinels, fleet.clusterd, node]

    def check_logins():
        node.wait_for_link()
        # The sentinels and clusterd.
        eventually(lambda: sum(client["cmd"] == "info" for client in logins_of(stock, "hunter-stock")) == 4)
        eventually(lambda: fleet.group("g")["state"] == "healthy" and fleet.group("g")["nodes"][0]["keys"] == 0)
        assert files_with("hunter", [*daemons, *members]) == []

    def write_secrets(text):
        (lab.dir / "draft").write_text(text)
        (lab.dir / "draft").rename(path)

    check_logins()
    under_old = stored_copies(fleet.sentinels[0])
    assert len(under_old) == 2
    write_secrets("new\nold\n")
    for daemon in daemons:
        daemon.wait_for_log("two secrets")
    for daemon in daemons:
        daemon.kill()
    write_secrets("new\n")
    for daemon in daemons:
        daemon.start()
    check_logins()
    fleet.api.post("/groups/in/cutover")
    assert files_with("hunter", [*daemons, *members]) == []
    fleet.api.delete("/groups/in/former-source")
    for sentinel in fleet.sentinels:
        eventually(lambda: len(stored_copies(sentinel)) == 1 and not stored_copies(sentinel) & under_old)


def test_one_that_was_stored_in_clear_leaves_the_file_and_a_lost_secret_is_named(lab):
    stock = lab.peer("redis", "--requirepass", "hunter")
    text = f"sentinel monitor g {stock.host} {stock.port} 1\nsentinel auth-pass g hunter\nsentinel down-after-milliseconds g 500"
    port = lab.port()
    sentinel = start_sentinel(lab, config=write_config(lab, text), port=port, env={"REDOUBT_FLEET_SECRET": ""})
    eventually(lambda: files_with("hunter", [sentinel]) and supervises(sentinel))

    def restart_with(secret):
        sentinel.stop()
        sentinel.env["REDOUBT_FLEET_SECRET"] = secret
        sentinel.start()

    restart_with("first")
    eventually(lambda: not files_with("hunter", [sentinel]))
    restart_with("first")
    eventually(lambda: any(client["cmd"] == "info" for client in logins_of(stock, "hunter")) and supervises(sentinel))
    assert "differ from the stored ones" not in sentinel.log()

    restart_with("second")
    sentinel.wait_for_log("encrypted under another fleet secret")
    eventually(lambda: "down" in sentinel.info()["master0"])
    assert sentinel.call("SENTINEL", "SET", "g", "auth-pass", "hunter") == OK
    eventually(lambda: supervises(sentinel))
    assert not files_with("hunter", [sentinel])
