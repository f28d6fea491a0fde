import random
import shutil
import socket
import ssl
import subprocess

import pytest

from harness import OK, PONG, Error, RespClient, encode, eventually, peer_program, program, tool


def ping(node, context):
    with RespClient(node.host, node.port, tls=context) as client:
        return client.call("PING")


def served_certificate(node):
    with node.raw() as client:
        return client.socket.getpeercert()["serialNumber"]


def openssl(*arguments):
    subprocess.run([tool("openssl"), *arguments], check=True, capture_output=True)


def test_clients_are_served_on_both_ports(lab, certs):
    plain_port = lab.port()
    node = lab.node("--port", plain_port, tls=certs)
    assert node.client().set("k", "v")
    assert RespClient(node.host, plain_port).call("GET", "k") == b"v"
    command = [peer_program("debian", "redis-cli"), "-p", str(node.port), "--tls", *certs.cli_flags, "GET", "k"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "v\n"
    assert 364 * 86400 < node.info("server")["tls_server_cert_expires_in_seconds"] <= 365 * 86400


def test_every_byte_arrives_whatever_the_sizes_and_the_last_reply_outlasts_quit(lab, certs):
    node = lab.node(tls=certs)
    dice = random.Random(1)
    values = [dice.randbytes(dice.choice([0, 9, 8_000, 16_384, 70_000]) + dice.randrange(3)) for _ in range(200)]
    values.append(dice.randbytes(9_000_000))
    with node.raw() as client:
        assert client.pipeline(("SET", number, value) for number, value in enumerate(values)) == [OK] * len(values)
        client.send_bytes(b"".join(encode("GET", number) for number in range(len(values))) + encode("QUIT"))
        assert [client.read() for _ in values] == values
        assert client.read() == OK
        client.socket.suppress_ragged_eofs = False
        assert client.socket.recv(1) == b""


def test_a_long_script_keeps_its_arguments_while_more_input_arrives(lab, certs):
    node = lab.node("--busy-reply-threshold", 1, tls=certs)
    script = "for i = 1, 2e7 do end return ARGV[1]"
    with node.raw() as client:
        client.send_bytes(encode("BLPOP", "none", 0.01) + encode("EVAL", script, 0, "kept" * 100))
        assert client.read() is None
        client.send("ECHO", "x" * 200_000)
        assert [client.read(), client.read()] == [b"kept" * 100, b"x" * 200_000]


def test_a_peer_without_tls_is_closed_and_named(lab, certs):
    node = lab.node(tls=certs)
    with socket.create_connection((node.host, node.port), 30) as silent, RespClient(node.host, node.port) as plain:
        silent.sendall(b"\x16\x03")
        with pytest.raises(ConnectionError):
            plain.call("SET", "k", "v")
        node.wait_for_log("the peer does not speak TLS")
        assert node.call("DBSIZE") == 0
        assert silent.recv(1) == b"", "a handshake that never ends is closed"


def test_the_authorities_can_be_a_directory(lab, certs):
    folder = lab.directory("authorities")
    shutil.copy(certs.ca, folder)
    openssl("rehash", folder)
    stranger = lab.certificates()
    node = lab.node("--tls-ca-cert-file", "", "--tls-ca-cert-dir", folder, tls=certs)
    assert ping(node, certs.context()) == PONG
    foreign = certs.context(None)
    foreign.load_cert_chain(stranger.dir / "client.crt", stranger.dir / "client.key")
    with pytest.raises(OSError):
        ping(node, foreign)


@pytest.mark.parametrize(("mode", "without", "foreign"), [("yes", 0, 0), ("optional", 1, 0), ("no", 1, 1)])
def test_client_certificates(lab, certs, mode, without, foreign):
    node = lab.node("--tls-auth-clients", mode, tls=certs)
    stranger = lab.certificates().context()
    stranger.load_verify_locations(certs.ca)
    for context, admitted in ((certs.context(), 1), (certs.context(None), without), (stranger, foreign)):
        if admitted:
            assert ping(node, context) == PONG
        else:
            with pytest.raises((ssl.SSLError, ConnectionError)):
                ping(node, context)


def test_a_certificate_can_name_the_user(lab, certs):
    users = ["--user", "ann", "on", "+@all", "--user", "bob", "off", "+@all"]
    node = lab.node("--tls-auth-clients-user", "CN", "--requirepass", "p", *users, tls=certs)
    replies = {}
    for name in ("ann", "bob", "eve"):
        certs.issue("--name", name)
        replies[name] = RespClient(node.host, node.port, tls=certs.context(name)).call("ACL", "WHOAMI")
    assert replies["ann"] == b"ann" and replies["bob"].code == replies["eve"].code == "NOAUTH"


def test_protocols_ciphers_and_resumption_follow_the_settings(lab, certs):
    openssl("genpkey", "-genparam", "-algorithm", "DH", "-pkeyopt", "group:ffdhe2048", "-out", lab.dir / "dh.pem")
    node = lab.node("--tls-dh-params-file", lab.dir / "dh.pem", tls=certs)
    admin, context = node.raw(), certs.context()

    def connect_twice(*settings):
        assert admin.call("CONFIG", "SET", *settings) == OK
        with RespClient(node.host, node.port, tls=context) as first:
            first.call("PING")
            plain = socket.create_connection((node.host, node.port), 30)
            with context.wrap_socket(plain, server_hostname=node.host, session=first.socket.session) as second:
                return second.version(), second.cipher()[0], second.session_reused

    suite, old = "TLS_CHACHA20_POLY1305_SHA256", ["ECDHE-ECDSA-AES128-GCM-SHA256", "ECDHE-ECDSA-AES256-GCM-SHA384"]
    assert connect_twice("tls-ciphersuites", suite) == ("TLSv1.3", suite, True)
    assert connect_twice("tls-session-caching", "no") == ("TLSv1.3", suite, False)
    assert connect_twice("tls-protocols", "TLSv1.2", "tls-ciphers", ":".join(old)) == ("TLSv1.2", old[1], False)
    assert connect_twice("tls-prefer-server-ciphers", "yes", "tls-session-caching", "yes") == ("TLSv1.2", old[0], True)


def test_certificates_are_replaced_without_a_restart(lab, certs):
    node = lab.node(tls=certs)
    connected, first = node.raw(), served_certificate(node)
    certs.issue()
    eventually(lambda: served_certificate(node) != first)
    second = served_certificate(node)

    certs.issue("--name", "next", "--host", "127.0.0.1")
    shutil.copy(certs.dir / "next.crt", certs.dir / "redoubt.crt")
    node.wait_for_log("Keeping the TLS files that were loaded before")
    assert served_certificate(node) == second

    refusal = connected.call("CONFIG", "SET", "tls-cert-file", certs.dir / "missing.crt")
    assert isinstance(refusal, Error) and "No such file" in refusal.text
    files = ["tls-cert-file", certs.dir / "next.crt", "tls-key-file", certs.dir / "next.key"]
    assert connected.call("CONFIG", "SET", *files) == OK
    assert served_certificate(node) not in (first, second)


def test_an_encrypted_key_needs_its_passphrase(lab, certs):
    openssl("pkey", "-in", certs.dir / "redoubt.key", "-aes128", "-passout", "pass:sesame", "-out", lab.dir / "sealed")
    node = lab.node("--tls-key-file", lab.dir / "sealed", "--tls-key-file-pass", "sesame", tls=certs)
    assert "cannot use" in node.call("CONFIG", "SET", "tls-key-file-pass", "").text
    assert node.call("PING") == PONG


@pytest.mark.parametrize("name", ["redoubt-server", "redoubt-sentinel"])
def test_a_bad_set_up_is_refused_with_its_cause(lab, certs, name):
    for flags, cause in [
        (["--tls-port", 0], "port and tls-port cannot both be 0"),
        (["--tls-cert-file", ""], "needs tls-cert-file"),
        (["--tls-key-file", ""], "go together"),
        (["--tls-key-file", certs.dir / "client.key"], "key values mismatch"),
        (["--tls-ca-cert-file", ""], "needs tls-ca-cert-file"),
        (["--tls-ca-cert-file", certs.dir / "ca.key"], "no certificate"),
        (["--tls-ca-cert-dir", certs.ca], "is not a directory"),
        (["--tls-protocols", "TLSv1.1 TLSv1.2"], 'not "TLSv1.1"'),
        (["--tls-ciphers", "none-such"], "tls-ciphers"),
        (["--tls-dh-params-file", certs.ca], "tls-dh-params-file"),
        (["--tls-ca-cert-file", "", "--tls-auth-clients", "no", "--tls-verify-hostname", "no"], "tls-verify-hostname"),
    ]:
        server = lab.server("bad", program(name), *flags, tls=certs, start=False)
        server.spawn()
        assert server.wait() == 1 and cause in server.log(), server.log()


def test_files_that_nothing_uses_are_warned_of(lab, certs):
    assert "no link uses TLS" in lab.node("--tls-cert-file", certs.dir / "redoubt.crt").log()


def test_certs_keeps_keys_private_and_refuses_bad_input(certs):
    assert {path.stat().st_mode & 0o777 for path in certs.dir.glob("*.key")} == {0o600}
    authority = certs.ca.read_bytes()
    for flags in (["--name", "ca"], ["--name", "../x"], ["--host", "a,DNS:b"], ["--days", "0"]):
        assert subprocess.run([program("redoubt"), "certs", certs.dir, *flags], capture_output=True).returncode == 2
    certs.issue("--host", "db1.internal", "--host", "10.0.0.1")
    assert certs.ca.read_bytes() == authority
    checks = ["-x509_strict", "-purpose", "sslserver", "-verify_hostname", "db1.internal", "-verify_ip", "10.0.0.1"]
    openssl("verify", *checks, "-CAfile", certs.ca, certs.dir / "redoubt.crt")
