"""A REST client that checks every reply against the daemon's own OpenAPI document."""

import json
import re
import socket

from harness.rest import RestClient

TYPES = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}
KEYWORDS = {"type", "enum", "minimum", "maximum", "minItems", "maxItems", "items", "description"}
KEYWORDS |= {"properties", "required", "additionalProperties", "anyOf", "$ref"}


def faults(document, schema, value, path="$"):
    """How `value` breaks `schema`. A keyword that this does not know is a fault too."""
    assert set(schema) <= KEYWORDS, schema
    if "$ref" in schema:
        return faults(document, document["components"]["schemas"][schema["$ref"].rsplit("/", 1)[1]], value, path)
    if "anyOf" in schema:
        return min((faults(document, option, value, path) for option in schema["anyOf"]), key=len)
    if type(value) not in TYPES[schema["type"]] or value not in schema.get("enum", [value]):
        return [f"{path}: {value!r} is not {schema}"]
    found = []
    if schema["type"] in ("integer", "number"):
        if not schema.get("minimum", value) <= value <= schema.get("maximum", value):
            found.append(f"{path}: {value} is out of range")
    elif schema["type"] == "array":
        if not schema.get("minItems", 0) <= len(value) <= schema.get("maxItems", len(value)):
            found.append(f"{path}: has {len(value)} items")
        for index, item in enumerate(value):
            found += faults(document, schema["items"], item, f"{path}[{index}]")
    elif schema["type"] == "object":
        found += [f"{path}.{name} is missing" for name in schema.get("required", []) if name not in value]
        for name, member in value.items():
            rule = schema.get("properties", {}).get(name, schema.get("additionalProperties", True))
            if rule is False:
                found.append(f"{path}.{name} is not described")
            elif rule is not True:
                found += faults(document, rule, member, f"{path}.{name}")
    return found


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
            if broken := faults(self.document, schema, reply.json):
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
