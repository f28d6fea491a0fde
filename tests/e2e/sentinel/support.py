import hashlib
import hmac
import json
import secrets

from harness import LOOPBACK, Error, eventually, program

TRUST_LOOPBACK = ("--enable-protected-commands", "local")
SECRET = "a secret for tests"


def fields(reply):
    assert not isinstance(reply, Error), reply
    return {name.decode(): value.decode() for name, value in zip(reply[::2], reply[1::2])}


def primary_port(sentinel, name="g"):
    reply = sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", name)
    assert isinstance(reply, list), reply
    return int(reply[1])


def replicas_of(sentinel, name="g"):
    reply = sentinel.call("SENTINEL", "REPLICAS", name)
    assert isinstance(reply, list), reply
    return {int(replica["port"]): replica for replica in map(fields, reply)}


def voters_of(sentinel):
    return [fields(voter) for voter in sentinel.call("SENTINEL", "VOTER", "LIST")]


def start_sentinel(lab, *flags, env={}, alone=True, **options):
    """Unless its flags or its file name peers, or `alone` is false, it is told that it is the only sentinel."""
    env = {"REDOUBT_FLEET_SECRET": SECRET, **env}
    text = options["config"].read_text() if options.get("config") else ""
    if alone and "--peers" not in flags and "peers" not in text and "known-sentinel" not in text:
        options["port"] = options.get("port") or lab.port()
        flags = (*flags, "--peers", f"{options.get('on', LOOPBACK).host}:{options['port']}")
    return lab.server("sentinel", program("redoubt-sentinel"), *flags, env=env, **options)


def wait_for_majority(sentinels):
    for sentinel in sentinels:
        eventually(lambda: sentinel.info()["sentinel_has_majority"], what="a majority")


def start_sentinels(lab, *flags, config_text=None, **options):
    """Three, with their quorum formed, and no clusterd."""
    ports = [lab.port() for _ in range(3)]
    peers = ",".join(f"127.0.0.1:{port}" for port in ports)
    config = write_config(lab, config_text) if config_text else None
    sentinels = [start_sentinel(lab, "--peers", peers, *flags, port=port, config=config, **options) for port in ports]
    wait_for_majority(sentinels)
    return sentinels


def write_config(lab, text, name="sentinel.conf"):
    path = lab.directory("config") / name
    path.write_bytes(text.encode())
    return path


def subscribe_to_all(sentinel):
    connection = sentinel.raw()
    connection.call("PSUBSCRIBE", "*")
    return connection


def events_until(connection, last):
    events = []
    while not events or events[-1][0] != last:
        events.append(tuple(word.decode() for word in connection.read()[2:]))
    return events


def topology_of(sentinel, secret=SECRET):
    link = Link(sentinel, secret)
    link.send("Watch", format=2)
    return link.next("TopologyUpdate")["patch"]["changed"]


def create_empty_groups(link, count, port, run="run"):
    """Groups of one node each, at loopback addresses where nothing listens on the port."""
    for first in range(0, count, 100):
        numbers = range(first, min(first + 100, count))
        for number in numbers:
            node = {"id": f"{number:040}", "run": run, "address": f"127.9.{number // 250}.{number % 250 + 1}:{port}"}
            settings = {"maintenance": True, "down_after": 600_000}
            link.send("Propose", change={"CreateGroup": {"name": f"g{number}", "nodes": [node], "settings": settings}})
        assert [link.next("Outcome").get("refusal") for _ in numbers] == [None] * len(numbers)


class Link:
    """A control link, as clusterd or a sentinel opens it."""

    def __init__(self, server, secret=SECRET, fleet="", protocol="1", program="clusterd"):
        self.connection = server.raw()
        ours = [protocol, "control", program, fleet, "test", "run", secrets.token_hex(16)]
        self.answer = theirs = self.connection.call("REDOUBT", "LINK", *ours)
        if isinstance(theirs, Error):
            return
        transcript = self._spell(word.encode() for word in ours) + self._spell(theirs)
        proofs = [hmac.new(secret.encode(), side + transcript, hashlib.sha256) for side in (b"dialler", b"acceptor")]
        self.answer = self.connection.call(proofs[0].hexdigest())
        assert isinstance(self.answer, Error) or self.answer == [proofs[1].hexdigest().encode()]
        self.lines = self.connection.socket.makefile("rb")

    @staticmethod
    def _spell(words):
        return b"*7\r\n" + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)

    def send(self, kind, **body):
        self.connection.send_bytes(json.dumps({kind: body}).encode() + b"\n")

    def next(self, kind):
        while kind not in (message := json.loads(self.lines.readline())):
            pass
        return message[kind]

    def write(self, name, value, if_version=None):
        self.send("WriteKey", name=name, value=value, if_version=if_version)
        return self.next("Outcome")

    def read(self, prefix):
        self.send("ReadKeys", prefix=prefix)
        keys = self.next("Keys")
        assert "refusal" not in keys, keys
        return {entry["name"]: entry for entry in keys["entries"]}

    def propose(self, kind, if_version=None, **change):
        self.send("Propose", change={kind: change}, if_version=if_version)
        return self.next("Outcome")
