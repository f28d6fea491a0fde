"""What a service manager and a newcomer need of each program."""

import re
import socket
import subprocess

import pytest

from e2e.persistence.data import populate
from e2e.persistence.support import refusal_to_start
from harness import OK, program


@pytest.fixture
def manager(tmp_path_factory):
    """A socket that stands where systemd's would."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
        notices.bind(str(tmp_path_factory.mktemp("notify") / "socket"))
        notices.settimeout(30)
        yield notices


def supervised_by(manager):
    return {"NOTIFY_SOCKET": manager.getsockname()}


def test_a_node_is_ready_only_once_its_data_is_loaded(lab, manager):
    node = lab.node(env=supervised_by(manager))
    assert manager.recv(100) == b"READY=1"
    populate(node, 50_000)
    assert node.call("SAVE") == OK
    node.kill()
    node.spawn()
    assert manager.recv(100) == b"READY=1"
    assert node.call("DBSIZE") == 50_000
    assert node.stop() == 0

    dump = node.dir / "dump.rdb"
    dump.write_bytes(dump.read_bytes()[:-100])
    assert "dump.rdb" in refusal_to_start(node)
    manager.setblocking(False)
    with pytest.raises(BlockingIOError):
        manager.recv(100)


@pytest.mark.parametrize("daemon", ["sentinel", "clusterd", "proxy"])
def test_the_other_daemons_are_ready_once_they_listen_even_with_no_quorum(lab, manager, daemon):
    port, absent = lab.port(), lab.port()
    flags = {
        "sentinel": ["--port", port, "--peers", f"127.0.0.1:{port},127.0.0.1:{absent}"],
        "clusterd": ["--listen", f"127.0.0.1:{port}", "--sentinels", f"127.0.0.1:{absent}"],
        "proxy": ["--listen", f"127.0.0.1:{port}", "--sentinels", f"127.0.0.1:{absent}", "--name", "orders"],
    }
    env = supervised_by(manager) | {"REDOUBT_FLEET_SECRET": "s" * 32}
    process = lab.spawn(daemon, [program(f"redoubt-{daemon}"), *flags[daemon]], env)
    assert manager.recv(100) == b"READY=1"
    socket.create_connection(("127.0.0.1", port)).close()
    assert process.stop() == 0


@pytest.mark.parametrize("name", ["redoubt", "redoubt-server", "redoubt-sentinel", "redoubt-clusterd", "redoubt-proxy"])
def test_version_and_help(name):
    assert re.fullmatch(rf"{name} \d+\.\d+\.\d+\n", subprocess.check_output([program(name), "--version"], text=True))
    assert "Example" in subprocess.check_output([program(name), "--help"], text=True)
