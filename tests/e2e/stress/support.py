import contextlib
import socket
import threading
import time

from harness import OK, Background, encode


def events(fleet, kind):
    return [event for event in fleet.api.get("/events?limit=1000")["items"] if event["type"] == kind]


class SlowLink:
    """A way to `server` on which some connections get only `rate` bytes a second from it.

    Those are the ones whose first request holds `marked`. With no rate, they run at full speed.
    """

    def __init__(self, server, rate=None, marked=b""):
        self.rate = rate
        self.marked = marked
        self._target = (server.host, server.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.host, self.port = self._listener.getsockname()
        self.address = f"{self.host}:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, near):
        with contextlib.suppress(OSError), near, socket.socket() as far:
            far.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 128 * 1024)
            far.connect(self._target)
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            far.sendall(first := near.recv(65536))
            threading.Thread(target=self._copy, args=(near, far, lambda: None), daemon=True).start()
            self._copy(far, near, lambda: self.marked in first and self.rate)

    @staticmethod
    def _copy(source, sink, rate):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 20):
                while data and (limit := rate()):
                    piece, data = data[: limit // 50], data[limit // 50 :]
                    sink.sendall(piece)
                    time.sleep(len(piece) / limit)
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


class Flood(Background):
    """Overwrites a few keys with 50 kB values, as fast as the server answers."""

    def __init__(self, server):
        super().__init__(self._write)
        self.written = 0
        self._client = server.raw()

    def _release(self):
        self._client.close()

    def _write(self):
        value = b"%010d" % self.written * 5000
        assert self._client.pipeline(("SET", f"flood:{number}", value) for number in range(4)) == [OK] * 4
        self.written += 4 * len(value)


def run_for(client, seconds, *command):
    """Repeats the command in one transaction, so that the node does nothing else for at least that long."""
    count = 2
    while True:
        began = time.monotonic()
        client.send_bytes(encode("MULTI") + encode(*command) * count + encode("EXEC"))
        replies = [client.read() for _ in range(count + 2)][-1]
        took = time.monotonic() - began
        assert len(replies) == count
        if took > seconds:
            return replies[-1]
        count = int(count * min(1.3 * seconds / took, 10))
