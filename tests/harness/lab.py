import socket
from pathlib import Path
from typing import Any, Mapping, Optional, Sequence, TypeVar

from .certificates import Certificates
from .fleet import Fleet
from .machine import LOOPBACK, Machine
from .ports import reserve_port
from .process import Process
from .programs import peer_program, program
from .s3 import S3Server
from .server import Listener, Server

P = TypeVar("P", bound=Process)

# For a primary, which otherwise waits some seconds for more replicas to share a full copy.
COPY_AT_ONCE = ("--repl-diskless-sync-delay", 0)


class Lab:
    """Owns the ports, directories and processes of one test or benchmark, and ends them all on `close`."""

    def __init__(self, directory: Path) -> None:
        self.dir = directory
        self.processes: list[Process] = []
        self._claims: list[socket.socket] = []
        self._directories = 0

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for process in reversed(self.processes):
            process.kill()
        for claim in self._claims:
            claim.close()

    def port(self) -> int:
        port, claim = reserve_port()
        self._claims.append(claim)
        return port

    def directory(self, name: str) -> Path:
        self._directories += 1
        path = self.dir / f"{name}-{self._directories}"
        path.mkdir(parents=True)
        return path

    def adopt(self, process: P, start: bool = True) -> P:
        self.processes.append(process)
        if start:
            process.start()
        return process

    def spawn(self, name: str, command: Sequence[object], env: Mapping[str, str] = {}) -> Process:
        """Any program, in a new directory."""
        directory = self.directory(name)
        return self.adopt(Process(directory.name, command, directory, env))

    def listener(self, name: str, command: Sequence[object], port: int, env: Mapping[str, str] = {}) -> Listener:
        """Any program that is ready once it accepts on `port` of loopback."""
        directory = self.directory(name)
        return self.adopt(Listener(directory.name, command, directory, env, LOOPBACK.host, port))

    def server(
        self,
        name: str,
        executable: str,
        *flags: object,
        config: Optional[Path] = None,
        port: Optional[int] = None,
        on: Machine = LOOPBACK,
        env: Mapping[str, str] = {},
        start: bool = True,
        tls: Optional[Certificates] = None,
    ) -> Server:
        """Runs `executable [config] --port P --bind HOST --dir D flags...`. With `start=False`, fill `.dir` first."""
        directory = self.directory(name)
        port = port or self.port()
        command = [*on.prefix, executable, *([config] if config else [])]
        command += ["--port", "0", "--tls-port", str(port), *tls.flags] if tls else ["--port", str(port)]
        command += ["--bind", on.host, "--dir", directory]
        exposure = () if on.host.startswith("127.") or on.host == "::1" else ("--protected-mode", "no")
        server = Server(directory.name, [*command, *exposure, *flags], directory, env, on.host, port)
        server.tls = tls
        return self.adopt(server, start)

    def node(self, *flags: object, **options: Any) -> Server:
        """A redoubt-server that takes no snapshots unless `flags` ask. Options are those of `server`."""
        return self.server("node", program("redoubt-server"), *_without_snapshots(flags), **options)

    def peer(self, kind: str, *flags: object, **options: Any) -> Server:
        """A stock server, started like `node`. `kind` is redis, valkey or debian."""
        return self.server(kind, peer_program(kind), *_without_snapshots(flags), **options)

    def of_kind(self, kind: str, *flags: object, **options: Any) -> Server:
        """A `node` if `kind` is redoubt, or else a `peer`."""
        return self.node(*flags, **options) if kind == "redoubt" else self.peer(kind, *flags, **options)

    def replica(self, primary: Server, *flags: object, kind: str = "redoubt", **options: Any) -> Server:
        """An unmanaged replica, with its link up."""
        replica = self.of_kind(kind, *flags, "--replicaof", primary.host, primary.port, **options)
        replica.wait_for_link()
        return replica

    def peer_sentinel(self, kind: str, config_text: str, on: Machine = LOOPBACK) -> Server:
        config = self.directory("config") / "sentinel.conf"
        config.write_text(config_text)
        return self.server(f"{kind}-sentinel", peer_program(kind), "--sentinel", config=config, on=on)

    def s3(self) -> S3Server:
        """An S3 service with an empty bucket."""
        return self.adopt(S3Server(self.directory("minio"), self.port()))

    def certificates(self, *arguments: object) -> Certificates:
        """A new authority, with certificates for loopback unless `arguments` for `redoubt certs` say otherwise."""
        certificates = Certificates(self.directory("tls"))
        certificates.issue(*arguments)
        return certificates

    def fleet(self, **options: Any) -> Fleet:
        """Sentinels and clusterd, with their quorum formed. Options are those of `Fleet`."""
        return Fleet(self, **options)

    def logs(self, lines: int = 40) -> str:
        return "\n".join(
            f"--- {process.name} ({'running' if process.running else 'ended'}): {' '.join(process.command)}\n"
            + "\n".join(line[:400] for line in process.log().splitlines()[-lines:])
            for process in self.processes
        )


def _without_snapshots(flags: Sequence[object]) -> Sequence[object]:
    return flags if "--save" in flags else ("--save", "", *flags)
