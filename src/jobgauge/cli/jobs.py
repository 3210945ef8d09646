"""`jobgauge jobs`."""

import gc
import os
import pwd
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
from jobgauge.cli.common.options import settings_with
from jobgauge.model.errors import BadInputError
from jobgauge.model.text import printable

if TYPE_CHECKING:
    from jobgauge.model.job_query import JobQuery
    from jobgauge.model.job_row import JobRow

_Values = list[str] | None


def jobs(
    job_ids: Annotated[
        _Values, typer.Argument(metavar="[JOB_ID]...", help="Only these, of any user and any time.")
    ] = None,
    user: Annotated[
        _Values, typer.Option("--user", "-u", metavar="NAMES", help="Whose jobs. Default: yours.")
    ] = None,
    all_users: Annotated[bool, typer.Option("--all-users", "-a", help="All that you may see.")] = False,
    account: AccountOption = None,
    partition: PartitionOption = None,
    state: StateOption = None,
    cluster: ClusterOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    sort: Annotated[
        str | None,
        typer.Option("--sort", metavar="COLUMN", help="As in cpu, or -cpu for the highest first."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option("--limit", metavar="N", min=1, max=MAX_LIMIT, help="Only the first N rows.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    data: Annotated[
        Path | None, typer.Option("--data", metavar="DIR", help="List all that this data folder holds.")
    ] = None,
) -> None:
    """List your recent jobs with their efficiency, the latest first."""
    from jobgauge.cli.sources import job_sources
    from jobgauge.model.job_query import parse_query
    from jobgauge.render.terminal.job_list import wants_colour

    if as_json and as_csv:
        raise BadInputError("choose one of --json and --csv")
    if user and all_users:
        raise BadInputError("choose one of --user and --all-users")
    settings, now = settings_with(data), int(time.time())
    query = parse_query(job_ids, user, account, partition, state, cluster, since, until, sort, now)
    mine = not (user or all_users or job_ids or data)
    if query.since is None and not (job_ids or data):
        end = now if query.until is None else min(query.until, now)
        query = replace(query, since=max(0, end - USUAL_DAYS * 86400))
    gc.disable()  # rows hold no cycles, and looking for some in a long list takes a fifth of the time
    notes: list[str] = []
    if data:
        rows = job_sources.from_folder(settings, query, limit)
    elif settings.server:
        rows = job_sources.from_server(settings, query, limit, mine)
    else:
        query = replace(query, users=(_own_name(),)) if mine else query
        with_findings = as_json or (not as_csv and wants_colour(sys.stdout))
        rows, notes = job_sources.from_slurm(settings, query, limit, with_findings)
    write_output(_rendered(rows, as_json, as_csv))
    for note in notes if rows else [*notes, _how_to_fill(query, mine, data)]:
        print(printable(note), file=sys.stderr)


def _own_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError as error:
        raise BadInputError(f"user {os.getuid()} has no name on this host: give one with --user") from error


def _rendered(rows: "list[JobRow]", as_json: bool, as_csv: bool) -> str:
    if as_json or as_csv:
        from jobgauge.render.data.job_list import job_csv, job_json

        return job_json(rows) if as_json else job_csv(rows, sys.stdout.isatty())
    from jobgauge.render.terminal.job_list import job_table, terminal_width, wants_colour

    return (
        "\n".join([*job_table(rows, terminal_width(sys.stdout), wants_colour(sys.stdout)), ""])
        if rows
        else ""
    )


def write_output(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:  # `head` has seen enough, and Python would try again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _how_to_fill(query: "JobQuery", mine: bool, data: Path | None) -> str:
    from datetime import datetime

    if query.job_ids:
        return "No job that you may see has such an id and passes the filters."
    is_filtered = query.users or query.accounts or query.partitions or query.states or query.cluster
    if data:
        if is_filtered or (query.since, query.until) != (None, None):
            return f"No job in {data} passes the filters. Leave them out to see all."
        return f"{data} holds no jobs. Load saved output with: jobgauge import FILE --data {data}"
    since = datetime.fromtimestamp(query.since or 0).astimezone().strftime("%Y-%m-%d %H:%M")
    others = ", or at others' jobs with --all-users" if mine else ""
    return (
        f"No jobs{' of yours' if mine else ''} since {since} match. Look further back with --since{others}."
    )
