"""`jobgauge export`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobgauge.cli.common.options import DataOption, settings_with
from jobgauge.model.errors import BadInputError
from jobgauge.model.text import printable, quoted

if TYPE_CHECKING:
    from jobgauge.clustercockpit.export.omissions import Omissions

_MOST_NAMES = 12


def export(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder, or an earlier export.")],
    data: DataOption = None,
    schema: Annotated[
        str, typer.Option("--schema", metavar="EDITION", help="The schemas' edition: current or 2024.")
    ] = "current",
    fill_gaps: Annotated[
        bool, typer.Option("--fill-gaps", help="With --schema 2024, interpolate series that have gaps.")
    ] = False,
) -> None:
    """Write the ended jobs as a ClusterCockpit archive."""
    from jobgauge.analysis.usage.unmeasured import unmeasured_in
    from jobgauge.analysis.wording import counted
    from jobgauge.cli.common.progress import with_progress
    from jobgauge.clustercockpit.export.editions import EDITIONS
    from jobgauge.clustercockpit.export.exporter import Exporter
    from jobgauge.clustercockpit.export.folder import archive_folder
    from jobgauge.clustercockpit.job_meta import CockpitJob, Tag
    from jobgauge.store.jobs.cluster_configs import read_cluster_configs
    from jobgauge.store.queries.every_run import ids_by_start, whole_runs
    from jobgauge.store.store import Store
    from jobgauge.store.upkeep.sqlite_files import file_in

    if (edition := EDITIONS.get(schema)) is None:
        raise BadInputError(f"--schema takes {' or '.join(EDITIONS)}, not {quoted(schema)}")
    if fill_gaps and not edition.is_2024:
        raise BadInputError("--fill-gaps needs --schema 2024: the current edition keeps gaps as null")
    settings = settings_with(data)
    source = settings.data_folder
    if not settings.database:
        file_in(source)
    with closing(Store(source, settings.database)) as store, archive_folder(out, edition) as folder:
        run_ids = ids_by_start(store)
        with store.database.read() as connection:
            clusters = read_cluster_configs(connection)
        exporter = Exporter(
            folder, edition, fill_gaps, lambda *given: unmeasured_in(*given).not_measured, clusters
        )
        with closing(with_progress(whole_runs(store, run_ids), "Exporting", len(run_ids))) as runs:
            for whole in runs:
                tags = tuple(Tag(*tag) for tag in whole.tags)
                exporter.add(whole.run_id, CockpitJob(whole.run.job, tags, whole.metadata), whole.series)
        exporter.finish()
    print(printable(f"Exported {exporter.written:,} of {counted(len(run_ids), 'job')} to {out}"), flush=True)
    _tell(exporter.omissions)
    if exporter.refused:
        raise typer.Exit(BadInputError.exit_status)


def _tell(omissions: "Omissions") -> None:
    from jobgauge.analysis.wording import listed
    from jobgauge.cli.sources.saved_input import tell

    for text, omission in sorted(omissions.by_text.items()):
        names = sorted(omission.names)
        more = [f"{len(names) - _MOST_NAMES:,} more"] if len(names) > _MOST_NAMES else []
        jobs = f"{omission.jobs:,} jobs, such as" if omission.jobs > 1 else "job"
        tell(
            ": ".join(filter(None, [f"{jobs} {omission.example}", text, listed(names[:_MOST_NAMES] + more)]))
        )
