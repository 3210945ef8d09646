"""Opens a test's store on either database."""

from contextlib import closing, contextmanager

import pytest

from jobgauge.store.store import Store
from tests.support.postgresql import shared_server

BACKENDS = ["sqlite", pytest.param("postgresql", marks=pytest.mark.daemon)]


@contextmanager
def store_on(backend, folder):
    url = shared_server().new_database() if backend == "postgresql" else ""
    with closing(Store(folder, url)) as store:
        yield store
    if url:
        shared_server().drop(url)
