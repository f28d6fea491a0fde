"""The certificates of hosts that `redoubt host` has set up."""

import ssl
import subprocess
import time

from e2e.setup.support import expiry, findings, pids_of, shorten_lifetime, shown
from harness import eventually, tool
from harness.hosts import API_PORT, CLUSTERD, FIRST_NODE_PORT, SENTINEL_PORT
from harness.network import run

PORTS = (FIRST_NODE_PORT, SENTINEL_PORT, API_PORT)


def test_a_certificate_names_every_address_and_is_renewed_with_no_restart(new_host, network):
    host = new_host("db1")
    host.init("--alias", "db.internal")
    for name in ("db1", "db.internal", "localhost", "127.0.0.1", "::1"):
        assert all(expiry(shown(host, port, name)) > time.time() + 80 * 86400 for port in PORTS)

    shorten_lifetime(host, 6)
    pids = pids_of(host)
    first_end = eventually(lambda: (end := expiry(shown(host, API_PORT))) < time.time() + 60 and end)
    run(*host.machine.prefix, network.ip, "-batch", "-", stdin="address add 10.77.0.201/24 dev eth0\n")
    eventually(lambda: time.time() > first_end)
    for port in PORTS:
        eventually(lambda: shown(host, port, "10.77.0.201"))
    assert pids_of(host) == pids


def test_another_host_tells_of_a_renewal_that_fails_or_stops_and_an_expired_certificate_is_no_dead_end(new_host):
    a, b = new_host("a"), new_host("b")
    b.join(a.init()[0])
    a.cli("group", "create", "main", f"{a.address}:6379", f"{b.address}:6379", "--down-after-ms", 60_000)

    key = b.etc / "host/tls/ca.key"
    key.rename(key.with_name("moved"))
    [failing] = eventually(lambda: findings(a, "certificate_not_renewed"))
    assert "host b" in failing["summary"] and "ca.key" in failing["detail"] and failing["severity"] == "warning"
    shorten_lifetime(b, 4)
    key.with_name("moved").rename(key)
    eventually(lambda: not findings(a, "certificate_not_renewed"))

    b.services[CLUSTERD].kill()
    eventually(lambda: [each["severity"] for each in findings(a, "certificate_not_renewed")] == ["critical"])
    shorten_lifetime(b, 3600)
    eventually(lambda: not findings(a, "certificate_not_renewed"))
    for port in PORTS:
        eventually(lambda: shown(b, port))


def test_the_authority_is_renewed_under_its_key_and_earlier_copies_go_on_working(new_host):
    a, b = new_host("a", clusterd="certificate-lifetime 3600"), new_host("b")
    line = a.init()[0]
    aged = a.ca.with_name("aged")
    resign = [tool("openssl"), "x509", "-in", a.ca, "-signkey", a.ca.with_name("ca.key"), "-days", "30", "-out", aged]
    subprocess.run(resign, check=True, capture_output=True)
    earlier, trusts_earlier = aged.read_text(), ssl.create_default_context(cafile=aged)
    aged.rename(a.ca)
    a.systemctl("restart", CLUSTERD)

    assert a.ca.read_text() != earlier
    subprocess.run([tool("openssl"), "x509", "-in", a.ca, "-noout", "-checkend", str(15 * 365 * 86400)], check=True)
    b.join(line)
    assert shown(b, FIRST_NODE_PORT, trust=trusts_earlier)
    eventually(lambda: findings(b, "authority_expiring"))
    a.ca.with_name("ca-earlier.crt").unlink()
    eventually(lambda: not findings(b, "authority_expiring"))
