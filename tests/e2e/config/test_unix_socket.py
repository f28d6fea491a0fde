import grp
import os
import socket
import stat
import tempfile
from pathlib import Path

import pytest
import redis

from e2e.persistence.support import refusal_to_start
from e2e.sentinel.support import start_sentinel
from harness import OK, eventually, program


@pytest.fixture
def path():
    with tempfile.TemporaryDirectory() as short:  # A socket's path is limited to 107 bytes.
        yield Path(short) / "s.sock"


def client_of(path, **options):
    return redis.Redis(unix_socket_path=str(path), **options)


@pytest.mark.parametrize("kind", ["node", "sentinel"])
def test_the_socket_has_its_mode_and_group_replaces_a_stale_one_and_is_removed(lab, path, kind):
    start = lab.node if kind == "node" else lambda *flags, **options: start_sentinel(lab, *flags, **options)
    group = next(each for each in reversed(grp.getgrall()) if os.getuid() == 0 or each.gr_gid == os.getgid())
    server = start("--unixsocket", path, "--unixsocketperm", 660, "--unixsocketgroup", group.gr_name)
    assert client_of(path).ping()  # Protected mode counts it as this machine.
    assert (stat.S_IMODE(path.stat().st_mode), path.stat().st_gid) == (0o660, group.gr_gid)
    assert "unixsocket" not in server.log()
    assert "another process listens" in start("--unixsocket", path).log()
    server.restart()
    assert client_of(path).ping()
    assert server.stop() == 0 and not path.exists()
    assert "no group named" in start("--unixsocket", path, "--unixsocketgroup", "no such").log() and not path.exists()

    relative = start("--unixsocket", "here.sock", "--dir", path.parent, "--requirepass", "pw")
    assert client_of(path.parent / "here.sock", password="pw").ping()
    with pytest.raises(redis.AuthenticationError):
        client_of(path.parent / "here.sock").ping()
    assert relative.running


@pytest.mark.parametrize("kind", ["redoubt", "redis"])
def test_a_client_of_the_socket_is_local_and_shown_as_by_redis(lab, path, kind):
    server = lab.of_kind(kind, "--unixsocket", path, "--enable-protected-configs", "local")
    client = client_of(path)
    about = client.client_info()
    assert (about["addr"], about["laddr"], about["flags"]) == (f"{path}:0", f"{path}:0", "U")
    assert client.config_set("dbfilename", "other.rdb")
    with server.raw() as monitor:
        assert monitor.call("MONITOR") == OK
        client.set("a", 1)
        assert f"[0 unix:{path}]" in monitor.read().text

    with socket.socket(socket.AF_UNIX) as replica:
        replica.settimeout(30)
        replica.connect(str(path))
        replica.sendall(b"SYNC\r\n")
        copy = b""
        while b"REDIS00" not in copy:
            assert (more := replica.recv(4096))
            copy += more


def test_only_a_node_on_its_own_may_have_no_port(lab, path):
    node = lab.spawn("node", [program("redoubt-server"), "--port", 0, "--unixsocket", path])
    assert eventually(lambda: path.exists() and client_of(path).set("a", 1))
    assert client_of(path).info()["tcp_port"] == 0
    assert "another process listens" in refusal_to_start(lab.node("--port", 0, "--unixsocket", path, start=False))
    assert node.stop() == 0
    managed = lab.node("--port", 0, "--unixsocket", path, "--managed", "yes", env={"REDOUBT_FLEET_SECRET": "s"}, start=False)
    assert "cannot both be 0" in refusal_to_start(managed)
