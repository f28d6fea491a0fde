from dataclasses import dataclass
from typing import Sequence

Address = tuple[str, int]


@dataclass(frozen=True)
class Machine:
    """Where a process runs: the address it binds, and a command prefix such as `ip netns exec NAME`."""

    host: str = "127.0.0.1"
    prefix: Sequence[str] = ()


def address_of(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


LOOPBACK = Machine()
