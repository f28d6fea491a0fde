"""Machines on a private network, which a test can partition.

The test's own thread moves into a new network namespace that holds a bridge, and each machine is a namespace plugged
into it. The host's network is never touched, and everything vanishes with the processes.
"""

import ctypes
import os
import subprocess
from typing import Iterable, Optional

from .lab import Lab
from .machine import Machine
from .programs import Unavailable, tool
from .server import Listener
from .waiting import eventually

CLONE_NEWNET = 0x40000000
LIBC = ctypes.CDLL(None, use_errno=True)
SUBNET = "10.77.0"
OWN_HOST = f"{SUBNET}.1"


def run(*command: str, stdin: str) -> None:
    result = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert result.returncode == 0, f"{command}: {result.stderr}"


class Network:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.ip, self.nft, self.nsenter, self.unshare = map(tool, ("ip", "nft", "nsenter", "unshare"))
        self.machines: dict[str, Machine] = {}

    def __enter__(self) -> "Network":
        self.home = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        if LIBC.unshare(CLONE_NEWNET) != 0:
            os.close(self.home)
            raise Unavailable(f"network namespaces are not permitted here: {os.strerror(ctypes.get_errno())}")
        try:
            bridge = f"link add name hub type bridge\naddress add {OWN_HOST}/24 dev hub\nlink set hub up\n"
            run(self.ip, "-batch", "-", stdin=f"link set lo up\n{bridge}")
            run(self.nft, "-f", "-", stdin="add table inet probe")
        except AssertionError as failure:
            self.__exit__()
            raise Unavailable(f"this kernel offers no bridge or no nftables: {failure}") from None
        return self

    def __exit__(self, *_: object) -> None:
        assert LIBC.setns(self.home, CLONE_NEWNET) == 0
        os.close(self.home)

    def add_machines(self, count: int) -> list[Machine]:
        return [self.add_machine() for _ in range(count)]

    def add_machine(self) -> Machine:
        number = len(self.machines) + 2
        holder = self.lab.spawn("machine", [self.unshare, "--net", "sleep", "infinity"])
        namespace = f"/proc/{holder.pid}/ns/net"
        eventually(lambda: os.readlink(namespace) != os.readlink("/proc/thread-self/ns/net"))
        machine = Machine(f"{SUBNET}.{number}", (self.nsenter, f"--net={namespace}"))
        cable = f"link add name port{number} type veth peer name eth0 netns {holder.pid}\n"
        run(self.ip, "-batch", "-", stdin=f"{cable}link set port{number} master hub up\n")
        inside = f"link set lo up\naddress add {machine.host}/24 dev eth0\nlink set eth0 up\n"
        run(*machine.prefix, self.ip, "-batch", "-", stdin=inside)
        self.machines[machine.host] = machine
        return machine

    def cut(self, server: Listener, others: Optional[Iterable[Listener]] = None) -> None:
        """Silently drops what passes between a server's machine and `others`: by default, every other machine.

        The test itself still reaches all of them.
        """
        hosts = ", ".join(self.machines.keys() - {server.host} if others is None else {o.host for o in others})
        rules = f"""table inet partition {{
            chain arriving {{ type filter hook input priority 0; ip saddr {{ {hosts} }} drop; }}
            chain leaving {{ type filter hook output priority 0; ip daddr {{ {hosts} }} drop; }}
        }}"""
        run(*self.machines[server.host].prefix, self.nft, "-f", "-", stdin=rules)

    def starve(self, server: Listener, sender: Listener, after_bytes: int) -> None:
        """Lets only so many bytes from `sender` reach a server."""
        rules = f"""table inet partition {{ chain arriving {{
            type filter hook input priority 0; ip saddr {sender.host} quota over {after_bytes} bytes drop;
        }}; }}"""
        run(*self.machines[server.host].prefix, self.nft, "-f", "-", stdin=rules)

    def heal(self, server: Listener) -> None:
        run(*self.machines[server.host].prefix, self.nft, "-f", "-", stdin="delete table inet partition")
