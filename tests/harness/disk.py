"""Disks that go bad, and come right, while their process runs."""

import contextlib
import enum
import os
import subprocess
from pathlib import Path
from typing import Iterator

from .process import Process
from .programs import tool


class DiskFault(enum.Enum):
    """Each value names the file that faulty_disk.c looks for."""

    FULL = "full"
    READ_ONLY = "read-only"
    HUNG_SYNCS = "stall"
    SLOW_SYNCS = "slow"  # 500 ms each.


def preloaded(source: Path, directory: Path) -> dict[str, str]:
    """Compiles a C file, and returns the environment that puts its functions in the place of the C library's."""
    library = directory / f"{source.stem}.so"
    subprocess.run([tool("cc"), "-shared", "-fPIC", "-o", library, source], check=True)
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": f"{os.getenv('ASAN_OPTIONS', '')}:verify_asan_link_order=0"}


def faulty_disk_env(directory: Path) -> dict[str, str]:
    """The environment that gives a process the disk of faulty_disk.c, which is built into `directory`."""
    return preloaded(Path(__file__).with_name("faulty_disk.c"), directory)


@contextlib.contextmanager
def bad_disk(process: Process, fault: DiskFault) -> Iterator[None]:
    assert "faulty_disk" in process.env.get("LD_PRELOAD", ""), f"{process.name} was started without faulty_disk_env"
    marker = process.dir / fault.value
    marker.touch()
    try:
        yield
    finally:
        marker.unlink()
