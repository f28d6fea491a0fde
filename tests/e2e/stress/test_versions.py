"""Programs that speak different versions of the link protocol say so."""

import contextlib
import socket
import threading

import pytest

from e2e.sentinel.support import Link, start_sentinel
from harness import RestError, encode, program

MISMATCH = "the link protocols differ: one side speaks version 2, and the other, of release"


@pytest.fixture
def later_release():
    """The address of a program that greets in version 2."""

    def greet():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    connection.recv(4096)
                    connection.sendall(encode(2, "a greeting of another shape"))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=greet, daemon=True).start()
        yield "127.0.0.1:%d" % listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def test_whoever_is_dialled_names_both_versions(lab):
    fleet = lab.fleet(sentinels=1)
    for server in (fleet.sentinels[0], fleet.start_node()):
        refusal = Link(server, protocol="2").answer.text
        assert MISMATCH in refusal and refusal.endswith("version 1")


def test_whoever_dials_reports_it(lab, later_release):
    fleet = lab.fleet(sentinels=1)
    with pytest.raises(RestError, match=MISMATCH):
        fleet.api.post("/groups", name="g", nodes=[later_release])
    port = lab.port()
    start_sentinel(lab, "--peers", f"127.0.0.1:{port},{later_release}", port=port).wait_for_log(MISMATCH)
    command = [program("redoubt-clusterd"), "--listen", f"127.0.0.1:{lab.port()}", "--sentinels", later_release]
    lab.spawn("clusterd", command, fleet.env).wait_for_log(MISMATCH)
