import os
import subprocess
from pathlib import Path

import pytest

from harness import tool


@pytest.fixture(scope="session")
def preloading(tmp_path_factory):
    """Compiles a C file, and returns the environment that puts its functions in the place of the C library's."""

    def build(source):
        library = tmp_path_factory.mktemp("preload") / f"{source.stem}.so"
        subprocess.run([tool("cc"), "-shared", "-fPIC", "-o", library, source], check=True)
        return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": f"{os.getenv('ASAN_OPTIONS', '')}:verify_asan_link_order=0"}

    return build


@pytest.fixture(scope="session")
def faulty_disk(preloading):
    """The environment that gives a process the disk of faulty_disk.c."""
    return preloading(Path(__file__).parent / "persistence/faulty_disk.c")
