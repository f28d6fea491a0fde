"""A RESP2 and RESP3 client that keeps what stock clients hide: the type of each reply.

Bulk strings are `bytes`, integers `int`, arrays `list`, booleans `bool` and every null `None`. The other types
have classes here, and equal only their own kind. Error replies are returned, not raised.
"""

import socket
import ssl
from dataclasses import dataclass
from typing import Any, Iterable, Optional, Sequence


@dataclass(frozen=True)
class Status:
    text: str


@dataclass(frozen=True)
class Error:
    text: str

    @property
    def code(self) -> str:
        return self.text.partition(" ")[0]


@dataclass(frozen=True)
class Double:
    text: str


@dataclass(frozen=True)
class BigNumber:
    text: str


@dataclass(frozen=True)
class Verbatim:
    format: str
    data: bytes


@dataclass
class Map:
    pairs: list[tuple[Any, Any]]


@dataclass
class Set:
    items: list[Any]


@dataclass
class Push:
    items: list[Any]


OK = Status("OK")
PONG = Status("PONG")

_LINE_TYPES = {b"+": Status, b"-": Error, b",": Double, b"(": BigNumber}
_LIST_TYPES = {b"*": list, b"~": Set, b">": Push}


def encode(*words: object) -> bytes:
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%b\r\n" % (len(part), part) for part in parts)


def as_dict(reply: Any) -> dict[Any, Any]:
    """A RESP2 array of names and values."""
    assert isinstance(reply, list), reply
    return dict(zip(reply[::2], reply[1::2]))


class RespClient:
    """`last_bytes` is the latest reply as it was sent, for tests that tell one null from another."""

    def __init__(
        self, host: str, port: int, protocol: int = 2, timeout: float = 30, tls: Optional[ssl.SSLContext] = None
    ) -> None:
        self.socket = socket.create_connection((host, port), timeout)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=host)
        self.last_bytes = b""
        self._buffer = bytearray()
        self._position = 0
        if protocol == 3:
            hello = self.call("HELLO", 3)
            assert isinstance(hello, Map), hello

    def __enter__(self) -> "RespClient":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.socket.close()

    def call(self, *words: object) -> Any:
        self.send(*words)
        return self.read()

    def pipeline(self, commands: Iterable[Sequence[object]]) -> list[Any]:
        """Sends all the commands at once, then reads their replies."""
        requests = [encode(*words) for words in commands]
        self.send_bytes(b"".join(requests))
        return [self.read() for _ in requests]

    def send(self, *words: object) -> None:
        self.send_bytes(encode(*words))

    def send_bytes(self, data: bytes) -> None:
        self.socket.sendall(data)

    def read(self) -> Any:
        """Raises ConnectionError if the server closes, and TimeoutError if it is silent. A read may be retried."""
        self._position = 0
        value = self._value()
        self.last_bytes = bytes(self._buffer[: self._position])
        del self._buffer[: self._position]
        return value

    def has_unread_bytes(self) -> bool:
        return bool(self._buffer)

    def _fill(self) -> None:
        data = self.socket.recv(1 << 16)
        if not data:
            raise ConnectionError("the server closed the connection")
        self._buffer += data

    def _take(self, size: int) -> bytes:
        end = self._position + size
        while len(self._buffer) < end + 2:
            self._fill()
        if self._buffer[end : end + 2] != b"\r\n":
            raise ValueError(f"no CRLF after {size} bytes")
        data = bytes(self._buffer[self._position : end])
        self._position = end + 2
        return data

    def _value(self) -> Any:
        while (end := self._buffer.find(b"\r\n", self._position)) < 0:
            self._fill()
        line = self._take(end - self._position)
        kind, rest = line[:1], line[1:]
        if kind in _LINE_TYPES:
            return _LINE_TYPES[kind](rest.decode(errors="backslashreplace"))
        if kind == b"_" or line in (b"$-1", b"*-1"):
            return None
        if kind in _LIST_TYPES:
            return _LIST_TYPES[kind]([self._value() for _ in range(int(rest))])
        match kind:
            case b":":
                return int(rest)
            case b"#":
                return rest == b"t"
            case b"$":
                return self._take(int(rest))
            case b"!":
                return Error(self._take(int(rest)).decode(errors="backslashreplace"))
            case b"=":
                data = self._take(int(rest))
                return Verbatim(data[:3].decode(), data[4:])
            case b"%":
                return Map([(self._value(), self._value()) for _ in range(int(rest))])
        raise ValueError(f"not a RESP reply: {line!r}")
