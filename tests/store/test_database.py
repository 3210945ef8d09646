from contextlib import closing
from pathlib import Path

import pytest

from jobgauge.store.access import Identity
from jobgauge.store.database import StoreError
from jobgauge.store.engines import sqlite
from jobgauge.store.engines.sqlite import file_system_of
from jobgauge.store.store import Store
from tests.support.jobs import make_job

pytestmark = pytest.mark.sqlite_only
MOUNTS = r"""/dev/vda / ext4 rw 0 0
filer:/home /home nfs4 rw 0 0
/dev/vdb /home/local\040disk xfs rw 0 0
"""


def test_commits_are_durable_and_the_files_private(tmp_path):
    with closing(Store(folder := tmp_path / "new")) as store, store.database.read() as connection:
        store.runs.record([make_job()])
        pragmas = [
            connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("journal_mode", "synchronous")
        ]
        assert pragmas == ["wal", 2]
        assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}


def test_a_second_process_sees_what_the_first_stored(store):
    store.runs.record([make_job()])
    with closing(Store(store.database.path.parent)) as second:
        assert [run.job for run in second.runs.find(Identity("admin"), "100")] == [make_job()]


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    file = tmp_path / "jobgauge.db"
    file.write_text("notes\n" * 100)
    with pytest.raises(StoreError, match=r"jobgauge\.db: file is not a database"):
        Store(tmp_path)
    assert file.read_text() == "notes\n" * 100


@pytest.mark.parametrize(
    ("folder", "kind"),
    [("/var/lib/x", "ext4"), ("/home/alice", "nfs4"), ("/homework", "ext4"), ("/home/local disk/x", "xfs")],
)
def test_a_folders_file_system_is_that_of_the_deepest_mount(folder, kind):
    assert file_system_of(Path(folder), MOUNTS) == kind


def test_a_folder_on_a_network_file_system_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "file_system_of", lambda *_: "lustre")
    with pytest.raises(StoreError, match="on lustre"):
        Store(tmp_path / "data")
    assert not (tmp_path / "data").exists()
