import ssl
import subprocess
from pathlib import Path
from typing import Optional

from .programs import program


class Certificates:
    """A directory that `redoubt certs` fills."""

    def __init__(self, directory: Path) -> None:
        self.dir = directory
        self.ca = directory / "ca.crt"
        # For Redoubt's daemons and stock servers alike.
        self.flags: list[object] = ["--tls-ca-cert-file", self.ca, "--tls-replication", "yes", "--tls-cluster", "yes"]
        self.flags += ["--tls-cert-file", directory / "redoubt.crt", "--tls-key-file", directory / "redoubt.key"]
        cert, key = str(directory / "client.crt"), str(directory / "client.key")
        self.cli_flags = ["--cacert", str(self.ca), "--cert", cert, "--key", key]
        self.redis_options = {"ssl": True, "ssl_ca_certs": str(self.ca), "ssl_certfile": cert, "ssl_keyfile": key}

    def issue(self, *arguments: object) -> None:
        command = [program("redoubt"), "certs", self.dir, *arguments]
        subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)

    def context(self, client: Optional[str] = "client") -> ssl.SSLContext:
        """Checks the server's name, and shows the certificate named `client`, if any."""
        context = ssl.create_default_context(cafile=self.ca)
        if client:
            context.load_cert_chain(self.dir / f"{client}.crt", self.dir / f"{client}.key")
        return context
