"""`jobgauge check`, on sound stores and on damaged copies."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import LargeBinary, select, update

from jobgauge.store.database import FILE_NAME
from jobgauge.store.schema import metadata
from jobgauge.store.schema.sample_tables import chunks
from jobgauge.store.upkeep.readers import readers_for
from tests.support.full_store import change, on, rows_in
from tests.support.postgresql import PASSWORD, USER, shared_server

pytestmark = pytest.mark.sqlite_only

MANUAL = Path(__file__).parents[3] / "docs/backup.md"
WITH_CHECKSUMS = ["chunks", "collected_chunks", "archived_blocks", "fetched_series", "layouts"]
WITH_CHECKSUMS += ["layout_outlines", "prepared_parts"]


def flip_a_bit(store, table):
    with store.database.write() as connection:
        data = connection.scalar(select(table.c.data).limit(1))
        flipped = data[:-3] + bytes([data[-3] ^ 4]) + data[-2:]
        connection.execute(update(table).where(table.c.data == data).values(data=flipped))


def faults(ran):
    *found, verdict = ran.output.splitlines()
    assert (ran.status, verdict.endswith("It is damaged.")) == (1, True), ran
    return "\n".join(found)


def test_it_reads_every_row_and_changes_none(jobgauge, full, original_rows):
    ran = jobgauge(full, "check")
    assert ran.status == 0
    assert f"Checked {sum(map(len, original_rows.values())):,} rows" in ran.output
    assert rows_in(*full) == original_rows


def test_every_table_with_bytes_has_a_reader():
    with_bytes = {
        one.table for table in metadata.sorted_tables for one in table.c if type(one.type) is LargeBinary
    }
    assert chunks in with_bytes
    assert with_bytes - readers_for(None).keys() == set()


def test_a_flipped_bit_is_found_in_each_table_with_checksums(jobgauge, full, tmp_path):
    with full.open() as store:
        for name in WITH_CHECKSUMS:
            flip_a_bit(store, metadata.tables[name])
    assert jobgauge(full, "backup", tmp_path / "backup").status == 0
    for ran in (jobgauge(full, "check"), jobgauge(None, "check", tmp_path / "backup")):
        assert {line.split()[0] for line in faults(ran).splitlines()} == set(WITH_CHECKSUMS)


@pytest.mark.parametrize(
    "damages",
    [
        {
            "DELETE FROM runs": "summaries: rows that refer to a missing one of runs: 2",
            "DELETE FROM nodes": "part 0): its node is missing",
            "DELETE FROM layout_outlines": "its outline is missing",
            "DELETE FROM collected_series": "one of its series is missing",
        },
        {
            "DELETE FROM layouts": "frames: more damaged rows: 13",
            "UPDATE collected_frames SET series_ids = x'01000000ffffffff'": "one of its series is missing",
            "UPDATE runs SET facts = '{\"job_id'": "runs (id 1): it cannot be decoded",
            "DROP TABLE shares": "shares cannot be read: no such table",
        },
        {
            "UPDATE collected_frames SET data = x''": "not one value for each of its series",
            "UPDATE frames SET data = x'00'": "not one value for each series of its layout",
            "UPDATE runs SET cpus = 'many'": "runs: rows whose cpus has the wrong type: 2",
            "UPDATE run_notes SET text = CAST(x'ff' AS TEXT)": "run_notes cannot be read",
        },
    ],
)
def test_damaged_rows_are_found_and_none_hides_another(jobgauge, full, damages):
    change(full.folder / FILE_NAME, *damages)
    found = faults(jobgauge(full, "check"))
    assert [fault for fault in damages.values() if fault not in found] == []


@pytest.mark.parametrize("name", ["ix_runs_state", "chunks"])
def test_a_page_of_zeros_is_found_by_sqlite(jobgauge, full, name):
    with closing(sqlite3.connect(path := full.folder / FILE_NAME)) as connection:
        query = (
            "SELECT (rootpage - 1) * page_size, page_size FROM sqlite_master, pragma_page_size WHERE name = ?"
        )
        offset, size = connection.execute(query, [name]).fetchone()
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(size))
    assert faults(jobgauge(full, "check")).startswith("SQLite: ")


@on("postgresql")
def test_amcheck_as_the_manual_grants_it_finds_an_index_that_lacks_a_row(jobgauge, full):
    server, as_reader = shared_server(), full._replace(url=full.url.replace(f"{USER}:", "reader:"))
    server.sql(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")
    is_kept_up = "UPDATE pg_index SET indisready = {} WHERE indexrelid = 'pk_marks'::regclass".format
    for statement in (is_kept_up(False), "INSERT INTO marks VALUES ('unseen', 1)", is_kept_up(True)):
        server.sql(statement, full.url)
    assert jobgauge(as_reader, "check").output.startswith("Not checked: the pages and indexes")
    granting = re.search("```sql\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    server.sql(granting.replace("TO jobgauge", "TO reader"), full.url)
    (fault,) = faults(jobgauge(as_reader, "check")).splitlines()
    assert "pk_marks: heap tuple" in fault
