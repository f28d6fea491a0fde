"""Idle storage nodes by the thousand, in one process: each speaks the control link and takes the role that it is given.

Usage: simulated_nodes.py PORT...   They hold no data, so they serve only in async groups.
"""

import asyncio
import contextlib
import hashlib
import hmac
import json
import os
import secrets
import sys
from typing import Any, Optional, Sequence

INFO = "used_memory:4194304\r\nmaxmemory:0\r\nconnected_clients:12\r\nuptime_in_seconds:3600\r\n"


def encode(words: Sequence[str]) -> bytes:
    return (f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words)).encode()


def reply_to(command: list[str]) -> str:
    """As a node that is empty, open to all and has no settings."""
    info = f"${len(INFO)}\r\n{INFO}\r\n"
    replies = {
        "ACL LIST": encode(["user default on nopass ~* &* +@all"]).decode(),
        "REDOUBT ADOPTION": ":0\r\n",
        "REDOUBT PREVIEW": f"*3\r\n*0\r\n*0\r\n{info}",
    }
    return replies.get(" ".join(command[:2]), info)


async def read_words(reader: asyncio.StreamReader) -> list[str]:
    count = int((await reader.readuntil())[1:])
    return [(await reader.readuntil()).decode().rstrip("\r\n") for _ in range(2 * count)][1::2]


class Node:
    def __init__(self) -> None:
        self.status: dict[str, Any] = {"node": secrets.token_hex(20), "run": secrets.token_hex(20), "managed": True}
        self.links: set[asyncio.StreamWriter] = set()
        self.following: Optional[asyncio.Task[None]] = None

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            theirs = (await read_words(reader))[2:]
            ours = [*theirs[:2], "node", "", self.status["node"], self.status["run"], secrets.token_hex(16)]
            writer.write(encode(ours))
            await read_words(reader)
            transcript = b"acceptor" + encode(theirs) + encode(ours)
            writer.write(encode([hmac.new(os.environb[b"REDOUBT_FLEET_SECRET"], transcript, hashlib.sha256).hexdigest()]))
            self.links.add(writer)
            async for line in reader:
                self.answer(writer, *json.loads(line).popitem())
        self.links.discard(writer)

    def answer(self, writer: asyncio.StreamWriter, kind: str, body: dict[str, Any]) -> None:
        if kind == "Ping":
            send(writer, "NodeStatus", self.status | {"ping": body["sequence"]})
        elif kind == "RunCommand":
            send(writer, "CommandReply", {"id": body["id"], "resp": reply_to(body["arguments"])})
        elif kind == "ViewUpdate" and body["view"]["version"] > self.status.get("view", 0):
            view, group = body["view"], body["view"]["group"]
            primary = group["primary"]["node"] == self.status["node"]
            self.status |= {"fleet": view["fleet"], "view": view["version"], "group": group["name"]}
            self.status |= {"epoch": group["epoch"], "position": {"epoch": group["epoch"]}, "has_copy": True}
            self.status |= {"role": "primary" if primary else "replica", "confirmed": primary, "link_up": not primary}
            self.report()
            if self.following:
                self.following.cancel()
            source = next(node["address"] for node in group["nodes"] if node["id"] == group["primary"]["node"])
            self.following = None if primary else asyncio.create_task(self.follow(source))

    async def follow(self, address: str) -> None:
        """Holds an idle connection to the primary, so as to notice its death as a replica does."""
        with contextlib.suppress(OSError):
            reader, writer = await asyncio.open_connection("127.0.0.1", int(address.rpartition(":")[2]))
            with contextlib.closing(writer):
                await reader.read()
        self.status["link_up"] = False
        self.report()

    def report(self) -> None:
        for link in self.links:
            send(link, "NodeStatus", self.status)


def send(writer: asyncio.StreamWriter, kind: str, body: dict[str, Any]) -> None:
    writer.write(json.dumps({kind: body}).encode() + b"\n")


async def main() -> None:
    servers = [await asyncio.start_server(Node().serve, "127.0.0.1", int(port)) for port in sys.argv[1:]]
    await servers[0].serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
