"""`jobgauge token`."""

import sys
from datetime import UTC, datetime
from typing import Annotated, Literal

import typer

from jobgauge.cli.common.options import DataOption, store_at
from jobgauge.model.errors import BadInputError
from jobgauge.model.text import printable

app = typer.Typer(help="Make, list and revoke tokens.", rich_markup_mode=None)


@app.command()
def create(
    role: Annotated[
        Literal["agent", "scheduler", "user", "manager", "support", "admin"], typer.Option("--role")
    ],
    user: Annotated[
        str | None, typer.Option("--user", metavar="NAME", help="The holder's name in Slurm.")
    ] = None,
    account: Annotated[
        list[str] | None,
        typer.Option("--account", metavar="NAME", help="One that a manager sees. Repeat it."),
    ] = None,
    cluster: Annotated[
        str | None, typer.Option("--cluster", metavar="NAME", help="Bind an agent or a scheduler to it.")
    ] = None,
    hosts: Annotated[
        str | None, typer.Option("--hosts", metavar="LIST", help="Bind an agent to nodes, as in node[01-16].")
    ] = None,
    expires: Annotated[
        str | None, typer.Option("--expires", metavar="SPAN", help="Such as 12h, 30d or 4w. Default: never")
    ] = None,
    data: DataOption = None,
) -> None:
    """Print a new token. It is shown only this once."""
    from jobgauge.server.administration.tokens import TokenWish, create_token
    from jobgauge.store.people.audit import COMMAND_LINE

    wish = TokenWish(role, user, tuple(account or ()), cluster, hosts, expires)
    with store_at(data) as store:
        print(create_token(store, COMMAND_LINE, wish, dashes="--").secret)
        if sys.stdout.isatty():
            print(
                f"It is valid for the server whose data are in {store.database.place}",
                file=sys.stderr,
            )


@app.command("list")
def list_tokens(data: DataOption = None) -> None:
    """List the valid tokens' ids and rights."""
    from jobgauge.server.administration import tokens

    with store_at(data) as store:
        for token in tokens.list_tokens(store):
            made = datetime.fromtimestamp(token.created_at, UTC).date()
            line = f"{token.id:<4} {made}  {token.role:<9} {token.rights}".rstrip()
            if token.expires_at:
                line += f"  (until {datetime.fromtimestamp(token.expires_at, UTC):%Y-%m-%d %H:%M} UTC)"
            print(printable(line))


@app.command()
def revoke(
    token_id: Annotated[
        int, typer.Argument(metavar="ID", min=0, max=2**62, help="From `jobgauge token list`.")
    ],
    data: DataOption = None,
) -> None:
    """End a token, and the browser sessions that were opened with it."""
    from jobgauge.server.administration.tokens import revoke_token
    from jobgauge.store.people.audit import COMMAND_LINE

    with store_at(data) as store:
        if not revoke_token(store, COMMAND_LINE, token_id):
            raise BadInputError(f"there is no token {token_id}")
