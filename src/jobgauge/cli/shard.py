"""`jobgauge shard`."""

from typing import TYPE_CHECKING, Annotated

import typer

from jobgauge.cli.common.options import settings_with, store_at
from jobgauge.cli.common.progress import with_progress
from jobgauge.model.errors import BadInputError
from jobgauge.model.text import printable

if TYPE_CHECKING:
    from jobgauge.store.database import Database


def shard(
    urls: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[URL]...", help="An empty PostgreSQL database each. Passwords may be in ~/.pgpass."
        ),
    ] = None,
    replace: Annotated[
        int | None,
        typer.Option("--replace", metavar="N", help="Give up shard N's samples, and start it anew."),
    ] = None,
) -> None:
    """Spread the samples over PostgreSQL servers, or show their state."""
    from jobgauge.analysis.wording import size
    from jobgauge.store.shards.states import shard_states

    if not settings_with(None).database:
        raise BadInputError("shards need a store on PostgreSQL: set `database`, or see `jobgauge move`")
    if replace is not None and not urls:
        raise BadInputError("--replace needs the URL of every shard")
    with store_at(None) as store:
        if urls:
            _set_up(store.database, urls, replace)
        states = shard_states(store.database)
        if not states:
            print(f"There are no shards: the samples are in {store.database.place}")
    for state in states:
        told = (
            f"down: {state.problem}" if state.database_bytes is None else f"up, {size(state.database_bytes)}"
        )
        print(printable(f"{state.number:<3} {state.address}  {told}"))
    if any(state.problem for state in states):
        raise typer.Exit(1)


def _set_up(database: "Database", urls: list[str], replace: int | None) -> None:
    from jobgauge.store.people import audit
    from jobgauge.store.shards.catalogue import shards_in
    from jobgauge.store.shards.setup import set_up_shards
    from jobgauge.store.upkeep.filling import has_rows

    set_up_shards(database, urls, replace, with_progress)
    with database.read() as connection:
        if not has_rows(connection):  # it must stay empty for `move` and `restore`
            return
    places = " ".join(one.place for one in shards_in(database))
    audit.record(database, audit.COMMAND_LINE, "set the shards", places)
