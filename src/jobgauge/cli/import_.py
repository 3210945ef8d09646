"""`jobgauge import`."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from jobgauge.cli.common.options import ColumnsOption, DataOption, TimezoneOption, settings_with, zone_named

if TYPE_CHECKING:
    from jobgauge.cli.sources.archives import Archives
    from jobgauge.cli.sources.saved_input import Bar
    from jobgauge.settings import Settings
    from jobgauge.slurm.saved.files import SavedInput


def import_files(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH...",
            help="Saved files or folders, ClusterCockpit's archives, or - for standard input.",
        ),
    ],
    data: DataOption = None,
    timezone: TimezoneOption = None,
    columns: ColumnsOption = None,
) -> None:
    """Load saved output or archives into the data folder. An archive's broken jobs are skipped."""
    from jobgauge.cli.sources.saved_input import saved_input, tell_what_was_left_out
    from jobgauge.clustercockpit.archive_paths import kind_of

    settings = settings_with(data)
    kinds = {path: kind for path in paths if (kind := kind_of(path))}
    with saved_input(zone_named(timezone), columns) as (saved, bar):
        archives = None
        if kinds:
            from jobgauge.cli.sources.archives import Archives

            archives = Archives(kinds, bar)
        others = [path for path in paths if path not in kinds]
        lines = [_import_saved(others, saved, bar, settings)] if others else []
        lines += _import_archives(archives, settings) if archives else []
    print(*lines, sep="\n", flush=True)
    try:
        tell_what_was_left_out(saved)
    finally:
        if archives:
            archives.tell_what_was_skipped()


def _import_saved(paths: list[str], saved: "SavedInput", bar: "Bar", settings: "Settings") -> str:
    """If a file cannot be read, nothing is stored."""
    from jobgauge.analysis.wording import counted
    from jobgauge.recordings.folder import read_recordings
    from jobgauge.store.jobs.staging import Staging
    from jobgauge.store.store import Store

    with closing(Staging()) as staging:
        staging.add(saved.read(paths))
        recordings = read_recordings(saved.recordings)
        runs: set[int] = set()
        stored = 0
        with closing(Store(settings.data_folder, settings.database)) as store:
            for rows in staging.batches():
                runs |= store.runs.record_imported(rows)
                stored += len(rows)
                bar.show("Storing", stored, staging.count)
            runs.update(filter(None, (store.add_recording(job, series) for job, series in recordings)))
    jobs, records = counted(len(runs), "job"), counted(staging.count + len(saved.recordings), "record")
    return f"Imported {jobs} from {records} into {store.database.place}"


def _import_archives(archives: "Archives", settings: "Settings") -> list[str]:
    from jobgauge.cli.importing.archives import ArchiveImport
    from jobgauge.store.database import Database

    with closing(Database(settings.data_folder, settings.database)) as database:
        return list(ArchiveImport(archives, database, settings).run())
