"""Ports that no other suite on this machine will pick, and that the kernel never gives to a client socket."""

import random
import socket

# A stock cluster node also listens 10,000 higher, which is still below the ephemeral range.
PORTS = range(12000, 22000)
BUS_OFFSET = 10000


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def reserve_port() -> tuple[int, socket.socket]:
    """The port stays reserved, even while nothing listens on it, until the returned socket closes."""
    for port in random.SystemRandom().sample(PORTS, 500):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0redoubt-test-port-{port}")
            if _is_free(port) and _is_free(port + BUS_OFFSET):
                return port, claim
        except OSError:
            pass
        claim.close()
    raise RuntimeError("no free port")
