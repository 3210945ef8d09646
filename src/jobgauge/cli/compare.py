"""`jobgauge compare`."""

import sys
from typing import Annotated

import typer

from jobgauge.cli.common.options import ColumnsOption, TimezoneOption, settings_with, zone_named


def compare(
    targets: Annotated[
        list[str],
        typer.Argument(
            metavar="TARGET...",
            help="Whatever `report` takes: job ids, files, or folders of `jobgauge run`. Together they must "
            "hold 2 to 12 runs.",
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    cluster: Annotated[
        str | None, typer.Option("--cluster", metavar="NAME", help="The cluster that the job ids are of.")
    ] = None,
    timezone: TimezoneOption = None,
    columns: ColumnsOption = None,
) -> None:
    """Show runs side by side: what changed, and how they scale."""
    from jobgauge.analysis.comparison.compare import compare_runs
    from jobgauge.cli.sources.saved_input import saved_input, tell_what_was_left_out
    from jobgauge.cli.sources.targets import Targets

    zone = zone_named(timezone)
    with saved_input(zone, columns) as (saved, _):
        gathered = Targets(settings_with(None), saved, cluster, with_charts=False, with_related=False)
        found = gathered.reports_on(targets)
    reports = [report for report, _ in found]
    comparison = compare_runs(reports)
    if as_json:
        from jobgauge.render.data.as_json import render_json

        print(render_json(reports, comparison=comparison))
    else:
        from jobgauge.render.terminal.comparison import print_comparison

        print_comparison(reports, comparison, zone)
    sys.stdout.flush()
    gathered.tell_what_was_skipped()
    tell_what_was_left_out(saved)
