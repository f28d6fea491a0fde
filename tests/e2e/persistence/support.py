"""A server's files: making it write them, starting from them, and harming them."""

import resource
import shutil

import psutil

from harness import Status, eventually


def started_from(directory, server):
    """Starts a server, made with `start=False`, on a copy of the directory."""
    shutil.copytree(directory, server.dir, dirs_exist_ok=True)
    server.start()
    return server


def wait_for_children(server):
    def idle():
        info = server.info("persistence")
        return not (info["rdb_bgsave_in_progress"] or info["aof_rewrite_in_progress"] or info["aof_rewrite_scheduled"])

    eventually(idle, what="background saving to end")


def rewrite(server):
    assert isinstance(server.call("BGREWRITEAOF"), Status)
    wait_for_children(server)
    assert server.info("persistence")["aof_last_bgrewrite_status"] == "ok"


def last_increment(server):
    directory = server.dir / "appendonlydir"
    return directory / (directory / "appendonly.aof.manifest").read_text().splitlines()[-1].split()[1]


def refusal_to_start(server):
    """The last line of a start that must fail."""
    server.spawn()
    assert server.wait() != 0
    return server.log().splitlines()[-1]


def limit_file_size(server, size):
    """Makes writes past `size` fail, as on a full disk. None lifts the limit."""
    soft = resource.RLIM_INFINITY if size is None else size
    psutil.Process(server.pid).rlimit(psutil.RLIMIT_FSIZE, (soft, resource.RLIM_INFINITY))


def crc64(data):
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x95AC9329AC4BC9B5 if crc & 1 else 0)
    return crc.to_bytes(8, "little")
