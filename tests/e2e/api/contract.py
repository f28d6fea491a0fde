"""A REST client that checks every reply against the daemon's own OpenAPI document."""

import re

from jsonschema import Draft202012Validator

from harness import RestClient


class CheckedApi(RestClient):
    def __init__(self, fleet, token=..., address=None):
        super().__init__(address or fleet.clusterd.address, fleet.token if token is ... else token)
        self.document = RestClient(self.address, fleet.token).get("/openapi.json")
        self.succeeded = set()

    def operations(self):
        return [
            (method.upper(), path, operation)
            for path, methods in self.document["paths"].items()
            for method, operation in methods.items()
        ]

    def request(self, method, path, body=None, headers={}, base="/api/v1"):
        reply = super().request(method, path, body, headers, base)
        for verb, pattern, operation in self.operations():
            if base and verb == method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", pattern), path.split("?")[0]):
                self._check(operation, reply)
        return reply

    def _check(self, operation, reply):
        response = operation["responses"][str(reply.status) if reply.status < 400 else "default"]
        if "content" in response:
            schema = response["content"][reply.headers["Content-Type"]]["schema"]
            validator = Draft202012Validator({**schema, "components": self.document["components"]})
            if broken := [f"{fault.json_path}: {fault.message}" for fault in validator.iter_errors(reply.json)]:
                # Not an AssertionError, which `eventually` would take for "not yet".
                raise ValueError(f"{operation['operationId']} breaks its schema: {broken}")
        else:
            assert reply.body == b""
        if reply.status < 400:
            self.succeeded.add(operation["operationId"])

    def refused(self, method, path, body=None, headers={}):
        """The problem's status and field."""
        reply = self.request(method, path, body, headers)
        assert reply.status >= 400 and reply.json["status"] == reply.status and reply.json["detail"], reply
        return reply.status, reply.json.get("field")
