from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def faulty_disk(preloading):
    """The environment that gives a process the disk of faulty_disk.c."""
    return preloading(Path(__file__).with_name("faulty_disk.c"))
