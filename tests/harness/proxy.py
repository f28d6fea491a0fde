from pathlib import Path
from typing import Mapping, Sequence

from .machine import address_of
from .rest import Reply, RestClient
from .server import Server


def flags_of(settings: Mapping[str, object]) -> list[object]:
    """`replica_reads=True` becomes `--replica-reads yes`."""
    flags: list[object] = []
    for name, value in settings.items():
        flags += [f"--{name.replace('_', '-')}", ("yes" if value else "no") if isinstance(value, bool) else value]
    return flags


class Proxy(Server):
    """A redoubt-proxy. It is ready once it listens, which may be before it is healthy."""

    def __init__(
        self,
        name: str,
        command: Sequence[object],
        directory: Path,
        env: Mapping[str, str],
        host: str,
        port: int,
        metrics_port: int,
    ) -> None:
        super().__init__(name, command, directory, env, host, port)
        self.metrics_address = address_of(host, metrics_port)

    def _is_ready(self) -> bool:
        # The metrics' port opens last, and asking there leaves the counts of clients alone.
        return self.health().status in (200, 503)

    def get(self, path: str) -> Reply:
        return RestClient(self.metrics_address, None).request("GET", path, base="")

    def health(self) -> Reply:
        return self.get("/healthz")

    def wait_healthy(self, timeout: float = 60) -> None:
        def healthy() -> bool:
            reply = self.health()
            assert reply.status == 200, reply.body
            return True

        self.wait_until(healthy, "to be healthy", timeout)

    def metrics(self) -> dict[str, float]:
        """By the whole name, as in `redoubt_proxy_clients_closed_total{cause="idle"}`."""
        lines = self.get("/metrics").body.decode().splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in samples}
