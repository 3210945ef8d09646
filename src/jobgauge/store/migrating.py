"""Tells a database's format, and brings it up to date."""

from sqlalchemy import Connection, inspect

from jobgauge.store.errors import StoreError

# The migrations' revisions, the oldest first. They are listed here, since Alembic takes long to load.
FORMATS = ("1",)
UNFINISHED_COPY = "unfinished_copy"  # a table that stands while `move` or `restore` fills the others


def is_current(connection: Connection, name: str) -> bool:
    """Refuses a database that this program cannot bring up to date."""
    tables = inspect(connection).get_table_names()
    if UNFINISHED_COPY in tables:
        raise StoreError(f"a move or a restore into {name} has not finished: repeat that command")
    if "alembic_version" not in tables:
        if tables:
            raise StoreError(f"{name} holds another program's tables: give jobgauge an empty database")
        return False
    found = ", ".join(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalars())
    if found in FORMATS:
        return found == FORMATS[-1]
    if found.isdecimal() and found.isascii() and int(found) > int(FORMATS[-1]):
        raise StoreError(
            f"{name} was written by a newer jobgauge, in format {found}, and this one knows formats"
            f" up to {FORMATS[-1]}: upgrade it"
        )
    raise StoreError(
        f"{name} has the unknown format {found!r}: it was written by a newer jobgauge,"
        " by one that was never released, or by another program"
    )


def migrate(connection: Connection) -> None:
    """Within the caller's transaction, so that it happens wholly or not at all."""
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "jobgauge.store:migrations")
    config.attributes["connection"] = connection
    command.upgrade(config, "head")
