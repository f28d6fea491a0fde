"""The files in configs/, started as they are but for their ports."""

import re

from harness import OK, ROOT, RestClient, Server, eventually, program
from harness.server import Listener

ENV = {"REDOUBT_FLEET_SECRET": "s" * 32, "REDOUBT_ADMIN_TOKEN": "t" * 32}


class Examples:
    def __init__(self, lab):
        self.lab = lab
        self.ports = {usual: lab.port() for usual in (6379, 7001, 8080, 9379, 26379, 26380, 26381)}

    def start(self, daemon, name, usual_port, *flags, kind=Server):
        directory = self.lab.directory(daemon)
        text = (ROOT / "configs" / name).read_text()
        (directory / name).write_text(re.sub(r"\b\d+\b", lambda n: str(self.ports.get(int(n[0]), n[0])), text))
        command = [program(f"redoubt-{daemon}"), name, *flags]
        return self.lab.adopt(kind(directory.name, command, directory, ENV, "127.0.0.1", self.ports[usual_port]))


def test_the_lone_node_keeps_what_it_acknowledged(lab):
    node = Examples(lab).start("server", "node.conf", 6379)
    assert node.call("SET", "a", 1) == OK
    node.restart()
    assert node.call("GET", "a") == b"1"


def test_the_other_examples_form_a_fleet(lab):
    examples = Examples(lab)
    examples.start("sentinel", "sentinel.conf", 26379)
    for port in (26380, 26381):
        examples.start("sentinel", "sentinel.yaml", port, "--port", examples.ports[port])
    clusterd = examples.start("clusterd", "clusterd.yaml", 8080, kind=Listener)
    node = examples.start("server", "node.yaml", 7001)
    api = RestClient(clusterd.address, ENV["REDOUBT_ADMIN_TOKEN"])
    eventually(lambda: api.get("/topology"))
    api.post("/groups", name="orders", nodes=[node.address])
    assert node.call("SET", "a", 1) == OK
    assert examples.start("proxy", "proxy.conf", 6379).call("GET", "a") == b"1"
