import pytest

from jobgauge.server.receiving import admission
from tests.support.samples import make_batch
from tests.support.wire import on_the_wire


@pytest.fixture
def wire(site):
    with on_the_wire(site) as opened:
        yield opened


@pytest.fixture
def backlog(wire):
    """The smallest request that counts as one."""
    request = wire.post(make_batch(range(0, 1950, 30), **{f"metric{n}": n for n in range(1000)}))
    assert len(request) > admission.ROOM_BY_SIZE[-1][0]
    return request
