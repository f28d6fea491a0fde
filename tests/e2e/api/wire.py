"""Plain connections to the daemon, for what a REST client cannot send or read."""

import json
import socket


def connect(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), timeout=30)


class EventStream:
    def __init__(self, api, query="", last_event_id=None):
        self.socket = connect(api.address)
        headers = f"Host: {api.address}\r\nAuthorization: Bearer {api.token}\r\nAccept: text/event-stream\r\n"
        if last_event_id is not None:
            headers += f"Last-Event-ID: {last_event_id}\r\n"
        self.socket.sendall(f"GET /api/v1/events{query} HTTP/1.1\r\n{headers}\r\n".encode())
        self.lines = self.socket.makefile(encoding="utf-8")
        assert " 200 " in self.lines.readline()
        while self.lines.readline().strip():
            pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.lines.close()
        self.socket.close()

    def __iter__(self):
        """Yields each message's name and data, until the server closes the stream."""
        fields = {}
        for line in self.lines:
            name, _, value = line.rstrip("\n").partition(": ")
            fields[name] = value
            if line == "\n":
                if "data" in fields:
                    yield fields.get("event", "message"), json.loads(fields["data"])
                fields = {}

    def next_event(self, kind):
        return next(data for name, data in self if name == "message" and data["type"] == kind)
