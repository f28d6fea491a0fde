import base64
import json
import shutil
import urllib.error
import urllib.request

from harness import eventually, tool


def spelt(text):
    return base64.b64encode(text.encode()).decode()


def after(prefix):
    return prefix[:-1] + chr(ord(prefix[-1]) + 1)


class Etcd:
    """One member, and a client of its own."""

    def __init__(self, lab, *flags):
        self.lab = lab
        self.headers = {}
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
            request = urllib.request.Request(f"{self.url}/v3/{path}", json.dumps(body).encode(), self.headers)
            with opener.open(request, timeout=30) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as refusal:
            return json.load(refusal)

    def put(self, key, value):
        return self.call("kv/put", key=spelt(key), value=spelt(value))

    def pairs(self, prefix):
        """Each key under the prefix, with its value and the revision of its last change."""
        found = self.call("kv/range", key=spelt(prefix), range_end=spelt(after(prefix))).get("kvs", [])
        text = lambda pair, part: base64.b64decode(pair.get(part, "")).decode()
        return {text(pair, "key"): (text(pair, "value"), int(pair["mod_revision"])) for pair in found}

    def require_login(self, user, password, prefix):
        """That user may use only the keys under the prefix."""
        permission = {"permType": "READWRITE", "key": spelt(prefix), "range_end": spelt(after(prefix))}
        for name, secret in (("root", "root"), (user, password)):
            assert "error" not in self.call("auth/user/add", name=name, password=secret)
            assert "error" not in self.call("auth/role/add", name=name)
            assert "error" not in self.call("auth/user/grant", user=name, role=name)
        assert "error" not in self.call("auth/role/grant", name=user, perm=permission)
        assert "error" not in self.call("auth/enable")

    def call_as_root(self, path, **body):
        self.headers = {"Authorization": self.call("auth/authenticate", name="root", password="root")["token"]}
        answer = self.call(path, **body)
        self.headers = {}
        assert "error" not in answer, answer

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
