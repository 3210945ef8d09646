import pytest

from tests.support.wire import on_the_wire


@pytest.fixture
def wire(site):
    with on_the_wire(site) as opened:
        yield opened
