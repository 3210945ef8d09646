"""`jobgauge report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from jobgauge.cli.common.options import ColumnsOption, ScopeOption, TimezoneOption, settings_with, zone_named
from jobgauge.model.errors import JobgaugeError


def report(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TARGET]...",
            help="Job ids, output files such as slurm-123.out, saved files or folders, archives, or - for "
            "standard input. Inside a job, the default is that job.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    html: Annotated[
        Path | None, typer.Option("--html", metavar="FILE", help="Write one page that opens offline.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option("--cluster", metavar="NAME", help="The cluster that the job ids are of.")
    ] = None,
    job: Annotated[
        str | None, typer.Option("--job", metavar="ID", help="Only this one of the targets' jobs.")
    ] = None,
    scope: ScopeOption = None,
    timezone: TimezoneOption = None,
    columns: ColumnsOption = None,
) -> None:
    """Say what jobs were given, what they used and what to change."""
    from jobgauge.analysis.drawing.scope_names import checked_scope
    from jobgauge.cli.sources.saved_input import saved_input, tell_what_was_left_out
    from jobgauge.cli.sources.targets import Targets, this_job

    zone, scope = zone_named(timezone), checked_scope(scope)
    with saved_input(zone, columns) as (saved, _):
        gathered = Targets(settings_with(None), saved, cluster, with_charts=html is not None, scope=scope)
        found = gathered.reports_on(targets or [this_job()], job)
    reports = [report for report, _ in found]
    if html is not None:
        from jobgauge.render.html import render_html_file

        page = render_html_file(found, gathered.arrays)
        try:
            html.write_text(page, encoding="utf-8")
        except OSError as error:
            raise JobgaugeError(f"cannot write {html}: {error.strerror}") from error
        print(f"Wrote {html}", file=sys.stderr)
    if as_json:
        from jobgauge.render.data.as_json import render_json

        print(render_json(reports, arrays=gathered.arrays))
    elif html is None:
        from jobgauge.render.terminal.report import print_reports

        print_reports(reports, zone, gathered.arrays)
    sys.stdout.flush()
    gathered.tell_what_was_skipped()
    tell_what_was_left_out(saved)
