from dataclasses import dataclass
from typing import Sequence


@dataclass(frozen=True)
class Machine:
    """Where a process runs: the address it binds, and a command prefix such as `ip netns exec NAME`."""

    host: str = "127.0.0.1"
    prefix: Sequence[str] = ()


LOOPBACK = Machine()
