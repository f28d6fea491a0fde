import contextlib
import http.client
import json
import ssl
from dataclasses import dataclass
from typing import Any, Mapping, Optional

from .waiting import eventually


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body) if self.body else None


class RestError(AssertionError):
    def __init__(self, request: str, reply: Reply) -> None:
        super().__init__(f"{request} answered {reply.status}: {reply.body.decode(errors='replace')}")
        self.reply = reply


class RestClient:
    """Paths are relative to /api/v1. `request` returns any reply; the verbs return JSON or raise RestError."""

    def __init__(self, address: str, token: Optional[str], tls: Optional[ssl.SSLContext] = None) -> None:
        self.address = address
        self.token = token
        self.tls = tls

    def request(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] = {}, base: str = "/api/v1"
    ) -> Reply:
        """A body of `bytes` is sent as it is, and any other as JSON."""
        sent = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        if body is not None:
            sent["Content-Type"] = "application/json"
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = (
            http.client.HTTPSConnection(self.address, timeout=60, context=self.tls)
            if self.tls
            else http.client.HTTPConnection(self.address, timeout=60)
        )
        with contextlib.closing(connection):
            connection.request(method, base + path, data, {**sent, **headers})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def _json(self, method: str, path: str, body: object = None) -> Any:
        reply = self.request(method, path, body)
        if reply.status >= 300:
            raise RestError(f"{method} {path}", reply)
        return reply.json

    def get(self, path: str) -> Any:
        return self._json("GET", path)

    def post(self, path: str, **fields: object) -> Any:
        return self._json("POST", path, fields)

    def patch(self, path: str, **fields: object) -> Any:
        return self._json("PATCH", path, fields)

    def delete(self, path: str) -> Any:
        return self._json("DELETE", path)

    def wait_job(self, job: Mapping[str, Any], expect: str = "succeeded", timeout: float = 120) -> Any:
        def finished() -> Any:
            now = self.get(f"/jobs/{job['id']}")
            assert now["state"] in ("succeeded", "failed", "cancelled", expect), now
            return now

        result: Any = eventually(finished, timeout, f"job {job['id']} to end")
        assert result["state"] == expect, result
        return result
