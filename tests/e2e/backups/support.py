import time

from harness import eventually
from harness.rest import RestClient

HOUR = 3_600_000
CONTINUOUS = {"every_ms": HOUR, "keep_ms": HOUR, "continuous": True}
SNAPSHOTS = {"every_ms": HOUR, "keep_ms": HOUR, "continuous": False}


class Directory:
    def __init__(self, lab):
        self.root = lab.directory("backups")
        self.flags = ["--backup-to", self.root]
        self.env = {}

    def objects(self, part=""):
        names = (str(path.relative_to(self.root)) for path in self.root.rglob("[!.]*") if path.is_file())
        return sorted(name for name in names if part in name)

    def read(self, name):
        return (self.root / name).read_bytes()

    def write(self, name, body):
        (self.root / name).write_bytes(body)

    def delete(self, name):
        (self.root / name).unlink()


class Bucket:
    PREFIX = "fleets/one/"

    def __init__(self, lab):
        self.server = lab.s3()
        self.flags = ["--backup-to", f"s3://{self.server.bucket}/{self.PREFIX}", "--backup-endpoint", self.server.url]
        self.env = self.server.env

    def objects(self, part=""):
        return sorted(key.removeprefix(self.PREFIX) for key in self.server.keys(self.PREFIX) if part in key)

    def read(self, name):
        return self.server.read(self.PREFIX + name)

    def write(self, name, body):
        self.server.write(self.PREFIX + name, body)

    def delete(self, name):
        self.server.delete(self.PREFIX + name)


def fleet_for(lab, destination, *flags, sentinels=1, env={}):
    return lab.fleet(sentinels=sentinels, clusterd_flags=[*destination.flags, *flags], env=destination.env | env)


def second_daemon(fleet, destination):
    daemon = fleet.start_clusterd(*destination.flags)
    api = RestClient(daemon.address, fleet.token)
    daemon.wait_until(lambda: api.get("/topology"), "to see a quorum")
    return daemon, api


def now_ms():
    return time.time_ns() // 1_000_000


def moment():
    """A time that is after all that has been done, and before all that follows."""
    at = now_ms()
    while now_ms() <= at + 1:
        pass
    return at


def archive(api, name):
    return next(each for each in api.get("/backups")["archives"] if name in (each["group"], each["cluster"]))


def backups_of(api, name):
    return [each for each in api.get("/backups?limit=1000")["items"] if name in (each["group"], each["cluster"])]


def wait_restorable(api, name, at=None):
    """Waits until a moment from now on can be restored, or exactly `at`. Returns the spans."""
    since = at or now_ms()

    def reached():
        found = archive(api, name)
        streamed = [span for span in found["restorable"] if span["from"] < span["to"]]  # A backup alone is one moment.
        assert any(since <= span["to"] and (at is None or span["from"] <= at) for span in streamed), found
        return found["restorable"]

    return eventually(reached, 60, f"{name} to be restorable")


def take_backup(api, **whole):
    return api.wait_job(api.post("/backups", **whole))["outcome"]["backup"]


def start_restore(api, source, into, **options):
    return api.post("/restores", **{"from": source}, into=into, **options)


def restore(api, source, into, expect="succeeded", **options):
    return api.wait_job(start_restore(api, source, into, **options), expect)


def refusal(api, source, into, **options):
    reply = api.request("POST", "/restores", {"from": source, "into": into, **options})
    assert 400 <= reply.status < 600, reply.body
    return reply.json["detail"]


def strings(node, db=0):
    with node.raw() as client:
        client.call("SELECT", db)
        keys = client.call("KEYS", "*")
        return dict(zip(keys, client.pipeline(("GET", key) for key in keys)))


def findings(api):
    return {finding["code"]: finding for finding in api.get("/health")["findings"]}


def events(api, kind):
    return api.get(f"/events?kind={kind}")["items"]


def metric(api, name):
    lines = api.request("GET", "/metrics", base="").body.decode().splitlines()
    return next(float(line.rsplit(" ", 1)[1]) for line in lines if line.startswith(f"redoubt_{name}"))
