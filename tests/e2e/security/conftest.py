import pytest


@pytest.fixture
def certs(lab):
    return lab.certificates()
