"""`jobgauge backup` and `jobgauge restore`."""

import itertools
import os
import stat
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from resource import RLIMIT_FSIZE, setrlimit

import pytest

from jobgauge.cli.main import app
from jobgauge.store import migrating
from jobgauge.store.database import FILE_NAME
from jobgauge.store.samples.compaction import compact
from jobgauge.store.samples.reading import read_series
from jobgauge.store.upkeep.backup import back_up
from jobgauge.store.upkeep.backup_file import seal
from tests.support.full_store import BEGIN, change, on, rows_in, shared_batch
from tests.support.serving import DEVELOPMENT_PROGRAM
from tests.support.waiting import wait_for

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def file(jobgauge, original, tmp_path):
    assert jobgauge(original, "backup", tmp_path / "backup").status == 0
    return tmp_path / "backup"


def test_the_original_has_rows_in_every_table(original_rows):
    assert [name for name, rows in original_rows.items() if not rows] == []


@on("sqlite", "postgresql")
def test_a_restored_backup_has_every_row(jobgauge, full, empty, original_rows, tmp_path):
    assert jobgauge(full, "backup", file := tmp_path / "backup").output.startswith("Wrote and verified")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert jobgauge(empty, "restore", file).status == 0
    assert rows_in(*empty) == original_rows


@on("sqlite", "shards")
def test_a_backup_amid_ingest_and_compaction_has_all_that_was_acknowledged(jobgauge, empty, tmp_path):
    acknowledged, stop, has_sent = [], threading.Event(), threading.Event()

    def send(store):
        for second in itertools.takewhile(lambda _: not stop.wait(0.01), itertools.count()):
            batch = shared_batch([second], f"n{second % 4}", program=str(second))  # each has a new layout
            assert store.add_samples([batch]) == [None]
            acknowledged.append(second)
            has_sent.set()
            if second % 5 == 4:
                compact(store.database, (BEGIN + second - 1) * 1000)

    def let_more_come(what, *_):
        """Between the tables, and so after the moment that the backup must show."""
        if what.startswith("Copying"):
            has_sent.clear()
            assert has_sent.wait(120)

    with empty.open() as store, ThreadPoolExecutor() as threads:
        sender = threads.submit(send, store)
        try:
            wait_for("samples", lambda: len(acknowledged) > 6 or sender.done())
            before = list(acknowledged)
            back_up(*empty, tmp_path / "backup", False, let_more_come)
        finally:
            stop.set()
        sender.result()
    restored = empty._replace(folder=tmp_path / "restored", url="")
    assert jobgauge(restored, "restore", tmp_path / "backup").status == 0
    assert jobgauge(restored, "check").status == 0
    with restored.open() as store, store.database.read() as connection:
        series = read_series(connection, None, ["n0", "n1", "n2", "n3"], (0, 2**50), 100)
    held = sorted(
        int(value) for one in series.blocks if one.key.metric == "mem_used" for value in one.values[0]
    )
    assert held[: len(before)] == before
    assert len(held) == len(set(held))


def test_only_an_earlier_backup_is_replaced_and_only_when_asked(jobgauge, full, file, tmp_path):
    assert jobgauge(full, "backup", file) == (2, f"{file} exists: choose another name, or add --replace")
    assert jobgauge(full, "backup", file, "--replace").status == 0
    (thesis := tmp_path / "thesis").write_text("years of work")
    assert "is no backup" in jobgauge(full, "backup", thesis, "--replace").output
    assert thesis.read_text() == "years of work"
    assert "server's own file" in jobgauge(full, "backup", full.folder / FILE_NAME, "--replace").output
    assert "there is no folder" in jobgauge(full, "backup", tmp_path / "none/file").output


@pytest.mark.parametrize(
    "command", ["backup new", "check", "move postgresql:///none", "user forget alice --yes"]
)
def test_a_mistyped_data_folder_is_not_made(jobgauge, empty, command):
    assert jobgauge(empty, *command.split()) == (
        2,
        f"{empty.folder} is no data folder: it has no jobgauge.db",
    )
    assert not empty.folder.exists()


def test_a_backup_without_room_keeps_the_earlier_one(full, file):
    before, names = file.read_bytes(), set(os.listdir(file.parent))
    result = subprocess.run(
        [DEVELOPMENT_PROGRAM, "backup", file, "--replace", "--data", full.folder],
        preexec_fn=lambda: setrlimit(RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert f"cannot back up to {file}" in result.stderr
    assert (file.read_bytes(), set(os.listdir(file.parent))) == (before, names)


def test_restore_sets_a_database_aside_only_when_asked_and_unused(jobgauge, full, file, original_rows):
    with full.open() as store:
        store.write_mark("after the backup", 1)
        assert "stop it first" in jobgauge(full, "restore", file, "--replace").output
    changed = rows_in(*full)
    assert "add --replace" in jobgauge(full, "restore", file).output
    assert rows_in(*full) == changed != original_rows
    assert jobgauge(full, "restore", file, "--replace").status == 0
    assert rows_in(*full) == original_rows
    (kept,) = full.folder.glob("*.replaced-*")
    kept.replace(full.folder / FILE_NAME)
    assert rows_in(*full) == changed


def test_restore_replaces_a_database_that_cannot_be_opened(jobgauge, full, file, original_rows):
    (full.folder / FILE_NAME).write_bytes(b"ruin" * 5000)
    (full.folder / f"{FILE_NAME}-wal").write_bytes(b"ruin" * 5000)
    assert jobgauge(full, "restore", file, "--replace").status == 0
    assert rows_in(*full) == original_rows


@on("postgresql")
def test_restore_leaves_a_database_that_is_in_use_as_it_is(jobgauge, empty, file):
    with empty.open() as store:
        store.write_mark("in use", 1)
    assert "is not empty" in jobgauge(empty, "restore", file).output
    assert "restore into a new database" in jobgauge(empty, "restore", file, "--replace").output
    assert [name for name, rows in rows_in(*empty).items() if rows] == ["marks"]


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda data: data[:-4096], "was damaged, cut short or changed"),
        (lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], "was damaged, cut short or changed"),
        (lambda data: b"", "is not a file that `jobgauge backup` wrote"),
    ],
    ids=["cut", "one bit", "empty"],
)
def test_a_damaged_backup_is_refused(jobgauge, full, file, original_rows, spoil, complaint):
    file.write_bytes(spoil(file.read_bytes()))
    for ran in (jobgauge(full, "restore", file, "--replace"), jobgauge(None, "check", file)):
        assert ran.status == 2
        assert complaint in ran.output
    assert rows_in(*full) == original_rows
    assert not [name for name in os.listdir(full.folder) if "partial" in name or "replaced" in name]


@on("sqlite", "postgresql")
def test_a_backup_of_a_newer_format_is_refused(jobgauge, empty, file):
    change(file, "UPDATE alembic_version SET version_num = '99'")
    seal(file, lambda *_: None)
    for ran in (jobgauge(empty, "restore", file), jobgauge(None, "check", file)):
        assert ran.status == 1
        assert ran.output.startswith(f"{file} was written by a newer jobgauge, in format 99")
    assert not any(rows_in(*empty).values())


def test_a_refused_restore_leaves_no_database_whose_backup_could_replace_a_good_one(jobgauge, empty, file):
    good = file.read_bytes()
    (cut := file.with_name("cut")).write_bytes(good[:-4096])
    assert jobgauge(empty, "restore", cut).status == 2
    assert os.listdir(empty.folder) == []
    (empty.folder / FILE_NAME).touch()
    assert jobgauge(empty, "backup", file, "--replace").output.endswith("is empty")
    assert file.read_bytes() == good


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_what_root_restores_belongs_to_the_folders_owner(jobgauge, empty, file):
    empty.folder.mkdir()
    os.chown(empty.folder, 65534, 65534)
    assert jobgauge(empty, "restore", file).status == 0
    assert (empty.folder / FILE_NAME).stat().st_uid == 65534


def test_a_second_backup_to_the_same_file_yields_to_the_first(jobgauge, original, file):
    second = []

    def meanwhile(*_):
        second.extend([] if second else [jobgauge(original, "backup", file, "--replace")])

    back_up(original.folder, "", file, True, meanwhile)
    assert second == [(1, f"another command is writing {file}: wait for that")]
    assert jobgauge(None, "check", file).status == 0


def test_an_older_backup_is_told_its_way(jobgauge, file, monkeypatch):
    monkeypatch.setattr(migrating, "FORMATS", (*migrating.FORMATS, "99"))
    assert "older format: restore it into a data folder" in jobgauge(None, "check", file).output


@pytest.mark.parametrize("command", [["restore", "file"], ["compact"], ["user", "forget", "bob", "--yes"]])
def test_a_trial_on_a_folder_never_reaches_the_database_of_the_settings(jobgauge, original, command):
    place = original._replace(url="postgresql:///real?host=/nowhere")
    assert jobgauge(place, *command, "--data", original.folder).output.endswith("drop one")


def test_a_token_for_a_mistyped_folder_comes_with_a_warning(tmp_path, capsys):
    for told in (f"jobgauge: made a new database in {tmp_path}\n", ""):
        app(["token", "create", "--role", "agent", "--data", str(tmp_path)], standalone_mode=False)
        assert capsys.readouterr().err == told
