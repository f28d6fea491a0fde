"""Starting redoubt-clusterd, and its webhooks."""

import hashlib
import hmac
import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import ROOT, RestClient, eventually, program, tool

SECRET = {"REDOUBT_FLEET_SECRET": "a secret for one test"}


def command(lab, port, *flags):
    return [program("redoubt-clusterd"), *flags, "--listen", f"127.0.0.1:{port}", "--sentinels", f"127.0.0.1:{lab.port()}"]


def test_it_makes_a_token_that_only_its_owner_can_read_and_keeps_it(lab):
    port = lab.port()
    daemon = lab.listener("clusterd", command(lab, port, ROOT / "configs/clusterd.yaml"), port, SECRET)
    kept = daemon.dir / "admin.token"
    api = RestClient(daemon.address, kept.read_text().strip())
    assert kept.stat().st_mode & 0o777 == 0o600 and api.token not in daemon.log()
    daemon.restart()
    assert api.get("/session")["role"] == "admin"
    assert api.request("GET", "/topology").status == 503
    assert "redoubt_quorum_up 0" in api.request("GET", "/metrics", base="").body.decode()
    assert daemon.stop() == 0


@pytest.mark.parametrize(
    "flags, env, cause",
    [
        ([], {}, "REDOUBT_FLEET_SECRET"),
        (["--lisen", "x"], SECRET, "lisen"),
        (["--webhooks", "ftp://127.0.0.1/hook"], SECRET, "webhook 1"),
        (["--admin-token-file", "absent"], SECRET, "absent"),
        (["--dir", "/dev/null/x"], SECRET, "/dev/null/x"),
    ],
)
def test_a_bad_start_is_one_line_that_names_the_cause(lab, flags, env, cause):
    daemon = lab.spawn("clusterd", command(lab, lab.port(), *flags), env)
    assert daemon.wait() == 1
    assert cause in daemon.log() and daemon.log().count("\n") == 1


def test_a_busy_port_is_named(lab, node):
    daemon = lab.spawn("clusterd", command(lab, node.port), SECRET | {"REDOUBT_ADMIN_TOKEN": "t"})
    assert daemon.wait() == 1 and node.address in daemon.log()


@pytest.fixture
def receiver():
    """Makes servers that answer with the given statuses, then 200, and keep what they were sent."""
    servers = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.server.received.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(next(self.server.statuses, 200))
            self.end_headers()

    def start(*statuses, certificate=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.received, server.statuses = [], iter(statuses)
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}/hook?key=private"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def self_signed(path, host):
    arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout - -subj".split()
    arguments += [f"/CN={path.stem}", "-addext", f"subjectAltName=IP:{host}"]
    path.write_bytes(subprocess.run([tool("openssl"), *arguments], capture_output=True, check=True).stdout)
    return path


def test_webhooks_are_signed_retried_in_order_and_sent_only_to_a_verified_host(lab, receiver):
    good, misnamed = self_signed(lab.dir / "good.pem", "127.0.0.1"), self_signed(lab.dir / "other.pem", "127.0.0.2")
    (lab.dir / "trusted.pem").write_bytes(good.read_bytes() + misnamed.read_bytes())
    flaky, refusing, secure = receiver(500), receiver(404), receiver(certificate=good)
    impostors = [receiver(certificate=each) for each in (misnamed, self_signed(lab.dir / "unknown.pem", "127.0.0.1"))]
    urls = [each.url for each in (flaky, refusing, secure, *impostors)]
    fleet = lab.fleet(
        sentinels=1,
        clusterd_flags=["--webhooks", *urls, "--webhook-events", "group_created,*_deleted"],
        env={"REDOUBT_WEBHOOK_SECRET": "signing key", "SSL_CERT_FILE": str(lab.dir / "trusted.pem")},
    )
    fleet.create_group("g", 1)
    fleet.api.patch("/groups/g", down_after_ms=900)
    fleet.api.delete("/groups/g")

    def types(server):
        return [json.loads(body)["type"] for _, body in server.received]

    both = ["group_created", "group_deleted"]
    eventually(lambda: (types(flaky), types(refusing), types(secure)) == (["group_created", *both], both, both))
    headers, body = secure.received[0]
    assert headers["X-Redoubt-Signature"] == "sha256=" + hmac.new(b"signing key", body, hashlib.sha256).hexdigest()
    assert [each.received for each in impostors] == [[], []]
    assert "Webhook 2" in fleet.clusterd.log() and "private" not in fleet.clusterd.log()
