"""The cluster daemon takes as many connections, streams and tokens as it says, and names the limit after that."""

import contextlib
import resource

import pytest

from e2e.api.wire import EventStream, connect
from harness import eventually


@pytest.fixture
def api(lab):
    return lab.fleet(sentinels=1).api


def test_connections(api):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with contextlib.ExitStack() as stack:
        crowd = [stack.enter_context(connect(api.address)) for _ in range(1025)]
        assert crowd[-1].recv(100).startswith(b"HTTP/1.1 503")
        crowd[-3].sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert crowd[-3].recv(100).startswith(b"HTTP/1.1 200")
    eventually(lambda: api.get("/topology"))


def test_event_streams(api):
    with contextlib.ExitStack() as stack:
        for _ in range(256):
            stack.enter_context(EventStream(api))
        reply = api.request("GET", "/events", headers={"Accept": "text/event-stream"})
        assert reply.status == 503 and b"At most 256 streams" in reply.body
    with eventually(lambda: EventStream(api)):
        pass


def test_tokens(api):
    for number in range(1000):
        api.post("/tokens", name=f"script-{number}", role="viewer")
    reply = api.request("POST", "/tokens", {"name": "one-more", "role": "viewer"})
    assert reply.status == 409 and b"at most 1000 tokens" in reply.body
    api.delete("/tokens/script-0")
    api.post("/tokens", name="one-more", role="viewer")
