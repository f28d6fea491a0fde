"""Where the programs under test, their peers and other tools are."""

import contextlib
import os
import shutil
import unittest
from pathlib import Path

import redis

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "redoubt"
PEER_TITLES = {
    "redis": "Redis 8.8",
    "valkey": "Valkey 9.1",
    "debian": "Debian's Redis",
    "kubernetes": "Kubernetes 1.34",
    "minio": "MinIO",
}


class Unavailable(unittest.SkipTest):
    """Something optional is not installed. pytest reports the test as skipped, with this reason."""


def _missing_peer(reason: str) -> Exception:
    """scripts/test requires the peers where it can fetch them, so that no comparison is left out unnoticed."""
    return RuntimeError(reason) if os.environ.get("REDOUBT_REQUIRE_PEERS") else Unavailable(reason)


def program(name: str) -> str:
    path = ROOT / os.environ.get("REDOUBT_BIN_DIR", "build/bin") / name
    if not path.exists():
        raise RuntimeError(f"{path} is missing: run scripts/build, or set REDOUBT_BIN_DIR")
    return str(path)


def tool(name: str) -> str:
    unpacked = CACHE / "servers/usr"
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin:{unpacked}/bin:{unpacked}/sbin")
    if path is None:
        raise Unavailable(f"{name} is not installed")
    return path


def peer_program(kind: str, name: str = "redis-server") -> str:
    """`kind` is redis, valkey or debian, which all have their programs under Redis's names, or kubernetes or minio."""
    if kind == "debian":
        return _debian_server() if name == "redis-server" else tool(name)
    path = CACHE / "peers" / kind / "bin" / name
    if not path.exists():
        raise _missing_peer(f"{PEER_TITLES[kind]} is not installed, and scripts/test needs micromamba to fetch it")
    return str(path)


def _debian_server() -> str:
    # redis-tools ships the server as redis-check-rdb, and the name it is called by picks its job.
    # The redis-server package adds only this link, and a system service that nobody asked for.
    target = tool("redis-check-rdb")
    link = CACHE / "peers/debian/bin/redis-server"
    link.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        link.symlink_to(target)
    return str(link)


def require_redis_py(major: int) -> None:
    if int(redis.__version__.split(".")[0]) < major:
        raise _missing_peer(f"needs redis-py {major} or later, found {redis.__version__}")
