"""The course of `jobgauge user forget`: the preview, the question, the removal, and what remains."""

import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import typer

from jobgauge.agent.log import start_log
from jobgauge.cli.common.progress import shown_progress
from jobgauge.model.errors import BadInputError
from jobgauge.model.text import printable, quoted
from jobgauge.settings import Settings
from jobgauge.store.database import Database
from jobgauge.store.errors import InUseError
from jobgauge.store.people.users import is_user_name
from jobgauge.store.upkeep.forget import Holdings, forget_samples, forget_user, holdings_of
from jobgauge.store.upkeep.sqlite_files import file_in
from jobgauge.store.upkeep.wiping import wipe_deleted_rows

_TABLES = {
    "jobs, with their series, scripts, notes, tags and share links": ("runs",),
    "notes that they wrote": ("run_notes",),
    "private tags": ("run_tags", "foreign_tags"),
    "share links that they made": ("shares",),
    "tokens and sessions": ("credentials", "user_sessions"),
    "entries with a role, a password or a choice of mail": ("users", "opt_outs"),
    "notices and cancellations": ("notices", "cancellations"),
    "entries of the audit log, which lose the name": ("audit_log",),
}
_TOTALS = "rows of totals"


def forget_after_preview(settings: Settings, name: str, is_confirmed: bool) -> None:
    if not is_user_name(name):
        raise BadInputError(f"{quoted(name)} is not a name")
    if not settings.database:
        file_in(settings.data_folder)
    start_log()
    with closing(Database(settings.data_folder, settings.database)) as database:
        held = holdings_of(database, name)
        if not (held.rows or held.was_forgotten):
            raise BadInputError(f"{database.place} holds nothing about {quoted(name)}")
        if held.rows:
            print(
                printable(f"Stored about {name} in {database.place}:"), *_preview(held), sep="\n", flush=True
            )
            if not is_confirmed:
                _ask()
        with shown_progress() as show:
            if held.rows:
                forget_user(database, name, show)
            forget_samples(database, show)
    print("Removed." if held.rows else "Nothing is left to remove.", "Backups keep what they hold.")
    if settings.database:
        print("PostgreSQL's files keep deleted rows until they are overwritten, or until VACUUM FULL.")
    else:
        _wipe(settings.data_folder)


def _preview(held: Holdings) -> list[str]:
    words = {table: what for what, tables in _TABLES.items() for table in tables}
    counts: Counter[str] = Counter()
    for table, count in held.rows.items():
        counts[words.get(table, _TOTALS)] += count
    lines = [f"{counts[what]:>10,}  {what}" for what in (*_TABLES, _TOTALS) if counts[what]]
    if held.active_jobs:
        lines.append(
            f"Jobs that have not ended: {held.active_jobs:,}. The samples of those that have yet to start"
            " will stay with their nodes: better wait."
        )
    if held.is_disabled:
        lines.append("This user is shut out, and could sign in again afterwards.")
    return lines


def _ask() -> None:
    if not sys.stdin.isatty():
        raise BadInputError("nothing was removed: add --yes")
    typer.confirm("Remove all this for good?", abort=True, err=True)


def _wipe(folder: Path) -> None:
    try:
        with shown_progress() as show:
            wipe_deleted_rows(folder, show)
    except InUseError:
        print(
            "Unused parts of the file may still hold some of it."
            " To wipe those, stop the server and repeat this."
        )
    else:
        print("The file was written anew, so its unused parts hold none of it either.")
