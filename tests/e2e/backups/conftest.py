import pytest

from e2e.backups.support import Bucket, Directory


@pytest.fixture
def directory(lab):
    return Directory(lab)


@pytest.fixture
def bucket(lab):
    return Bucket(lab)


@pytest.fixture(params=["directory", "bucket"])
def destination(request):
    return request.getfixturevalue(request.param)
