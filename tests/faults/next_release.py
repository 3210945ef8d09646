"""A copy of the package with one more migration, which has all samples out of their tables for a while."""

import shutil
from pathlib import Path

import jobgauge
from jobgauge.store.migrating import FORMATS

_NEXT = str(int(FORMATS[-1]) + 1)
_MIGRATION = f"""
from alembic import op

revision, down_revision = {_NEXT!r}, {FORMATS[-1]!r}
TABLES = ("frames", "chunks", "collected_frames", "collected_chunks", "archived_blocks")


def upgrade():
    for table in TABLES:
        op.execute(f"CREATE TABLE {{table}}_aside AS SELECT * FROM {{table}}")
        op.execute(f"DELETE FROM {{table}}")
    for table in TABLES:
        op.execute(f"INSERT INTO {{table}} SELECT * FROM {{table}}_aside")
        op.execute(f"DROP TABLE {{table}}_aside")
"""


def write_next_release(folder):
    """Gives the folder, for PYTHONPATH."""
    store = shutil.copytree(Path(jobgauge.__file__).parent, folder / "jobgauge") / "store"
    (store / "migrations" / "versions" / "next.py").write_text(_MIGRATION)
    with (store / "migrating.py").open("a") as file:
        file.write(f"FORMATS += ({_NEXT!r},)\n")
    return folder


def take_back(database):
    """The migration leaves the tables as it found them, so only the format's number needs undoing."""
    with database.write() as connection:
        connection.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{FORMATS[-1]}'")
