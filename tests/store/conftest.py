import pytest

from tests.support.stores import store_on


@pytest.fixture
def store(backend, tmp_path):
    with store_on(backend, tmp_path / "data") as opened:
        yield opened
