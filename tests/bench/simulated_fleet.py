"""Real sentinels and clusterd, with default groups of three simulated nodes: one in each of three zones."""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Lab, eventually
from harness.server import Listener

ZONES = 3
NODES_IN_A_PROCESS = 2500  # Each takes six descriptors.


class SimulatedFleet:
    """Zone 0 has the primary of every third group, starting with the first."""

    def __init__(self, lab: Lab, groups: int, sentinels: int) -> None:
        self.fleet = lab.fleet(sentinels=sentinels)
        self.names = [f"group-{index}" for index in range(groups)]
        self._port = lab.port()
        firsts = range(0, groups, NODES_IN_A_PROCESS)
        self.zones = [[self._start(zone, first) for first in firsts] for zone in range(ZONES)]
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(self._create, range(groups)))
        eventually(lambda: self.total("serving") == groups, 300, "every group to be in sync")

    def form_cluster(self) -> None:
        self.fleet.api.post("/clusters", name="shop", groups=self.names)
        eventually(lambda: self.total("mapped") == ZONES * len(self.names), 300, "every node to have the map")

    def total(self, figure: str) -> int:
        """Over the live processes: groups that are `serving`, nodes that are `mapped`, or bytes of `traffic` but heartbeats."""
        live = [process for zone in self.zones for process in zone if process.running]
        return sum(json.loads(self._tell(process.host, "report"))[figure] for process in live)

    def kill_primary(self, number: int) -> None:
        """That of the number-th group that zone 0 leads."""
        self._tell(_host(0, ZONES * number), "kill")

    def _tell(self, host: str, line: str) -> bytes:
        with socket.create_connection((host, self._port), timeout=60) as connection:
            connection.sendall(line.encode() + b"\n")
            return connection.makefile("rb").readline()

    def _start(self, zone: int, first: int) -> Listener:
        hosts = [_host(zone, index) for index in range(first, min(first + NODES_IN_A_PROCESS, len(self.names)))]
        command = [sys.executable, Path(__file__).with_name("simulated_nodes.py")]
        command += [f"{host}:{self._port}" for host in hosts]
        directory = self.fleet.lab.directory("nodes")
        return self.fleet.lab.adopt(Listener(directory.name, command, directory, self.fleet.env, hosts[-1], self._port))

    def _create(self, index: int) -> None:
        nodes = [f"{_host((index + place) % ZONES, index)}:{self._port}" for place in range(ZONES)]
        self.fleet.api.post("/groups", name=self.names[index], nodes=nodes)


def _host(zone: int, group: int) -> str:
    return f"127.{zone + 1}.{group // 250}.{group % 250 + 1}"
