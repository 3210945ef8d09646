"""`jobgauge top`."""

import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobgauge.cli.common.job_filters import (
    MAX_LIMIT,
    USUAL_DAYS,
    AccountOption,
    ClusterOption,
    PartitionOption,
    SinceOption,
    StateOption,
    UntilOption,
)
from jobgauge.cli.common.options import ColumnsOption, TimezoneOption, settings_with, zone_named
from jobgauge.cli.jobs import write_output
from jobgauge.model.errors import BadInputError

if TYPE_CHECKING:
    from jobgauge.model.waste import Ranking

_ROWS_IN_A_TABLE = 20


def top(
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TARGET]...", help="Saved files or folders to rank, or job ids to keep to."),
    ] = None,
    by: Annotated[
        str, typer.Option("--by", metavar="WHAT", help="user, account, partition or job.")
    ] = "user",
    sort: Annotated[str, typer.Option("--sort", metavar="WHAT", help="cpu, gpu or memory.")] = "cpu",
    right_now: Annotated[bool, typer.Option("--now", help="What running jobs leave idle right now.")] = False,
    since: SinceOption = None,
    until: UntilOption = None,
    user: Annotated[
        list[str] | None, typer.Option("--user", "-u", metavar="NAMES", help="Only these users.")
    ] = None,
    account: AccountOption = None,
    partition: PartitionOption = None,
    state: StateOption = None,
    cluster: ClusterOption = None,
    limit: Annotated[
        int | None,
        typer.Option(
            "--limit",
            metavar="N",
            min=1,
            max=MAX_LIMIT,
            help=f"Only N rows. Default: {_ROWS_IN_A_TABLE} in a table.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    data: Annotated[
        Path | None, typer.Option("--data", metavar="DIR", help="Rank all that this data folder holds.")
    ] = None,
    timezone: TimezoneOption = None,
    columns: ColumnsOption = None,
) -> None:
    """Rank wasted CPU, GPU and memory hours by user, account, partition or job."""
    from jobgauge.cli.sources import top_sources
    from jobgauge.cli.sources.saved_input import saved_input, tell, tell_what_was_left_out
    from jobgauge.model.job import is_job_id
    from jobgauge.model.job_query import parse_query
    from jobgauge.model.ranking_query import ranking_query

    job_ids = [target for target in targets or () if is_job_id(target)]
    paths = [target for target in targets or () if not is_job_id(target)]
    if as_json and as_csv:
        raise BadInputError("choose one of --json and --csv")
    if paths and data:
        raise BadInputError("choose one of saved files and --data")
    settings, now = settings_with(data), int(time.time())
    jobs = parse_query(job_ids, user, account, partition, state, cluster, since, until, None, now)
    if jobs.since is None and not (targets or data or right_now):
        end = now if jobs.until is None else min(jobs.until, now)
        jobs = replace(jobs, since=max(0, end - USUAL_DAYS * 86400))
    query = ranking_query(
        jobs, by, sort, limit or (None if as_json or as_csv else _ROWS_IN_A_TABLE), right_now
    )
    notes: list[str] = []
    with saved_input(zone_named(timezone), columns) as (saved, bar):
        if paths:
            ranking = top_sources.from_files(settings, query, saved.read(paths), bar, now)
        elif data:
            ranking = top_sources.from_folder(settings, query, now)
        elif settings.server:
            ranking = top_sources.from_server(settings, query)
        else:
            ranking, notes = top_sources.from_slurm(settings, query, now)
    write_output(_rendered(ranking, as_json, as_csv))
    notes += _remarks(ranking, has_samples=bool(data or settings.server) and not paths)
    if saved.recordings:
        notes.append("left out what `jobgauge run` recorded: a command is only a part of its job")
    for note in notes:
        tell(note)
    tell_what_was_left_out(saved)


def _rendered(ranking: "Ranking", as_json: bool, as_csv: bool) -> str:
    from jobgauge.render.data.job_list import json_of
    from jobgauge.render.data.ranking import ranking_csv
    from jobgauge.render.terminal.job_list import terminal_width, wants_colour
    from jobgauge.render.terminal.ranking import ranking_table

    output = sys.stdout
    if as_json or as_csv:
        return json_of(ranking) if as_json else ranking_csv(ranking, output.isatty())
    block = "█" if output.encoding.lower().startswith("utf") else "#"
    lines = ranking_table(ranking, terminal_width(output), wants_colour(output), block)
    return "\n".join([*lines, ""]) if ranking.rows else ""


def _remarks(ranking: "Ranking", has_samples: bool) -> list[str]:
    if ranking.rows:
        is_blind = ranking.now and not has_samples
        return ["only agents see what is idle now: name their server in JOBGAUGE_SERVER"] if is_blind else []
    if ranking.now:
        return ["no running job that you may see passes the filters"]
    further = "" if ranking.since is None else " in this period. Look further back with --since"
    return [f"no job that you may see passes the filters and ran{further}"]
