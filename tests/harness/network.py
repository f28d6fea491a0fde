"""Machines on a private network, which a test can partition, slow down and switch off.

The test's own thread moves into a new network namespace that holds a bridge, and each machine is a namespace plugged
into it. The host's network is never touched, and everything vanishes with the processes.

Power cuts, losses and `cut_all` drop packets in the bridge. So they begin everywhere at one instant, and a sender's
kernel takes its packets for sent. ARP always passes, or that kernel would soon report the host unreachable.
"""

import ctypes
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterable, Optional, Sequence, Union

from .fleet import Fleet
from .lab import Lab
from .machine import Machine
from .process import Process
from .programs import Unavailable, tool
from .server import Listener
from .waiting import eventually

CLONE_NEWNET = 0x40000000
LIBC = ctypes.CDLL(None, use_errno=True)
SUBNET = "10.77.0"
OWN_HOST = f"{SUBNET}.1"
BETWEEN_MACHINES = f"ip saddr != {OWN_HOST} ip daddr != {OWN_HOST}"
# A day, in hundredths of a second. The bridge learns no addresses from relayed frames, so it must not forget any.
AGEING_TIME = 8_640_000

# A machine, or the machine of a process.
Host = Union[Machine, Listener]


def run(*command: str, stdin: str) -> None:
    result = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert result.returncode == 0, f"{command}: {result.stderr}"


def _ethernet_address(number: int) -> str:
    return f"02:00:00:00:00:{number:02x}"


@dataclass
class _Port:
    """A machine's place on the bridge, which outlasts a power cut."""

    number: int
    namespace: Path  # A link to the namespace that `holder` keeps alive.
    holder: Process
    powered: bool = True
    interrupted: list[Listener] = field(default_factory=list)  # By the power cut.


class Network:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.ip, self.nft, self.nsenter, self.unshare = map(tool, ("ip", "nft", "nsenter", "unshare"))
        self.machines: dict[str, Machine] = {}
        self._ports: dict[str, _Port] = {}
        self._losses: dict[Optional[str], float] = {}  # By host, and under None for every link.
        self._all_cut = False
        self._distant = False

    def __enter__(self) -> "Network":
        self.home = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        if LIBC.unshare(CLONE_NEWNET) != 0:
            os.close(self.home)
            raise Unavailable(f"network namespaces are not permitted here: {os.strerror(ctypes.get_errno())}")
        try:
            bridge = f"link add name hub address {_ethernet_address(1)} type bridge ageing_time {AGEING_TIME}\n"
            bridge += f"address add {OWN_HOST}/24 dev hub\nlink set hub up\n"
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
        port = _Port(number, holder.dir / "net", holder)
        machine = Machine(f"{SUBNET}.{number}", (self.nsenter, f"--net={port.namespace}"))
        self.machines[machine.host], self._ports[machine.host] = machine, port
        self._plug_in(machine)
        return machine

    def fleet_on(self, machines: Sequence[Machine], **options: Any) -> Fleet:
        """A sentinel on each machine, and clusterd beside the test. Options are those of `Fleet`."""
        return self.lab.fleet(sentinels=machines, clusterd_on=Machine(OWN_HOST), **options)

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

    def cut_all(self) -> None:
        """Silently drops what passes between any two machines. The test itself still reaches all of them."""
        self._all_cut = True
        self._filter()

    def heal_all(self) -> None:
        """Undoes `cut_all`."""
        self._all_cut = False
        self._filter()

    def lose_packets(self, share: float, at: Optional[Host] = None) -> None:
        """Drops that share of the packets, each way, between one machine and the others, or else between any two.

        A share of 0 ends it. The test's own packets are never lost.
        """
        self._losses[at.host if at else None] = share
        self._filter()

    def add_distance(self, round_trip: float, jitter: float = 0) -> None:
        """Puts every two machines that many seconds apart, give or take `jitter`. The test stays next to each."""
        assert not self._distant and jitter <= round_trip
        tap = "tuntap add relay mode tap vnet_hdr\nlink set relay master hub txqueuelen 10000 up\n"
        try:
            run(self.ip, "-batch", "-", stdin=f"{tap}link set relay type bridge_slave learning off flood off\n")
        except AssertionError as failure:
            raise Unavailable(f"TAP devices are not permitted here: {failure}") from None
        script = Path(__file__).with_name("relay.py")
        relay = self.lab.spawn("relay", [sys.executable, "-I", script, "relay", round_trip / 2, jitter / 2])
        relay.wait_for_log("relaying")
        self._distant = True
        self._divert_to_relay()

    def power_off(self, host: Host) -> None:
        """Silences a machine, for the test too, and only then kills its processes, so that no FIN or RST gets out.

        Its files keep what was not synced. Only the simulator loses that.
        """
        port = self._ports[host.host]
        listeners = [process for process in self.lab.processes if isinstance(process, Listener)]
        port.interrupted = [process for process in listeners if process.host == host.host and process.running]
        port.powered = False
        self._filter()
        for process in port.interrupted:
            process.kill()

    def power_on(self, host: Host) -> None:
        """Restarts those processes in a new namespace, which like a rebooted kernel knows no old connection."""
        port = self._ports[host.host]
        run(self.ip, "-batch", "-", stdin=f"link delete port{port.number}\n")
        port.holder.restart()
        self._plug_in(self.machines[host.host])
        port.powered = True
        self._filter()
        for process in port.interrupted:
            process.spawn()
        for process in port.interrupted:
            process.wait_ready()

    def _plug_in(self, machine: Machine) -> None:
        port = self._ports[machine.host]
        namespace = f"/proc/{port.holder.pid}/ns/net"
        eventually(lambda: os.readlink(namespace) != os.readlink("/proc/thread-self/ns/net"))
        port.namespace.unlink(missing_ok=True)
        port.namespace.symlink_to(namespace)
        far_end = f"name eth0 address {_ethernet_address(port.number)} netns {port.holder.pid}"
        cable = f"link add name port{port.number} type veth peer {far_end}\n"
        run(self.ip, "-batch", "-", stdin=f"{cable}link set port{port.number} master hub up\n")
        inside = f"link set lo up\naddress add {machine.host}/24 dev eth0\nlink set eth0 up\n"
        run(*machine.prefix, self.ip, "-batch", "-", stdin=inside)
        if self._distant:
            self._divert_to_relay()

    def _filter(self) -> None:
        ends = ("saddr", "daddr")
        matches = [f"ip {end} {host}" for host, port in self._ports.items() if not port.powered for end in ends]
        matches += [BETWEEN_MACHINES] if self._all_cut else []
        for host, share in self._losses.items():
            if in_10000 := round(share * 10000):
                by_chance = f"{BETWEEN_MACHINES} numgen random mod 10000 <= {in_10000 - 1}"
                matches += [f"ip {end} {host} {by_chance}" for end in ends] if host else [by_chance]
        rules = "".join(f"{match} drop\n" for match in matches)
        # Each frame meets one of these: the first if it is for the test, and the second if it is for a machine.
        hooks = ("input", "postrouting")
        chains = [f"chain on_{hook} {{ type filter hook {hook} priority 0\n{rules}}}" for hook in hooks]
        self._replace_table("bridge faults", chains)

    def _divert_to_relay(self) -> None:
        rule = f'ip daddr != {OWN_HOST} fwd to "relay"'
        names = [f"port{port.number}" for port in self._ports.values()]
        chains = [f"chain {name} {{ type filter hook ingress device {name} priority 0; {rule}; }}" for name in names]
        self._replace_table("netdev distance", chains)

    def _replace_table(self, table: str, chains: Sequence[str]) -> None:
        """In one transaction."""
        lines = [f"add table {table}", f"delete table {table}", f"table {table} {{", *chains, "}"]
        try:
            run(self.nft, "-f", "-", stdin="\n".join(lines))
        except AssertionError as failure:
            # A mistake in the rules must not pass for something that the kernel lacks.
            if "Could not process rule" not in str(failure):
                raise
            raise Unavailable(f"this kernel's nftables cannot filter a bridge or its ports: {failure}") from None
