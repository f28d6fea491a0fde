import re
import socket
from pathlib import Path
from typing import Any, Iterable, Mapping, Optional, Sequence, Union

import redis

from .certificates import Certificates
from .machine import address_of
from .process import Process
from .resp import Error, RespClient
from .waiting import eventually


class Listener(Process):
    """A process that is ready once its TCP port accepts."""

    def __init__(
        self, name: str, command: Sequence[object], directory: Path, env: Mapping[str, str], host: str, port: int
    ) -> None:
        super().__init__(name, command, directory, env)
        self.host = host
        self.port = port
        self.address = address_of(host, port)

    def __repr__(self) -> str:
        return f"<{self.name} at {self.address}>"

    def wait_ready(self) -> None:
        self.wait_until(self._is_ready, "to be ready")

    def _is_ready(self) -> bool:
        with socket.create_connection((self.host, self.port), timeout=5):
            return True


class Server(Listener):
    """A process that speaks RESP: a node or a sentinel, ours or a peer's."""

    tls: Optional[Certificates] = None  # If set, `port` is its TLS port.

    def _is_ready(self) -> bool:
        reply = self.call("PING")
        return not (isinstance(reply, Error) and "dataset in memory" in reply.text)

    def raw(self, protocol: int = 2, timeout: float = 30) -> RespClient:
        return RespClient(self.host, self.port, protocol, timeout, self.tls.context() if self.tls else None)

    def call(self, *words: object) -> Any:
        """One command on a connection of its own."""
        with self.raw() as connection:
            return connection.call(*words)

    def pipeline(self, commands: Iterable[Sequence[object]]) -> list[Any]:
        """Several commands at once, on a connection of their own."""
        with self.raw() as connection:
            return connection.pipeline(commands)

    def client(self, **options: Any) -> Any:
        """A redis-py client, which decodes replies to `str` unless told otherwise."""
        defaults: dict[str, Any] = {"decode_responses": True, "socket_timeout": 30}
        defaults |= self.tls.redis_options if self.tls else {}
        return redis.Redis(self.host, self.port, **(defaults | options))

    def info(self, *sections: str) -> dict[str, Union[int, str]]:
        reply = self.call("INFO", *sections)
        assert not isinstance(reply, Error), reply
        fields = (line.split(":", 1) for line in reply.decode().splitlines() if ":" in line)
        return {key: int(value) if re.fullmatch(r"-?\d{1,20}", value) else value for key, value in fields}

    def wait_for_link(self) -> None:
        """Until this replica has its copy, and follows its primary."""
        eventually(lambda: self.info("replication").get("master_link_status") == "up", 60, f"{self} to have a link")
