"""`jobgauge compact`."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from jobgauge.cli.common.options import DataOption, settings_to_change, store_at
from jobgauge.cli.common.progress import shown_progress
from jobgauge.model.errors import BadInputError

if TYPE_CHECKING:
    from jobgauge.settings import Settings
    from jobgauge.store.samples.rewriting import Progress
    from jobgauge.store.store import Store


def compact(
    everything: Annotated[
        bool, typer.Option("--all", help="Also compact the hour that is not over yet.")
    ] = False,
    trusts_clock: Annotated[
        bool, typer.Option("--trust-clock", help="Count ages from now, however long ago the last round was.")
    ] = False,
    data: DataOption = None,
) -> None:
    """Compact samples, thin and delete by age, and give the disk back. A server may be running."""
    from jobgauge.agent.log import start_log
    from jobgauge.analysis.wording import size
    from jobgauge.store.database import FILE_NAME
    from jobgauge.store.samples.compaction import holding_samples

    settings = settings_to_change(data)
    if not settings.database and not (settings.data_folder / FILE_NAME).is_file():
        raise BadInputError(f"there is no {FILE_NAME} in {settings.data_folder}")
    start_log()
    counts: dict[str, tuple[int, int]] = {}
    with store_at(data) as store, shown_progress() as show, _logged_errors() as errors:
        before = store.database.size_bytes()
        with holding_samples(store.database, show):
            for what, done, total in _steps(store, settings, everything, trusts_clock):
                show(what, done, total)
                counts |= {what: (done, total)} if total else {}
        after = store.database.size_bytes()
    for what, (done, total) in counts.items():
        print(f"{what}: {done:,} of {total:,} done")
    print(f"Freed {size(max(0, before - after))}. The database now takes {size(after)}.")
    if errors or any(done < total for done, total in counts.values()):
        raise typer.Exit(1)


@contextmanager
def _logged_errors() -> Iterator[list[logging.LogRecord]]:
    """Housekeeping logs what it must leave as it is, and goes on."""
    from logging.handlers import BufferingHandler

    kept = BufferingHandler(capacity=sys.maxsize)
    kept.setLevel(logging.ERROR)
    logging.root.addHandler(kept)
    try:
        yield kept.buffer
    finally:
        logging.root.removeHandler(kept)


def _steps(
    store: "Store", settings: "Settings", everything: bool, trusts_clock: bool
) -> Iterator["Progress"]:
    from jobgauge.server.background.housekeeping import ageing, finished_before_ms, tidying
    from jobgauge.store.retention.clock import advance_clock

    database, now = store.database, time.time()
    yield from tidying(database, int(now * 1000) if everything else finished_before_ms(now))
    yield from ageing(store, settings, settings.retention, advance_clock(database, int(now), trusts_clock))
    if database.is_postgresql:
        from jobgauge.store.retention.sparse_tables import rewrite_sparse_tables

        rewrite_sparse_tables(database)
