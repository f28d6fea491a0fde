import pytest

from harness.disk import faulty_disk_env, preloaded


@pytest.fixture(scope="session")
def preloading(tmp_path_factory):
    """Compiles a C file, and returns the environment that puts its functions in the place of the C library's."""
    return lambda source: preloaded(source, tmp_path_factory.mktemp("preload"))


@pytest.fixture(scope="session")
def faulty_disk(tmp_path_factory):
    """The environment that gives a process the disk of faulty_disk.c."""
    return faulty_disk_env(tmp_path_factory.mktemp("preload"))
