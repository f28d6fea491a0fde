import shutil

from e2e.persistence.data import run_ok
from e2e.sentinel.support import Link
from harness import eventually

AOF = ("--appendonly", "yes")
ALWAYS = (*AOF, "--appendfsync", "always")
SNAPSHOTS = ("--save", "3600 1")
PATIENT = {"down_after_ms": 5000}


def write(node, count, prefix="key"):
    run_ok(node, [("SET", f"{prefix}:{number}", number) for number in range(count)])


def kill_together(fleet, nodes):
    """With no failover between one death and the next."""
    for process in fleet.sentinels:
        process.freeze()
    for node in nodes:
        node.freeze()
    for node in nodes:
        node.kill()
    for process in fleet.sentinels:
        process.thaw()


def reboot(node):
    """The next start of a stopped node finds that its machine has started again. It needs the faulty disk."""
    (node.dir / "boot").write_text("another boot\n")


def set_flag(node, name, value):
    node.command[node.command.index(name) + 1] = str(value)


def unmount(node):
    """Leaves a stopped node an empty directory. Returns what puts the real one back."""
    real = node.dir.rename(node.dir.with_name(f"{node.dir.name}.real"))
    node.dir.mkdir()

    def mount():
        shutil.rmtree(node.dir)
        real.rename(node.dir)

    return mount


def findings(fleet, code):
    return [finding for finding in fleet.api.get("/health")["findings"] if finding["code"] == code]


def sighting(fleet, node):
    """The status of the node that the first sentinel has. A field that is false, 0 or empty is left out."""
    link = Link(fleet.sentinels[0], fleet.env["REDOUBT_FLEET_SECRET"])
    link.send("Watch")
    node_id = node.info("replication")["node_id"]
    return next(each["status"] for each in link.next("Observation")["nodes"] if each["node"] == node_id)


def wait_blocked(fleet, reason):
    def says():
        assert reason in str(found := findings(fleet, "primary_down")), found
        return True

    eventually(says, what="the sentinels to hold back")


def wait_serving(fleet, name="g"):
    """The primary, once it answers in the group's present epoch."""

    def serving():
        primary = fleet.primary(name)
        return primary if primary.running and isinstance(primary.call("DBSIZE"), int) and primary.call("ROLE")[0] == b"master" else None

    return eventually(serving, 60, f"{name} to serve")


def set_aside(node):
    return sorted(node.dir.glob("set-aside-*"))


def keys_in(lab, path):
    reader = lab.node(start=False)
    shutil.copy(path, reader.dir / "dump.rdb")
    reader.start()
    return reader.call("DBSIZE")
