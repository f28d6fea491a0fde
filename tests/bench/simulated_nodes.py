"""Idle storage nodes by the thousand, in one process: each speaks the control link and takes the role that it is given.

Usage: simulated_nodes.py HOST:PORT...

They hold no data and no map, and send no pulses. A replica holds an idle connection to its primary, by which each
notices the other's death. Any of the ports also takes the line `kill`, which ends that node, and `report`.
"""

import contextlib
import hashlib
import hmac
import json
import os
import re
import secrets
import select
import socket
import sys
from typing import Any, Callable, Optional, Sequence

INFO = "used_memory:4194304\r\nmaxmemory:0\r\nconnected_clients:12\r\nuptime_in_seconds:3600\r\n"
PING, BRIEF = b'{"Ping":{"sequence":', b',"brief":true}}\n'
MAP_VERSIONS = re.compile(rb'\{"MapChange":\{"fleet":"(\w+)",(?:"base":(\d+),)?"version":(\d+)')

poller = select.epoll()
readers: dict[int, Callable[[], None]] = {}
nodes: list["Node"] = []


def encode(words: Sequence[str]) -> bytes:
    return (f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words)).encode()


def reply_to(command: list[str]) -> str:
    """As a node that is empty, open to all and has no settings."""
    info = f"${len(INFO)}\r\n{INFO}\r\n"
    replies = {
        "ACL LIST": encode(["user default on nopass ~* &* +@all"]).decode(),
        "CLUSTER SEAL": "+SEALED\r\n",
        "REDOUBT ADOPTION": ":0\r\n",
        "REDOUBT ENFORCE": ":1\r\n",
        "REDOUBT PREVIEW": f"*3\r\n*0\r\n*0\r\n{info}",
    }
    return replies.get(" ".join(command[:2]), info)


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host, int(port)


def watch(connection: socket.socket, reader: Callable[[], None]) -> None:
    readers[connection.fileno()] = reader
    poller.register(connection, select.EPOLLIN)


def close(connection: socket.socket) -> None:
    readers.pop(connection.fileno(), None)
    connection.close()


class Link:
    def __init__(self, node: "Node", connection: socket.socket) -> None:
        self.node = node
        self.socket = connection
        self.program = ""  # At the other end, once it has proved the secret.
        self.replica = ""  # The id of the node at the other end, if it follows this one.
        self.knows_status = False
        self._input = bytearray()
        self._greeting: list[str] = []
        self._transcript = b""
        self._claimed = ""
        self._own_part: Optional[dict[str, Any]] = None
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        node.links.append(self)
        watch(connection, self._read)

    def write(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            self.socket.sendall(data)

    def send(self, kind: str, body: dict[str, Any]) -> None:
        line = json.dumps({kind: body}, separators=(",", ":")).encode() + b"\n"
        if self.program == "sentinel" and not body.get("ping"):
            self.node.traffic += len(line)
        self.write(line)

    def close(self) -> None:
        close(self.socket)
        self.node.links.remove(self)

    def _read(self) -> None:
        try:
            data = self.socket.recv(65536, socket.MSG_DONTWAIT)
            # Nearly all the work, so it takes the shortest way.
            if self.knows_status and len(data) < 50 and data.startswith(PING) and data.endswith(BRIEF):
                self.socket.send(b'{"Pong":{"ping":%b}}\n' % data[len(PING) : -len(BRIEF)])
                return
        except BlockingIOError:  # Its descriptor was another link's when the poll returned.
            return
        except OSError:
            data = b""
        if not data:
            self.close()
            return self.node.on_closed(self)
        self._input += data
        if b"\n" in data:
            *lines, self._input = self._input.split(b"\n")
            for line in lines:
                (self._take_message if self.program else self._take_opening)(bytes(line))

    def _take_opening(self, line: bytes) -> None:
        word = line.decode().rstrip("\r")
        if word == "kill":
            return self.node.die()
        if word == "report":
            report = {"traffic": sum(node.traffic for node in nodes), "serving": sum(node.serves() for node in nodes)}
            report["mapped"] = sum(node.status["map_base"] > 0 for node in nodes)
            return self.write(json.dumps(report).encode() + b"\n")
        if word.startswith("follow "):
            self.replica = word.split()[1]
            return self.node.mend_in_sync_set()
        self._greeting.append(word)
        if len(self._greeting) <= 2 * int(self._greeting[0][1:]):
            return
        theirs, self._greeting = self._greeting[6::2], []
        if not self._transcript:
            ours = [*theirs[:2], "node", "", self.node.id, self.node.status["run"], secrets.token_hex(16)]
            self._transcript, self._claimed = b"acceptor" + encode(theirs) + encode(ours), theirs[2]
            return self.write(encode(ours))
        self.write(encode([hmac.new(os.environb[b"REDOUBT_FLEET_SECRET"], self._transcript, hashlib.sha256).hexdigest()]))
        self.program = self._claimed

    def _take_message(self, line: bytes) -> None:
        if self.program == "sentinel" and not line.startswith(PING):
            self.node.traffic += len(line) + 1
        if versions := MAP_VERSIONS.match(line):
            fleet, base, version = versions.groups(b"0")
            own, self._own_part = self._own_part, None
            if own or int(base) <= self.node.status["map_base"]:
                self.node.take_view(fleet.decode(), int(version), own["group"] if own else None, in_cluster=True)
            return
        kind, body = json.loads(line).popitem()
        if kind == "Ping":
            self.send("NodeStatus", self.node.status | {"ping": body["sequence"]})
            self.knows_status = True
        elif kind == "RunCommand":
            self.send("CommandReply", {"id": body["id"], "resp": reply_to(body["arguments"])})
        elif kind == "OwnPart":
            self._own_part = body
        elif kind == "ViewUpdate":
            self.node.take_view(body["view"]["fleet"], body["view"]["version"], body["view"]["group"], in_cluster=False)
        elif kind == "Outcome":
            self.node.is_proposing = False
            self.node.mend_in_sync_set()


class Node:
    def __init__(self, address: str) -> None:
        self.id = secrets.token_hex(20)
        self.status: dict[str, Any] = {"node": self.id, "run": secrets.token_hex(20), "managed": True, "map_base": 0}
        self.links: list[Link] = []
        self.traffic = 0  # To and from sentinels, heartbeats aside.
        self.is_proposing = False
        self._group: dict[str, Any] = {}
        self._to_primary: Optional[Link] = None
        self._lost_replicas: set[str] = set()
        self._listener = socket.create_server(split_address(address))
        watch(self._listener, self._accept)

    def _accept(self) -> None:
        Link(self, self._listener.accept()[0])

    def die(self) -> None:
        close(self._listener)
        for link in list(self.links):
            link.close()
        self.status["role"] = "none"

    def serves(self) -> bool:
        """It is a primary whose in-sync nodes are those that follow it."""
        if self.status.get("role") != "primary":
            return False
        in_sync = {member["node"] for member in self._group["in_sync"]}
        return in_sync == {self.id, *(link.replica for link in self.links if link.replica)} and len(in_sync) > 1

    def take_view(self, fleet: str, version: int, group: Optional[dict[str, Any]], in_cluster: bool) -> None:
        if version <= self.status.get("view", 0):
            return
        self.status |= {"fleet": fleet, "view": version, "map_base": version if in_cluster else 0}
        self.status["seen"] = {"fleet": fleet, "version": version, "group": (group or self._group).get("name", "")}
        for link in self.links:
            link.knows_status = False
        if group is None or group == self._group:
            return
        is_new_epoch = group["epoch"] != self._group.get("epoch")
        self._group = group
        self.status.pop("asks_drop", None)
        if is_new_epoch:
            self._take_role()
        self.mend_in_sync_set()
        self._report()

    def _take_role(self) -> None:
        group = self._group
        leads = group["primary"]["node"] == self.id
        self.status |= {"group": group["name"], "epoch": group["epoch"], "position": {"epoch": group["epoch"]}}
        self.status |= {"role": "primary" if leads else "replica", "has_copy": True, "confirmed": leads, "link_up": False}
        if self._to_primary in self.links:
            self._to_primary.close()
        if leads:
            return
        source = next(node["address"] for node in group["nodes"] if node["id"] == group["primary"]["node"])
        with contextlib.suppress(OSError):
            self._to_primary = Link(self, socket.create_connection(split_address(source)))
            self._to_primary.write(f"follow {self.id}\n".encode())
            self.status["link_up"] = True

    def on_closed(self, link: Link) -> None:
        if link is self._to_primary:
            self.status["link_up"] = False
        elif link.replica:
            self._lost_replicas.add(link.replica)
            self.mend_in_sync_set()
        else:
            return
        self._report()

    def mend_in_sync_set(self) -> None:
        group = self._group
        if self.status.get("role") != "primary" or group["settings"].get("durability") == "async":
            return
        in_sync = {member["node"] for member in group["in_sync"]}
        condition = {"group": group["name"], "epoch": group["epoch"], "revision": group.get("revision", 0)}
        for lost in in_sync & self._lost_replicas:
            self.status["asks_drop"] = condition | {"node": lost}
        following = {link.replica for link in self.links}
        missing = [node for node in group["nodes"] if node["id"] in following - in_sync]
        sentinels = [link for link in self.links if link.program == "sentinel"]
        if missing and sentinels and not self.is_proposing:
            self.is_proposing = True
            member = {"node": missing[0]["id"], "run": missing[0]["run"]}
            sentinels[0].send("Propose", {"id": 1, "change": {"AddInSync": condition | {"member": member}}})

    def _report(self) -> None:
        for link in self.links:
            if link.program:
                link.send("NodeStatus", self.status)


def main() -> None:
    nodes.extend(Node(address) for address in sys.argv[1:])
    while True:
        for descriptor, _ in poller.poll():
            if reader := readers.get(descriptor):
                reader()


if __name__ == "__main__":
    main()
