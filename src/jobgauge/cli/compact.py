"""`jobgauge compact`."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from jobgauge.cli.common.options import DataOption, settings_with, store_at
from jobgauge.cli.common.progress import shown_progress
from jobgauge.model.errors import BadInputError

if TYPE_CHECKING:
    from jobgauge.settings import Settings
    from jobgauge.store.samples.rewriting import Progress
    from jobgauge.store.store import Store

_RETRY_S = 0.5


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
    from jobgauge.store.samples.compaction import SAMPLES_LOCK

    settings = settings_with(data)
    if not settings.database and not (settings.data_folder / FILE_NAME).is_file():
        raise BadInputError(f"there is no {FILE_NAME} in {settings.data_folder}")
    start_log()
    counts: dict[str, tuple[int, int]] = {}
    with store_at(data) as store, shown_progress() as show:
        before = store.database.size_bytes()
        while True:
            with store.database.exclusively(SAMPLES_LOCK) as is_held:
                if is_held():
                    for what, done, total in _steps(store, settings, everything, trusts_clock):
                        show(what, done, total)
                        counts |= {what: (done, total)} if total else {}
                    break
            show("Waiting for another process that compacts", 0, None)
            time.sleep(_RETRY_S)
        after = store.database.size_bytes()
    for what, (done, total) in counts.items():
        print(f"{what}: {done:,} of {total:,} done")
    print(f"Freed {size(max(0, before - after))}. The database now takes {size(after)}.")
    if any(done < total for done, total in counts.values()):
        raise typer.Exit(1)


def _steps(
    store: "Store", settings: "Settings", everything: bool, trusts_clock: bool
) -> Iterator["Progress"]:
    from jobgauge.server.background.housekeeping import ageing, finished_before_ms
    from jobgauge.store.retention.clock import advance_clock
    from jobgauge.store.samples.compaction import compacting
    from jobgauge.store.samples.forgetting import forgetting_samples

    database, now = store.database, time.time()
    yield from compacting(database, int(now * 1000) if everything else finished_before_ms(now))
    yield from forgetting_samples(database)
    yield from ageing(store, settings, settings.retention, advance_clock(database, int(now), trusts_clock))
    if database.is_postgresql:
        from jobgauge.store.retention.sparse_tables import rewrite_sparse_tables

        rewrite_sparse_tables(database)
