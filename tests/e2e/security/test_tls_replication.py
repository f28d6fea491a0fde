import random

import pytest

from e2e.replication.support import start
from harness import OK, eventually


def follow(replica, host, port):
    assert replica.call("REPLICAOF", host, port) == OK
    replica.wait_for_link()


@pytest.mark.parametrize(
    ("first", "second"), [("redoubt", "redoubt"), ("redoubt", "redis"), ("redis", "redoubt"), ("valkey", "redoubt")]
)
def test_a_copy_the_stream_and_migrate(lab, certs, first, second):
    primary, replica = start(lab, first, tls=certs), start(lab, second, tls=certs)
    big = random.Random(1).randbytes(3_000_000)
    primary.call("SET", "copied", big)
    follow(replica, primary.host, primary.port)
    assert f"port={replica.port}," in eventually(lambda: primary.info("replication")["slave0"])
    primary.call("SET", "streamed", big)
    eventually(lambda: replica.call("MGET", "copied", "streamed") == [big, big])

    replica.call("REPLICAOF", "NO", "ONE")
    source, target = (primary, replica) if first == "redoubt" else (replica, primary)
    source.call("SET", "moved", big)
    assert source.call("MIGRATE", target.host, target.port, "moved", 0, 30_000) == OK
    assert target.call("GET", "moved") == big


def test_a_primary_that_stops_sends_the_rest_of_its_stream(lab, certs):
    primary, replica = start(lab, "redoubt", tls=certs), start(lab, "redoubt", tls=certs)
    follow(replica, primary.host, primary.port)
    replica.freeze()
    with primary.raw() as client:
        assert client.pipeline(("SET", number, "v" * 100_000) for number in range(200)) == [OK] * 200
        client.send("SHUTDOWN")
        replica.thaw()
    assert primary.wait() == 0
    eventually(lambda: replica.call("DBSIZE") == 200)


def test_a_server_must_be_vouched_for_and_named(lab, certs):
    certs.issue("--name", "numeric", "--host", "127.0.0.1")
    files = ["--tls-cert-file", certs.dir / "numeric.crt", "--tls-key-file", certs.dir / "numeric.key"]
    primary = start(lab, "redoubt", *files, "--bind", "127.0.0.1", "127.0.0.2", tls=certs)
    stranger = start(lab, "redoubt", "--tls-auth-clients", "no", tls=lab.certificates())
    own = ["--tls-client-cert-file", certs.dir / "client.crt", "--tls-client-key-file", certs.dir / "client.key"]
    replica = start(lab, "redoubt", *own, tls=certs)
    replica.call("SET", "k", "v")
    for host, port, cause in [
        (stranger.host, stranger.port, "certificate is not accepted: self-signed"),
        ("localhost", primary.port, "hostname mismatch"),
        ("127.0.0.2", primary.port, "IP address mismatch"),
    ]:
        replica.call("REPLICAOF", "NO", "ONE")
        assert replica.call("MIGRATE", host, port, "k", 0, 30_000).code == "IOERR"
        replica.call("REPLICAOF", host, port)
        replica.wait_for_log(cause)
    assert replica.call("CONFIG", "SET", "tls-verify-hostname", "no") == OK
    replica.wait_for_link()
