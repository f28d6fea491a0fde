import socket
import ssl

from harness.hosts import CLUSTERD


def refusal(host, *words):
    """What a command that must fail says."""
    ran = host.run(*words)
    assert ran.returncode != 0, ran.stdout
    return ran.stderr


def files_of(host):
    return {path: path.read_bytes() for path in host.etc.rglob("*") if path.is_file()}


def pids_of(host):
    return {unit: service.pid for unit, service in host.services.items() if service.running}


def findings(host, code):
    return [each for each in host.api.get("/health")["findings"] if each["code"] == code]


def shown(host, port, name=None, trust=None):
    """The certificate at that port, which must be good for `name` now."""
    with socket.create_connection((host.address, port), 30) as plain:
        with (trust or host.tls).wrap_socket(plain, server_hostname=name or host.address) as link:
            return link.getpeercert()


def expiry(certificate):
    return ssl.cert_time_to_seconds(certificate["notAfter"])


def shorten_lifetime(host, seconds):
    with (host.etc / "clusterd.conf").open("a") as settings:
        settings.write(f"certificate-lifetime {seconds}\n")
    host.systemctl("restart", CLUSTERD)
