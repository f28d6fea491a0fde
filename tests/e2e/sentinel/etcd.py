import base64
import json
import shutil
import urllib.error
import urllib.request

from harness import eventually, tool


def spelt(text):
    return base64.b64encode(text.encode()).decode()


class Etcd:
    """One member, and a client of its own."""

    def __init__(self, lab, *flags):
        self.lab = lab
        self.url, peer = (f"http://127.0.0.1:{lab.port()}" for _ in range(2))
        command = [tool("etcd"), "--name", "m", "--data-dir", "data", "--initial-cluster", f"m={peer}", *flags]
        command += ["--listen-client-urls", self.url, "--advertise-client-urls", self.url]
        command += ["--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer]
        self.process = lab.spawn("etcd", command)
        self.flags = ["--store", "etcd", "--etcd", self.url]
        eventually(self.revision, what="etcd to answer")

    def call(self, path, **body):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"{self.url}/v3/{path}", json.dumps(body).encode(), timeout=30) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as refusal:
            return json.load(refusal)

    def put(self, key, value):
        return self.call("kv/put", key=spelt(key), value=spelt(value))

    def revision(self):
        answer = self.call("kv/range", key=spelt("nothing"))
        assert "header" in answer, answer
        return int(answer["header"]["revision"])

    def snapshot(self):
        self.process.kill()
        copy = shutil.copytree(self.process.dir / "data", self.lab.directory("snapshot") / "data")
        self.process.start()
        eventually(self.revision, what="etcd to answer")
        return copy

    def restore(self, snapshot):
        """Other users then take its revision past where it was."""
        revision = self.revision()
        self.process.kill()
        shutil.rmtree(self.process.dir / "data")
        shutil.copytree(snapshot, self.process.dir / "data")
        self.process.start()
        while eventually(self.revision, what="etcd to answer") < revision + 20:
            self.put("other/key", "value")
