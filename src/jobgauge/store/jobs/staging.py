"""Holds an import on disk until all of it has been read.

So a bad file changes nothing, memory stays flat, and a running server never waits for a slow pipe.
"""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice

from jobgauge.model.job import Job
from jobgauge.model.run import merging_order
from jobgauge.store.database import StoreError
from jobgauge.store.jobs.run_rows import Row, row_of

_JOBS_PER_BATCH = 2000  # each is one commit, between which a server can store its samples
_IN_MEMORY_BYTES = 8 << 20


class Staging:
    def __init__(self) -> None:
        # Nameless, so only this process ever reads what it pickled.
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 - `close` closes it
        self._batches = 0
        self.count = 0

    def add(self, observations: Iterable[Job]) -> None:
        ordered = ((merging_order(job), row_of(job)) for job in observations)
        while batch := sorted(islice(ordered, _JOBS_PER_BATCH), key=lambda pair: pair[0]):
            try:
                pickle.dump([row for _, row in batch], self._file)
                self._file.flush()
            except OSError as error:
                folder = tempfile.gettempdir()
                raise StoreError(f"cannot write to {folder}: {error.strerror}. Set TMPDIR") from error
            self._batches += 1
            self.count += len(batch)

    def batches(self) -> Iterator[list[Row]]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._batches))

    def close(self) -> None:
        self._file.close()
