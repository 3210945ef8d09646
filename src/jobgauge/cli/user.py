"""`jobgauge user`."""

import sys
from dataclasses import replace
from typing import Annotated, Literal

import typer

from jobgauge.cli.common.options import DataOption, settings_to_change, store_at
from jobgauge.model.errors import BadInputError
from jobgauge.model.text import printable, quoted

app = typer.Typer(
    help="Set and list people's roles and passwords, or remove their data.", rich_markup_mode=None
)
_Name = Annotated[str, typer.Argument(metavar="NAME", help="As in Slurm.")]


@app.command("set")
def set_user(
    name: _Name,
    role: Annotated[Literal["user", "manager", "support", "admin"] | None, typer.Option("--role")] = None,
    account: Annotated[
        list[str] | None,
        typer.Option("--account", metavar="NAME", help="One that a manager sees. Repeat it."),
    ] = None,
    password: Annotated[
        bool | None,
        typer.Option("--password/--no-password", help="Ask for one, or read it from a pipe. Or remove it."),
    ] = None,
    disable: Annotated[bool | None, typer.Option("--disable/--enable", help="Shut out, or let in.")] = None,
    data: DataOption = None,
) -> None:
    """Add a user, or change what the options name."""
    from jobgauge.store.people.audit import COMMAND_LINE, record
    from jobgauge.store.people.users import User

    password_hash = _new_hash() if password else None
    with store_at(data) as store:
        user = store.users.get(name) or User(name)
        role = role or user.role
        user = replace(
            user,
            role=role,
            accounts=tuple(dict.fromkeys(account or (user.accounts if role == "manager" else ()))),
            is_disabled=user.is_disabled if disable is None else disable,
            password_hash=user.password_hash if password is None else password_hash,
        )
        store.users.set(user)
        record(store.database, COMMAND_LINE, "set a user", f"{name}: {user.summary}")
    print(printable(f"{name}: {user.summary}"))


@app.command("list")
def list_users(data: DataOption = None) -> None:
    """List those with an entry. Everyone else who signs in has the role user."""
    with store_at(data) as store:
        users = store.users.list()
    width = max((len(user.name) for user in users), default=0)
    for user in users:
        print(printable(f"{user.name:<{width}}  {user.summary}"))


@app.command()
def remove(name: _Name, data: DataOption = None) -> None:
    """Remove a user's role and password. To shut someone out, use `set --disable`."""
    from jobgauge.store.people.audit import COMMAND_LINE, record

    with store_at(data) as store:
        if not store.users.remove(name):
            raise BadInputError(f"there is no user {quoted(name)}")
        record(store.database, COMMAND_LINE, "removed a user", name)


@app.command()
def forget(
    name: _Name,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    data: DataOption = None,
) -> None:
    """Remove a user's jobs and all else that is stored about them, for good. The server may be running."""
    from jobgauge.cli.forget import forget_after_preview

    forget_after_preview(settings_to_change(data), name, yes)


def _new_hash() -> str:
    from jobgauge.identity.passwords import MAX_LENGTH, hash_password

    if sys.stdin.isatty():
        return hash_password(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    line = sys.stdin.buffer.readline(8 * MAX_LENGTH)
    return hash_password(line.decode(errors="surrogateescape").rstrip("\r\n"))
