"""With no maxmemory, a node stops taking writes before the system stops the node."""

import itertools
import random
import re
import resource
import subprocess
from pathlib import Path

import pytest

from harness import OK, Error, Machine, eventually, tool

MB = 1 << 20
RLIMITS = {"address_space": (resource.RLIMIT_AS, "VmSize"), "data_segment": (resource.RLIMIT_DATA, "VmData")}


def cap(node, room, kind="address_space"):
    if node.info("memory")["mem_allocator"] == "sanitizer":
        pytest.skip("a sanitizer maps terabytes before it starts")
    which, field = RLIMITS[kind]
    mapped = int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{node.pid}/status").read_text())[1]) * 1024
    resource.prlimit(node.pid, which, (mapped + room, resource.RLIM_INFINITY))
    eventually(lambda: node.info("memory")["memory_ceiling"] == mapped + room)


def fill(node, size, prefix="k"):
    """Returns how many keys were written before the first refusal."""
    count = max(1, 500_000 // size)
    with node.raw() as client:
        for first in itertools.count(0, count):
            reply = client.call("MSET", *(word for n in range(first, first + count) for word in (f"{prefix}{n}", b"v" * size)))
            if reply != OK:
                assert reply.code == "OOM" and "memory is running out" in reply.text
                return first
            assert first * size < 1000 * MB


def findings(fleet):
    return [finding for finding in fleet.api.get("/health")["findings"] if finding["code"] == "memory_exhausted"]


@pytest.mark.parametrize("kind", RLIMITS)
def test_a_whole_group_survives_one_cap_and_says_why_it_refuses(fleet, kind):
    nodes = primary, *_ = fleet.create_group("g", down_after_ms=30_000)
    for node in nodes:
        cap(node, 200 * MB, kind)
    written = fill(primary, 20_000)
    assert written * 20_000 > 80 * MB
    assert primary.info("memory")["memory_ceiling_reached"] == 1
    assert primary.info("memory")["memory_ceiling_kind"] == kind
    assert re.search("writes are refused with -OOM: the limit on .*RLIMIT", primary.log())
    assert kind.replace("_", " ") in eventually(lambda: findings(fleet))[0]["summary"]
    assert [len(node.call("GET", f"k{written - 1}")) for node in nodes] == [20_000] * 3

    assert primary.call("DEL", *(f"k{n}" for n in range(written // 2))) == written // 2
    eventually(lambda: primary.call("SET", "again", "v") == OK)
    eventually(lambda: not findings(fleet))
    assert all(node.running for node in nodes)


def test_memory_that_small_keys_gave_up_serves_large_ones_and_back(node):
    cap(node, 200 * MB)
    for size in (400, 300_000, 400):
        assert fill(node, size) * size > 60 * MB
        assert node.call("FLUSHALL") == OK
        eventually(lambda: node.info("memory")["lazyfree_pending_objects"] == 0 and node.call("SET", "k", b"v" * MB) == OK)


def test_writes_resume_after_scattered_deletes_and_after_the_limit_is_raised(node):
    cap(node, 150 * MB)
    written = fill(node, 1000)
    node.call("DEL", *(f"k{n}" for n in range(0, written, 2)))
    eventually(lambda: node.call("SET", "k", b"v" * 1000) == OK)
    assert fill(node, 1000, "again") > written // 4
    cap(node, 150 * MB)
    eventually(lambda: node.call("SET", "k", b"v" * MB) == OK)


def test_one_request_or_reply_cannot_take_more_than_is_left(node):
    node.call("SETRANGE", "large", 60 * MB, "x")
    cap(node, 100 * MB)
    for request in [
        ("SETRANGE", "k", 400 * MB, "x"),
        ("SETBIT", "k", 3200 * MB, 1),
        ("BITFIELD", "k", "SET", "u8", 3200 * MB, 1),
        ("BF.RESERVE", "k", 0.001, 200_000_000),
        ("MGET", *["large"] * 5),
    ]:
        assert node.call(*request).code == "OOM", request
    assert [node.call("COPY", "large", n) for n in range(3)][-1].code == "OOM"
    with node.raw() as client, pytest.raises(ConnectionError):
        client.send("SET", "k", b"v" * 300 * MB)
    assert "OOM" in node.call("EVAL", "for i = 1, 1e9 do redis.call('SET', i, ('x'):rep(1e4)) end", 0).text
    assert node.call("STRLEN", "large") == 60 * MB + 1


def test_values_of_every_size_come_and_go_at_the_cap(node):
    cap(node, 150 * MB)
    chance = random.Random(1)
    refused = 0
    with node.raw() as client:
        for _ in range(4000):
            reply = client.call("SETRANGE", chance.randrange(400), int(2 ** chance.uniform(6, 24)), "x")
            if isinstance(reply, Error):
                assert reply.code == "OOM"
                refused += 1
                client.call("DEL", *chance.sample(range(400), 10))
    assert 0 < refused < 2000


def test_subscribers_that_do_not_read_are_closed_before_memory_runs_out(node):
    cap(node, 150 * MB)
    subscribers = [node.raw() for _ in range(20)]
    for subscriber in subscribers:
        subscriber.call("SUBSCRIBE", "news")
    with node.raw() as publisher:
        receivers = [publisher.call("PUBLISH", "news", b"m" * 100_000) for _ in range(250)]
    assert receivers[0] == 20 > receivers[-1]
    for subscriber in subscribers:
        subscriber.close()


def test_a_replica_refuses_nothing_and_logs_the_allocation_that_fails(lab, node):
    replica = lab.replica(node, "--logfile", "node.log")
    cap(replica, 80 * MB)
    node.call("SETRANGE", "k", 300 * MB, "x")
    assert replica.wait() != 0
    assert re.search("out of memory.*\n.*RLIMIT_AS", (replica.dir / "node.log").read_text())


class Files:
    """Stands in for the kernel's files, in a mount namespace that only one node lives in."""

    def __init__(self, root):
        self.root = root
        self.write("meminfo", "MemTotal: 16000000 kB\nMemAvailable: 8000000 kB\n")
        self.write("groups/.keep", "")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        # In place and at one length, since a bind mount follows the file and the node may read at any moment.
        (self.root / name).touch()
        with (self.root / name).open("r+") as file:
            file.write(f"{text}\n".ljust(200))

    def start(self, lab, membership):
        self.write("cgroup", membership)
        unshare = (tool("unshare"), "--map-root-user", "--mount")
        if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
            pytest.skip("mount namespaces are not permitted here")
        places = {"groups": "/sys/fs/cgroup", "meminfo": "/proc/meminfo", "cgroup": "/proc/$$/cgroup"}
        mounts = "".join(f"mount --bind {self.root / name} {place} && " for name, place in places.items())
        return lab.node(on=Machine(prefix=(*unshare, "sh", "-c", mounts + 'exec "$@"', "sh")))


def refusal(node):
    reply = node.call("SET", "k", "v")
    return reply.text if isinstance(reply, Error) else None


CGROUPS = {
    "v2": ("0::/pod/node", "groups", "max", "max", "current", "inactive_file"),
    "v1": ("4:memory:/pod/node", "groups/memory", "limit_in_bytes", 2**63 - 4096, "usage_in_bytes", "total_inactive_file"),
}


@pytest.mark.parametrize("limited", ["pod/node", "pod", "."])
@pytest.mark.parametrize("membership, top, limit, none, usage, cache", CGROUPS.values(), ids=CGROUPS)
def test_a_cgroup_or_its_ancestor_limits_writes_but_not_by_its_page_cache(
    lab, tmp_path, limited, membership, top, limit, none, usage, cache
):
    files = Files(tmp_path / "kernel")
    files.write(f"{top}/pod/node/memory.{limit}", none)
    files.write(f"{top}/{limited}/memory.{limit}", 1000 * MB)
    files.write(f"{top}/{limited}/memory.{usage}", 990 * MB)
    files.write(f"{top}/{limited}/memory.stat", f"{cache} {800 * MB}")
    node = files.start(lab, membership)
    assert refusal(node) is None and node.info("memory")["memory_ceiling_used"] == 190 * MB
    files.write(f"{top}/{limited}/memory.stat", f"{cache} {10 * MB}")
    assert "the cgroup's memory limit is 1000 MB, of which 980 MB" in eventually(lambda: refusal(node))
    assert node.pipeline([("GET", "k"), ("DEL", "k")]) == [b"v", 1]
    files.write(f"{top}/{limited}/memory.{limit}", 2000 * MB)
    eventually(lambda: refusal(node) is None)


def test_a_host_that_runs_short_limits_writes(lab, tmp_path):
    files = Files(tmp_path / "kernel")
    node = files.start(lab, "0::/")
    assert refusal(node) is None
    files.write("meminfo", "MemTotal: 16000000 kB\nMemAvailable: 300000 kB")
    assert "the host's memory" in eventually(lambda: refusal(node))
    files.write("meminfo", "MemTotal: 16000000 kB\nMemAvailable: 3000000 kB")
    eventually(lambda: refusal(node) is None)
    assert "there is memory for writes again" in node.log()
